#![allow(unused)]

use offload_rt::{Buffer, Queue, Rows, Shape, offload};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn scale(factor: f32, y: Disjoint<f32>) {}

    #[offload_kernel]
    pub fn read(x: &[u8]) {}

    #[offload_kernel]
    pub fn matrix(y: Disjoint<f32, D2>) {}

    #[offload_kernel]
    pub fn call(f: impl Fn()) {}

    #[offload_kernel]
    pub fn borrow<T>(x: &T) {}
}

fn counts(queue: &Queue, shape: Shape, x: &[u8], y: &mut [f32]) {
    offload! { kernel = gpu::scale, args = (y,) }
    offload! { kernel = gpu::read, args = (x, x) }
    offload! { kernel = gpu::read, args = (x) }
    queue.launch::<gpu::read>(shape, ());
}

fn types(y: &mut [f32], wide: &mut [f64], buffer: &Buffer<i8>) {
    offload! { kernel = gpu::scale, args = (2.0f64, y) }
    offload! { kernel = gpu::scale, args = (2.0, wide) }
    offload! { kernel = gpu::read, args = (buffer,) }
    offload! { kernel = gpu::matrix, args = (y,) }
}

fn containers(vector: Vec<u8>, boxed: Box<[u8]>, text: String, x: &[u8]) {
    offload! { kernel = gpu::read, args = (vector,) }
    offload! { kernel = gpu::read, args = (boxed,) }
    offload! { kernel = gpu::read, args = (&text,) }
    offload! { kernel = gpu::read, args = (&x,) }
    offload! { kernel = gpu::read, args = (&[x, x][..],) }
    offload! { kernel = gpu::read, args = (x.as_ptr(),) }
}

fn shared_borrows(y: &[f32], buffer: &Buffer<f32>) {
    offload! { kernel = gpu::scale, args = (2.0, y) }
    offload! { kernel = gpu::scale, args = (2.0, buffer) }
    offload! { kernel = gpu::scale, args = (2.0, buffer.view()) }
    offload! { kernel = gpu::matrix, args = (Rows(y, 4),) }
}

fn cells(cell: std::cell::Cell<u8>) {
    offload! { kernel = gpu::borrow, args = (&cell,) }
}

fn captured_cell(cell: std::cell::Cell<u8>) {
    offload! { kernel = gpu::call, args = (|| cell.set(1),) }
}

fn captured_owner(text: String) {
    offload! { kernel = gpu::call, args = (move || assert!(text.is_empty()),) }
}

fn main() {}
