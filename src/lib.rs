//! GPU kernels in ordinary Rust, built by the stock toolchain, for NVIDIA, AMD and the CPU.
//!
//! The crate opens LLVM's liboffload at run time, so a program links no GPU library. Build with
//! `cargo offload` to embed device code; under plain `cargo`, kernels run on the CPU device.
//!
//! ```
//! use offload_rt::kernel::*;
//! use offload_rt::offload;
//!
//! #[offload_kernel]
//! fn square(x: &[f32], y: Disjoint<f32>) {
//!     for (i, y) in y {
//!         *y = x[i] * x[i];
//!     }
//! }
//!
//! # fn main() {
//! let (x, mut y) = ([1.0, 2.0, 3.0], [0.0; 3]);
//! offload! { kernel = square, over = 3, args = (&x, &mut y) }
//! assert_eq!(y, [1.0, 4.0, 9.0]);
//! # }
//! ```
//!
//! # Where to look
//!
//! | to | see |
//! |---|---|
//! | write a kernel | [`kernel`], [`offload_kernel`](kernel::offload_kernel) |
//! | run one on host data | [`offload!`], [`Argument`] |
//! | keep data on the device | [`Resident`], [`Buffer`] |
//! | overlap copies and kernels | [`Queue`], [`Event`] |
//! | run a kernel from another compiler | [`Program`], [`image`] |
//! | call liboffload yourself | [`raw`] |
//!
//! Every launch is checked against the compiled kernel and the device's limits before a driver
//! sees it. A kernel looked up by name is `unsafe` to launch, since an image gives the sizes of its
//! parameters and not their types. rustc's own `core::intrinsics::offload`, which this crate also
//! serves, is unchecked.
//!
//! # Features
//!
//! All are on by default.
//!
//! | feature | gives |
//! |---|---|
//! | `macros` | `#[kernels]`, `#[offload_kernel]` and `#[derive(Plain)]` |
//! | `cpu` | the CPU device |
//! | `implicit` | the `__tgt_*` and `omp_*` symbols that rustc's intrinsic calls. Turn it off in a program that also links C or Fortran OpenMP offload |

#![deny(unsafe_code)]

mod config;
mod device;
mod launch;
#[cfg(feature = "implicit")]
mod libomptarget;
mod memory;
mod program;
mod queue;
mod sync;
mod trace;

pub mod raw;

/// What PTX, cubins, AMD code objects and LLVM's offload containers hold. [`offload_rt_image`] has an example.
pub mod image {
    pub use offload_rt_image::{
        Architecture, Behaviour, Entry, Format, Image, ImageError, KernelEntry, MAX_BYTES, Param,
        ParseArchitectureError, Vendor, best_for, find_embedded, list, read, write_container,
    };
}

pub use device::Device;
#[doc(inline)]
pub use device::{Backend, Properties};
#[doc(inline)]
pub use error::{Error, Result};
pub use launch::{
    Argument, Arguments, KernelFn, Output, Planes, ProblemSize, Rows, SafeKernel, Shape, WithSpans,
};
pub use memory::{Buffer, DeviceMemory, HostMemory, Resident, Span, View, ViewMut};
use offload_rt_executor::error;
pub use offload_rt_kernel::{AtomicNumber, HasAtomic};
#[cfg(feature = "macros")]
pub use offload_rt_macros::kernels;
pub use program::{ForeignArgument, ForeignArguments, Global, Kernel, Program};
pub use queue::{Event, Queue, Timestamp};
pub use trace::{Counters, counters};

/// Everything that kernel code may call. Import all of it beside your kernels.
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

    pub use crate::launch::definition::*;
    pub use crate::launch::macros::{DeviceChoice, Options, expect_success};
    pub use crate::launch::{KernelFn, Permit, SafeKernel, kind};
}

/// The manual's code, as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/api.md")]
    struct Api;
    #[doc = include_str!("../docs/debugging.md")]
    struct Debugging;
    #[doc = include_str!("../docs/intrinsic.md")]
    struct Intrinsic;
    #[doc = include_str!("../docs/kernels.md")]
    struct Kernels;
}
