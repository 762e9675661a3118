//! The host data of one launch: where each argument lies on the device, and its way there and back.
//!
//! Arguments that overlap form one region, so pointers into each other stay so. A region takes
//! the first route that applies:
//!
//! | the region | its route |
//! |---|---|
//! | has a mirror | none: the kernel uses the mirror |
//! | is for a device that shares the host's memory | none: the kernel uses it where it is |
//! | is small | packed with the others into pinned memory, which is copied in one piece or used in place |
//! | is large | an allocation of its own, by way of the [`Copier`] |

#![allow(unsafe_code)]

use std::sync::Arc;
use std::{mem, ptr};

use super::HostData;
use super::bytes::{Bytes, BytesMut, Transfer};
use super::copier::Copier;
use super::mirror::Mirrors;
use super::pool::Allocation;
use super::ranges::{Addresses, contains, merged};
use super::region::{Region, Route};
use crate::device::{ALIGN, Device, MemoryKind};
use crate::error::Result;
use crate::queue::{Access, Failure, Outcome, Queue};
use crate::trace::{self, Direction};

/// Regions are packed until they add up to this.
const PACKED_BYTES: usize = 512 << 10;

/// The pinned memory that holds the small regions, and its copy unless the kernel works in place.
struct Packed {
    pinned: Allocation,
    on_device: Option<Allocation>,
}

/// Host data while a launch uses it. Dropping it waits for the launch and copies nothing back.
///
/// Its steps run one after another on its own queue, and all its memory lasts until that is dropped. That is what
/// lets it borrow the memory for `'static`.
pub(crate) struct Mapping {
    // First, so that its wait comes before any memory goes back.
    copier: Copier<'static>,
    regions: Vec<Region>,
    packed: Option<Packed>,
    held: Held,
    /// Of the launch, once that is queued.
    pub outcome: Option<Arc<Outcome>>,
}

/// The launch's holds on mirrors.
struct Held(Vec<Addresses>);

impl Drop for Held {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            let result = Mirrors::lock(self.0.clone()).release(&self.0, &[]);
            debug_assert!(result.is_ok(), "a release that copies nothing cannot fail");
        }
    }
}

impl Mapping {
    /// Finds a place on the device for `data`, which [`upload`](Self::upload) then brings there. `in_place_bytes` is the range of packed sizes for
    /// which the kernel is better off working in pinned host memory.
    ///
    /// # Safety
    ///
    /// The data stays valid, and free of conflicting use, while the mapping lives.
    pub(crate) unsafe fn plan(
        device: Device,
        data: &[&HostData<'_>],
        in_place_bytes: Addresses,
    ) -> Result<Self> {
        let regions = merged(data.iter().map(|datum| datum.addresses()));
        let regions = regions
            .into_iter()
            .map(|span| Region::new(span, data))
            .collect();
        let mut mapping = Self {
            copier: Copier::new(device)?,
            regions,
            packed: None,
            held: Held(Vec::new()),
            outcome: None,
        };
        mapping.find_mirrors()?;
        if !device.capabilities().shares_host_memory {
            mapping.allocate(in_place_bytes)?;
        }
        Ok(mapping)
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.copier.queue
    }

    /// Where the kernel finds `span`. An empty one outside all regions keeps its dangling address.
    pub(crate) fn address_of(&self, span: &Addresses) -> *mut u8 {
        match self
            .regions
            .iter()
            .find(|region| contains(&region.span, span))
        {
            Some(region) => self
                .for_kernel(region)
                .as_ptr()
                .wrapping_add(span.start - region.span.start),
            None => ptr::with_exposed_provenance_mut(span.start),
        }
    }

    /// The regions that this launch sent to the device.
    pub(crate) fn uploads(&self) -> impl Iterator<Item = &Addresses> {
        let is_sent = |region: &&Region| region.is_moved() && region.access != Access::Overwrite;
        self.regions
            .iter()
            .filter(is_sent)
            .map(|region| &region.span)
    }

    /// Waits for the launch, and copies back those of `data` that may be written. If the launch fails it does so too.
    pub(crate) fn finish<'a>(mut self, data: impl Iterator<Item = &'a HostData<'a>>) -> Result<()> {
        let mut written: Vec<_> = data
            .filter(|datum| datum.access().writes() && !datum.addresses().is_empty())
            .collect();
        // SAFETY: they are borrowed for writing until this returns, and by then the queue has been dropped.
        let (packed, own) = unsafe {
            self.transfers(
                Direction::Download,
                &merged(written.iter().map(|it| it.addresses())),
            )
        };
        self.copy_packed(Direction::Download, &packed)?;
        self.copier.start(own)?;
        self.copier.wait()?;
        packed
            .into_iter()
            .for_each(|mut transfer| transfer.to.copy_from(transfer.from));
        for region in &self.regions {
            if let Some([before, after]) = &region.snapshots {
                on_host(region).store_changes(before, after);
            }
        }
        let failure = self.failure()?;
        let result = failure.as_ref().map_or(Ok(()), |it| Err(it.report()));
        let held = mem::take(&mut self.held.0);
        if held.is_empty() {
            return result;
        }
        written.retain(|datum| held.iter().any(|hold| contains(hold, &datum.addresses())));
        let mut mirrors = Mirrors::lock(held.clone());
        for datum in &written {
            mirrors.note_outcome(&datum.addresses(), failure.clone());
        }
        result.and(mirrors.release(&held, &written))
    }

