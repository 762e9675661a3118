//! What the runtime has done. The executors' crate keeps the counters and the trace.

pub use offload_rt_executor::trace::Counters;
pub(crate) use offload_rt_executor::trace::*;

/// The totals so far. Compare two readings to see what the code between them cost.
///
/// ```
/// # use offload_rt::*;
/// # #[kernel::offload_kernel]
/// # fn step() {}
/// # fn main() {
/// let before = counters();
/// offload! { kernel = step, args = () }
/// assert_eq!(counters().launches - before.launches, 1);
/// # }
/// ```
pub fn counters() -> Counters {
    offload_rt_executor::trace::counters()
}
