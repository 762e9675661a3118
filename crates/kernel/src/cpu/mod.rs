//! Kernels on the host: what the macros' entry points and the runtime's CPU device share.

/// One declared parameter of a kernel, as the CPU device passes it.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The data of a reference, pointer, slice or `Disjoint`, or a value's bytes, which need not be aligned.
    pub address: *mut u8,
    /// The elements of a slice or `Disjoint`, or the byte offset of a `Shared`.
    pub len: usize,
    /// The elements in a row of a two-dimensional `Disjoint`.
    pub width: usize,
}

/// One block of a launch.
#[derive(Debug)]
pub struct Block {}

/// Runs a block's threads in order, from the given one.
pub type Entry = unsafe fn(block: &Block, first_thread: u32, slots: &[Slot]);
