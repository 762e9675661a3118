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

    #[offload_kernel(instances(<f32>))]
    pub fn generic<T: Plain>(x: T) {}
}

fn counts(queue: &Queue, shape: Shape, x: &[u8], y: &mut [f32]) {
    offload! { kernel = gpu::scale, args = (y,) } // error: one element for each parameter
    offload! { kernel = gpu::read, args = (x, x) } // error: one element for each parameter
    offload! { kernel = gpu::read, args = (x) } // error: a single argument is `(x,)`
    queue.launch::<gpu::read>(shape, ()); // error: one element for each parameter
}

fn types(y: &mut [f32], wide: &mut [f64], buffer: &Buffer<i8>) {
    offload! { kernel = gpu::scale, args = (2.0f64, y) } // error: exactly the kernel's types
    offload! { kernel = gpu::scale, args = (2.0, wide) } // error: expected `f32`, found `f64`
    offload! { kernel = gpu::read, args = (buffer,) } // error: expected `u8`, found `i8`
    offload! { kernel = gpu::matrix, args = (y,) } // error: takes `Rows(&mut y[..], width)`
}

fn containers(vector: Vec<u8>, boxed: Box<[u8]>, text: String, x: &[u8]) {
    offload! { kernel = gpu::read, args = (&vector,) } // error: pass `&x[..]`
    offload! { kernel = gpu::read, args = (boxed,) } // error: pass `&x[..]`
    offload! { kernel = gpu::read, args = (&text,) } // error: pass `x.as_bytes()`
    offload! { kernel = gpu::read, args = (&x,) } // error: `&&[u8]` cannot be passed
    offload! { kernel = gpu::read, args = (&[x, x][..],) } // error: `&[&[u8]]` cannot be passed
    offload! { kernel = gpu::read, args = (x.as_ptr(),) } // error: `*const u8` cannot be passed
}

fn shared_borrows(y: &[f32], buffer: &Buffer<f32>) {
    offload! { kernel = gpu::scale, args = (2.0, y) } // error: takes `&mut y[..]` or `&mut buffer`
    offload! { kernel = gpu::scale, args = (2.0, buffer) } // error: takes `&mut y[..]` or `&mut buffer`
    offload! { kernel = gpu::scale, args = (2.0, buffer.view()) } // error: takes `&mut y[..]` or `&mut buffer`
    offload! { kernel = gpu::matrix, args = (Rows(y, 4),) } // error: takes `Rows(&mut y[..], width)`
}

fn instances(queue: &Queue, shape: Shape) {
    queue.launch::<gpu::generic<f64>>(shape, (1.0,)); // error: instances(..)
}
