//! Counters that always run, and what `OFFLOAD_RT_TRACE` adds to them.

mod counters;
mod interval;
mod recorder;
mod summary;
mod timeline;

#[cfg(feature = "cpu")]
pub(crate) use counters::count_cpu_launch;
pub(crate) use counters::count_gpu_launch;
pub use counters::{Counters, count_allocation, count_copy, counters};
pub use interval::{Activity, Direction, Interval};
pub use recorder::{Trace, active, check};
