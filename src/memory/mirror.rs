//! Host ranges that keep a copy on a device from one launch to the next.
//!
//! A range has a mirror while anything holds it: a `Resident`, a mapping that the program began
//! and has not ended, or a launch that found one of those. Holds that overlap share one mirror.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::HostData;
use super::device_copy::DeviceCopy;
use super::range_lock::{RangeGuard, RangeLock};
use super::ranges::{Addresses, RangeTable, contains, merged, uncovered};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::queue::{Access, Failure};
use crate::sync::lock;
use crate::trace::Direction;

/// All but those that a thread has taken out to work on.
static MIRRORS: Mutex<RangeTable<Mirror>> = Mutex::new(RangeTable::new());
static TAKEN: RangeLock = RangeLock::new();
/// With those. It spares launches the locks in programs that keep nothing on a device.
static COUNT: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Mirror {
    holds: Vec<Addresses>,
    /// `None` until a GPU needs one. A device that shares the host's memory works on that.
    copy: Option<DeviceCopy>,
    is_resident: bool,
    /// Whether the copy has yet to receive what is held.
    is_stale: bool,
    /// Whether a kernel has written what the host has not yet fetched.
    is_ahead: bool,
    /// Of the last launch that wrote it.
    failure: Option<Arc<Failure>>,
}

impl Mirror {
    /// Makes the mirror, which covers `span`, current on `device`.
    fn bring_to(&mut self, device: Device, span: &Addresses) -> Result<()> {
        let is_there = self
            .copy
            .as_ref()
            .map_or(device.capabilities().shares_host_memory, |copy| {
                copy.device() == device
            });
        if !is_there {
            let copy = DeviceCopy::new(device, span)?;
            match self.copy.as_ref().filter(|_| !self.is_stale) {
                Some(old) => old.copy_into(&copy, &self.holds)?,
                None => self.is_stale = true,
            }
            self.copy = Some(copy);
        }
        if let Some(copy) = self.copy.as_ref().filter(|_| self.is_stale) {
            copy.upload(self.holds.iter().cloned())?;
        }
        self.is_stale = false;
        Ok(())
    }

    fn download(&self, data: &HostData<'_>) -> Result<()> {
        self.current_copy()
            .map_or(Ok(()), |copy| copy.download(data, [data.addresses()]))
    }

    fn current_copy(&self) -> Option<&DeviceCopy> {
        self.copy.as_ref().filter(|_| !self.is_stale)
    }
}

/// The mirrors that overlap some ranges, for one thread to work on. Its methods take spans within those.
pub(crate) struct Mirrors {
    table: RangeTable<Mirror>,
    taken: usize,
    _guard: RangeGuard<'static>,
}

impl Drop for Mirrors {
    fn drop(&mut self) {
        let (mut all, mut count) = (lock(&MIRRORS), 0_usize);
        for (span, mirror) in self.table.drain() {
            all.insert(span, mirror);
            count += 1;
        }
        COUNT.fetch_add(count.wrapping_sub(self.taken), Ordering::AcqRel);
    }
}

impl Mirrors {
    /// Waits for the threads that work on any of `spans`, or on a mirror that one of them overlaps.
    pub(crate) fn lock(spans: impl IntoIterator<Item = Addresses>) -> Self {
        let mut wanted = merged(spans);
        loop {
            let (guard, mut all) = (TAKEN.lock(wanted), lock(&MIRRORS));
            let found = guard.spans.iter().flat_map(|span| all.overlapping(span));
            let found = merged(found.map(|(whole, _)| whole));
            wanted = merged([&guard.spans[..], &found].concat());
            if wanted == guard.spans {
                let mut table = RangeTable::new();
                for whole in &found {
                    let mirror = all.remove(whole.start).expect("it was just found");
                    table.insert(whole.clone(), mirror);
                }
                return Self {
                    table,
                    taken: found.len(),
                    _guard: guard,
                };
            }
        }
    }

    /// `None` if nothing at all is mirrored.
    pub(super) fn lock_if_any(spans: impl IntoIterator<Item = Addresses>) -> Option<Self> {
        Self::exist().then(|| Self::lock(spans))
    }

    pub(crate) fn exist() -> bool {
        COUNT.load(Ordering::Acquire) > 0
    }

    pub(super) fn overlaps(&self, span: &Addresses) -> bool {
        self.table.overlapping(span).next().is_some()
    }

    /// Holds the data on `device` until [`release`](Self::release), and uploads what nothing held before.
    pub(crate) fn hold(&mut self, device: Device, data: &HostData<'static>) -> Result<()> {
        let span = data.addresses();
        if span.is_empty() {
            return Ok(());
        }
        if self.table.containing(&span).is_none() {
            self.grow(device, &span)?;
        }
        let (whole, mirror) = self
            .table
            .containing(&span)
            .expect("the mirror has grown to the span");
        let result = mirror
            .bring_to(device, &whole)
            .and_then(|()| match &mirror.copy {
                Some(copy) => copy.upload(uncovered(span.clone(), &mirror.holds)),
                None => Ok(()),
            });
        if result.is_ok() {
            mirror.holds.push(span);
        } else if mirror.holds.is_empty() {
            self.table.remove(whole.start);
        }
        result
    }

