//! Barriers, and the exchange of values within a warp.

use crate::target;

/// Waits until every thread of the block has reached this call, which is known as a barrier. Each thread then sees what
/// the others wrote before it.
///
/// All threads of the block must reach the same call. If they do not, the CPU device fails the launch with
/// `Error::SkippedBarrier`, and a GPU may give wrong results or hang.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn reverse(input: &[i32], tile: Shared<i32, 4>, output: Disjoint<i32>) {
///     let own = thread_idx_x() as usize;
///     tile.set(own, input[own]);
///     sync_threads(); // Now all four values are in the tile.
///     for (i, out) in output {
///         *out = tile.get(3 - i);
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = reverse, thread_dim = [4, 1, 1], args = (&[1, 2, 3, 4], &mut output) }
/// assert_eq!(output, [4, 3, 2, 1]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    target::barrier();
}

/// Returns the number of threads in a warp: 32 on NVIDIA and on the CPU device, and 32 or 64 on AMD.
///
/// A warp is a group of threads that a GPU runs together, and that can exchange values without using memory. Its
/// threads are called lanes. A block is cut into warps of consecutive threads, with x changing fastest. [`lane_id`] has
/// an example.
#[inline(always)]
pub fn warp_size() -> u32 {
    target::warp_size()
}

/// Returns this thread's index in its warp, which is less than [`warp_size`].
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn find_lanes(lanes: Disjoint<(u32, u32)>) {
///     for (_, lane) in lanes {
///         *lane = (lane_id(), warp_size());
///     }
/// }
///
/// let mut lanes = [(0, 0); 128];
/// offload! { kernel = find_lanes, thread_dim = [128, 1, 1], args = (&mut lanes,) }
/// let (lane, size) = lanes[100];
/// assert_eq!(lane, 100 % size);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn lane_id() -> u32 {
    target::lane_id()
}

/// Reads a value from another thread of the [warp](warp_size). It returns the `value` that `lane`, taken modulo
/// [`warp_size`], passes to this call.
///
/// Every lane of the warp that is still running must reach the same call, or the CPU device fails the launch with
/// `Error::SkippedBarrier`. The result is unspecified if the source lane has returned, or lies past the end of the
/// block.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn broadcast(input: &[f32], output: Disjoint<f32>) {
///     let third = shuffle(input[global_idx_x()], 2);
///     for (_, out) in output {
///         *out = third;
///     }
/// }
///
/// let mut output = [0.0; 4];
/// offload! { kernel = broadcast, thread_dim = [4, 1, 1], args = (&[1.0, 2.0, 3.0, 4.0], &mut output) }
/// assert_eq!(output, [3.0; 4]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Shuffle>(value: T, lane: u32) -> T {
    value.read_from_lane(lane % warp_size())
}

/// A [`shuffle`] from the lane `delta` above this one. Where the warp has no such lane, returns `value`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn from_next(output: Disjoint<u32>) {
///     let next = shuffle_down(10 * lane_id(), 1);
///     for (_, out) in output {
///         *out = next;
///     }
/// }
///
/// // The fourth thread reads from past the end of the block, so its result is not kept.
/// let mut output = [0; 3];
/// offload! { kernel = from_next, thread_dim = [4, 1, 1], args = (&mut output,) }
/// assert_eq!(output, [10, 20, 30]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn shuffle_down<T: Shuffle>(value: T, delta: u32) -> T {
    let (lane, source) = (lane_id(), lane_id().saturating_add(delta));
    value.read_from_lane(if source < warp_size() { source } else { lane })
}

/// A [`shuffle`] from the lane `delta` below this one. Where the warp has no such lane, returns `value`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn differences(input: &[i32], output: Disjoint<i32>) {
///     let own = input[global_idx_x()];
///     let previous = shuffle_up(own, 1);
///     for (_, out) in output {
///         *out = own - previous;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = differences, thread_dim = [4, 1, 1], args = (&[1, 4, 9, 16], &mut output) }
/// assert_eq!(output, [0, 3, 5, 7]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn shuffle_up<T: Shuffle>(value: T, delta: u32) -> T {
    let lane = lane_id();
    value.read_from_lane(lane.checked_sub(delta).unwrap_or(lane))
}

