//! Sums and scans over a warp, and over a block.
//!
//! Values are combined in the order of their threads, so an operator has to be associative but need not commute.

use core::ops::Add;

use crate::plain::{AnyBits, Plain};
use crate::shared::Shared;
use crate::sync::{Shuffle, lane_id, shuffle, sync_threads, warp_size};
use crate::target;

/// A block is cut into groups of this many threads on every device, so that floats round alike. It has at most as many groups.
const GROUP: u32 = 32;

/// Consecutive lanes of a warp.
#[derive(Clone, Copy)]
struct Lanes {
    /// A power of two.
    width: u32,
    /// Those that have a value, which are the first.
    count: u32,
    /// This thread's place among them.
    own: u32,
}

/// This thread's number in its block, and the block's threads.
#[inline(always)]
#[track_caller]
fn in_block() -> (u32, u32) {
    let position = target::position();
    (
        position.thread_number() as u32,
        position.thread_count() as u32,
    )
}

impl Lanes {
    #[inline(always)]
    #[track_caller]
    fn around_thread(width: u32) -> Self {
        let (thread, threads) = in_block();
        let own = thread % width;
        let count = width.min(threads - (thread - own));
        Self { width, count, own }
    }

    #[inline(always)]
    #[track_caller]
    fn read<T: Shuffle>(self, value: T, lane: u32) -> T {
        shuffle(value, (lane_id() - self.own).wrapping_add(lane))
    }

    /// Joins neighbours, then pairs of them, and so on. The first lane gets the result.
    #[inline(always)]
    #[track_caller]
    fn reduce<T: Shuffle>(self, mut value: T, op: impl Fn(T, T) -> T) -> T {
        for level in 0..self.width.ilog2() {
            let partner = self.own + (1 << level);
            let other = self.read(value, partner);
            if self.own.is_multiple_of(2 << level) && partner < self.count {
                value = op(value, other);
            }
        }
        value
    }

    #[inline(always)]
    #[track_caller]
    fn scan<T: Shuffle>(self, mut value: T, op: impl Fn(T, T) -> T) -> T {
        for level in 0..self.width.ilog2() {
            let other = self.read(value, self.own.wrapping_sub(1 << level));
            if self.own >= 1 << level && self.own < self.count {
                value = op(other, value);
            }
        }
        value
    }

    /// What the lane before has passed.
    #[inline(always)]
    #[track_caller]
    fn shift<T: Shuffle>(self, value: T) -> Option<T> {
        let other = self.read(value, self.own.wrapping_sub(1));
        (self.own > 0).then_some(other)
    }
}

/// Combines the values of all lanes of the [warp](warp_size), and returns the result to each of them.
///
/// The values are combined in the order of their lanes, so `op` must be associative but need not commute. Every lane
/// must reach the same call, as for a [`shuffle`].
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn largest(input: &[i32], output: Disjoint<i32>) {
///     let result = warp_reduce(input[global_idx_x()], i32::max);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = largest, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [4; 4]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn warp_reduce<T: Shuffle>(value: T, op: impl Fn(T, T) -> T) -> T {
    shuffle(Lanes::around_thread(warp_size()).reduce(value, op), 0)
}

/// Adds the values of all lanes of the warp, and returns the sum to each of them. See [`warp_reduce`].
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn total(input: &[i32], output: Disjoint<i32>) {
///     let result = warp_sum(input[global_idx_x()]);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = total, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [10; 4]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn warp_sum<T: Shuffle + Add<Output = T>>(value: T) -> T {
    warp_reduce(value, T::add)
}

/// Returns a running total over the warp: the values of the lanes up to and including this one, combined by `op`. The
/// rules of [`warp_reduce`] apply.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn running_total(input: &[i32], output: Disjoint<i32>) {
///     let result = warp_inclusive_scan(input[global_idx_x()], |a, b| a + b);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = running_total, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [3, 4, 8, 10]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn warp_inclusive_scan<T: Shuffle>(value: T, op: impl Fn(T, T) -> T) -> T {
    Lanes::around_thread(warp_size()).scan(value, op)
}

/// Returns `first` combined with the values of the lanes before this one, so lane 0 gets `first` itself. The rules of
/// [`warp_reduce`] apply.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn offsets(input: &[i32], output: Disjoint<i32>) {
///     let result = warp_exclusive_scan(input[global_idx_x()], 0, |a, b| a + b);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = offsets, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [0, 3, 4, 8]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn warp_exclusive_scan<T: Shuffle>(value: T, first: T, op: impl Fn(T, T) -> T) -> T {
    let lanes = Lanes::around_thread(warp_size());
    join(Some(first), lanes.shift(lanes.scan(value, &op)), &op).unwrap_or(first)
}

