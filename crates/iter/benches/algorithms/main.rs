//! Times the iterators beside rayon on the CPU device, and beside CUB and CUDA C++ on one NVIDIA GPU.
//!
//! ```text
//! nvcc -O3 -shared -Xcompiler=-fPIC -arch=native -o /tmp/peers.so crates/iter/benches/algorithms/peers.cu
//! cargo offload bench -p offload-rt-iter -- /tmp/peers.so
//! ```

mod primitives;
mod solver;
mod stream;
mod table;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{:<48}{:>12}{:>12}{:>8}", "work", "ours", "peer", "ratio");
    match std::env::args().find(|argument| argument.ends_with(".so")) {
        None => println!("skipped: the GPU's rows need the library that nvcc builds from peers.cu"),
        Some(path) => {
            let device = offload_rt::Device::gpu()?;
            // SAFETY: it is the library of peers.cu.
            let peers = unsafe { libloading::Library::new(path)? };
            for len in [100_000, 10_000_000, 100_000_000] {
                primitives::beside_cub(device, &peers, len)?;
            }
            // The usual size, and a larger one that tells a fixed cost from a slower pass over memory.
            for len in [1 << 25, 1 << 27] {
                stream::beside_cuda(device, &peers, len)?;
            }
            solver::beside_cuda(device, &peers, 128)?;
        }
    }
    for side in [16, 128] {
        solver::beside_rayon(side)?;
    }
    Ok(primitives::beside_rayon(10_000_000)?)
}
