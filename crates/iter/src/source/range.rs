//! Ranges of integers.

use std::ops;

use super::traits::IntoGpuIterator;
use crate::plumbing::{Arrays, Indexed, Stage, Visitor, stored_as_it_is};

/// The integers of a range.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Range<T> {
    start: T,
    len: usize,
}

/// The types that a [`Range`] can count in. Every primitive integer is one.
///
/// ```
/// use offload_rt_iter::source::Integer;
///
/// assert_eq!((-2_i8).steps_to(3), Some(5));
/// assert_eq!((-2_i8).after(5), 3);
/// ```
pub trait Integer: Copy + Ord + Send + Sync {
    /// Returns how far the greater number `end` is from this one, or `None` if a `usize` cannot hold that. See [the
    /// example](Integer).
    fn steps_to(self, end: Self) -> Option<usize>;
    /// Returns this number plus `steps`, wrapping around on overflow. See [the example](Integer).
    fn after(self, steps: usize) -> Self;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Integer for $integer {
            fn steps_to(self, end: Self) -> Option<usize> {
                usize::try_from(end.abs_diff(self)).ok()
            }

            #[inline(always)]
            fn after(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }
        }
    )*};
}

integers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

// SAFETY: what is `Copy` has neither cells nor spans.
unsafe impl<T: Integer> Arrays for Range<T> {
    #[inline(always)]
    fn visit<'a>(&'a self, _: &mut impl Visitor<'a>) {}
}

// SAFETY: it borrows nothing.
unsafe impl<T: Integer> Stage for Range<T> {
    type Item = T;
    const IS_DENSE: bool = true;
    const ELEMENT_BYTES: usize = 0;

    #[inline(always)]
    fn positions(&self) -> usize {
        self.len
    }

    #[inline(always)]
    unsafe fn get(&self, position: usize) -> Option<T> {
        Some(self.start.after(position))
    }
}

impl<T: Integer> Indexed for Range<T> {}

stored_as_it_is!([T] Range<T>);

const TOO_LONG: &str = "the range has more numbers than a `usize` can count";

impl<T: Integer> IntoGpuIterator for ops::Range<T> {
    type Item = T;
    type Iter = Range<T>;

    #[track_caller]
    fn into_gpu_iter(self) -> Range<T> {
        let len = if self.is_empty() {
            Some(0)
        } else {
            self.start.steps_to(self.end)
        };
        Range {
            start: self.start,
            len: len.expect(TOO_LONG),
        }
    }
}

impl<T: Integer> IntoGpuIterator for ops::RangeInclusive<T> {
    type Item = T;
    type Iter = Range<T>;

    #[track_caller]
    fn into_gpu_iter(self) -> Range<T> {
        let count = || self.start().steps_to(*self.end())?.checked_add(1);
        let len = if self.is_empty() { Some(0) } else { count() };
        Range {
            start: *self.start(),
            len: len.expect(TOO_LONG),
        }
    }
}
