//! Times kernels on the CPU device beside the plain rayon loops that do the same work.

use std::hint::black_box;
use std::time::{Duration, Instant};

use offload_rt::kernel::AtomicF64;
use offload_rt::{Device, Rows, offload};
use rayon::prelude::*;

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
        for (i, y) in y {
            *y += a * x[i];
        }
    }

    #[offload_kernel]
    pub fn sine(x: &[f32], y: Disjoint<f32>) {
        for (i, y) in y {
            *y = x[i].sin();
        }
    }

    /// Each thread waits five times for its warp, and once for its block.
    #[offload_kernel]
    pub fn dot(x: &[f32], warps: Shared<f64, 8>, total: &AtomicF64) {
        let own = (global_idx_x()..x.len()).step_by(global_dim_x());
        let mut sum: f64 = own.map(|i| f64::from(x[i] * x[i])).sum();
        for level in 0..warp_size().ilog2() {
            sum += shuffle_xor(sum, 1 << level);
        }
        if lane_id() == 0 {
            warps.set((thread_idx_x() / warp_size()) as usize, sum);
        }
        sync_threads();
        if thread_idx_x() == 0 {
            let count = (block_dim_x() / warp_size()) as usize;
            total.fetch_add((0..count).map(|it| warps.get(it)).sum(), Ordering::Relaxed);
        }
    }

    /// `from` has one more cell on each side than the output, whose rows have `width` cells.
    #[inline]
    pub fn cross(from: &[f32], width: usize, row: usize, column: usize) -> f32 {
        let i = (row + 1) * (width + 2) + column + 1;
        0.25 * (from[i - 1] + from[i + 1] + from[i - width - 2] + from[i + width + 2])
    }

    #[offload_kernel]
    pub fn stencil(from: &[f32], to: Disjoint<f32, D2>) {
        let width = to.width();
        for ((row, column), to) in to {
            *to = cross(from, width, row, column);
        }
    }
}

/// `cargo test --benches` runs this unoptimised, and only needs the results checked.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 41 };

/// Runs both in turn on outputs of `len` elements, which must end up equal.
fn compare(name: &str, len: usize, kernel: impl Fn(&mut [f32]), rayon: impl Fn(&mut [f32])) {
    let mut sides =
        [&kernel as &dyn Fn(&mut [f32]), &rayon].map(|run| (run, vec![1.0; len], Vec::new()));
    for _ in 0..ROUNDS {
        for (run, output, times) in &mut sides {
            let started = Instant::now();
            run(black_box(output));
            times.push(started.elapsed());
        }
    }
    assert!(sides[0].1 == sides[1].1, "{name}: the results differ");
    let [ours, theirs]: [Duration; 2] =
        sides.map(|(_, _, mut times)| *times.select_nth_unstable(ROUNDS / 2).1);
    println!(
        "{name:<20}{ours:>12.1?}{theirs:>12.1?}{:>8.2}",
        ours.div_duration_f64(theirs)
    );
}

fn main() {
    let cpu = Device::cpu().unwrap();
    let x: Vec<f32> = (0..1 << 24).map(|i| (i % 1000) as f32 / 64.0).collect();
    macro_rules! launch {
        ($kernel:path, $grid:expr, $block:expr, $arguments:tt) => {
            offload! { kernel = $kernel, workgroup_dim = $grid, thread_dim = $block, device = &cpu, args = $arguments }
        };
    }
    let covering = |len: usize| [len.div_ceil(256) as u32, 1, 1];

    if cfg!(debug_assertions) {
        println!("unoptimised: these times mean nothing; use `cargo bench`");
    }
    println!(
        "{} threads: medians of {ROUNDS} runs",
        rayon::current_num_threads()
    );
    println!(
        "{:<20}{:>12}{:>12}{:>8}",
        "kernel", "CPU device", "rayon", "ratio"
    );
    for len in [1 << 10, 1 << 20, 1 << 24] {
        compare(
            &format!("saxpy, 2^{}", usize::ilog2(len)),
            len,
            |y| launch!(gpu::saxpy, covering(len), [256, 1, 1], (3.0, &x[..len], y)),
            |y| y.par_iter_mut().zip(&x).for_each(|(y, x)| *y += 3.0 * x),
        );
    }
    compare(
        "sine, 2^20",
        1 << 20,
        |y| launch!(gpu::sine, covering(y.len()), [256, 1, 1], (&x[..], y)),
        |y| y.par_iter_mut().zip(&x).for_each(|(y, x)| *y = x.sin()),
    );
    // The squares have few enough digits that any order gives the same sum.
    let part = &x[..1 << 21];
    for blocks in [16, 128, 1056] {
        let ours = |out: &mut [f32]| {
            let total = AtomicF64::new(0.0);
            launch!(gpu::dot, [blocks, 1, 1], [256, 1, 1], (part, &total));
            out[0] = total.into_inner() as f32;
        };
        compare(&format!("dot, {blocks} blocks"), 1, ours, |out| {
            out[0] = part.par_iter().map(|x| f64::from(x * x)).sum::<f64>() as f32
        });
    }
    let side = black_box(2048);
    compare(
        "stencil, 2048^2",
        side * side,
        |to| {
            launch!(
                gpu::stencil,
                [side as u32 / 128, side as u32 / 2, 1],
                [128, 2, 1],
                (&x[..], Rows(to, side))
            )
        },
        |to| {
            to.par_chunks_mut(side).enumerate().for_each(|(row, to)| {
                to.iter_mut()
                    .enumerate()
                    .for_each(|(column, to)| *to = gpu::cross(&x, side, row, column));
            });
        },
    );
}
