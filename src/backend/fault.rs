//! How a kernel's panic reaches the thread that waits for it.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use offload_rt_kernel::report::{PanicRecord, PanicReport};
use once_cell::sync::OnceCell;

use super::{MemoryKind, Stream, Ticket};
use crate::error::{Error, Result};
use crate::lock::lock;

/// What messages need to know about a kernel.
pub(crate) struct Label {
    pub name: String,
    /// The image's `moved` note: lines of `FIRST LAST DELTA FILE` for source that has shifted
    /// since the device code was compiled.
    pub moved: String,
}

impl Label {
    /// What a launch gives the kernel to sign its panics with.
    pub(crate) fn tag(self: &Arc<Self>) -> u64 {
        Arc::as_ptr(self).addr() as u64
    }

    fn current_line(&self, file: &str, line: u32) -> u32 {
        let shifted = self.moved.lines().find_map(|entry| {
            let mut fields = entry.splitn(4, ' ');
            let mut number = || fields.next()?.parse::<i64>().ok();
            let (first, last, delta) = (number()?, number()?, number()?);
            let applies = (first..=last).contains(&line.into()) && fields.next()?.ends_with(file);
            u32::try_from(i64::from(line) + delta)
                .ok()
                .filter(|_| applies)
        });
        shifted.unwrap_or(line)
    }
}

/// What a stream knows of failures in its kernels.
#[derive(Default)]
pub(super) struct Faults {
    /// Tickets up to this number have had their failures reported.
    checked: AtomicU64,
    mailbox: OnceCell<Mailbox>,
    /// Held by a launch, and while a panic is collected, so that none falls between the reading
    /// of a record and its reset. It holds a failure of the CPU device.
    pub gate: Mutex<Option<Error>>,
    in_flight: Mutex<Vec<Arc<Label>>>,
    /// The latest wait for each other stream: this stream's number then, and what it waits for.
    upstream: Mutex<Vec<(u64, Ticket)>>,
}

impl Faults {
    #[inline]
    pub(super) fn note_launch(&self, label: &Arc<Label>) {
        let mut in_flight = lock(&self.in_flight);
        if !in_flight.iter().any(|known| Arc::ptr_eq(known, label)) {
            in_flight.push(label.clone());
        }
    }

    pub(super) fn note_upstream(&self, here: Ticket, awaited: Ticket) {
        let mut upstream = lock(&self.upstream);
        upstream.retain(|(_, known)| !known.is_in(awaited.stream) || known.number > awaited.number);
        upstream.push((here.number, awaited));
    }

    pub(super) fn follows(&self, ticket: Ticket) -> bool {
        lock(&self.upstream)
            .iter()
            .any(|(_, known)| known.is_in(ticket.stream) && known.number >= ticket.number)
    }
}

/// A stream's report in device memory, and its record in pinned memory. Neither is ever freed.
struct Mailbox {
    report: NonNull<u8>,
    pinned: NonNull<Pinned>,
}

#[repr(C)]
struct Pinned {
    record: PanicRecord,
    /// The source of the copy that resets the report.
    unclaimed: PanicReport,
}

// SAFETY: the host touches the record only through an atomic, or under the stream's gate.
unsafe impl Send for Mailbox {}
// SAFETY: as above.
unsafe impl Sync for Mailbox {}

impl Mailbox {
    fn new(stream: &Stream) -> Result<Self> {
        let device = stream.device;
        let report = device.allocate(MemoryKind::Device, size_of::<PanicReport>())?;
        let pinned = device
            .allocate(MemoryKind::Pinned, size_of::<Pinned>())
            .inspect_err(|_| {
                // SAFETY: nothing has seen the report.
                device.defer(unsafe { device.free(report, size_of::<PanicReport>()) });
            });
        let mailbox = Self {
            report,
            pinned: pinned?.cast(),
        };
        // SAFETY: the memory is new, and no kernel knows of it.
        unsafe { mailbox.reset(stream)? };
        Ok(mailbox)
    }

