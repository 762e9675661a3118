//! The twins of the kernels in kernels.cu, in safe Rust with its bounds checks.

#[offload_rt::kernels]
pub mod gpu {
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
