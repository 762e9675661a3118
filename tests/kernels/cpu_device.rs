//! What the CPU device catches that a GPU would get silently wrong, and how it shares the process.

use std::cell::Cell;
use std::sync::{Barrier, RwLock};

use offload_rt::kernel::AtomicU32;
use offload_rt::{Device, Error};
use rayon::prelude::*;

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn leave_early(quitter: u32) {
        if thread_idx_x() != quitter {
            sync_threads(); // waits: early
        }
    }

    #[offload_kernel]
    pub fn two_barriers(split: u32) {
        if thread_idx_x() >= split {
            sync_threads();
            return;
        }
        sync_threads(); // waits: split
    }

    #[offload_kernel]
    pub fn uneven_loop() {
        for _ in 0..1 + thread_idx_x() % 2 {
            sync_threads(); // waits: loop
        }
    }

    #[offload_kernel]
    pub fn half_a_warp_shuffles() {
        if lane_id() < 16 {
            shuffle(1u64, 0); // waits: shuffle
        }
        sync_threads();
    }

    #[offload_kernel]
    pub fn read_unwritten(tile: Shared<f32, 1>, out: Disjoint<f32>) {
        for (_, out) in out {
            *out = tile.get(0);
        }
        tile.set(0, 1.0);
    }

    #[offload_kernel]
    pub fn count(limit: u32, threads: &AtomicU32) {
        sync_threads();
        assert!(threads.fetch_add(1, Ordering::Relaxed) < limit);
    }
}

macro_rules! on_cpu {
    ($kernel:path, $blocks:expr, $threads:expr, $arguments:tt) => {
        offload_rt::try_offload! {
            kernel = $kernel,
            workgroup_dim = [$blocks, 1, 1],
            thread_dim = [$threads, 1, 1],
            device = &Device::cpu().unwrap(),
            args = $arguments,
        }
    };
}

#[track_caller]
fn assert_stuck_at(outcome: Result<(), Error>, mark: &str) {
    let Err(Error::SkippedBarrier { file, line, .. }) = &outcome else {
        panic!("{outcome:?}")
    };
    let marked = include_str!("cpu_device.rs")
        .lines()
        .position(|text| text.ends_with(&format!("// waits: {mark}")));
    assert_eq!((file.as_str(), Some(*line as usize - 1)), (file!(), marked));
}

#[test]
fn a_barrier_that_one_thread_skips_is_reported() {
    for quitter in [0, 1, 40, 63] {
        assert_stuck_at(on_cpu!(gpu::leave_early, 3, 64, (quitter,)), "early");
    }
    on_cpu!(gpu::leave_early, 3, 64, (64,)).unwrap();
}

#[test]
fn threads_at_different_barriers_are_reported() {
    for split in [5, 32] {
        assert_stuck_at(on_cpu!(gpu::two_barriers, 1, 64, (split,)), "split");
    }
}

#[test]
fn a_barrier_reached_unequally_often_is_reported() {
    assert_stuck_at(on_cpu!(gpu::uneven_loop, 1, 2, ()), "loop");
}

#[test]
fn a_shuffle_that_running_lanes_skip_is_reported() {
    assert_stuck_at(on_cpu!(gpu::half_a_warp_shuffles, 1, 32, ()), "shuffle");
}

#[test]
fn unwritten_shared_memory_is_nan_in_every_block() {
    let mut out = [0.0f32; 200];
    on_cpu!(gpu::read_unwritten, 200, 1, (&mut out[..],)).unwrap();
    assert!(out.iter().all(|value| value.is_nan()), "{out:?}");
}

#[test]
fn launches_work_from_inside_rayon() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    pool.install(|| {
        (0..32).into_par_iter().for_each(|number| {
            let (limit, threads) = (
                if number % 4 == 0 { 100 } else { u32::MAX },
                AtomicU32::new(0),
            );
            match on_cpu!(gpu::count, 16, 64, (limit, &threads)) {
                Ok(()) => assert_eq!((limit, threads.into_inner()), (u32::MAX, 1024)),
                Err(Error::KernelPanic { file, .. }) => {
                    assert_eq!((limit, file.as_str()), (100, file!()))
                }
                Err(other) => panic!("{other}"),
            }
        });
    });
}

/// Their stacks together would be more mappings than Linux gives a process.
#[test]
fn many_cores_run_the_largest_blocks() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(48)
        .build()
        .unwrap();
    let threads = AtomicU32::new(0);
    pool.install(|| on_cpu!(gpu::count, 96, 1024, (u32::MAX, &threads)))
        .unwrap();
    assert_eq!(threads.into_inner(), 96 * 1024);
}

#[offload_rt::kernel::offload_kernel]
fn in_turn(drawn: &AtomicU32, done: &AtomicU32, turn: offload_rt::kernel::Shared<u32, 1>) {
    use offload_rt::kernel::*;
    if thread_idx_x() == 0 {
        turn.set(0, drawn.fetch_add(1, Ordering::Relaxed));
    }
    sync_threads();
    if thread_idx_x() == 0 {
        while done.load(Ordering::Acquire) < turn.get(0) {
            on_cpu(std::thread::yield_now);
        }
        done.fetch_add(1, Ordering::Release);
    }
}

#[test]
fn many_cores_run_blocks_that_wait_for_each_other() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(24)
        .build()
        .unwrap();
    let [drawn, done] = [0, 0].map(AtomicU32::new);
    pool.install(|| on_cpu!(in_turn, 48, 1024, (&drawn, &done)))
        .unwrap();
    assert_eq!(done.into_inner(), 48);
}

/// One of those jobs could be waiting for a lock that the launching thread holds.
#[test]
fn a_launch_runs_none_of_the_pools_other_jobs() {
    thread_local!(static IS_LAUNCHING: Cell<bool> = const { Cell::new(false) });
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    pool.install(|| {
        (0..128).into_par_iter().with_max_len(1).for_each(|_| {
            assert!(!IS_LAUNCHING.replace(true));
            on_cpu!(gpu::count, 32, 64, (u32::MAX, &AtomicU32::new(0))).unwrap();
            IS_LAUNCHING.set(false);
        });
    });
}

/// As when the pool's threads wait for a `OnceLock` whose value takes a launch to make.
#[test]
fn a_launch_ends_while_every_thread_of_the_pool_is_blocked() {
    let (all_blocked, launched) = (
        Barrier::new(rayon::current_num_threads() + 1),
        RwLock::new(()),
    );
    let threads = AtomicU32::new(0);
    rayon::in_place_scope(|scope| {
        let _launching = launched.write();
        scope.spawn_broadcast(|_, _| {
            all_blocked.wait();
            drop(launched.read());
        });
        all_blocked.wait();
        on_cpu!(gpu::count, 16, 64, (u32::MAX, &threads)).unwrap();
    });
    assert_eq!(threads.into_inner(), 1024);
}