    /// # Safety
    ///
    /// No kernel that knows of the mailbox is running, nor is an earlier reset.
    unsafe fn reset(&self, stream: &Stream) -> Result<()> {
        let pinned = self.pinned.as_ptr();
        // SAFETY: the caller has the mailbox to itself, and its memory lives for ever.
        unsafe {
            let unclaimed = PanicReport {
                claimed: AtomicU32::new(0),
                record: &raw mut (*pinned).record,
            };
            pinned.write(Pinned {
                record: PanicRecord::EMPTY,
                unclaimed,
            });
            let from = (&raw const (*pinned).unclaimed).cast();
            stream.copy(
                (from, None),
                (self.report.as_ptr(), Some(stream.device)),
                size_of::<PanicReport>(),
            )
        }
    }

    fn has_mail(&self) -> bool {
        // SAFETY: the field is an aligned `u32` that lives for ever.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.pinned.as_ptr()).record.written) }
            .load(Ordering::Acquire)
            != 0
    }
}

impl Stream {
    /// The device address at which this stream's kernels report a panic.
    #[inline]
    pub(crate) fn panic_report(&self) -> Result<*mut u8> {
        Ok(self
            .faults
            .mailbox
            .get_or_try_init(|| Mailbox::new(self))?
            .report
            .as_ptr())
    }

    pub(super) fn kernels_in_flight(&self) -> Vec<String> {
        lock(&self.faults.in_flight)
            .iter()
            .map(|label| label.name.clone())
            .collect()
    }

    /// Reads and clears the record of a panic. The caller holds the gate.
    #[cold]
    fn collect_panic(&'static self, mailbox: &Mailbox) -> Result<Error> {
        self.tail().finish()?;
        // SAFETY: the stream is idle, and the gate keeps it so.
        let record = unsafe { mailbox.pinned.read().record };
        // SAFETY: as above.
        unsafe { mailbox.reset(self)? };
        let label = lock(&self.faults.in_flight)
            .iter()
            .find(|label| label.tag() == record.tag)
            .cloned();
        let file = String::from_utf8_lossy(record.file()).into_owned();
        Ok(Error::KernelPanic {
            line: label
                .as_ref()
                .map_or(record.line, |label| label.current_line(&file, record.line)),
            kernel: label.map_or_else(|| "?".into(), |label| label.name.clone()),
            file,
            column: record.column,
            message: String::from_utf8_lossy(record.message()).into_owned(),
        })
    }
}

impl Ticket {
    /// Whether the work is done, and any failure in it has been reported.
    #[inline]
    pub(crate) fn is_checked(self) -> bool {
        self.stream.faults.checked.load(Ordering::Acquire) >= self.number
    }

    /// Reports, once, a failure in this finished work or in work that it waited for.
    pub(super) fn check_faults(self) -> Result<()> {
        if self.is_checked() {
            return Ok(());
        }
        let faults = &self.stream.faults;
        let upstream: Vec<_> = lock(&faults.upstream)
            .extract_if(.., |(since, _)| *since <= self.number)
            .collect();
        // An upstream failure comes first, as the likely cause of any here.
        let upstream = upstream.into_iter().try_for_each(|(_, ticket)| {
            ticket.mark_done();
            ticket.check_faults()
        });

        let mut gate = lock(&faults.gate);
        let (mut fault, was_idle) = (gate.take(), self.stream.tail().is_done());
        if let Some(mailbox) = faults.mailbox.get().filter(|mailbox| mailbox.has_mail()) {
            fault = Some(self.stream.collect_panic(mailbox)?);
        }
        if was_idle {
            lock(&faults.in_flight).clear();
        }
        faults.checked.fetch_max(self.number, Ordering::AcqRel);
        upstream.and(fault.map_or(Ok(()), Err))
    }
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn lines_follow_a_module_that_moved() {
        let label = Label {
            name: String::new(),
            moved: "3 9 4 src/a b.rs\n20 30 -2 src/a b.rs\n".into(),
        };
        let lines = [2, 3, 9, 10, 25].map(|line| label.current_line("src/a b.rs", line));
        assert_eq!(lines, [2, 7, 13, 10, 23]);
        assert_eq!(label.current_line("src/other.rs", 5), 5);
    }
}
