//! Running totals of the runtime's work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Direction;

static CPU_LAUNCHES: AtomicU64 = AtomicU64::new(0);
static GPU_LAUNCHES: AtomicU64 = AtomicU64::new(0);
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static UPLOADED: AtomicU64 = AtomicU64::new(0);
static DOWNLOADED: AtomicU64 = AtomicU64::new(0);

/// What the runtime has done since the process started, on all devices and threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels launched.
    pub launches: u64,
    /// Times that memory was requested from a device. Reuse from a pool does not count.
    pub allocations: u64,
    /// Bytes sent from the host to a device.
    pub bytes_uploaded: u64,
    /// Bytes fetched from a device.
    pub bytes_downloaded: u64,
}

/// The totals so far.
pub fn counters() -> Counters {
    Counters {
        launches: CPU_LAUNCHES.load(Relaxed) + GPU_LAUNCHES.load(Relaxed),
        allocations: ALLOCATIONS.load(Relaxed),
        bytes_uploaded: UPLOADED.load(Relaxed),
        bytes_downloaded: DOWNLOADED.load(Relaxed),
    }
}

#[cfg(feature = "cpu")]
pub(crate) fn count_cpu_launch() {
    CPU_LAUNCHES.fetch_add(1, Relaxed);
}

/// The caller holds liboffload's lock, which spares it an atomic addition.
#[inline]
pub(crate) fn count_gpu_launch() {
    GPU_LAUNCHES.store(GPU_LAUNCHES.load(Relaxed) + 1, Relaxed);
}

/// Counts a request to a device for memory.
pub fn count_allocation() {
    ALLOCATIONS.fetch_add(1, Relaxed);
}

/// Counts the bytes of a copy between the host and a device.
pub fn count_copy(direction: Direction, bytes: usize) {
    let total = match direction {
        Direction::Upload => &UPLOADED,
        Direction::Download => &DOWNLOADED,
    };
    total.fetch_add(bytes as u64, Relaxed);
}
