//! What `offload-rt` kernels may call, on NVIDIA, AMD and the CPU.
//!
//! Programs reach this crate through `offload_rt::kernel`. The other modules are what the macros, the runtime and
//! `cargo offload` have to agree on.
#![no_std]

#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub mod cpu;
mod plain;
pub mod report;
pub mod symbol;

pub use plain::{AnyBits, Element, Plain};
