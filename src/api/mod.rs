//! The direct API, and the macros that stand on it.

#![allow(unsafe_code)]

pub(crate) mod arguments;
mod buffer;
mod device;
mod event;
pub(crate) mod macros;
mod program;
mod queue;
mod resident;
mod view;

pub use arguments::{Argument, Arguments, Output, Rows};
pub use buffer::{Buffer, DeviceMemory, HostMemory};
pub use device::Device;
pub use event::{Event, Timestamp};
pub use program::{ForeignArgument, ForeignArguments, Global, Kernel, Program};
pub use queue::Queue;
pub use resident::Resident;
pub use view::{View, ViewMut};
