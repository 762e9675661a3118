//! What each vendor's file has to say.

use std::ffi::c_int;

use offload_rt_drivers::Facts;
pub(super) use offload_rt_drivers::cuda::Context;
use offload_rt_image::{Image, KernelEntry};
use offload_rt_loader::{CallError, Library};

use crate::error::Result;
use crate::seam::{Binary, Capabilities, Shareable};

/// A driver that has started, and the ways in which liboffload has to be treated with it.
pub(super) trait GpuVendor: Shareable {
    fn quirks(&self) -> &'static Quirks;

    /// At least one, in liboffload's order. Otherwise why there is none, and what to do.
    fn gpus(&self) -> Result<Vec<Facts>, String>;

    /// Has `start` start liboffload.
    fn around_start(&self, start: Call<'_>) -> Result<(), CallError>;

    /// Why this library finds none of the GPUs, if that is known.
    fn incompatibility(&self, _: &Library) -> Option<String> {
        None
    }

    /// For a driver that keeps a current GPU for each thread, once liboffload has started. `gpu` is a place in [`gpus`](Self::gpus).
    fn context(&self, _gpu: usize) -> Result<Context, CallError> {
        Ok(Context::default())
    }

    /// Makes this the thread's context. Gives the one to [`restore`](Self::restore) afterwards, if there is need.
    fn enter(&self, _: Context) -> Result<Option<Context>, CallError> {
        Ok(None)
    }

    fn restore(&self, _: Context) {}

    /// `device` is for messages.
    fn compile<'a>(&self, gpu: &Facts, device: &str, image: &Image<'a>) -> Result<Binary<'a>>;

    /// Whether each thread has `bytes` of stack already.
    fn has_stack(&self, gpu: &Facts, context: Context, bytes: u64) -> Result<bool, CallError>;

    fn reserve_stack(&self, gpu: &Facts, context: Context, bytes: u64) -> Result<(), NoStack>;

    /// The most shared memory that a block can have on this library.
    fn shared_limit(&self, gpu: &Facts, _: &Library) -> u32 {
        gpu.max_shared_bytes
    }

    /// How much of that `limit` this kernel can have.
    fn kernel_shared_limit(&self, _: &KernelEntry, limit: u32) -> u32 {
        limit
    }

    /// What to ask liboffload for, so that the kernel gets this much dynamic shared memory.
    fn shared_bytes_to_request(&self, _: &KernelEntry, dynamic_bytes: u32) -> u32 {
        dynamic_bytes
    }
}

pub(super) type Call<'a> = &'a mut dyn FnMut() -> Result<(), CallError>;

pub(super) struct Quirks {
    /// On a release that has events.
    pub capabilities: Capabilities,
    /// Whether `olMemFill` can be trusted.
    pub can_fill: bool,
    /// Whether the plugin frees what a queue's work held only when it is waited for.
    pub frees_on_wait: bool,
    /// The driver's statuses.
    pub out_of_memory: c_int,
    pub no_such_symbol: c_int,
}

/// Why threads cannot have a stack.
pub(super) enum NoStack {
    OverLimit(u64),
    Refused(CallError),
}
