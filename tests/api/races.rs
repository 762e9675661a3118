//! The CPU device finds mistakes in the use of shared memory.

use std::collections::HashSet;

use offload_rt::kernel::*;
use offload_rt::{Device, Error, Result, try_offload};

use crate::child::{Run, child};

const THREADS: usize = 64;

/// The lines of mistake `n` end in `// n`. With `is_mended` there is none.
#[offload_kernel]
fn mistake(
    number: u32,
    is_mended: bool,
    tile: Shared<u32, THREADS>,
    pairs: Shared<[f64; 2], 4>,
    out: Disjoint<u32>,
) {
    let thread = thread_idx_x() as usize;
    let (own, mut result) = (thread as u32, 0);
    let forgotten_barrier = || is_mended.then(sync_threads);
    match number {
        // A neighbour's element, before or after that neighbour has its turn.
        0 | 1 => {
            tile.set(thread, own); // 0 1
            forgotten_barrier();
            result = tile.get((thread + [1, THREADS - 1][number as usize]) % THREADS); // 0 1
        }
        // The next tile is loaded while others still read the last.
        2 => {
            for round in 0..2 {
                tile.set(thread, own + round); // 2
                sync_threads();
                result += tile.get(THREADS - 1 - thread); // 2
                forgotten_barrier();
            }
        }
        // A tree whose last steps rely on a warp's moving as one.
        3 => {
            tile.set(thread, 1);
            sync_threads();
            for half in [32, 16, 8, 4, 2, 1] {
                if thread < half {
                    let other = tile.get(thread + half); // 3
                    tile.set(thread, tile.get(thread) + other); // 3
                }
                if half > 16 || is_mended {
                    sync_threads();
                }
            }
        }
        // A histogram without atomics.
        4 => {
            tile.set(thread, 0);
            sync_threads();
            let bin = if is_mended { thread } else { thread % 4 };
            tile.set(bin, tile.get(bin) + 1); // 4
        }
        // Every thread writes what only the first should.
        5 if thread == 0 || !is_mended => pairs.set(1, [own.into(); 2]), // 5
        // A scan in place.
        6 => {
            tile.set(thread, 1);
            sync_threads();
            let earlier = tile.get(thread.saturating_sub(1)); // 6
            forgotten_barrier();
            tile.set(thread, earlier + 1); // 6
        }
        // A shuffle in place of a barrier.
        7 => {
            tile.set(thread, own); // 7
            shuffle(0, 0);
            forgotten_barrier();
            result = tile.get(thread ^ 1); // 7
        }
        // A halo that nobody loads.
        8 => {
            if thread > 0 || is_mended {
                tile.set(thread, own);
            }
            sync_threads();
            result = tile.get(thread / 2); // 8
        }
        // A sum that starts from nothing.
        9 => {
            if is_mended {
                tile.set(thread, 0);
            }
            tile.set(thread, tile.get(thread).wrapping_add(own)); // 9
        }
        // One block counts on what another has left.
        10 => {
            if block_idx_x() == 0 || is_mended {
                tile.set(thread, own);
            }
            result = tile.get(thread); // 10
        }
        // Only one of many readers is also the writer.
        11 => {
            tile.set(thread, own);
            sync_threads();
            result = tile.get(0); // 11
            forgotten_barrier();
            if thread == THREADS - 1 {
                tile.set(0, 9); // 11
            }
        }
        // The barrier is left out between a sum and the next use of its scratch.
        12 => {
            if thread == 0 {
                tile.set(0, 0); // 12
            }
            forgotten_barrier();
            if thread > 0 {
                tile.set(0, 1); // 12
            }
        }
        _ => {}
    }
    out.into_iter().for_each(|(_, out)| *out = result);
}

const MISTAKES: u32 = 13;

fn make(number: u32, is_mended: bool) -> Result<()> {
    try_offload! {
        kernel = mistake, workgroup_dim = [2, 1, 1], thread_dim = [THREADS as u32, 1, 1],
        device = Device::cpu()?, args = (number, is_mended, &mut [0; 2 * THREADS][..]),
    }
}

fn marked_lines(number: u32) -> Vec<String> {
    let is_marked = |line: &str| {
        let marks = line.split_once("; // ").or(line.split_once(", // "));
        marks.is_some_and(|(_, marks)| marks.split(' ').any(|it| it.parse() == Ok(number)))
    };
    let lines = (1..).zip(include_str!("races.rs").lines());
    let marked = lines.filter(|(_, line)| is_marked(line));
    marked
        .map(|(line, _)| format!(" at {}:{line}:", file!()))
        .collect()
}

