//! Times three Rust kernels beside the same algorithms in CUDA C++, on one NVIDIA GPU.
//!
//! ```text
//! nvcc -cubin -arch=native -o target/kernels.cubin benches/kernels/kernels.cu
//! cargo offload bench --bench kernels -- target/kernels.cubin
//! ```

mod rust;

use std::time::Duration;

use offload_rt::kernel::AtomicF32;
use offload_rt::{Buffer, Device, Error, Program, Queue, Rows, Shape};
use rust::gpu;

const ROUNDS: usize = 15;
const LAUNCHES_PER_ROUND: u32 = 10;

struct Bench {
    device: Device,
    queue: Queue,
    cuda: Program,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(cubin) = std::env::args()
        .skip(1)
        .find(|argument| argument.ends_with(".cubin"))
    else {
        println!("skipped: pass the cubin that nvcc builds from benches/kernels/kernels.cu");
        return Ok(());
    };
    let device = Device::current()?;
    let bench = Bench {
        queue: Queue::new(&device)?,
        cuda: Program::load(&device, &std::fs::read(cubin)?)?,
        device,
    };
    println!(
        "{}: medians of {ROUNDS} rounds of {LAUNCHES_PER_ROUND} launches",
        bench.device.name()
    );
    println!(
        "{:<28}{:>12}{:>12}{:>8}",
        "kernel", "Rust", "CUDA C++", "ratio"
    );
    bench.triad()?;
    bench.sum()?;
    Ok(bench.matmul()?)
}

impl Bench {
    /// The two take turns, so that a drifting clock treats them alike.
    fn compare(
        &self,
        name: &str,
        mut rust: impl FnMut() -> Result<(), Error>,
        mut cuda: impl FnMut() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(
                self.queue
                    .time(|| (0..LAUNCHES_PER_ROUND).try_for_each(|_| rust()))?,
            );
            theirs.push(
                self.queue
                    .time(|| (0..LAUNCHES_PER_ROUND).try_for_each(|_| cuda()))?,
            );
        }
        let [ours, theirs] = [ours, theirs].map(|mut times: Vec<Duration>| {
            times.sort();
            times[ROUNDS / 2] / LAUNCHES_PER_ROUND
        });
        println!(
            "{name:<28}{ours:>12.1?}{theirs:>12.1?}{:>8.2}",
            ours.div_duration_f64(theirs)
        );
        Ok(())
    }

    fn triad(&self) -> Result<(), Error> {
        let (Self { device, queue, .. }, kernel) = (self, self.cuda.kernel("triad")?);
        let n: usize = 1 << 25;
        let ramp: Vec<f64> = (0..n).map(|i| i as f64).collect();
        let (b, c) = (
            Buffer::from_slice(device, &ramp)?,
            Buffer::from_slice(device, &ramp)?,
        );
        let (mut ours, mut theirs) = (
            Buffer::<f64>::zeroed(device, n)?,
            Buffer::<f64>::zeroed(device, n)?,
        );
        let shape = Shape::new([(n / 1024) as u32, 1, 1], [256, 1, 1]);
        self.compare(
            "triad, 2^25 f64",
            || queue.launch::<gpu::triad>(shape, (3.0, &b, &c, &mut ours)),
            // SAFETY: the arguments are those of kernels.cu, and each buffer has `n` elements.
            || unsafe { queue.launch_kernel(&kernel, shape, (3.0f64, &b, &c, &mut theirs, n)) },
        )?;
        for a in [ours, theirs] {
            assert!(a.to_vec()?.iter().zip(&ramp).all(|(a, x)| *a == 4.0 * x));
        }
        Ok(())
    }

    fn sum(&self) -> Result<(), Error> {
        let (Self { device, queue, .. }, kernel) = (self, self.cuda.kernel("sum")?);
        let n: usize = 1 << 25;
        // Few enough ones that the total over all launches is exact, whatever the order of the additions.
        let values: Vec<_> = (0..n)
            .map(|i| gpu::Float4([f32::from(i % 2039 == 0); 4]))
            .collect();
        let values = Buffer::from_slice(device, &values)?;
        let (ours, mut theirs) = (
            Buffer::<AtomicF32>::zeroed(device, 1)?,
            Buffer::<f32>::zeroed(device, 1)?,
        );
        let shape = Shape::new([8192, 1, 1], [256, 1, 1]);
        self.compare(
            "reduction, 2^27 f32",
            || queue.launch::<gpu::sum>(shape, (&values, &ours)),
            // SAFETY: the arguments are those of kernels.cu, and `values` has `n` elements.
            || unsafe { queue.launch_kernel(&kernel, shape, (&values, n, &mut theirs)) },
        )?;
        let expected = (4 * n.div_ceil(2039) * ROUNDS * LAUNCHES_PER_ROUND as usize) as f32;
        assert_eq!(
            (ours.to_vec()?.remove(0).into_inner(), theirs.to_vec()?[0]),
            (expected, expected)
        );
        Ok(())
    }

    fn matmul(&self) -> Result<(), Error> {
        let (Self { device, queue, .. }, kernel) = (self, self.cuda.kernel("matmul")?);
        let n = 2048;
        let [host_a, host_b] = [7, 11].map(|period| {
            (0..n * n)
                .map(|i| (i % period) as f32 - 3.0)
                .collect::<Vec<_>>()
        });
        let (a, b) = (
            Buffer::from_slice(device, &host_a)?,
            Buffer::from_slice(device, &host_b)?,
        );
        let (mut ours, mut theirs) = (
            Buffer::<f32>::zeroed(device, n * n)?,
            Buffer::<f32>::zeroed(device, n * n)?,
        );
        let (tiles, tile) = ((n / gpu::TILE) as u32, gpu::TILE as u32);
        let shape = Shape::new([tiles, tiles, 1], [tile, tile, 1]);
        self.compare(
            "tiled product, 2048^2 f32",
            || queue.launch::<gpu::matmul>(shape, (&a, &b, Rows(&mut ours, n))),
            // SAFETY: the arguments are those of kernels.cu, and the grid covers the matrices exactly.
            || unsafe { queue.launch_kernel(&kernel, shape, (&a, &b, &mut theirs, n as i32)) },
        )?;
        let c = ours.to_vec()?;
        assert!(c == theirs.to_vec()?);
        for i in (0..n * n).step_by(1009) {
            assert_eq!(
                c[i],
                (0..n)
                    .map(|k| host_a[i / n * n + k] * host_b[k * n + i % n])
                    .sum::<f32>()
            );
        }
        Ok(())
    }
}
