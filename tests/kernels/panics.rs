//! A panic comes back with its kernel and place, and leaves the device usable.

use offload_rt::Error;

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn gather(from: &[u32], out: Disjoint<u32>) {
        for (i, out) in out {
            *out = from[i]; // panics: index
        }
    }

    #[offload_kernel]
    pub fn increment(values: Disjoint<u8>) {
        for (_, value) in values {
            *value += 1; // panics: overflow
        }
    }

    fn require_positive(value: f32) {
        assert!(value > 0.0, "not positive"); // panics: assert
    }

    #[offload_kernel]
    pub fn check_then_wait(values: &[f32]) {
        sync_threads();
        require_positive(values[global_idx_x()]);
        sync_threads();
    }

    #[offload_kernel]
    pub fn expect_seven(value: u32) {
        assert!(value == 7, "got {value:>4} instead of seven"); // panics: formatted
    }

    #[offload_kernel]
    pub fn stop_one_before_the_barrier(
        culprit: u32,
        flags: Disjoint<bool>,
        letters: Disjoint<char>,
    ) {
        assert!(thread_idx_x() != culprit); // panics: before the barrier
        sync_threads();
        flags.into_iter().for_each(|(_, flag)| *flag = true);
        letters.into_iter().for_each(|(_, letter)| *letter = 'ß');
    }

    struct BarrierAtEnd;

    impl Drop for BarrierAtEnd {
        fn drop(&mut self) {
            sync_threads();
        }
    }

    #[offload_kernel]
    pub fn load_under_a_guard(from: &[u32], tile: Shared<u32, 8>) {
        let (_guard, thread) = (BarrierAtEnd, thread_idx_x() as usize);
        tile.set(thread, from[thread]); // panics: guarded
    }

    #[offload_kernel]
    pub fn wait_under_a_guard(from: &[u32], tile: Shared<u32, 8>) {
        let (_guard, thread) = (BarrierAtEnd, thread_idx_x() as usize);
        sync_threads();
        tile.set(thread, from[thread]); // panics: others wait
    }

    #[offload_kernel]
    pub fn overrun(tile: Shared<u32, 8>) {
        tile.set(thread_idx_x() as usize, 1); // panics: shared
    }
}

/// Checks that the launch panicked in `kernel`, on the line that ends in the mark, and returns the message without its thread.
#[track_caller]
fn message_of(outcome: Result<(), Error>, name: &str, mark: &str) -> String {
    let Err(Error::KernelPanic {
        kernel,
        file,
        line,
        message,
        ..
    }) = &outcome
    else {
        panic!("{outcome:?}")
    };
    let marked = include_str!("panics.rs")
        .lines()
        .position(|text| text.ends_with(&format!("// panics: {mark}")));
    assert!(kernel.ends_with(name), "{kernel}");
    assert_eq!((file.as_str(), Some(*line as usize - 1)), (file!(), marked));
    message.rsplit_once(" (block [").unwrap().0.into()
}

#[test]
fn an_index_out_of_bounds_is_reported_and_the_next_launch_works() {
    let (from, mut out) = ([5u32; 1000], [0u32; 1000]);
    for _ in 0..2 {
        let outcome = try_launch!(gpu::gather, 8, 128, (&from[..10], &mut out[..]));
        assert!(
            message_of(outcome, "gather", "index").starts_with("index out of bounds: the len is ")
        );
        out.fill(0);
        launch!(gpu::gather, 8, 128, (&from[..], &mut out[..]));
        assert_eq!(out, from);
    }
}

#[test]
fn overflow_follows_the_profile() {
    let host_checks = std::panic::catch_unwind(|| std::hint::black_box(255u8) + 1).is_err();
    let mut values = [1u8, 255];
    let outcome = try_launch!(gpu::increment, 1, 2, (&mut values[..]));
    if host_checks {
        assert_eq!(
            message_of(outcome, "increment", "overflow"),
            "attempt to add with overflow"
        );
    } else {
        outcome.unwrap();
        assert_eq!(values, [2, 0]);
    }
}

