#![allow(unused)]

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
    offload! { kernel = gpu::racy, args = (&mut *y,) }
    let _ = try_offload! { kernel = gpu::racy, args = (&mut *y,) };
    unsafe {
        offload! { kernel = gpu::racy, args = (y,) }
    }
}

fn checked_launch(queue: &Queue, shape: Shape, y: &mut [f32]) {
    queue.launch::<gpu::racy>(shape, (y,));
}

fn unchecked_launches(queue: &Queue, kernel: &Kernel, shape: Shape, y: &mut [f32]) {
    queue.launch_unchecked::<gpu::racy>(shape, (y,));
    queue.launch_kernel(kernel, shape, ());
}

fn unsafe_expressions() {
    offload! { kernel = gpu::safe, args = (danger(),) }
    offload! { kernel = gpu::safe, dyn_cache = danger(), args = (1,) }
    offload! { kernel = gpu::safe, device = danger(), args = (1,) }
}

fn main() {}