    /// Replaces the mirrors that `span` overlaps by one that covers them all, and `span`.
    fn grow(&mut self, device: Device, span: &Addresses) -> Result<()> {
        let parts: Vec<_> = self.table.overlapping(span).collect();
        if let Some((resident, _)) = parts.iter().find(|(_, mirror)| mirror.is_resident) {
            let what = format!(
                "the host range {span:#x?} lies partly inside the `Resident` at {resident:#x?}"
            );
            return Err(Error::Unsupported {
                what: format!("{what}; pass a type that fits inside it"),
            });
        }
        let whole = parts.iter().fold(span.clone(), |all, (part, _)| {
            all.start.min(part.start)..all.end.max(part.end)
        });
        let mut grown = Mirror::default();
        if parts.iter().any(|(_, mirror)| mirror.copy.is_some()) {
            let copy = DeviceCopy::new(device, &whole)?;
            for (_, mirror) in &parts {
                match mirror.current_copy() {
                    Some(old) => old.copy_into(&copy, &mirror.holds)?,
                    None => copy.upload(mirror.holds.iter().cloned())?,
                }
            }
            grown.copy = Some(copy);
        }
        let starts: Vec<_> = parts.iter().map(|(part, _)| part.start).collect();
        grown.holds = starts
            .into_iter()
            .filter_map(|start| self.table.remove(start))
            .flat_map(|mirror| mirror.holds)
            .collect();
        self.table.insert(whole, grown);
        Ok(())
    }

    /// Notes that a kernel is about to write a held span, in case its launch then fails.
    pub(super) fn expect_write(&mut self, span: &Addresses) {
        if let Some((_, mirror)) = self.table.containing(span) {
            mirror.is_ahead = mirror.copy.is_some();
        }
    }

    /// Fails if such an access to a held span would use what a failed launch wrote.
    pub(super) fn check(&mut self, span: &Addresses, access: Access) -> Result<()> {
        let failure = self
            .table
            .containing(span)
            .and_then(|(_, mirror)| mirror.failure.as_ref());
        let failure = failure.filter(|failure| access.suffers(failure));
        failure.map_or(Ok(()), |failure| Err(failure.report()))
    }

    /// Notes how the launch that wrote a held span has ended.
    pub(super) fn note_outcome(&mut self, span: &Addresses, failure: Option<Arc<Failure>>) {
        if let Some((_, mirror)) = self.table.containing(span) {
            mirror.failure = failure;
        }
    }

    /// Where a held span lies, unless that is the host's own memory.
    pub(super) fn device_copy(&mut self, span: &Addresses) -> Option<DeviceCopy> {
        self.table.containing(span)?.1.copy.clone()
    }

    /// Ends one hold of each of `spans`. Each of `written` is then copied back, unless it lies
    /// within a hold that remains.
    pub(crate) fn release(&mut self, spans: &[Addresses], written: &[&HostData<'_>]) -> Result<()> {
        for span in spans {
            if let Some((_, Mirror { holds, .. })) = self.table.containing(span)
                && let Some(index) = holds.iter().rposition(|hold| hold == span)
            {
                holds.swap_remove(index);
            }
        }
        let result =
            written
                .iter()
                .try_for_each(|data| match self.table.containing(&data.addresses()) {
                    Some((_, mirror))
                        if mirror
                            .holds
                            .iter()
                            .any(|hold| contains(hold, &data.addresses())) =>
                    {
                        mirror.is_ahead = mirror.copy.is_some();
                        Ok(())
                    }
                    Some((_, mirror)) => mirror.download(data),
                    None => Ok(()),
                });
        for span in spans {
            if let Some((whole, _)) = self
                .table
                .containing(span)
                .filter(|(_, mirror)| mirror.holds.is_empty())
            {
                self.table.remove(whole.start);
            }
        }
        result
    }

    /// Copies what is held of the data now. The rest has no copy to update.
    #[cfg_attr(not(feature = "implicit"), expect(dead_code))]
    pub(crate) fn update(&self, direction: Direction, data: &HostData<'_>) -> Result<()> {
        let span = data.addresses();
        self.table.overlapping(&span).try_for_each(|(_, mirror)| {
            let shared = mirror
                .holds
                .iter()
                .map(|hold| hold.start.max(span.start)..hold.end.min(span.end));
            mirror
                .current_copy()
                .map_or(Ok(()), |copy| match direction {
                    Direction::Upload => copy.upload(shared),
                    Direction::Download => copy.download(data, shared),
                })
        })
    }

    /// Mirrors a resident's storage until [`evict`](Self::evict), in `spare` if that is on the device that needs it.
    pub(super) fn settle(&mut self, storage: &HostData<'static>, spare: Option<DeviceCopy>) {
        let span = storage.addresses();
        // The owner has the memory to itself, so a mirror that overlaps it is of memory that was
        // freed without its mapping being ended.
        let outdated: Vec<_> = self
            .table
            .overlapping(&span)
            .map(|(old, _)| old.start)
            .collect();
        outdated
            .into_iter()
            .for_each(|start| drop(self.table.remove(start)));
        let holds = vec![span.clone()];
        self.table.insert(
            span,
            Mirror {
                holds,
                copy: spare,
                is_resident: true,
                is_stale: true,
                ..Mirror::default()
            },
        );
    }

    /// Brings a resident's storage up to date with what kernels wrote.
    pub(super) fn fetch(&mut self, storage: &HostData<'_>) -> Result<()> {
        match self.table.containing(&storage.addresses()) {
            Some((_, mirror)) if mirror.is_ahead => {
                mirror.download(storage).map(|()| mirror.is_ahead = false)
            }
            _ => Ok(()),
        }
    }

    /// Stops mirroring a resident's storage, and gives its device memory.
    pub(super) fn evict(&mut self, span: &Addresses) -> Option<DeviceCopy> {
        self.table.remove(span.start)?.copy
    }
}
