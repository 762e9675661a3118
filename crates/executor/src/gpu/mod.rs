//! The executor of GPUs, on liboffload. `nvidia.rs` and `amd.rs` hold all that differs between the vendors.

mod amd;
mod beacon;
mod executor;
mod in_flight;
mod liboffload;
mod log;
mod nvidia;
mod packing;
mod probe;
mod program;
mod queue;
mod report;
mod start;
mod vendor;

pub use probe::{Driver, any_gpu, drivers, found_none, installed_gpus};
pub use start::{Started, start};
