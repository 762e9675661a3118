//! What an image says about each of its kernels.

/// Where one explicit parameter lies in a kernel's argument block, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The distance from the start of the block.
    pub offset: usize,
    /// The size, with a struct's padding included.
    pub size: usize,
}

/// A kernel that an image exports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelEntry {
    /// The symbol to look it up by.
    pub name: String,
    /// The explicit parameters, in order and never overlapping. AMD's hidden ones are left out.
    pub params: Vec<Param>,
    /// The shared memory that each block needs before any dynamic shared memory.
    pub static_shared_bytes: u32,
    /// The most threads in a block that the kernel was compiled for, if it has a limit of its own.
    pub max_threads: Option<u32>,
    /// The only block shape that the kernel may be launched with, if it names one.
    pub required_threads: Option<[u32; 3]>,
    /// How the code uses memory. Known for PTX only.
    pub behaviour: Option<Behaviour>,
}

/// An upper bound on how one thread of a kernel uses global memory, callees included.
///
/// Code that cannot return, such as the path to a panic, is not counted. A call that cannot be
/// followed, because it is indirect, recursive or external, gives the worst case in every field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Behaviour {
    /// Whether it may use an atomic operation on global memory.
    pub atomics: bool,
    /// Whether it may run an instruction more than once.
    pub loops: bool,
    /// How many of its instructions may read or write global memory. Saturates.
    pub memory_accesses: u32,
}
