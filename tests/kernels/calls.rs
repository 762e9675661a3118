//! Calls that are not inlined: recursion, calls through pointers, and the stacks that they need.
//!
//! rustc ignores `#[inline(never)]` for AMD, so only these make real calls there.

use offload_rt::kernel::AtomicU32;
use offload_rt::{Error, Output};

#[offload_rt::kernels]
pub mod gpu {
    use core::fmt::{self, Write};

    use offload_rt::kernel::*;

    /// Each level has work left after its call, so that none becomes a loop.
    pub fn descend(depth: u32, seed: u64) -> u64 {
        match depth {
            0 => seed,
            _ => descend(depth - 1, seed.wrapping_mul(3) ^ 5).rotate_left(depth) ^ seed,
        }
    }

    #[offload_kernel]
    pub fn deep(depth: u32, out: Disjoint<u64>) {
        for (i, out) in out {
            *out = descend(depth, i as u64);
        }
    }

    pub fn scrambled<const N: usize>(seed: usize) -> [u32; N] {
        core::array::from_fn(|k| ((seed * N + k) as u32).wrapping_mul(0x9E37_79B1) >> 5)
    }

    /// The sort recurses inside. With 2,048 numbers the frames alone pass 16 KiB on AMD.
    #[offload_kernel(instances(<64>, <2048>))]
    pub fn quartile<const N: usize>(out: Disjoint<u32>) {
        for (i, out) in out {
            let mut numbers = scrambled::<N>(i);
            numbers.sort_unstable();
            *out = numbers[N / 4];
        }
    }

    pub struct Text(pub [u8; 32], pub usize);

    impl Write for Text {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let end = self.1 + text.len();
            let room = self.0.get_mut(self.1..end).ok_or(fmt::Error)?;
            room.copy_from_slice(text.as_bytes());
            self.1 = end;
            Ok(())
        }
    }

    #[offload_kernel]
    pub fn format(numbers: &[f64], out: Disjoint<[u8; 32]>) {
        for (i, out) in out {
            let mut text = Text([b' '; 32], 0);
            assert!(write!(text, "{:e}", numbers[i]).is_ok());
            *out = text.0;
        }
    }

    fn from_next(tile: Shared<u32, 64>, value: u32) -> u32 {
        tile.set(thread_idx_x() as usize, value);
        sync_threads();
        tile.get((thread_idx_x() as usize + 1) % 64)
    }

    fn from_partner(_: Shared<u32, 64>, value: u32) -> u32 {
        shuffle_xor(value, 1)
    }

    fn from_position(_: Shared<u32, 64>, _: u32) -> u32 {
        grid_dim_x() * 1000 + block_idx_x() * 100 + thread_idx_x()
    }

    fn unless_77(_: Shared<u32, 64>, value: u32) -> u32 {
        assert!(value != 77, "in a callee");
        value
    }

    type Step = fn(Shared<u32, 64>, u32) -> u32;

    #[offload_kernel]
    pub fn choose(step: usize, tile: Shared<u32, 64>, out: Disjoint<u32>) {
        let steps: [Step; 4] = [from_next, from_partner, from_position, unless_77];
        let value = steps[step](tile, global_idx_x() as u32);
        out.into_iter().for_each(|(_, out)| *out = value);
    }

    fn rotate(times: u32, tile: Shared<u32, 64>, value: u32) -> u32 {
        if times == 0 {
            return value;
        }
        let value = rotate(times - 1, tile, value);
        sync_threads();
        from_next(tile, value)
    }

    #[offload_kernel]
    pub fn rotate_recursively(times: u32, tile: Shared<u32, 64>, out: Disjoint<u32>) {
        let value = rotate(times, tile, thread_idx_x());
        out.into_iter().for_each(|(_, out)| *out = value);
    }

    pub fn count_down(depth: u32, visits: &AtomicU32) -> u32 {
        let is_first = visits.fetch_add(1, Ordering::Relaxed) == u32::MAX;
        match depth {
            0 => u32::from(is_first),
            _ => count_down(depth - 1, visits).rotate_left(depth) ^ depth,
        }
    }

    /// Lanes come back from the recursion at different times.
    #[offload_kernel]
    pub fn meet_after_recursion(visits: &AtomicU32, tile: Shared<u32, 64>, out: Disjoint<u32>) {
        let depth = shuffle_xor(thread_idx_x() * 7 % 36, 3);
        let first = shuffle_xor(count_down(depth, visits), 14);
        let second = from_next(tile, count_down(35 - depth, visits));
        out.into_iter().for_each(|(_, out)| *out = first ^ second);
    }

    #[offload_kernel]
    pub fn one_goes_too_deep(culprit: u32, out: Disjoint<u64>) {
        let depth = if thread_idx_x() == culprit {
            u32::MAX
        } else {
            3
        };
        sync_threads();
        let value = descend(depth, 1);
        sync_threads();
        out.into_iter().for_each(|(_, out)| *out = value);
    }
}