#[test]
fn a_panic_between_barriers_does_not_hang() {
    for culprit in [0, 77, 511] {
        let mut values = [1.0f32; 512];
        values[culprit] = -1.0;
        let outcome = try_launch!(gpu::check_then_wait, 2, 256, (&values[..]));
        assert_eq!(
            message_of(outcome, "check_then_wait", "assert"),
            "not positive"
        );
    }
    launch!(gpu::check_then_wait, 2, 256, (&[1.0f32; 512][..]));
}

#[test]
fn the_other_threads_go_on_safely_after_a_panic_before_a_barrier() {
    let (mut flags, mut letters) = ([false; 7], ['a'; 7]);
    for culprit in [0, 5, 40] {
        let outcome = try_launch!(
            gpu::stop_one_before_the_barrier,
            1,
            64,
            (culprit, &mut flags, &mut letters)
        );
        message_of(outcome, "stop_one_before_the_barrier", "before the barrier");
    }
    launch!(
        gpu::stop_one_before_the_barrier,
        1,
        64,
        (64, &mut flags, &mut letters)
    );
    assert_eq!((flags, letters), ([true; 7], ['ß'; 7]));
}

#[test]
fn a_barrier_in_a_destructor_does_not_hide_the_panic() {
    let outcome = try_launch!(gpu::load_under_a_guard, 2, 8, (&[1; 3]));
    message_of(outcome, "load_under_a_guard", "guarded");
    assert!(!std::thread::panicking());
}

#[test]
fn a_destructor_can_launch_while_the_host_unwinds() {
    struct Launcher<'a>(&'a mut Vec<Result<(), Error>>);
    impl Drop for Launcher<'_> {
        fn drop(&mut self) {
            let launch = |len| try_launch!(gpu::load_under_a_guard, 2, 8, (&[1; 8][..len]));
            self.0.extend([8, 3].map(launch));
        }
    }
    let mut outcomes = Vec::new();
    let launcher = std::panic::AssertUnwindSafe(Launcher(&mut outcomes));
    std::panic::catch_unwind(move || {
        let _launcher = launcher;
        std::panic::resume_unwind(Box::new(()))
    })
    .unwrap_err();
    message_of(outcomes.pop().unwrap(), "load_under_a_guard", "guarded");
    assert_eq!(outcomes, [Ok(())]);
}

#[test]
fn the_destructors_of_threads_that_were_waiting_may_be_kernel_code() {
    let outcome = try_launch!(gpu::wait_under_a_guard, 2, 8, (&[1; 3][..]));
    message_of(outcome, "wait_under_a_guard", "others wait");
}

#[test]
fn a_formatted_message_has_its_values() {
    let message = message_of(
        try_launch!(gpu::expect_seven, 1, 1, (8)),
        "expect_seven",
        "formatted",
    );
    assert_eq!(message, "got    8 instead of seven");
}

#[test]
fn shared_arrays_check_their_index() {
    launch!(gpu::overrun, 1, 8, ());
    assert!(
        message_of(try_launch!(gpu::overrun, 1, 9, ()), "overrun", "shared")
            .contains("out of bounds")
    );
}

#[test]
fn a_panic_reaches_only_its_own_launch() {
    std::thread::scope(|scope| {
        for value in [7, 8, 7, 8, 7, 8] {
            scope.spawn(move || {
                for _ in 0..20 {
                    assert_eq!(
                        try_launch!(gpu::expect_seven, 4, 64, (value)).is_ok(),
                        value == 7
                    );
                }
            });
        }
    });
}

#[test]
#[should_panic = "outside a launch"]
fn calling_a_kernel_directly_panics() {
    gpu::expect_seven(7);
}

#[test]
#[should_panic = "outside a launch"]
fn asking_for_an_index_after_a_failed_launch_panics() {
    try_launch!(gpu::expect_seven, 1, 1, (8)).unwrap_err();
    offload_rt::kernel::thread_idx_x();
}