/// A [`shuffle`] from the lane `lane_id() ^ mask`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn swap_pairs(output: Disjoint<u32>) {
///     let partner = shuffle_xor(10 * lane_id(), 1);
///     for (_, out) in output {
///         *out = partner;
///     }
/// }
///
/// let mut output = [0; 4];
/// offload! { kernel = swap_pairs, thread_dim = [4, 1, 1], args = (&mut output,) }
/// assert_eq!(output, [10, 0, 30, 20]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn shuffle_xor<T: Shuffle>(value: T, mask: u32) -> T {
    shuffle(value, lane_id() ^ mask)
}

/// Gathers a vote from each lane of the [warp](warp_size), and returns a mask in which bit `n` is set if lane `n` has
/// passed `true`. Lanes that have returned or do not exist count as `false`.
///
/// Every lane of the warp that is still running must reach the same call, as for a [`shuffle`].
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn find_negative(input: &[i32], masks: Disjoint<u64, PerBlock>) {
///     let mask = ballot(input[global_idx_x()] < 0);
///     for (_, out) in masks {
///         *out = mask;
///     }
/// }
///
/// let mut masks = [0];
/// offload! { kernel = find_negative, thread_dim = [4, 1, 1], args = (&[-1, 2, -3, 4], &mut masks) }
/// assert_eq!(masks, [0b0101]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn ballot(vote: bool) -> u64 {
    target::ballot(vote)
}

/// Returns whether a thread of this launch has panicked or run out of stack. Outside a launch it returns `false`.
///
/// A loop that waits for another block must call this now and then, or it would wait for ever once that block has
/// failed. On a GPU the answer takes a few microseconds.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn wait_for(is_ready: &AtomicU32, finished: &AtomicU32) {
///     while is_ready.load(Ordering::Acquire) == 0 {
///         if has_launch_failed() {
///             return;
///         }
///     }
///     finished.fetch_add(1, Ordering::Relaxed);
/// }
///
/// // The flag is set from the start here. In a real kernel, another block would set it.
/// let (is_ready, finished) = (AtomicU32::new(1), AtomicU32::new(0));
/// offload! { kernel = wait_for, args = (&is_ready, &finished) }
/// assert_eq!(finished.into_inner(), 1);
/// ```
#[inline(always)]
pub fn has_launch_failed() -> bool {
    target::has_launch_failed()
}

/// The types that the lanes of a warp can exchange with a [`shuffle`]: integers and floats of up to 64 bits, and arrays
/// of them.
pub trait Shuffle: Copy {
    #[doc(hidden)]
    #[track_caller]
    fn read_from_lane(self, lane: u32) -> Self;
}

impl<T: Shuffle, const N: usize> Shuffle for [T; N] {
    #[inline(always)]
    fn read_from_lane(mut self, lane: u32) -> Self {
        for element in &mut self {
            *element = element.read_from_lane(lane);
        }
        self
    }
}

macro_rules! shuffle_as {
    ($($($type:ty),+ => |$value:ident, $lane:ident| $result:expr;)*) => {$($(
        impl Shuffle for $type {
            #[inline(always)]
            fn read_from_lane(self, $lane: u32) -> Self {
                let $value = self;
                $result
            }
        }
    )+)*};
}

shuffle_as! {
    u32 => |value, lane| target::shuffle(value, lane);
    u64 => |value, lane| target::shuffle_wide(value, lane);
    u8, i8, u16, i16, i32 => |value, lane| (value as u32).read_from_lane(lane) as Self;
    i64, usize, isize => |value, lane| (value as u64).read_from_lane(lane) as Self;
    f32, f64 => |value, lane| Self::from_bits(value.to_bits().read_from_lane(lane));
}
