//! Times Rust kernels beside the same algorithms in CUDA C++, on one NVIDIA GPU.
//!
//! ```text
//! nvcc -cubin -arch=native -o target/kernels.cubin benches/kernels/kernels.cu
//! nvcc -cubin -arch=native -o target/fast.cubin --use_fast_math benches/kernels/kernels.cu
//! nvcc -cubin -arch=native -o target/unfused.cubin -fmad=false benches/kernels/kernels.cu
//! cargo offload bench --bench kernels -- target/{kernels,fast,unfused}.cubin
//! ```

mod functions;
mod natural;
mod tuned;

use std::time::Duration;

use offload_rt::kernel::{Float, Plain};
use offload_rt::{Buffer, Device, Error, Program, Queue, Shape};

const ROUNDS: usize = 15;
const LAUNCHES_PER_ROUND: u32 = 10;

struct Bench {
    device: Device,
    queue: Queue,
    /// From nvcc with its default flags.
    cuda: Program,
    fast_cuda: Program,
    /// It rounds each operation, as Rust does.
    unfused_cuda: Program,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cubins: Vec<_> = std::env::args()
        .filter(|it| it.ends_with(".cubin"))
        .collect();
    let [default, fast, unfused] = &cubins[..] else {
        println!("skipped: pass the three cubins that benches/kernels/main.rs names");
        return Ok(());
    };
    let device = Device::current()?;
    let bench = Bench {
        queue: Queue::new(&device)?,
        cuda: Program::load(&device, &std::fs::read(default)?)?,
        fast_cuda: Program::load(&device, &std::fs::read(fast)?)?,
        unfused_cuda: Program::load(&device, &std::fs::read(unfused)?)?,
        device,
    };
    println!(
        "{}: medians of {ROUNDS} rounds of {LAUNCHES_PER_ROUND} launches",
        bench.device.name()
    );
    println!(
        "{:<56}{:>12}{:>12}{:>8}",
        "kernel", "Rust", "CUDA C++", "ratio"
    );
    bench.tuned()?;
    bench.functions()?;
    Ok(bench.natural()?)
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
            "{name:<56}{ours:>12.1?}{theirs:>12.1?}{:>8.2}",
            ours.div_duration_f64(theirs)
        );
        Ok(())
    }

    /// Each side fills an array of `len` numbers, and they must agree to about four digits.
    fn compare_outputs<T: Float>(
        &self,
        name: &str,
        len: usize,
        rust: impl Fn(&mut Buffer<T>) -> Result<(), Error>,
        cuda: impl Fn(&mut Buffer<T>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut ours, mut theirs) = (
            Buffer::zeroed(&self.device, len)?,
            Buffer::zeroed(&self.device, len)?,
        );
        self.compare(name, || rust(&mut ours), || cuda(&mut theirs))?;
        let (ours, theirs) = (ours.to_vec()?, theirs.to_vec()?);
        let largest = theirs
            .iter()
            .fold(0.0, |most: f64, it| most.max(it.to_f64().abs()));
        let is_near = |(&a, &b): (&T, &T)| (a - b).to_f64().abs() < 1e-4 * largest;
        assert!(
            ours.iter().zip(&theirs).all(is_near),
            "{name}: the results differ"
        );
        Ok(())
    }

    fn filled<T: Plain>(
        &self,
        len: usize,
        element: impl FnMut(usize) -> T,
    ) -> Result<Buffer<T>, Error> {
        Buffer::from_slice(&self.device, &Vec::from_iter((0..len).map(element)))
    }
}

/// As a CUDA programmer would choose it.
fn blocks_of_256(threads: usize) -> Shape {
    Shape::new([threads.div_ceil(256) as u32, 1, 1], [256, 1, 1])
}

/// From 0 to 1, and the same in every run.
fn random(seed: usize) -> f32 {
    fastrand::Rng::with_seed(seed as u64).f32()
}
