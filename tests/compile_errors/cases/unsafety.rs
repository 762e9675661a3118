use offload_rt::{Kernel, Queue, Shape, offload, try_offload};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub unsafe fn racy(y: &mut [f32]) {}

    #[offload_kernel]
    pub fn safe(x: u32) {}
}

unsafe fn danger() -> u32 {
    1
}

fn unsafe_kernel(y: &mut [f32]) {
    offload! { kernel = gpu::racy, args = (&mut *y,) } // error: requires unsafe
    let _ = try_offload! { kernel = gpu::racy, args = (&mut *y,) }; // error: requires unsafe
    unsafe { offload! { kernel = gpu::racy, args = (y,) } }
}

fn checked_launch(queue: &Queue, shape: Shape, y: &mut [f32]) {
    queue.launch::<gpu::racy>(shape, (y,)); // error: with `launch_unchecked`
}

fn unchecked_launches(queue: &Queue, kernel: &Kernel, shape: Shape, y: &mut [f32]) {
    queue.launch_unchecked::<gpu::racy>(shape, (y,)); // error: requires unsafe
    queue.launch_kernel(kernel, shape, ()); // error: requires unsafe
}

fn unsafe_expressions() {
    offload! { kernel = gpu::safe, args = (danger(),) } // error: requires unsafe
    offload! { kernel = gpu::safe, dyn_cache = danger(), args = (1,) } // error: requires unsafe
    offload! { kernel = gpu::safe, device = danger(), args = (1,) } // error: requires unsafe
}
