use offload_rt::kernel::AtomicU32;
use offload_rt::{Buffer, Device, Kernel, Queue, Resident, Shape};

fn queued_copies(queue: &Queue, host: &mut [f32], buffer: &mut Buffer<f32>) {
    queue.copy(&*host, buffer); // error: `From<&Buffer<
    queue.copy(&*buffer, host); // error: `From<&mut Buffer<
}

unsafe fn launch_by_name(queue: &Queue, kernel: &Kernel, shape: Shape, host: &[f32]) {
    unsafe { queue.launch_kernel(kernel, shape, (host,)) }; // error: copy host data into a `Buffer` first
    unsafe { queue.launch_kernel(kernel, shape, (host.as_ptr(),)) }; // error: copy host data into a `Buffer` first
}

fn atomics(device: &Device) {
    Buffer::<AtomicU32, _>::pinned(device, 1); // error: `AtomicU32: Plain`
    Buffer::<AtomicU32, _>::managed(device, 1); // error: `AtomicU32: Plain`
    Resident::new([AtomicU32::new(0)]); // error: not plain data
}

fn device_memory(buffer: &Buffer<f32>) {
    buffer.as_slice(); // error: no method named `as_slice`
}
