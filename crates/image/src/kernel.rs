//! What an image says about each of its kernels.

use super::Format;
use super::error::{ImageError, Result};

/// Callers allocate the argument block, so its size must not be the file's to choose.
const MAX_PARAM_BYTES: usize = 1 << 20;

/// Where one explicit parameter lies in a kernel's argument block, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The distance from the start of the block.
    pub offset: usize,
    /// The size, with a struct's padding included.
    pub size: usize,
}

/// A kernel that an image exports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelEntry {
    /// The symbol to look it up by.
    pub name: String,
    /// The explicit parameters, in order and never overlapping. AMD's hidden ones are left out.
    pub params: Vec<Param>,
    /// Whether only the sizes in `params` can be trusted. PTX leaves the place of a parameter
    /// aligned to more than 16 bytes to the GPU; the cubin compiled from it has the offsets.
    pub offsets_vary: bool,
    /// The bytes of shared memory that each block needs, apart from dynamic shared memory. For PTX this counts
    /// the variables that the kernel and the functions it calls directly name, which the driver may still optimise away.
    pub static_shared_bytes: u32,
    /// The most threads in a block that the kernel was compiled for, if it has a limit of its own.
    pub max_threads: Option<u32>,
    /// The only block shape that the kernel may be launched with, if it names one.
    pub required_threads: Option<[u32; 3]>,
    /// How the code uses memory. Known for PTX only.
    pub behaviour: Option<Behaviour>,
}

impl KernelEntry {
    pub(super) fn limit_threads(&mut self, shape: [u32; 3]) {
        let threads = shape.into_iter().fold(1, u32::saturating_mul);
        self.max_threads = Some(self.max_threads.map_or(threads, |limit| limit.min(threads)));
    }

    pub(super) fn require_threads(&mut self, shape: [u32; 3]) {
        self.required_threads = Some(shape);
        self.limit_threads(shape);
    }

    /// Upholds what `params` promises.
    pub(super) fn check_params(&self, format: Format) -> Result<()> {
        let mut end = 0;
        for param in &self.params {
            if param.offset < end {
                let reason = format!("the parameters of {:?} overlap", self.name);
                return Err(ImageError::malformed(format.name(), reason));
            }
            end = param.offset.saturating_add(param.size);
        }
        ImageError::check_size("a kernel's parameter list", end, MAX_PARAM_BYTES)
    }
}

/// An upper bound on how one thread of a kernel uses global memory, callees included.
///
/// Code that cannot return, such as the path to a panic, is not counted. A call that cannot be
/// followed, because it is indirect, recursive or external, gives [`Behaviour::WORST`], and so
/// does a kernel that never returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Behaviour {
    /// Whether it may use an atomic operation on global memory.
    pub atomics: bool,
    /// Whether it has a loop.
    pub loops: bool,
    /// How many of its instructions may read or write global memory. Saturates.
    pub memory_accesses: u32,
}

impl Behaviour {
    /// What to assume of unknown code.
    pub const WORST: Self = Self {
        atomics: true,
        loops: true,
        memory_accesses: u32::MAX,
    };

    pub(super) fn include(&mut self, other: Self) {
        self.atomics |= other.atomics;
        self.loops |= other.loops;
        self.memory_accesses = self.memory_accesses.saturating_add(other.memory_accesses);
    }
}

/// What each thread of a kernel takes of a GPU. A figure is `None` where the image or the log does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// On AMD, the vector registers.
    pub registers: Option<u32>,
    /// AMD's, which a warp has in common.
    pub scalar_registers: Option<u32>,
    /// Without what recursion or a call through a pointer may add.
    pub stack_bytes: Option<u32>,
    /// NVIDIA counts the bytes of the instructions that store a register on the stack.
    pub spill_bytes: Option<u32>,
    /// AMD counts the registers.
    pub spilled_registers: Option<u32>,
}