#[test]
fn recursion_goes_hundreds_of_calls_deep() {
    let mut out = vec![0; 1 << 13];
    launch!(gpu::deep, 32, 256, (250, Output(&mut out[..])));
    assert!((0..).zip(out).all(|(i, out)| out == gpu::descend(250, i)));
}

#[test]
fn endless_recursion_is_an_error_and_the_next_launch_works() {
    let mut out = [0; 128];
    for culprit in [0, 37] {
        let error = try_launch!(gpu::one_goes_too_deep, 2, 64, (culprit, &mut out)).unwrap_err();
        assert!(matches!(error, Error::StackOverflow { .. }), "{error}");
        let text = error.to_string();
        assert!(text.contains("gpu::one_goes_too_deep") && text.contains("OFFLOAD_RT_STACK"));
    }
    let error = try_launch!(gpu::deep, 64, 256, (u32::MAX, &mut [0; 1 << 14])).unwrap_err();
    assert!(matches!(error, Error::StackOverflow { .. }), "{error}");
    launch!(gpu::one_goes_too_deep, 2, 64, (64, &mut out));
    assert_eq!(out, [gpu::descend(3, 1); 128]);
}

#[test]
fn each_thread_can_sort() {
    fn expected<const N: usize>(count: usize) -> Vec<u32> {
        let quartile = |i| *gpu::scrambled::<N>(i).select_nth_unstable(N / 4).1;
        (0..count).map(quartile).collect()
    }
    let mut out = vec![0; 2048];
    launch!(gpu::quartile::<64>, 8, 256, (&mut out[..]));
    assert_eq!(out, expected::<64>(2048));
    launch!(gpu::quartile::<2048>, 1, 40, (&mut out[..40]));
    assert_eq!(out[..40], expected::<2048>(40));
}

#[test]
fn floats_can_be_formatted() {
    let numbers = [0.1, -1.0 / 3.0, 5e-324, f64::MAX, 2f64.powi(60), f64::NAN];
    let mut out = [[0; 32]; 6];
    launch!(gpu::format, 1, 6, (&numbers, &mut out));
    let texts = out.map(|text| String::from_utf8(text.into()).unwrap());
    assert_eq!(texts, numbers.map(|number| format!("{number:<32e}")));
}

#[test]
fn a_function_behind_a_pointer_can_do_all_that_a_kernel_can() {
    let call = |step: usize| {
        let mut out = [0; 128];
        try_launch!(gpu::choose, 2, 64, (step, &mut out)).map(|()| out)
    };
    let all = |value: fn(u32) -> u32| Ok(std::array::from_fn(|i| value(i as u32)));
    assert!(
        matches!(call(3), Err(Error::KernelPanic { message, .. }) if message.starts_with("in a callee ("))
    );
    assert_eq!(call(0), all(|i| i / 64 * 64 + (i + 1) % 64));
    assert_eq!(call(1), all(|i| i ^ 1));
    assert_eq!(call(2), all(|i| 2000 + i / 64 * 100 + i % 64));
}

#[test]
fn a_recursive_function_can_have_barriers() {
    let mut out = [0; 64];
    launch!(gpu::rotate_recursively, 1, 64, (5, &mut out));
    assert_eq!(out, std::array::from_fn(|i| (i as u32 + 5) % 64));
}

#[test]
fn threads_meet_after_recursing_to_different_depths() {
    let (visits, mut out) = (AtomicU32::new(0), [0; 64]);
    launch!(gpu::meet_after_recursion, 1, 64, (&visits, &mut out));
    let (depth, count) = (
        |thread: usize| (thread as u32 ^ 3) * 7 % 36,
        |depth| gpu::count_down(depth, &visits),
    );
    assert_eq!(
        out,
        std::array::from_fn(|i| count(depth(i ^ 14)) ^ count(35 - depth((i + 1) % 64)))
    );
}
