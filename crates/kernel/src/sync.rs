//! Barriers, and the exchange of values within a warp.

use crate::target;

/// Waits until every thread of the block has reached this call. Each then sees what the others wrote before it.
///
/// All threads must reach the same call. The CPU device reports a launch in which they do not; a GPU may give wrong
/// results or hang.
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    target::barrier();
}

/// The threads in a warp: 32 on NVIDIA and on the CPU device, 32 or 64 on AMD.
///
/// A block is cut into warps of consecutive threads, with x changing fastest.
#[inline(always)]
pub fn warp_size() -> u32 {
    target::warp_size()
}

/// This thread's index in its warp.
#[inline(always)]
#[track_caller]
pub fn lane_id() -> u32 {
    target::lane_id()
}

/// Returns the `value` that `lane`, taken modulo [`warp_size`], passes to this call.
///
/// Every lane of the warp that is still running must reach the same call. The result is unspecified if the source
/// lane has returned, or lies past the end of the block.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Shuffle>(value: T, lane: u32) -> T {
    value.read_from_lane(lane % warp_size())
}

/// A [`shuffle`] from the lane `delta` above this one. Where the warp has no such lane, returns `value`.
#[inline(always)]
#[track_caller]
pub fn shuffle_down<T: Shuffle>(value: T, delta: u32) -> T {
    let (lane, source) = (lane_id(), lane_id().saturating_add(delta));
    value.read_from_lane(if source < warp_size() { source } else { lane })
}

/// A [`shuffle`] from the lane `delta` below this one. Where the warp has no such lane, returns `value`.
#[inline(always)]
#[track_caller]
pub fn shuffle_up<T: Shuffle>(value: T, delta: u32) -> T {
    let lane = lane_id();
    value.read_from_lane(lane.checked_sub(delta).unwrap_or(lane))
}

/// A [`shuffle`] from the lane `lane_id() ^ mask`.
#[inline(always)]
#[track_caller]
pub fn shuffle_xor<T: Shuffle>(value: T, mask: u32) -> T {
    shuffle(value, lane_id() ^ mask)
}

/// A mask with bit `n` set if lane `n` passes `true`. Lanes that have returned or do not exist count as `false`.
///
/// Every lane of the warp that is still running must reach the same call.
#[inline(always)]
#[track_caller]
pub fn ballot(vote: bool) -> u64 {
    target::ballot(vote)
}

/// Whether a thread of this launch has panicked or run out of stack. A loop that waits for another block must ask
/// now and then, or it would wait for ever. On a GPU the answer takes a few microseconds.
#[inline(always)]
pub fn has_launch_failed() -> bool {
    target::has_launch_failed()
}

/// What lanes can exchange: integers and floats of up to 64 bits, and arrays of them.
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
