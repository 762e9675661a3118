//! What a device is, and its limits.

use std::fmt;

use offload_rt_image::{Architecture, Vendor};

/// What runs a device's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// An NVIDIA GPU.
    Cuda,
    /// An AMD GPU.
    Amdgpu,
    /// The host's own cores.
    Cpu,
}

/// The name that `OFFLOAD_RT_DEVICE` takes.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::Amdgpu => "amdgpu",
            Self::Cpu => "cpu",
        })
    }
}

impl From<Vendor> for Backend {
    fn from(vendor: Vendor) -> Self {
        match vendor {
            Vendor::Nvidia => Self::Cuda,
            Vendor::Amd => Self::Amdgpu,
        }
    }
}

/// A device's description, and the limits that every launch is checked against.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// What runs its work.
    pub backend: Backend,
    /// What to compile for. `None` for the CPU, and for a GPU that this crate has no name for.
    pub architecture: Option<Architecture>,
    /// The size of a GPU's memory. `None` for the CPU.
    pub memory_bytes: Option<u64>,
    /// The number of processors that run blocks: NVIDIA's multiprocessors, AMD's compute units, or the cores that this process may use.
    pub compute_units: u32,
    /// The number of threads in a warp, which is the group within a block that can exchange values by shuffles.
    pub warp_size: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The most threads along each axis of a block.
    pub max_block: [u32; 3],
    /// The most blocks along each axis of a grid. AMD also limits the threads along an axis to 2^32 - 1.
    pub max_grid: [u32; 3],
    /// The most bytes of shared memory in a block, counting both what the kernel declares and what the launch asks for.
    pub max_shared_bytes: u32,
}
