//! GPU offload for stock Rust.

#![deny(unsafe_code)]

mod api;
mod backend;
mod config;
mod error;
#[cfg(feature = "implicit")]
mod implicit;
mod launch;
mod loader;
mod lock;
mod sys;
mod trace;
mod transfer;

pub mod image;

pub use api::{
    Argument, Arguments, Buffer, Device, DeviceMemory, Event, ForeignArgument, ForeignArguments,
    Global, HostMemory, Kernel, Output, Program, Queue, Resident, Rows, Timestamp, View, ViewMut,
};
pub use backend::{Backend, Properties};
pub use error::{Error, Result};
pub use launch::definition::{KernelFn, SafeKernel};
pub use launch::{ProblemSize, Shape};
pub use loader::raw;
#[cfg(feature = "macros")]
pub use offload_rt_macros::kernels;
pub use trace::{Counters, counters};

/// Everything that kernel code may call. Import all of it in a [`kernels`] module.
pub mod kernel {
    pub use offload_rt_kernel::kernel::*;
    #[cfg(feature = "macros")]
    pub use offload_rt_macros::{Plain, offload_kernel};
}

/// What the macros' output uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "macros")]
    pub use inventory;
    pub use offload_rt_kernel::__private::*;

    pub use crate::api::macros::{DeviceChoice, Fields, expect_success};
    pub use crate::launch::LoadedKernels;
    pub use crate::launch::definition::*;
}
