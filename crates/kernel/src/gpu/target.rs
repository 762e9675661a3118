//! What only a GPU can do. `offload-rt-compiler` defines these functions for each vendor.

use core::mem::MaybeUninit;

pub(crate) use super::racy::{expose_shared, load_shared, store_shared};
use crate::position::Position;
use crate::report::Report;

macro_rules! primitives {
    ($($(#[$doc:meta])* $safety:ident fn $name:ident $arguments:tt $(-> $result:ty)?;)*) => {
        unsafe extern "C" {$(
            $(#[$doc])*
            #[link_name = concat!(symbol_prefix!(), stringify!($name))]
            pub(crate) $safety fn $name $arguments $(-> $result)?;
        )*}
    };
}

primitives! {
    safe fn thread_idx(axis: u32) -> u32;
    safe fn block_idx(axis: u32) -> u32;
    safe fn block_dim(axis: u32) -> u32;
    safe fn grid_dim(axis: u32) -> u32;
    safe fn warp_size() -> u32;
    safe fn lane_id() -> u32;
    safe fn shared_memory() -> *mut u8;
    safe fn barrier();
    safe fn shuffle(value: u32, source: u32) -> u32;
    safe fn ballot(vote: bool) -> u64;
    /// Gives the bits that have no value some value.
    safe fn freeze(word: MaybeUninit<u32>) -> u32;
    /// Relaxed, like the next.
    unsafe fn atomic_add_f32(place: *mut f32, value: f32) -> f32;
    unsafe fn atomic_add_f64(place: *mut f64, value: f64) -> f64;
    /// The hardware's approximations, which take subnormal numbers for zero. These two are within two units in the last place.
    safe fn exp2_f32(x: f32) -> f32;
    safe fn recip_f32(x: f32) -> f32;
    /// It has about 19 bits.
    safe fn recip_f64(x: f64) -> f64;
    /// The error of these three is small, but not relative to a small result.
    safe fn log2_f32(x: f32) -> f32;
    safe fn sin_f32(x: f32) -> f32;
    safe fn cos_f32(x: f32) -> f32;
    /// Whether the code has been inlined into a kernel with `fast_math`.
    safe fn is_fast_math() -> bool;
    /// Whether it has been inlined into the entry for a [single pass](crate::single_pass).
    safe fn is_single_pass() -> bool;
    /// The launch's first hidden parameter.
    safe fn report() -> *mut Report;
    /// Copy what the host needs to show a panic, and give the number of its message. The compiler makes the code for each call.
    unsafe fn capture_text(values: *mut u8, file: *const u8, file_len: usize, line: u32, column: u32, text: *const u8, len: usize) -> u32;
    unsafe fn capture_template(values: *mut u8, file: *const u8, file_len: usize, line: u32, column: u32, template: *const u8, arguments: *const u8) -> u32;
    /// Writes the indices of this block and thread. It reads them anew where it can, so that no register holds them till then.
    safe fn note_position(block: &mut [u32; 3], thread: &mut [u32; 3]);
    /// Ends the thread, and on AMD its whole warp. A trap would leave the device unusable.
    safe fn exit_thread() -> !;
    /// Stops the enclosing loop from being unrolled. A kernel is given as many registers as anything it calls needs.
    safe fn keep_loop_rolled();
    /// Hides how a value came about. It may keep one that is the same in every thread in a register that they share.
    safe fn opaque(value: u64, is_uniform: bool) -> u64;
}

#[inline(always)]
pub(crate) fn position() -> Position {
    Position {
        thread_idx: [thread_idx(0), thread_idx(1), thread_idx(2)],
        block_idx: [block_idx(0), block_idx(1), block_idx(2)],
        block_dim: [block_dim(0), block_dim(1), block_dim(2)],
        grid_dim: [grid_dim(0), grid_dim(1), grid_dim(2)],
    }
}

#[inline(always)]
pub(crate) fn shuffle_wide(value: u64, source: u32) -> u64 {
    let low = shuffle(value as u32, source);
    u64::from(shuffle((value >> 32) as u32, source)) << 32 | u64::from(low)
}

#[inline(always)]
pub(crate) fn launch_report() -> &'static Report {
    // SAFETY: the runtime passes a report that outlives the launch.
    unsafe { &*report() }
}

/// It reads the record, as a thread that runs out of stack does not claim the report.
#[inline(always)]
pub(crate) fn has_launch_failed() -> bool {
    // SAFETY: the record outlives the launch. LLVM leaves a volatile read that races to the hardware.
    unsafe { (&raw const (*launch_report().panic.record).written).read_volatile() != 0 }
}
