//! Barriers, shared memory and shuffles. Nothing here assumes a warp width.

use offload_rt::kernel::AtomicU64;
use offload_rt::{Rows, offload};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    pub struct Padded(u8, u64);

    #[offload_kernel]
    pub fn block_sums(values: &[u64], partial: Shared<u64, 1024>, sums: &[AtomicU64]) {
        let thread = thread_idx_x() as usize;
        partial.set(thread, values[global_idx_x()]);
        let mut half = block_dim_x() as usize / 2;
        while half > 0 {
            sync_threads();
            if thread < half {
                partial.set(thread, partial.get(thread) + partial.get(thread + half));
            }
            half /= 2;
        }
        if thread == 0 {
            sums[block_idx_x() as usize].store(partial.get(0), Ordering::Relaxed);
        }
    }

    #[offload_kernel]
    pub fn transpose_tiles(tile: Shared<u16, 64>, matrix: Disjoint<u16, D2>) {
        let (x, y) = (thread_idx_x() as usize, thread_idx_y() as usize);
        let (_, own) = matrix.into_iter().next().unwrap();
        tile.set(y * 8 + x, *own);
        sync_threads();
        *own = tile.get(x * 8 + y);
    }

    /// # Safety
    ///
    /// Launch blocks of 33 threads with a `u32` of `dyn_cache` for each.
    #[offload_kernel]
    pub unsafe fn reverse_three_ways(
        bytes: Shared<u8, 33>,
        structs: Shared<Padded, 33>,
        out: Disjoint<[u64; 4]>,
    ) {
        let (thread, words) = (thread_idx_x() as usize, dynamic_shared::<u32>());
        bytes.set(thread, thread as u8);
        structs.set(thread, Padded(100 + thread as u8, (thread as u64) << 40));
        // SAFETY: the word is this thread's own.
        unsafe { *words.add(thread) = 1000 + thread as u32 };
        sync_threads();
        let other = 32 - thread;
        // SAFETY: nothing writes after the barrier.
        let (word, Padded(small, large)) =
            unsafe { (*words.add(other), *structs.as_mut_ptr().add(other)) };
        for (_, out) in out {
            *out = [
                bytes.get(other).into(),
                word.into(),
                small.into(),
                large + structs.get(other).1,
            ];
        }
    }

    #[inline(never)]
    fn rotate(ring: Shared<u32, 96>, value: u32) -> u32 {
        let thread = thread_idx_x() as usize;
        ring.set(thread, value);
        sync_threads();
        let next = ring.get((thread + 1) % 96);
        sync_threads();
        next
    }

    /// The same test on both sides of a barrier tempts a compiler to copy the barrier into each arm.
    #[offload_kernel]
    pub fn rotate_between_branches(ring: Shared<u32, 96>, odd: &[bool], out: Disjoint<u32>) {
        let is_odd = odd[thread_idx_x() as usize];
        let value = if is_odd {
            thread_idx_x() * 3
        } else {
            thread_idx_x()
        };
        let next = rotate(ring, value);
        for (_, out) in out {
            *out = if is_odd { next + 1000 } else { next };
        }
    }

    #[offload_kernel]
    pub fn lanes(out: Disjoint<[u32; 8]>) {
        for (i, out) in out {
            let own = i as u32;
            *out = [
                warp_size(),
                lane_id(),
                shuffle(own, 5),
                shuffle(own, lane_id() + 1),
                shuffle_down(own, 3),
                shuffle_up(own, 3),
                shuffle_xor(own, 9),
                shuffle_down(own, u32::MAX),
            ];
        }
    }

    #[offload_kernel(instances(<i8>, <f32>, <u64>, <f64>))]
    pub fn swap_neighbours<T: Shuffle>(values: Disjoint<T>) {
        for (_, value) in values {
            *value = shuffle_xor(*value, 1);
        }
    }

    fn warp_sum(mut value: u64) -> u64 {
        for step in 0..warp_size().ilog2() {
            value += shuffle_xor(value, 1 << step);
        }
        value
    }

    /// Only the last warp shuffles after the barrier; the others have returned.
    #[offload_kernel]
    pub fn two_level_sum(values: &[u64], of_warp: Shared<u64, 8>, total: &AtomicU64) {
        let (warp, warps) = (thread_idx_x() / warp_size(), block_dim_x() / warp_size());
        of_warp.set(warp as usize, warp_sum(values[global_idx_x()]));
        sync_threads();
        if warp == warps - 1 {
            let sum = warp_sum(if lane_id() < warps {
                of_warp.get(lane_id() as usize)
            } else {
                0
            });
            if lane_id() == 0 {
                total.fetch_add(sum, Ordering::Relaxed);
            }
        }
    }

    #[offload_kernel]
    pub fn middle_warps_only(out: Disjoint<u32>) {
        for (i, out) in out {
            *out += if (64..128).contains(&i) {
                shuffle_xor(i as u32, 1)
            } else {
                1
            };
        }
    }
}

