//! `y += a * x` through rustc's own `core::intrinsics::offload`.
//!
//! `cargo offload run --release --example intrinsic` supplies the compiler's flags, and sets
//! `offload_intrinsic` to the number of arguments that its intrinsic takes.

#![cfg_attr(offload_intrinsic, feature(core_intrinsics), allow(internal_features))]

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    pub const N: usize = 1 << 16;

    /// # Safety
    ///
    /// The launch is one-dimensional, and nothing else uses `y`.
    #[offload_kernel]
    pub unsafe fn saxpy(a: f32, x: &[f32; N], y: *mut [f32; N]) {
        let i = (block_idx_x() * block_dim_x() + thread_idx_x()) as usize;
        if i < N {
            // SAFETY: only this thread has the index `i`.
            unsafe { (*y)[i] += a * x[i] };
        }
    }
}

#[cfg(offload_intrinsic)]
fn main() -> offload_rt::Result<()> {
    use core::intrinsics::offload;
    use gpu::N;

    let x: [f32; N] = std::array::from_fn(|i| i as f32);
    let mut y = [2.0_f32; N];

    let (blocks, threads) = ([N as u32 / 256, 1, 1], [256, 1, 1]);
    let args = (3.0_f32, &x, &raw mut y);
    #[cfg(offload_intrinsic = "4")]
    offload::<_, _, ()>(gpu::saxpy, blocks, threads, args);
    #[cfg(offload_intrinsic = "5")]
    offload::<_, _, ()>(gpu::saxpy, blocks, threads, 0, args);
    #[cfg(offload_intrinsic = "6")]
    offload::<_, _, ()>(gpu::saxpy, blocks, threads, 0, -1, args);

    let device = offload_rt::Device::current()?;
    let right = x
        .iter()
        .zip(&y)
        .filter(|&(x, y)| *y == 2.0 + 3.0 * x)
        .count();
    println!("saxpy through the intrinsic on {device}: {right} of {N} results are right");
    assert_eq!(right, N);
    Ok(())
}

#[cfg(not(offload_intrinsic))]
fn main() -> std::process::ExitCode {
    eprintln!(
        "the intrinsic needs unstable flags: run `cargo offload run --release --example intrinsic`"
    );
    std::process::ExitCode::FAILURE
}
