//! What `offload-rt` kernels may call, on NVIDIA, AMD and the CPU.
//!
//! Programs reach this crate through `offload_rt::kernel`. The other modules are what the macros, the runtime and
//! `cargo offload` have to agree on.
//!
//! For a GPU the crate is compiled with `--cfg offload_device`, usually for the host's own target.
#![no_std]
#![cfg_attr(
    any(target_arch = "nvptx64", target_arch = "amdgpu"),
    feature(core_float_math, rustc_attrs),
    allow(internal_features)
)]

#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
extern crate std;

#[macro_use]
pub mod abi;
#[cfg(any(offload_device, test))]
#[macro_use]
mod library;

mod atomic;
mod collective;
pub mod cpu;
mod cursor;
pub mod definition;
mod disjoint;
mod escape;
mod float;
#[cfg(offload_device)]
mod gpu;
mod index;
mod plain;
mod position;
pub mod report;
mod shared;
pub mod single_pass;
pub mod symbol;
mod sync;

#[cfg(not(offload_device))]
use cpu::target;
#[cfg(offload_device)]
use gpu::target;
pub use plain::{AnyBits, AtomicNumber, Element, HasAtomic, Plain};

/// The unstable features that are on in a kernels module which is compiled for a GPU's own target.
pub const DEVICE_FEATURES: &[&str] = &["abi_gpu_kernel", "simd_ffi"];

/// Everything that kernel code may call.
pub mod kernel {
    pub use core::sync::atomic::{
        AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize, Ordering,
    };

    pub use crate::atomic::{AtomicF32, AtomicF64, ordered};
    pub use crate::collective::{
        block_exclusive_scan, block_inclusive_scan, block_reduce, block_sum, warp_exclusive_scan,
        warp_inclusive_scan, warp_reduce, warp_sum,
    };
    pub use crate::cursor::{D1, D2, D3, PerBlock, Soa};
    pub use crate::disjoint::{Disjoint, DisjointIter};
    pub use crate::escape::{divergent, on_cpu, on_gpu, word_of};
    pub use crate::float::Float;
    pub use crate::index::{
        block_dim_x, block_dim_y, block_dim_z, block_idx_x, block_idx_y, block_idx_z, global_dim_x,
        global_dim_y, global_dim_z, global_idx_x, global_idx_y, global_idx_z, grid_dim_x,
        grid_dim_y, grid_dim_z, linear_thread_count, linear_thread_idx, thread_idx_x, thread_idx_y,
        thread_idx_z,
    };
    pub use crate::plain::{AnyBits, Atomic, Element, Plain};
    pub use crate::shared::{Shared, dynamic_shared};
    pub use crate::sync::{
        Shuffle, ballot, has_launch_failed, lane_id, shuffle, shuffle_down, shuffle_up,
        shuffle_xor, sync_threads, warp_size,
    };
}

/// What the macros' output calls. Not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::abi::{ParamDef, Passing, value_size};
    pub use crate::cpu;
    pub use crate::definition::{
        Definition, MAGIC, VERSION, describe, identity, register_limit, salt,
    };
    pub use crate::disjoint::Undivided;
    pub use crate::shared::{shared_align, shared_at};
    pub use crate::single_pass;
}
