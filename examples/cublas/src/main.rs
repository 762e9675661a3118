//! Finds the largest eigenvalue of a matrix by power iteration. cuBLAS multiplies, and Rust does the rest.
//!
//! cudarc owns the matrix and offload-rt the vectors, and neither is ever copied. This needs an NVIDIA GPU and libcublas:
//!
//! ```text
//! cargo offload run --release --manifest-path examples/cublas/Cargo.toml
//! ```

use std::error::Error;
use std::f64::consts::PI;

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, result::dgemv};
use cudarc::driver::{CudaContext, DevicePtrMut};
use offload_rt_iter::prelude::*;

const N: usize = 4096;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::gpu()?;
    // NVIDIA's GPUs come first, in CUDA's order. Both libraries use a GPU's primary context.
    let ordinal = Device::all()?.iter().position(|it| *it == device);
    let stream = CudaContext::new(ordinal.ok_or("the GPU is not listed")?)?.new_stream()?;
    let blas = CudaBlas::new(stream.clone())?;

    let mut matrix = stream.alloc_zeros::<f64>(N * N)?;
    let (address, _in_use) = matrix.device_ptr_mut(&stream);
    let first = address as *mut f64;
    stream.synchronize()?;
    // SAFETY: cudarc has zeroed the memory, and keeps it for longer than the buffer lives.
    let mut entries = unsafe { Buffer::foreign(&device, first, N * N)? };
    let entry =
        |(index, entry): (usize, &mut f64)| *entry = ((index / N).min(index % N) + 1) as f64;
    entries.gpu_iter_mut().enumerate().for_each(entry);
    drop(entries);

    let (mut x, mut y) = (Resident::new(vec![1.0; N]), Resident::new(vec![0.0; N]));
    let (n, mut length) = (N as i32, 0.0);
    for _ in 0..30 {
        let (from, to) = (x.device_ptr(&device)?, y.device_mut_ptr(&device)?);
        // SAFETY: the matrix and the vectors have these sizes, and cuBLAS is done before they are used again.
        unsafe {
            dgemv(
                *blas.handle(),
                CUBLAS_OP_N,
                n,
                n,
                &1.0,
                first,
                n,
                from,
                1,
                &0.0,
                to,
                1,
            )?
        };
        // liboffload does not show its streams, so the host has to wait between the two libraries.
        stream.synchronize()?;

        length = y.gpu_iter().map(|y| y * y).sum::<f64>().sqrt();
        x.gpu_iter_mut()
            .zip(&y)
            .for_each(move |(x, y)| *x = y / length);
    }

    let exact = 0.25 / (PI / (4 * N + 2) as f64).sin().powi(2);
    println!("the largest eigenvalue is {length:.6}, and should be {exact:.6}");
    assert!((length / exact - 1.0).abs() < 1e-12);
    Ok(())
}
