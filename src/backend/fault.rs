//! How a kernel's panic reaches the thread that waits for it.

use std::ops::RangeInclusive;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use offload_rt_kernel::report::{PanicRecord, PanicReport};
use once_cell::sync::OnceCell;

use super::{MemoryKind, Stream, Ticket};
use crate::error::{Error, Result};
use crate::lock::lock;

/// Waits for other streams that are told apart. Past this, a stream's latest wait replaces its last.
const MAX_UPSTREAM: usize = 256;

/// What messages need to know about a kernel.
pub(crate) struct Label {
    pub name: String,
    id: u32,
    /// The image's `moved` note: lines of `FIRST LAST DELTA FILE` for source that has shifted
    /// since the device code was compiled.
    moved: String,
}

impl Label {
    pub(super) fn new(name: String, moved: String) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        Self {
            name,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            moved,
        }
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
    /// Tickets up to this number have no failure left to report.
    checked: AtomicU64,
    mailbox: OnceCell<Mailbox>,
    gate: Mutex<Gate>,
    in_flight: Mutex<Vec<Arc<Label>>>,
    /// Waits for other streams: this stream's number then, and what it waits for.
    upstream: Mutex<Vec<(u64, Ticket)>>,
}

/// Locked by a launch, and while a panic is collected, so that none falls between the reading of a
/// record and its reset.
#[derive(Default)]
pub(super) struct Gate {
    last_launch: u64,
    /// A kernel that is known to be listed as in flight.
    last_label: Option<u32>,
    /// The first failure not yet seen by a wait that covers all the launches that may have failed.
    failure: Option<(RangeInclusive<u64>, Error)>,
}

impl Gate {
    fn fail(&mut self, launches: RangeInclusive<u64>, error: Error) {
        self.failure = Some(match self.failure.take() {
            Some((earlier, first)) => (*earlier.start()..=*launches.end(), first),
            None => (launches, error),
        });
    }

    /// The failure that `ticket` covers.
    fn report(&mut self, ticket: u64) -> Option<Error> {
        let (launches, error) = self
            .failure
            .as_ref()
            .filter(|(launches, _)| ticket >= *launches.start())?;
        if ticket < *launches.end() {
            return Some(error.clone());
        }
        self.failure.take().map(|(_, error)| error)
    }
}

impl Faults {
    pub(super) fn note_upstream(&self, here: Ticket, awaited: Ticket) {
        let mut upstream = lock(&self.upstream);
        upstream.retain(|(_, known)| !known.is_checked());
        let last = upstream
            .iter()
            .rposition(|(_, known)| known.is_in(awaited.stream) && known.number <= awaited.number);
        if let Some(last) = last.filter(|_| upstream.len() >= MAX_UPSTREAM) {
            upstream.remove(last);
        }
        upstream.push((here.number, awaited));
    }

