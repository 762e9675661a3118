//! A launch, and the ways in which it can fail.

#![allow(unsafe_code)]

use std::sync::atomic::AtomicBool;

use offload_rt_kernel::cpu::{Entry, Slot};

use crate::Hazard;

/// Twice the local memory that NVIDIA allows a thread, to leave room for unoptimised code. Untouched pages cost nothing.
pub const MIN_STACK_BYTES: u32 = 1 << 20;

/// Why a launch stopped early.
#[derive(Debug)]
#[allow(
    missing_docs,
    reason = "the fields are a place in the source, a panic's message, and the indices of its thread"
)]
pub enum Fault {
    /// A thread panicked.
    Panic {
        file: String,
        line: u32,
        column: u32,
        message: String,
        block: [u32; 3],
        thread: [u32; 3],
    },
    /// Threads wait at a barrier or shuffle that others will never reach.
    SkippedBarrier { file: String, line: u32 },
    /// A thread used up its stack.
    StackOverflow,
    /// The system would not give the block's threads their stacks.
    NoStacks(std::io::Error),
}

/// How to look for races.
#[derive(Clone, Copy)]
pub struct Checks<'a> {
    /// Is told of each hazard in `Shared` memory, perhaps more than once.
    pub report: &'a (dyn Fn(Hazard) + Sync),
    /// With one, the threads of a block take their turns in a random order.
    pub seed: Option<u64>,
}

/// A kernel with its shape and its arguments.
pub struct Launch<'a> {
    pub(crate) entry: Entry,
    pub(crate) grid: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) shared_bytes: usize,
    pub(crate) stack_bytes: usize,
    pub(crate) slots: &'a [Slot],
    pub(crate) has_failed: AtomicBool,
    pub(crate) checks: Option<Checks<'a>>,
}

// SAFETY: the slots point at `Element`s, which are `Send` and `Sync`.
unsafe impl Sync for Launch<'_> {}

impl<'a> Launch<'a> {
    /// A grid of blocks that each have `threads` and `shared_bytes`. Stacks are reused, so give every launch the same `stack_bytes`.
    ///
    /// # Safety
    ///
    /// The slots fit the kernel's parameters and stay valid, `shared_bytes` covers its `Shared` arrays, and the shape is
    /// within a GPU's limits.
    pub unsafe fn new(
        entry: Entry,
        [grid, threads]: [[u32; 3]; 2],
        shared_bytes: u32,
        stack_bytes: u32,
        slots: &'a [Slot],
    ) -> Self {
        Self {
            entry,
            grid,
            threads,
            shared_bytes: shared_bytes as usize,
            stack_bytes: stack_bytes as usize,
            slots,
            has_failed: AtomicBool::new(false),
            checks: None,
        }
    }

    pub(crate) fn block_size(&self) -> usize {
        self.threads.iter().product::<u32>() as usize
    }

    /// Has it look for races, which makes it slower.
    pub fn with_checks(self, checks: Option<Checks<'a>>) -> Self {
        Self { checks, ..self }
    }
}