    /// Waits for the launch, and leaves what it wrote in mirrors instead of copying it back. `data` is all of its data.
    #[cfg(feature = "implicit")]
    pub(crate) fn keep(mut self, data: &[HostData<'static>]) -> Result<()> {
        self.copier.wait()?;
        self.failure()?
            .map_or(Ok(()), |failure| Err(failure.report()))?;
        let mut mirrors = Mirrors::lock(data.iter().map(HostData::addresses));
        for datum in data {
            mirrors.hold(self.queue().device(), datum)?;
        }
        for region in self.regions.iter().filter(|region| region.is_moved()) {
            let copy = mirrors
                .device_copy(&region.span)
                .expect("a GPU's holds have a copy");
            // SAFETY: the mirrors are locked, and the copy lives until the wait.
            let to = unsafe { copy.bytes(&region.span).extend().assume_exclusive() };
            let started = self
                .copier
                .start(vec![Transfer::new(self.for_kernel(region), to)]);
            self.copier.wait().and(started)?;
        }
        Ok(())
    }

    fn failure(&self) -> Result<Option<Arc<Failure>>> {
        self.outcome.as_deref().map_or(Ok(None), Outcome::wait)
    }

    /// The region as the kernel is given it.
    fn for_kernel(&self, region: &Region) -> Bytes<'static> {
        let len = region.span.len();
        let bytes = match (&region.route, &self.packed) {
            (Route::Mirrored(copy), _) => copy.bytes(&region.span),
            (Route::Own(allocation), _) => allocation.bytes().narrow(region.misalignment, len),
            (Route::Packed { offset }, Some(packed)) => packed
                .on_device
                .as_ref()
                .unwrap_or(&packed.pinned)
                .bytes()
                .narrow(*offset, len),
            (Route::Host | Route::Packed { .. }, _) => on_host(region),
        };
        // SAFETY: the mapping keeps all of these.
        unsafe { bytes.extend() }
    }

    fn find_mirrors(&mut self) -> Result<()> {
        let spans = self.regions.iter().map(|region| region.span.clone());
        let Some(mut mirrors) = Mirrors::lock_if_any(spans) else {
            return Ok(());
        };
        for region in &self.regions {
            if mirrors.overlaps(&region.span) {
                // SAFETY: the data is lent while the mapping lives, and `Held` ends the hold.
                let data = unsafe { HostData::new(region.span.clone(), Access::Read) };
                mirrors.hold(self.copier.queue.device(), &data)?;
                self.held.0.push(region.span.clone());
                mirrors.check(&region.span, region.access)?;
            }
        }
        // Only now, since a later hold may have moved the mirror of an earlier one.
        for region in self
            .regions
            .iter_mut()
            .filter(|region| self.held.0.contains(&region.span))
        {
            region.route = mirrors
                .device_copy(&region.span)
                .map_or(Route::Host, Route::Mirrored);
            if region.access.writes() {
                mirrors.expect_write(&region.span);
            }
        }
        Ok(())
    }

    /// Finds memory on the device for each region that has no mirror.
    fn allocate(&mut self, in_place_bytes: Addresses) -> Result<()> {
        let (device, mut packed) = (self.queue().device(), 0);
        let allocate = |kind, bytes| Allocation::new(device, kind, bytes);
        for region in self
            .regions
            .iter_mut()
            .filter(|region| matches!(region.route, Route::Host))
        {
            let bytes = region.misalignment + region.span.len();
            region.route = if packed + bytes <= PACKED_BYTES {
                let offset = packed + region.misalignment;
                packed += bytes.next_multiple_of(ALIGN);
                Route::Packed { offset }
            } else {
                Route::Own(allocate(MemoryKind::Device, bytes)?)
            };
            region.snapshots = on_host(region)
                .load_atomics()
                .map(|before| [before.clone(), before]);
        }
        if packed > 0 {
            let pinned = allocate(MemoryKind::Pinned, packed)?;
            let on_device =
                (!in_place_bytes.contains(&packed)).then(|| allocate(MemoryKind::Device, packed));
            self.packed = Some(Packed {
                pinned,
                on_device: on_device.transpose()?,
            });
        }
        Ok(())
    }

