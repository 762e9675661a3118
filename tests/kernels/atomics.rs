//! Atomics in global and shared memory lose no update.

use std::sync::atomic::AtomicU8;

use offload_rt::kernel::{AtomicF32, AtomicF64, AtomicI32, AtomicU32, AtomicU64};

#[offload_rt::kernels]
mod gpu {
    use core::sync::atomic::AtomicU8;
    use core::sync::atomic::Ordering::{AcqRel, Relaxed};

    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn integers(
        sum: &AtomicU64,
        extremes: &[AtomicI32; 2],
        bytes: &[AtomicU8],
        swapped_in: &AtomicU32,
    ) {
        let thread = linear_thread_idx();
        sum.fetch_add((thread as u64) << 24, Relaxed);
        extremes[0].fetch_min(100 - thread as i32, Relaxed);
        extremes[1].fetch_max(100 - thread as i32, Relaxed);
        bytes[thread % bytes.len()].fetch_add(1, Relaxed);
        swapped_in.update(Relaxed, Relaxed, |count| count + 1);
    }

    #[offload_kernel]
    pub fn floats(single: &[AtomicF32; 3], double: &[AtomicF64; 3]) {
        let thread = linear_thread_idx() as f32;
        single[0].fetch_add(0.5, Relaxed);
        single[1].fetch_min(-thread, Relaxed);
        single[2].fetch_max(if thread == 7.0 { f32::NAN } else { thread }, Relaxed);
        double[0].fetch_add(f64::from(thread) * 1e9, Relaxed);
        double[1].fetch_sub(0.25, Relaxed);
        double[2].fetch_max(thread.into(), Relaxed);
    }

    #[offload_kernel]
    pub fn tickets(next: &AtomicU32, next_float: &AtomicF32, out: Disjoint<[u32; 2]>) {
        for (_, out) in out {
            *out = [
                next.fetch_add(1, Relaxed),
                next_float.fetch_add(1.0, Relaxed) as u32,
            ];
        }
    }

    #[offload_kernel]
    pub fn per_block(count: Shared<AtomicU32, 1>, sum: Shared<AtomicF64, 1>, out: Disjoint<f64>) {
        if thread_idx_x() == 0 {
            count[0].store(0, Relaxed);
            sum[0].store(0.0, Relaxed);
        }
        sync_threads();
        count[0].fetch_add(1, Relaxed);
        sum[0].fetch_add(block_idx_x().into(), Relaxed);
        sync_threads();
        for (_, out) in out {
            *out = f64::from(count[0].load(Relaxed)) + sum[0].load(Relaxed);
        }
    }

    /// The last block to finish adds up what the others left, which it only sees if the ordering holds.
    #[offload_kernel]
    pub fn last_one_sums(parts: &[AtomicU32], finished: &AtomicU32, total: &AtomicU32) {
        parts[block_idx_x() as usize].store(block_idx_x() + 1, Relaxed);
        if ordered(AcqRel, |order| finished.fetch_add(1, order)) == grid_dim_x() - 1 {
            total.store(parts.iter().map(|part| part.load(Relaxed)).sum(), Relaxed);
        }
    }
}

#[test]
fn integer_updates_all_land() {
    let (sum, count) = (AtomicU64::new(1), AtomicU32::new(0));
    let (extremes, bytes) = ([0, 0].map(AtomicI32::new), [0; 8].map(AtomicU8::new));
    launch!(gpu::integers, 8, 128, (&sum, &extremes, &bytes[..], &count));
    assert_eq!(sum.into_inner(), 1 + ((1023 * 1024 / 2) << 24));
    assert_eq!(extremes.map(AtomicI32::into_inner), [-923, 100]);
    assert_eq!(bytes.map(AtomicU8::into_inner), [128; 8]);
    assert_eq!(count.into_inner(), 1024);
}

#[test]
fn float_updates_all_land() {
    let (single, double) = ([1.0; 3].map(AtomicF32::new), [1.0; 3].map(AtomicF64::new));
    launch!(gpu::floats, 8, 128, (&single, &double));
    assert_eq!(single.map(AtomicF32::into_inner), [513.0, -1023.0, 1023.0]);
    assert_eq!(
        double.map(AtomicF64::into_inner),
        [1.0 + 523_776e9, -255.0, 1023.0]
    );
}

#[test]
fn each_thread_sees_a_different_earlier_value() {
    let mut out = vec![[0u32; 2]; 600];
    launch!(
        gpu::tickets,
        5,
        128,
        (&AtomicU32::new(0), &AtomicF32::new(0.0), &mut out[..])
    );
    for counter in 0..2 {
        let mut tickets: Vec<_> = out.iter().map(|pair| pair[counter]).collect();
        tickets.sort_unstable();
        assert_eq!(tickets, (0..600).collect::<Vec<_>>());
    }
}

#[test]
fn shared_atomics_belong_to_their_block() {
    let mut out = vec![0.0f64; 300];
    launch!(gpu::per_block, 3, 100, (&mut out[..]));
    assert_eq!(out, [[100.0; 100], [200.0; 100], [300.0; 100]].concat());
}

#[test]
fn an_ordered_update_publishes_earlier_writes() {
    let (parts, total) = ([0; 500].map(AtomicU32::new), AtomicU32::new(0));
    launch!(
        gpu::last_one_sums,
        500,
        1,
        (&parts[..], &AtomicU32::new(0), &total)
    );
    assert_eq!(total.into_inner(), 500 * 501 / 2);
}
