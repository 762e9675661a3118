//! Launches a CUDA C++ kernel, with its arguments checked against the image.
//!
//! ```text
//! nvcc -ptx examples/foreign.cu -o target/foreign.ptx      # or -cubin -arch=native
//! cargo run --example foreign -- target/foreign.ptx
//! ```

use offload_rt::kernel::Plain;
use offload_rt::{Buffer, Device, Program, Queue, Shape};

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Line {
    negate: bool,
    slope: f64,
    offset: f32,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("pass the image that nvcc builds from examples/foreign.cu")?;
    let device = Device::gpu()?;
    let kernel = Program::load(&device, &std::fs::read(path)?)?.kernel("apply")?;
    let queue = Queue::new(&device)?;

    let input: Vec<f64> = (0..1000).map(f64::from).collect();
    let mut values = Buffer::from_slice(&device, &input)?;
    let (shape, count) = (Shape::covering(input.len()), input.len());
    let line = Line {
        negate: true,
        slope: 2.0,
        offset: 0.5,
    };

    // SAFETY: the count is a `usize` by mistake, so this launch is refused.
    let mistake = unsafe { queue.launch_kernel(&kernel, shape, (line, &mut values, count)) };
    println!("refused: {}", mistake.unwrap_err());
    // SAFETY: these are the kernel's types, and it stays below the count.
    unsafe { queue.launch_kernel(&kernel, shape, (line, &mut values, count as u32))? };

    let expected: Vec<_> = input.iter().map(|x| -(2.0 * x + 0.5)).collect();
    assert_eq!(values.to_vec()?, expected);
    println!("all {count} results from {device} are right");
    Ok(())
}
