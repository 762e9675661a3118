//! Kernels on the host: what the macros' entry points and the runtime's CPU device share.
//!
//! The device calls a kernel's [`Entry`] for a block. The entry is one loop over the block's threads with the kernel's
//! body inlined. A thread that has to wait for others suspends its coroutine, and the device calls the
//! entry again, on another stack, for the threads after it.
//!
//! Each thread of a GPU calls the same entry, in which there is then no loop.

mod block;
#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
#[cfg_attr(offload_device, allow(dead_code))]
mod context;
#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
#[cfg_attr(offload_device, allow(dead_code))]
mod suspend;
mod sweep;
#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
#[cfg_attr(offload_device, allow(dead_code, unused_imports))]
pub(crate) mod target;

pub use block::{BALLOT, Block, Entry, Reason, Slot, WARP_SIZE, Wait};
#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub use {
    context::{Context, Deed, SharedAccess},
    suspend::{BARRIER, Stop},
    target::{current_thread, keep_current},
};

#[cfg(all(
    feature = "coroutines",
    not(any(target_arch = "nvptx64", target_arch = "amdgpu"))
))]
pub use suspend::{Yielder, lend_yielder};

/// Panics unless a kernel is running on this thread.
#[inline]
#[track_caller]
pub fn require_launch() {
    crate::target::position();
}
