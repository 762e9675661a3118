#![allow(unused)]

use offload_rt::kernel::AtomicU32;
use offload_rt::{Buffer, Device, Kernel, Queue, Resident, Shape};

fn queued_copies(queue: &Queue, host: &mut [f32], buffer: &mut Buffer<f32>) {
    queue.copy(&*host, buffer);
    queue.copy(&*buffer, host);
}

unsafe fn launch_by_name(queue: &Queue, kernel: &Kernel, shape: Shape, host: &[f32]) {
    unsafe { queue.launch_kernel(kernel, shape, (host,)) };
    unsafe { queue.launch_kernel(kernel, shape, (host.as_ptr(),)) };
}

fn atomics(device: &Device) {
    Buffer::<AtomicU32, _>::pinned(device, 1);
    Buffer::<AtomicU32, _>::managed(device, 1);
    Resident::new([AtomicU32::new(0)]);
}

fn device_memory(buffer: &Buffer<f32>) {
    buffer.as_slice();
}

fn main() {}