/// Combines the values of all threads of the block, and returns the result to each of them.
///
/// The values are combined in the order of their threads, so `op` must be associative but need not commute. Every
/// thread of the block must reach the same call, as for [`sync_threads`].
///
/// `scratch` is working space, which the kernel declares as a parameter. The call overwrites it, and the next such call
/// may use it again with no barrier between them.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn row_maxima(matrix: &[f32], scratch: Shared<f32, 32>, maxima: Disjoint<f32, PerBlock>) {
///     let largest = block_reduce(matrix[global_idx_x()], f32::max, scratch);
///     for (_, out) in maxima {
///         *out = largest;
///     }
/// }
///
/// // Each of the two rows gets a block of three threads.
/// let (matrix, mut maxima) = ([1.0, 5.0, 2.0, 7.0, 0.0, 3.0], [0.0; 2]);
/// offload! { kernel = row_maxima, workgroup_dim = [2, 1, 1], thread_dim = [3, 1, 1], args = (&matrix, &mut maxima) }
/// assert_eq!(maxima, [5.0, 7.0]);
/// ```
#[inline(always)]
#[track_caller]
pub fn block_reduce<T: Shuffle + Plain + AnyBits>(
    value: T,
    op: impl Fn(T, T) -> T,
    scratch: Shared<'_, T, 32>,
) -> T {
    let lanes = Lanes::around_thread(GROUP);
    let total = lanes.reduce(value, &op);
    let combine = |groups: Lanes, total| groups.reduce(total, &op);
    over_groups(total, lanes.own == 0, combine, scratch, 0)
}

/// Adds the values of all threads of the block, and returns the sum to each of them. See [`block_reduce`].
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn total(input: &[i32], scratch: Shared<i32, 32>, output: Disjoint<i32>) {
///     let result = block_sum(input[global_idx_x()], scratch);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = total, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [10; 4]);
/// ```
#[inline(always)]
#[track_caller]
pub fn block_sum<T: Shuffle + Plain + AnyBits + Add<Output = T>>(
    value: T,
    scratch: Shared<'_, T, 32>,
) -> T {
    block_reduce(value, T::add, scratch)
}

/// Returns a running total over the block: the values of the threads up to and including this one, combined by `op`.
/// The rules of [`block_reduce`] apply.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn running_total(input: &[i32], scratch: Shared<i32, 32>, output: Disjoint<i32>) {
///     let result = block_inclusive_scan(input[global_idx_x()], |a, b| a + b, scratch);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = running_total, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [3, 4, 8, 10]);
/// ```
#[inline(always)]
#[track_caller]
pub fn block_inclusive_scan<T: Shuffle + Plain + AnyBits>(
    value: T,
    op: impl Fn(T, T) -> T,
    scratch: Shared<'_, T, 32>,
) -> T {
    let (earlier_groups, in_group) = scan_groups(value, &op, scratch);
    earlier_groups.map_or(in_group, |earlier| op(earlier, in_group))
}

/// Returns `first` combined with the values of the block's threads before this one, so the first thread gets `first`
/// itself. The rules of [`block_reduce`] apply.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn offsets(input: &[i32], scratch: Shared<i32, 32>, output: Disjoint<i32>) {
///     let result = block_exclusive_scan(input[global_idx_x()], 0, |a, b| a + b, scratch);
///     for (_, out) in output {
///         *out = result;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = offsets, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 2], &mut output) }
/// assert_eq!(output, [0, 3, 4, 8]);
/// ```
#[inline(always)]
#[track_caller]
pub fn block_exclusive_scan<T: Shuffle + Plain + AnyBits>(
    value: T,
    first: T,
    op: impl Fn(T, T) -> T,
    scratch: Shared<'_, T, 32>,
) -> T {
    let (earlier_groups, in_group) = scan_groups(value, &op, scratch);
    let earlier = join(
        earlier_groups,
        Lanes::around_thread(GROUP).shift(in_group),
        &op,
    );
    join(Some(first), earlier, &op).unwrap_or(first)
}

/// The total of the groups before this thread's, and the inclusive scan of its own.
#[inline(always)]
#[track_caller]
fn scan_groups<T: Shuffle + Plain + AnyBits>(
    value: T,
    op: impl Fn(T, T) -> T,
    scratch: Shared<'_, T, 32>,
) -> (Option<T>, T) {
    let (lanes, group) = (Lanes::around_thread(GROUP), in_block().0 / GROUP);
    let in_group = lanes.scan(value, &op);
    let is_last = lanes.own + 1 == lanes.count;
    let combine = |groups: Lanes, total| groups.scan(total, &op);
    let earlier = over_groups(in_group, is_last, combine, scratch, group.saturating_sub(1));
    ((group > 0).then_some(earlier), in_group)
}

/// One thread of each group gives its total. The first group has a lane for each `combine` them, and this gives what lane `wanted` got.
#[inline(always)]
#[track_caller]
fn over_groups<T: Plain + AnyBits>(
    mut value: T,
    is_total: bool,
    combine: impl Fn(Lanes, T) -> T,
    scratch: Shared<'_, T, 32>,
    wanted: u32,
) -> T {
    let (thread, threads) = in_block();
    if is_total {
        scratch.set((thread / GROUP) as usize, value);
    }
    sync_threads();
    if thread < GROUP {
        let groups = Lanes {
            width: GROUP,
            count: threads.div_ceil(GROUP),
            own: thread,
        };
        if thread < groups.count {
            value = scratch.get(thread as usize);
        }
        scratch.set(thread as usize, combine(groups, value));
    }
    sync_threads();
    let result = scratch.get(wanted as usize);
    sync_threads();
    result
}

#[inline(always)]
fn join<T>(left: Option<T>, right: Option<T>, op: impl Fn(T, T) -> T) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(op(left, right)),
        (left, right) => left.or(right),
    }
}
