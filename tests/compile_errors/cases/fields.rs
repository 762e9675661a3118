use offload_rt::offload;

#[offload_rt::kernels]
mod gpu {
    #[offload_rt::kernel::offload_kernel]
    pub fn idle() {}
}

fn unknown() {
    offload! { kernel = gpu::idle, threads = [1; 3], args = () } // error: optionally `workgroup_dim`, `thread_dim`
}

fn repeated() {
    offload! { kernel = gpu::idle, dyn_cache = 1, dyn_cache = 2, args = () } // error: more than once
    offload! { kernel = gpu::idle, device = 0, device = 1, args = () } // error: more than once
    offload! { kernel = gpu::idle, args = (), args = () } // error: once each
}

fn missing() {
    offload! { kernel = gpu::idle } // error: expected `kernel = PATH` and `args = (..)`
    offload! { args = () } // error: expected `kernel = PATH` and `args = (..)`
}

fn mistyped() {
    offload! { kernel = gpu::idle, thread_dim = 256, args = () } // error: expected `[u32; 3]`
}