#[test]
fn each_mistake_fails_with_its_lines_and_threads_and_its_mended_form_passes() {
    let child = child(|| {
        for number in 0..MISTAKES {
            let Err(Error::Race { kernel, what }) = make(number, false) else {
                panic!("mistake {number} has passed")
            };
            let (lines, is_early_read) = (marked_lines(number), (8..=10).contains(&number));
            let threads: HashSet<_> = what
                .split("\n  thread ")
                .skip(1)
                .map(|it| it.split(']').next())
                .collect();
            assert!(kernel.ends_with("::mistake") && !lines.is_empty());
            assert!(lines.iter().all(|it| what.contains(it)), "{number}: {what}");
            assert_eq!(
                what.contains("before any write"),
                is_early_read,
                "{number}: {what}"
            );
            assert_eq!(
                threads.len(),
                if is_early_read { 1 } else { 2 },
                "{number}: {what}"
            );
            make(number, true).unwrap();
        }
    });
    for value in ["races", " Races ", "races:1", "RACES : 77"] {
        child
            .alike()
            .env("OFFLOAD_RT_CHECK", value)
            .run()
            .has("OFFLOAD_RT_CHECK=races:");
    }
}

#[test]
fn a_debug_build_warns_once_for_each_and_goes_on() {
    let child = child(|| {
        [0, 0, 8, 0, 8]
            .into_iter()
            .for_each(|it| make(it, false).unwrap())
    });
    let printed = child.alike().env_remove("OFFLOAD_RT_CHECK").run();
    let expected = if cfg!(debug_assertions) { 2 } else { 0 };
    assert_eq!(
        printed.0.matches("offload-rt: warning: ").count(),
        expected,
        "{}",
        printed.0
    );
    child
        .alike()
        .env("OFFLOAD_RT_CHECK", "off")
        .run()
        .lacks("warning");
}

#[test]
fn a_value_that_means_nothing_is_refused() {
    let child = child(|| println!("{}", make(0, true).unwrap_err()));
    for value in ["race", "races:", "races:-1", "1"] {
        child
            .alike()
            .env("OFFLOAD_RT_CHECK", value)
            .run()
            .has(format!("OFFLOAD_RT_CHECK: {value:?} is not `races`"));
    }
}

#[test]
fn what_only_looks_like_a_mistake_passes() {
    #[offload_kernel]
    fn sound(
        flag: Shared<u32, 1>,
        tile: Shared<u32, THREADS>,
        nothing: Shared<[u8; 0], 2>,
        scratch: Shared<u32, 32>,
    ) {
        let thread = thread_idx_x() as usize;
        flag.set(0, 1);
        nothing.set(thread % 2, []);
        // SAFETY: each thread has an element of its own.
        unsafe { tile.as_mut_ptr().add(thread).write(2) };
        sync_threads();
        let sum = block_sum(flag.get(0) + tile.get(thread ^ 1), scratch);
        assert_eq!(
            block_inclusive_scan(sum, |a, b| a + b, scratch),
            192 * (thread as u32 + 1)
        );
    }
    let child = child(
        || offload_rt::offload! { kernel = sound, thread_dim = [64, 1, 1], device = Device::cpu().unwrap(), args = () },
    );
    child.alike().env("OFFLOAD_RT_CHECK", "races").run();
}

#[test]
fn the_order_of_threads_follows_the_seed_and_shakes_out_a_race_through_raw_pointers() {
    #[offload_kernel]
    fn pass_left(tile: Shared<u32, THREADS>, right: &AtomicU64) {
        let (tile, thread) = (tile.as_mut_ptr(), thread_idx_x() as usize);
        // SAFETY: both are in bounds, and on the CPU device threads take turns.
        let left = unsafe {
            tile.add(thread).write(thread as u32);
            tile.add(thread.saturating_sub(1)).read()
        };
        right.fetch_or(
            u64::from(left as usize == thread.saturating_sub(1)) << thread,
            Ordering::Relaxed,
        );
    }
    let child = child(|| {
        let right = AtomicU64::new(0);
        offload_rt::offload! { kernel = pass_left, thread_dim = [64, 1, 1], device = Device::cpu().unwrap(), args = (&right,) }
        println!("right: {:x}", right.into_inner());
    });
    let run = |value: &str| child.alike().env("OFFLOAD_RT_CHECK", value).run().0;
    let word_after = |text: &str, start| {
        text.split_once(start)
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(word_after(&run("off"), "right: "), "f".repeat(16));
    let first = run("races");
    let (seed, right) = (
        word_after(&first, "OFFLOAD_RT_CHECK="),
        word_after(&first, "right: "),
    );
    assert_ne!(right, "f".repeat(16));
    assert_eq!(word_after(&run(&seed), "right: "), right);
    assert_ne!(word_after(&run(&format!("{seed}1")), "right: "), right);
}

#[test]
fn running_out_of_stack_while_being_watched_is_an_error() {
    fn descend(depth: u32, tile: Shared<u32, 1>) -> u32 {
        tile.set(0, depth);
        match depth {
            0 => 0,
            _ => descend(depth - 1, tile) ^ tile.get(0),
        }
    }
    #[offload_kernel]
    fn deep(depth: u32, tile: Shared<u32, 1>) {
        descend(depth, tile);
    }
    let child = child(|| {
        let outcome =
            try_offload! { kernel = deep, device = Device::cpu().unwrap(), args = (u32::MAX,) };
        assert!(
            matches!(outcome, Err(Error::StackOverflow { .. })),
            "{outcome:?}"
        );
    });
    child.alike().env("OFFLOAD_RT_CHECK", "races").run();
}