fn values(count: u64) -> Vec<u64> {
    (0..count).map(|i| i * i * 1_000_003).collect()
}

#[test]
fn a_tree_of_barriers_sums_each_block() {
    for threads in [1, 32, 1024] {
        let (values, sums) = (values(3 * u64::from(threads)), [0; 3].map(AtomicU64::new));
        launch!(gpu::block_sums, 3, threads, (&values[..], &sums[..]));
        let expected: Vec<u64> = values
            .chunks(threads as usize)
            .map(|block| block.iter().sum())
            .collect();
        assert_eq!(sums.map(AtomicU64::into_inner)[..], expected);
    }
}

#[test]
fn barriers_work_in_two_dimensions() {
    crate::twins::install();
    let mut matrix: Vec<u16> = (0..16 * 24).collect();
    offload! { kernel = gpu::transpose_tiles, workgroup_dim = [3, 2, 1], thread_dim = [8, 8, 1], args = (Rows(&mut matrix[..], 24),) }
    for (i, value) in (0..).zip(matrix) {
        let (row, column) = (i / 24, i % 24);
        assert_eq!(
            value,
            (row / 8 * 8 + column % 8) * 24 + column / 8 * 8 + row % 8
        );
    }
}

#[test]
fn static_and_dynamic_shared_memory_do_not_overlap() {
    crate::twins::install();
    let mut out = [[0u64; 4]; 66];
    // SAFETY: the shape is the one that the kernel asks for.
    unsafe {
        offload! {
            kernel = gpu::reverse_three_ways,
            workgroup_dim = [2, 1, 1],
            thread_dim = [33, 1, 1],
            dyn_cache = 33 * 4,
            args = (&mut out[..],),
        }
    }
    for (i, out) in (0..).zip(out) {
        let other = 32 - i % 33;
        assert_eq!(out, [other, 1000 + other, 100 + other, other << 41]);
    }
}

#[test]
fn a_barrier_in_a_helper_between_branches_stays_one_barrier() {
    let (odd, mut out): ([bool; 96], _) = (std::array::from_fn(|i| i % 2 == 1), [0u32; 96]);
    launch!(
        gpu::rotate_between_branches,
        1,
        96,
        (&odd[..], &mut out[..])
    );
    for (i, out) in (0..).zip(out) {
        assert_eq!(
            out,
            if i % 2 == 1 {
                (i + 1) % 96 + 1000
            } else {
                (i + 1) * 3
            }
        );
    }
}

#[test]
fn shuffles_read_the_right_lane() {
    crate::twins::install();
    let mut out = [[0u32; 8]; 256];
    offload! { kernel = gpu::lanes, workgroup_dim = [2, 1, 1], thread_dim = [16, 4, 2], args = (&mut out[..],) }
    let width = out[0][0];
    assert!(width == 32 || width == 64, "{width}");
    for (own, out) in (0..).zip(out) {
        let (lane, first) = (own % width, own / width * width);
        let down = if lane + 3 < width { own + 3 } else { own };
        let up = if lane >= 3 { own - 3 } else { own };
        assert_eq!(
            out,
            [
                width,
                lane,
                first + 5,
                first + (lane + 1) % width,
                down,
                up,
                own ^ 9,
                own
            ]
        );
    }
}

#[test]
fn shuffles_carry_all_bits_of_each_type() {
    macro_rules! swap {
        ($($type:ty: $a:expr, $b:expr;)*) => {$(
            let mut values: Vec<$type> = [$a, $b].repeat(3);
            launch!(gpu::swap_neighbours::<$type>, 1, 6, (&mut values[..]));
            assert_eq!(values, [$b, $a].repeat(3));
        )*};
    }
    swap! {
        i8: -128, 5;
        f32: -1.5, 1e-40;
        u64: 0x0123_4567_89AB_CDEF, u64::MAX - 1;
        f64: std::f64::consts::PI, -1e300;
    }
}

#[test]
fn shuffles_and_barriers_alternate() {
    let (values, total) = (values(1024), AtomicU64::new(0));
    launch!(gpu::two_level_sum, 4, 256, (&values[..], &total));
    assert_eq!(total.into_inner(), values.iter().sum::<u64>());
}

#[test]
fn some_warps_may_shuffle_while_others_do_not() {
    let mut out = [0u32; 192];
    launch!(gpu::middle_warps_only, 1, 192, (&mut out[..]));
    for (i, out) in (0..).zip(out) {
        assert_eq!(out, if (64..128).contains(&i) { i ^ 1 } else { 1 });
    }
}
