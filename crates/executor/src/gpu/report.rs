//! Where a kernel says that it has failed, and leaves what it prints. Each launch has a report to itself until it is over.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;
use std::{mem, ptr, thread};

use offload_rt_kernel::report::{LOG_PIECES, PanicReport, Piece, Record, Report as OnDevice};

use super::in_flight::Tracker;
use super::liboffload::Gpu;
use super::log;
use super::queue::{Flags, GpuQueue, on_host};
use crate::error::{Error, Result};
use crate::seam::{Address, MemoryKind, RawMemory, RawQueue, RawVerdict};
use crate::{Latch, lock};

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
    home: &'static Reports,
    /// That of its launch.
    kernel: Option<&'static Tracker>,
}

// SAFETY: the memory lives for ever, and is this report's alone.
unsafe impl Send for Report {}

/// Those of one GPU that no launch has.
#[expect(
    clippy::vec_box,
    reason = "each box serves as the verdict of its launch"
)]
pub(super) struct Reports {
    have_logs: bool,
    ready: Latch<Vec<Box<Report>>>,
    /// Those that are new, or that a kernel has changed.
    to_reset: Latch<Vec<Box<Report>>>,
    queue: Mutex<Option<GpuQueue>>,
}

impl Report {
    /// The kernel's first parameter.
    #[inline]
    pub(super) fn address(&self) -> *mut u8 {
        self.on_device.cast()
    }
}

impl RawVerdict for Report {
    /// Reads it, and puts it back.
    fn give(self: Box<Self>) -> Option<Error> {
        let (home, kernel) = (self.home, self.kernel.expect("a launch has it"));
        if home.have_logs {
            // SAFETY: its launch is over.
            unsafe { home.print_log(&self, kernel) };
        }
        // SAFETY: only that launch could write the record.
        let record = unsafe { &mut *self.record };
        let error = (record.panic.written != 0).then(|| kernel.error(record));
        if error.is_some() {
            record.panic.written = 0;
        }
        let mut ready = home.ready.lock();
        kernel.count(-1);
        match error.is_some() || home.have_logs {
            true => home.to_reset.lock().push(self),
            false => ready.push(self),
        }
        error
    }
}

impl Reports {
    pub(super) fn new(have_logs: bool) -> Self {
        Self {
            have_logs,
            ready: Latch::default(),
            to_reset: Latch::default(),
            queue: Mutex::default(),
        }
    }

    /// # Safety
    ///
    /// It is asked for its verdict only once the launch is over, or if that is never queued.
    #[inline]
    pub(super) unsafe fn take(
        &'static self,
        gpu: &'static Gpu,
        flags: &Flags,
        kernel: &'static Tracker,
    ) -> Result<Box<Report>> {
        loop {
            let mut ready = self.ready.lock();
            if let Some(mut report) = ready.pop() {
                kernel.count(1);
                report.kernel = Some(kernel);
                return Ok(report);
            }
            drop(ready);
            self.refill(gpu, flags)?;
        }
    }

    /// # Safety
    ///
    /// The report has a log, and its launch is over.
    #[cold]
    unsafe fn print_log(&self, report: &Report, kernel: &Tracker) {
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
        log::print(&kernel.name, pieces, lost_lines);
    }

    #[cold]
    fn refill(&'static self, gpu: &'static Gpu, flags: &Flags) -> Result<()> {
        let queue = &mut *lock(&self.queue);
        let queue = match queue {
            Some(queue) => queue,
            None => queue.insert(GpuQueue::new(gpu, flags)?),
        };
        if !self.ready.lock().is_empty() {
            return Ok(());
        }
        let mut reports = mem::take(&mut *self.to_reset.lock());
        if reports.is_empty() {
            reports = new_batch(gpu, self)?.map(Box::new).collect();
        }
        let result = reset(queue, &reports);
        let list = match result {
            Ok(()) => &self.ready,
            Err(_) => &self.to_reset,
        };
        list.lock().append(&mut reports);
        result
    }
}

/// Its pinned memory has the log if there is one, then the records, and then what the reports start as.
fn new_batch(gpu: &'static Gpu, home: &'static Reports) -> Result<impl Iterator<Item = Report>> {
    let has_log = home.have_logs;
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
    let report = move |index| unsafe {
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
            home,
            kernel: None,
        }
    };
    Ok((0..len).map(report))
}

/// Makes them unclaimed on the device, and waits for that.
fn reset(queue: &GpuQueue, reports: &[Box<Report>]) -> Result<()> {
    let mut neighbours = reports.chunk_by(|a, b| a.unclaimed.wrapping_add(1) == b.unclaimed);
    neighbours.try_for_each(|run| {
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