    pub(crate) fn upload(&mut self) -> Result<()> {
        let uploaded: Vec<_> = self.uploads().cloned().collect();
        // SAFETY: an upload only reads the host's side.
        let (mut packed, own) = unsafe { self.transfers(Direction::Upload, &uploaded) };
        packed
            .iter_mut()
            .for_each(|transfer| transfer.to.copy_from(transfer.from));
        self.copy_packed(Direction::Upload, &packed)?;
        self.copier.start(own)?;
        for region in self
            .regions
            .iter()
            .filter(|region| region.access == Access::Overwrite)
        {
            // SAFETY: an output is lent exclusively, and zero is a valid element.
            let mut output = unsafe { self.for_kernel(region).assume_exclusive() };
            // No upload touches an output that is host memory.
            match output.bytes().gpu() {
                None => output.zero(),
                Some(_) => self.copier.zero(output)?,
            }
        }
        Ok(())
    }

    /// The copies of `spans`, by route: with the packed regions' pinned memory, and with allocations of their own.
    ///
    /// # Safety
    ///
    /// For a download, the spans may be written until the queue is done.
    unsafe fn transfers(
        &mut self,
        direction: Direction,
        spans: &[Addresses],
    ) -> (Vec<Transfer<'static>>, Vec<Transfer<'static>>) {
        let (mut packed, mut own) = (Vec::new(), Vec::new());
        for span in spans {
            let Some(index) = self
                .regions
                .iter()
                .position(|region| contains(&region.span, span))
            else {
                continue;
            };
            // SAFETY: the mapping keeps the snapshot, and only its steps use it.
            let travelling =
                |[_, after]: &mut [Vec<u8>; 2]| unsafe { BytesMut::of_pod(after).bytes().extend() };
            let snapshot = self.regions[index].snapshots.as_mut().map(travelling);
            let region = &self.regions[index];
            let (list, far) = match (&region.route, &self.packed) {
                (Route::Packed { offset }, Some(all)) => (
                    &mut packed,
                    all.pinned.bytes().narrow(*offset, region.span.len()),
                ),
                (Route::Own(_), _) => (&mut own, self.for_kernel(region)),
                _ => continue,
            };
            let within = span.start - region.span.start;
            let [near, far] = [snapshot.unwrap_or_else(|| on_host(region)), far]
                .map(|side| side.narrow(within, span.len()));
            // SAFETY: the far side is the mapping's own, and the near side is written only if it may be.
            list.push(unsafe { directed(direction, near, far) });
        }
        (packed, own)
    }

    /// Queues one copy that covers the pinned sides of all `packed`, unless the kernel works in place.
    fn copy_packed(&mut self, direction: Direction, packed: &[Transfer<'_>]) -> Result<()> {
        let pinned_side = |transfer: &Transfer<'_>| match direction {
            Direction::Upload => transfer.to.bytes().addresses(),
            Direction::Download => transfer.from.addresses(),
        };
        let (Some(all), Some(first), Some(last)) = (&self.packed, packed.first(), packed.last())
        else {
            return Ok(());
        };
        let (start, end) = (pinned_side(first).start, pinned_side(last).end);
        let Some(on_device) = &all.on_device else {
            // The kernel itself moves these bytes over the link.
            trace::count_copy(direction, end - start);
            return Ok(());
        };
        let offset = start - all.pinned.addresses().start;
        let [near, far] =
            [&all.pinned, on_device].map(|side| side.bytes().narrow(offset, end - start));
        // SAFETY: both are the mapping's own, and the host uses the pinned one only before the upload and after the wait.
        self.copier
            .start(vec![unsafe { directed(direction, near, far) }])
    }
}

fn on_host(region: &Region) -> Bytes<'static> {
    // SAFETY: a region is made of data that is lent while its mapping lives.
    unsafe { Bytes::new(region.span.clone(), None).of_atomics(region.atomic_width) }
}

/// # Safety
///
/// The mapping keeps both sides, and has the destination to itself.
unsafe fn directed(direction: Direction, near: Bytes<'_>, far: Bytes<'_>) -> Transfer<'static> {
    let (from, to) = if direction == Direction::Upload {
        (near, far)
    } else {
        (far, near)
    };
    // SAFETY: both outlast the mapping's queue.
    unsafe { Transfer::new(from.extend(), to.extend().assume_exclusive()) }
}
