//! Three kernels that are tuned by hand, in safe Rust with its bounds checks.

use offload_rt::kernel::AtomicF32;
use offload_rt::{Buffer, Error, Rows, Shape};

use crate::{Bench, LAUNCHES_PER_ROUND, ROUNDS};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn triad(s: f64, b: &[f64], c: &[f64], a: Disjoint<f64>) {
        for (i, a) in a {
            *a = s.mul_add(c[i], b[i]);
        }
    }

    /// Aligned so that one instruction loads it.
    #[derive(Clone, Copy, Plain)]
    #[repr(C, align(16))]
    pub struct Float4(pub [f32; 4]);

    fn warp_sum(mut value: f32) -> f32 {
        for step in 0..warp_size().ilog2() {
            value += shuffle_xor(value, 1 << step);
        }
        value
    }

    #[offload_kernel]
    pub fn sum(values: &[Float4], of_warp: Shared<f32, 32>, total: &[AtomicF32]) {
        let (mut sum, mut i) = (0.0, global_idx_x());
        while let Some(&Float4([x, y, z, w])) = values.get(i) {
            sum += (x + y) + (z + w);
            i += global_dim_x();
        }
        sum = warp_sum(sum);
        let (lane, warp) = (lane_id(), thread_idx_x() / warp_size());
        if lane == 0 {
            of_warp.set(warp as usize, sum);
        }
        sync_threads();
        if warp == 0 {
            sum = warp_sum(if lane < block_dim_x() / warp_size() {
                of_warp.get(lane as usize)
            } else {
                0.0
            });
            if lane == 0 {
                total[0].fetch_add(sum, Ordering::Relaxed);
            }
        }
    }

    pub const TILE: usize = 32;

    /// For square matrices whose side is a multiple of `TILE`.
    #[offload_kernel]
    pub fn matmul(
        a: &[f32],
        b: &[f32],
        a_tile: Shared<f32, { TILE * TILE }>,
        b_tile: Shared<f32, { TILE * TILE }>,
        c: Disjoint<f32, D2>,
    ) {
        let (n, row, column) = (c.width(), global_idx_y(), global_idx_x());
        // The remainders change nothing, but let the compiler drop the tiles' bounds checks.
        let (x, y) = (
            thread_idx_x() as usize % TILE,
            thread_idx_y() as usize % TILE,
        );
        let mut sum = 0.0;
        for start in (0..n).step_by(TILE) {
            let (from_a, from_b) = (a[row * n + start + x], b[(start + y) * n + column]);
            a_tile.set(y * TILE + x, from_a);
            b_tile.set(y * TILE + x, from_b);
            sync_threads();
            for k in 0..TILE {
                sum = a_tile
                    .get(y * TILE + k)
                    .mul_add(b_tile.get(k * TILE + x), sum);
            }
            sync_threads();
        }
        if let Some((_, c)) = c.into_iter().next() {
            *c = sum;
        }
    }
}

impl Bench {
    pub fn tuned(&self) -> Result<(), Error> {
        self.triad()?;
        self.sum()?;
        self.matmul()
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
            // SAFETY: the arguments are those of tuned.cu, and each buffer has `n` elements.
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
            // SAFETY: the arguments are those of tuned.cu, and `values` has `n` elements.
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
            // SAFETY: the arguments are those of tuned.cu, and the grid covers the matrices exactly.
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
