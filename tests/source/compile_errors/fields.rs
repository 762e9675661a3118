#![allow(unused)]

use offload_rt::offload;

#[offload_rt::kernels]
mod gpu {
    #[offload_rt::kernel::offload_kernel]
    pub fn idle() {}
}

fn unknown() {
    offload! { kernel = gpu::idle, threads = [1; 3], args = () }
}

fn repeated() {
    offload! { kernel = gpu::idle, dyn_cache = 1, dyn_cache = 2, args = () }
    offload! { kernel = gpu::idle, device = 0, device = 1, args = () }
    offload! { kernel = gpu::idle, args = (), args = () }
}

fn missing() {
    offload! { kernel = gpu::idle }
    offload! { args = () }
}

fn mistyped() {
    offload! { kernel = gpu::idle, thread_dim = 256, args = () }
}

fn main() {}
