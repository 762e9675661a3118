//! Parallel iterators, scans and sorts for GPUs, with rayon's names and meanings. Change `par_` to `gpu_`, and build with `cargo offload`.
//!
//! ```
//! use offload_rt_iter::prelude::*;
//!
//! let (x, mut y, a) = (vec![1.0; 1000], vec![2.0; 1000], 3.0);
//! y.gpu_iter_mut().zip(&x).for_each(|(y, x)| *y += a * x);
//! let total: f64 = y.gpu_iter().sum();
//! assert_eq!(total, 5000.0);
//! ```
//!
//! A chain runs as one kernel, on the device of its buffers or else on the default one. Without a GPU that is the CPU device, where it is a
//! plain loop on each of rayon's threads. Host data is copied for the call, and a [`Buffer`](offload_rt::Buffer) or a
//! [`Resident`](offload_rt::Resident) is not.
//!
//! | to | see |
//! |---|---|
//! | start an iterator | [`IntoGpuIterator`], [`GpuSource`], [`GpuSourceMut`] |
//! | map, filter, sum and collect | [`GpuIterator`] |
//! | zip, enumerate and scan | [`IndexedGpuIterator`] |
//! | sort | [`GpuSliceMut`] |
//! | get a `Result`, or leave the result on the device | [`Queued`] |
//!
//! The feature `ndarray` makes that crate's arrays sources too.

#![deny(unsafe_code)]

pub mod adaptor;
mod algorithm;
mod collect;
mod hint;
mod indexed;
mod iterator;
pub mod plumbing;
mod queued;
mod reductions;
mod scan;
mod sort;
pub mod source;

pub use collect::{FromGpuIterator, Sequence};
pub use indexed::IndexedGpuIterator;
pub use iterator::GpuIterator;
pub use offload_rt;
pub use queued::Queued;
pub use scan::Scan;
pub use sort::GpuSliceMut;
pub use source::{Destination, GpuSource, GpuSourceMut, IntoGpuIterator};

/// All that a program imports.
pub mod prelude {
    pub use offload_rt::{Buffer, Device, Queue, Resident};

    pub use crate::plumbing::Portable;
    pub use crate::{
        GpuIterator, GpuSliceMut, GpuSource, GpuSourceMut, IndexedGpuIterator, IntoGpuIterator,
    };
}

/// The manual's code, as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/iterators.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/data.md")]
struct Data;
