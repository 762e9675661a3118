//! Counters that always run, and what `OFFLOAD_RT_TRACE` adds to them.

mod counters;
mod interval;
mod recorder;
mod summary;
mod timeline;

pub use counters::{Counters, counters};
pub use counters::{count_allocation, count_copy, count_launch};
pub use interval::{Activity, Direction, Interval};
pub use recorder::{Trace, active, check};
