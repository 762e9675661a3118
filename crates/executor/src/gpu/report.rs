//! Where a kernel says that it has failed, and leaves what it prints. Each launch has a report to itself until it is over.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;
use std::{mem, ptr, thread};

use offload_rt_kernel::report::{LOG_PIECES, PanicReport, Piece, Record, Report as OnDevice};

use super::in_flight::InFlight;
use super::liboffload::Gpu;
use super::log;
use super::queue::{Flags, GpuQueue, on_host};
use crate::error::{Error, Result};
use crate::lock;
use crate::seam::{Address, MemoryKind, RawMemory, RawQueue};

/// Reports without a log are made this many at a time. None is ever freed.
const BATCH: usize = 128;

/// In pinned memory.
#[repr(C)]
struct Log {
    pieces: [Piece; LOG_PIECES],
    /// A copy of the report, once its launch is over.
    ended: OnDevice,
}

pub(super) struct Report {
    on_device: *mut OnDevice,
    /// What it starts as. This and the record are pinned.
    unclaimed: *mut OnDevice,
    record: *mut Record,
}

// SAFETY: the memory lives for ever, and is this report's alone.
unsafe impl Send for Report {}

/// Those of one GPU that no launch has.
pub(super) struct Reports {
    have_logs: bool,
    ready: Mutex<Vec<Report>>,
    /// Those that are new, or that a kernel has changed.
    to_reset: Mutex<Vec<Report>>,
    queue: Mutex<Option<GpuQueue>>,
}

impl Report {
    /// The kernel's first parameter.
    #[inline]
    pub(super) fn address(&self) -> *mut u8 {
        self.on_device.cast()
    }
}

impl Reports {
    pub(super) fn new(have_logs: bool) -> Self {
        Self {
            have_logs,
            ready: Mutex::default(),
            to_reset: Mutex::default(),
            queue: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn take(&self, gpu: &'static Gpu, flags: &Flags) -> Result<Report> {
        loop {
            if let Some(report) = lock(&self.ready).pop() {
                return Ok(report);
            }
            self.refill(gpu, flags)?;
        }
    }

    /// Reads a report, and takes it back.
    ///
    /// # Safety
    ///
    /// Its launch is over, or was never queued.
    #[inline]
    pub(super) unsafe fn read(&self, report: Report, launch: &InFlight) -> Option<Error> {
        if self.have_logs {
            // SAFETY: the caller vouches for it.
            unsafe { self.print_log(&report, launch) };
        }
        // SAFETY: only that launch could write the record.
        let record = unsafe { &mut *report.record };
        let error = (record.panic.written != 0).then(|| launch.error(record));
        if error.is_some() {
            record.panic.written = 0;
        }
        let is_changed = error.is_some() || self.have_logs;
        lock(if is_changed {
            &self.to_reset
        } else {
            &self.ready
        })
        .push(report);
        error
    }

    /// # Safety
    ///
    /// The report has a log, and its launch is over.
    #[cold]
    unsafe fn print_log(&self, report: &Report, launch: &InFlight) {
        // SAFETY: the log is this report's, and the copy is done before anything reads it.
        let (pieces, lost_lines) = unsafe {
            let log = (*report.unclaimed).log.cast::<Log>();
            let (queue, ended) = (lock(&self.queue), &raw mut (*log).ended);
            let queue = queue.as_ref().expect("it has reset the report");
            let count = |counter: &AtomicU64| counter.load(Relaxed) as usize;
            let (used, lost_lines) = match copy(
                queue,
                queue.here(report.address()),
                on_host(ended.cast()),
                1,
            ) {
                Ok(()) => (count(&(*ended).pieces), count(&(*ended).lost_lines)),
                // The pieces say which of them are in use, too.
                Err(_) => (LOG_PIECES, 0),
            };
            (
                &mut (&mut (*log).pieces)[..used.min(LOG_PIECES)],
                lost_lines,
            )
        };
        log::print(launch.kernel(), pieces, lost_lines);
    }

    #[cold]
    fn refill(&self, gpu: &'static Gpu, flags: &Flags) -> Result<()> {
        let queue = &mut *lock(&self.queue);
        let queue = match queue {
            Some(queue) => queue,
            None => queue.insert(GpuQueue::new(gpu, flags)?),
        };
        if !lock(&self.ready).is_empty() {
            return Ok(());
        }
        let mut reports = mem::take(&mut *lock(&self.to_reset));
        if reports.is_empty() {
            reports = new_batch(gpu, self.have_logs)?;
        }
        let result = reset(queue, &reports);
        lock(if result.is_ok() {
            &self.ready
        } else {
            &self.to_reset
        })
        .append(&mut reports);
        result
    }
}

/// Its pinned memory has the log if there is one, then the records, and then what the reports start as.
fn new_batch(gpu: &'static Gpu, has_log: bool) -> Result<Vec<Report>> {
    let (len, log_bytes) = match has_log {
        true => (1, size_of::<Log>().next_multiple_of(align_of::<Record>())),
        false => (BATCH, 0),
    };
    let bytes = log_bytes + len * (size_of::<Record>() + size_of::<OnDevice>());
    let pinned = Box::new(gpu.allocate(MemoryKind::Pinned, bytes)?);
    let start = pinned.address();
    let on_device = gpu.allocate(MemoryKind::Device, len * size_of::<OnDevice>());
    let on_device = on_device
        .inspect_err(|_| gpu.health.defer(pinned.free()))?
        .address();
    // SAFETY: the memory is new and large enough, and zeros are an empty log and empty records.
    let records = unsafe {
        start.write_bytes(0, bytes);
        start.add(log_bytes).cast::<Record>()
    };
    // SAFETY: as above.
    let report = |index| unsafe {
        let (record, unclaimed) = (
            records.add(index),
            records.add(len).cast::<OnDevice>().add(index),
        );
        unclaimed.write(OnDevice {
            panic: PanicReport {
                claimed: AtomicU32::new(0),
                record: record.cast(),
            },
            log: if has_log {
                start.cast()
            } else {
                ptr::null_mut()
            },
            pieces: AtomicU64::new(0),
            lost_lines: AtomicU64::new(0),
        });
        Report {
            on_device: on_device.cast::<OnDevice>().wrapping_add(index),
            unclaimed,
            record,
        }
    };
    Ok((0..len).map(report).collect())
}

/// Makes them unclaimed on the device, and waits for that.
fn reset(queue: &GpuQueue, reports: &[Report]) -> Result<()> {
    let are_neighbours = |a: &Report, b: &Report| a.unclaimed.wrapping_add(1) == b.unclaimed;
    reports.chunk_by(are_neighbours).try_for_each(|run| {
        let (from, to) = (
            on_host(run[0].unclaimed.cast()),
            queue.here(run[0].address()),
        );
        // SAFETY: neighbours are of one batch. No launch has them, and nothing changes the source.
        unsafe { copy(queue, from, to, run.len()) }
    })
}

/// Copies reports, and waits for that.
///
/// # Safety
///
/// Both sides live for ever and have that many, which nothing else is using.
unsafe fn copy(queue: &GpuQueue, from: Address, to: Address, count: usize) -> Result<()> {
    // SAFETY: the caller vouches for them.
    unsafe { queue.copy(from, to, count * size_of::<OnDevice>())? };
    while queue.progress(1)? == 0 {
        thread::sleep(Duration::from_micros(20));
    }
    Ok(())
}
