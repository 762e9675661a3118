//! The one seam between the runtime and what executes its work: liboffload's GPUs, or the CPU.
//!
//! This layer knows devices, raw memory, ordered streams and loaded code. It checks what only a
//! vendor needs checked, and leaves lifetimes, bounds and arguments to the layers above.

#![allow(unsafe_code)]

#[cfg(feature = "cpu")]
mod cpu;
mod device;
mod fault;
mod launch;
mod memory;
mod module;
mod per_device;
mod properties;
mod stream;
mod wait;

pub(crate) use device::{Device, GpuSurvey};
pub(crate) use fault::Label;
pub(crate) use launch::Geometry;
pub(crate) use memory::{ALIGN, MemoryKind};
pub(crate) use module::{Function, Module};
pub(crate) use per_device::PerDevice;
pub use properties::{Backend, Properties};
pub(crate) use stream::{Lease, Stream, Ticket};
pub(crate) use wait::Marker;
