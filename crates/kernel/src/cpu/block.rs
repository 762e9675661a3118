//! What the CPU device hands to a kernel's entry.

use core::fmt;
use core::panic::Location;

use crate::position::Position;

/// The threads in a warp of the CPU device.
pub const WARP_SIZE: u32 = 32;

/// The `source` of a shuffle that is a ballot. Its result has a bit for each running lane that offers other than zero.
pub const BALLOT: u32 = WARP_SIZE;

/// One declared parameter of a kernel, as the CPU device passes it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The data of a reference, pointer, slice or `Disjoint`, aligned and not null even when there are no elements; or
    /// a value's bytes, which need not be aligned.
    pub address: *mut u8,
    /// The elements of a slice or `Disjoint`, or the byte offset of a `Shared`.
    pub len: usize,
    /// The elements in a row of a two-dimensional `Disjoint`, the plane of a three-dimensional one, or the `N` of a `Soa<N>`.
    pub width: usize,
}

/// Runs a block's threads in order from `first_thread`, until the last one ends, or one that has waited.
///
/// The slots must fit the kernel's parameters, and no thread of a launch may be run twice.
pub type Entry = unsafe fn(block: &Block<'_>, first_thread: u32, slots: &[Slot]);

/// One block of a launch.
pub struct Block<'a> {
    /// The blocks in the grid.
    pub grid: [u32; 3],
    /// The threads in a block, at least one on each axis.
    pub threads: [u32; 3],
    /// This block's index in the grid.
    pub index: [u32; 3],
    /// Its shared memory, aligned to 16 bytes.
    pub shared: *mut u8,
    /// Suspends the calling thread until the others have come, and returns the result of a shuffle.
    pub wait: &'a dyn Fn(Wait) -> u32,
}

/// A thread that cannot go on without others.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    /// Its number in the block.
    pub thread: u32,
    /// The call that it has reached.
    pub location: &'static Location<'static>,
    /// What that call does.
    pub reason: Reason,
}

/// Why a thread waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// For every thread of the block.
    Barrier,
    /// For every running lane of its warp.
    Shuffle {
        /// What it offers.
        value: u32,
        /// The lane whose offer it takes, or [`BALLOT`].
        source: u32,
    },
}

impl Block<'_> {
    /// The first and the last thread.
    #[inline(always)]
    pub fn corners(&self) -> [Position; 2] {
        [
            self.position([0; 3]),
            self.position(self.threads.map(|threads| threads - 1)),
        ]
    }

    #[inline(always)]
    pub(super) fn position(&self, thread_idx: [u32; 3]) -> Position {
        Position {
            thread_idx,
            block_idx: self.index,
            block_dim: self.threads,
            grid_dim: self.grid,
        }
    }
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block")
            .field("index", &self.index)
            .finish_non_exhaustive()
    }
}