    pub(super) fn follows(&self, ticket: Ticket) -> bool {
        lock(&self.upstream)
            .iter()
            .rev()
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
    /// What the next launch signs a panic with: the stream's report, and a tag of the kernel and its number.
    #[inline]
    pub(crate) fn panic_signature(&'static self, label: &Label) -> Result<(*mut u8, u64)> {
        let mailbox = self.faults.mailbox.get_or_try_init(|| Mailbox::new(self))?;
        let number = (self.tail().number + 1) as u32;
        Ok((
            mailbox.report.as_ptr(),
            u64::from(label.id) << 32 | u64::from(number),
        ))
    }

    /// Notes a launch, which must be submitted before the guard is dropped.
    #[inline]
    pub(super) fn begin_launch(&'static self, label: &Arc<Label>) -> MutexGuard<'static, Gate> {
        let mut gate = lock(&self.faults.gate);
        gate.last_launch = self.tail().number + 1;
        if gate.last_label.replace(label.id) != Some(label.id) {
            let mut in_flight = lock(&self.faults.in_flight);
            if !in_flight.iter().any(|known| known.id == label.id) {
                in_flight.push(label.clone());
            }
        }
        gate
    }

    /// Notes that the work about to be counted has failed.
    #[cfg(feature = "cpu")]
    pub(super) fn fail_next(&'static self, error: Error) -> MutexGuard<'static, Gate> {
        let mut gate = lock(&self.faults.gate);
        let number = self.tail().number + 1;
        gate.fail(number..=number, error);
        gate
    }

    pub(super) fn kernels_in_flight(&self) -> Vec<String> {
        lock(&self.faults.in_flight)
            .iter()
            .map(|label| label.name.clone())
            .collect()
    }

    /// Moves the record of a panic into the gate. Any later launch may have panicked too, unheard.
    #[cold]
    fn collect_panic(&'static self, mailbox: &Mailbox, gate: &mut Gate) -> Result<()> {
        self.tail().finish()?;
        // SAFETY: no kernel is running, and the gate keeps it so.
        let record = unsafe { mailbox.pinned.read().record };
        let label = lock(&self.faults.in_flight)
            .iter()
            .find(|label| u64::from(label.id) == record.tag >> 32)
            .cloned();
        let file = String::from_utf8_lossy(record.file()).into_owned();
        let error = Error::KernelPanic {
            line: label
                .as_ref()
                .map_or(record.line, |label| label.current_line(&file, record.line)),
            kernel: label.map_or_else(|| "?".into(), |label| label.name.clone()),
            file,
            column: record.column,
            message: String::from_utf8_lossy(record.message()).into_owned(),
        };
        let age = (gate.last_launch as u32).wrapping_sub(record.tag as u32);
        gate.fail(
            gate.last_launch.saturating_sub(age.into())..=gate.last_launch,
            error,
        );
        // SAFETY: as above.
        unsafe { mailbox.reset(self) }
    }
}

impl Ticket {
    /// Whether the work is done, and has no failure left to report.
    #[inline]
    pub(crate) fn is_checked(self) -> bool {
        self.stream.faults.checked.load(Ordering::Acquire) >= self.number
    }

    /// Reports a failure in this finished work, or in work that it waited for.
    pub(super) fn check_faults(self) -> Result<()> {
        if self.is_checked() {
            return Ok(());
        }
        let faults = &self.stream.faults;
        let awaited: Vec<_> = lock(&faults.upstream)
            .extract_if(.., |(since, _)| *since <= self.number)
            .collect();
        // An upstream failure comes first, as the likely cause of any here.
        let upstream = awaited.into_iter().try_for_each(|(_, ticket)| {
            ticket.mark_done();
            ticket.check_faults()
        });

        let mut gate = lock(&faults.gate);
        let launches_are_over = self.stream.tail().is_done();
        if let Some(mailbox) = faults.mailbox.get().filter(|mailbox| mailbox.has_mail()) {
            self.stream.collect_panic(mailbox, &mut gate)?;
        }
        if launches_are_over {
            lock(&faults.in_flight).clear();
            gate.last_label = None;
        }
        let failure = gate.report(self.number);
        let unreported = gate
            .failure
            .as_ref()
            .map_or(u64::MAX, |(launches, _)| *launches.start());
        faults.checked.fetch_max(
            self.number.min(unreported.saturating_sub(1)),
            Ordering::AcqRel,
        );
        upstream.and(failure.map_or(Ok(()), Err))
    }
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn lines_follow_a_module_that_moved() {
        let label = Label::new(
            String::new(),
            "3 9 4 src/a b.rs\n20 30 -2 src/a b.rs\n".into(),
        );
        let lines = [2, 3, 9, 10, 25].map(|line| label.current_line("src/a b.rs", line));
        assert_eq!(lines, [2, 7, 13, 10, 23]);
        assert_eq!(label.current_line("src/other.rs", 5), 5);
    }
}
