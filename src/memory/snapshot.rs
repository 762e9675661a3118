//! A copy of what a launch's arguments lead to, in which pointers can be made to point into the device's memory.

#![allow(unsafe_code)]

use std::mem::{self, MaybeUninit};

use super::bytes::{Bytes, BytesMut};
use super::ranges::{Addresses, merged};
use super::{HostData, Reach};
use crate::device::ALIGN;
use crate::queue::Access;

/// From this size, memory without pointers and atomics is not worth a copy on the host. Less would make many transfers.
const OWN_TRANSFER_BYTES: usize = 256 << 10;
/// The same where there are at most [`FEW_PARTS`].
const OWN_TRANSFER_BYTES_OF_FEW: usize = 4 << 10;
const FEW_PARTS: usize = 8;

pub(crate) struct Snapshot<'a> {
    /// The copies lie in it, at addresses whose provenance is exposed.
    _memory: Vec<MaybeUninit<u8>>,
    copies: Addresses,
    /// Sorted and disjoint.
    parts: Vec<Part>,
    reach: Reach<'a>,
    /// What the runs of atomics held, end to end.
    before: Vec<u8>,
}

/// Objects that overlap, and so stay together.
struct Part {
    span: Addresses,
    /// Of the object that needs the most, and its address.
    align: (usize, usize),
    /// Where its copy starts, unless it travels as it is.
    copy: Option<usize>,
}

impl<'a> Snapshot<'a> {
    /// Memory that overlaps one of the `arguments` is copied only if it has to be, as it may have a mirror.
    pub(crate) fn take(mut reach: Reach<'a>, arguments: &[Addresses]) -> Self {
        let spans = merged(reach.objects.iter().map(|(span, _)| span.clone()));
        let index = |address: usize| {
            Some(spans.partition_point(|span| span.end <= address))
                .filter(|&it| spans.get(it).is_some_and(|span| span.contains(&address)))
        };
        let own_transfer_bytes = match spans.len() {
            ..=FEW_PARTS => OWN_TRANSFER_BYTES_OF_FEW,
            _ => OWN_TRANSFER_BYTES,
        };
        let part = |span: &Addresses| Part {
            span: span.clone(),
            align: (1, span.start),
            copy: (span.len() < own_transfer_bytes).then_some(0),
        };
        let mut parts: Vec<_> = spans.iter().map(part).collect();
        for (span, align) in reach.objects.iter().filter(|(span, _)| !span.is_empty()) {
            let part = &mut parts[index(span.start).expect("it was merged")];
            part.align = part.align.max((*align, span.start));
        }
        // An empty slice keeps its distance from what it was cut out of.
        for (place, address, align) in mem::take(&mut reach.empty) {
            let whole = index(address).or(index(address - 1));
            if whole.is_some_and(|it| align <= parts[it].align.0) {
                reach.pointers.push((place, address..address));
            }
        }
        arguments
            .iter()
            .filter_map(|span| index(span.start))
            .for_each(|it| parts[it].copy = None);
        let changed = reach
            .pointers
            .iter()
            .map(|&(place, _)| place)
            .chain(reach.atomics.iter().map(|(run, _)| run.start));
        changed
            .filter_map(index)
            .for_each(|it| parts[it].copy = Some(0));

        let mut len = 0_usize;
        for Part {
            span,
            align: (align, _),
            copy,
        } in &mut parts
        {
            if let Some(offset) = copy {
                *offset = len.next_multiple_of(*align) + span.start % *align;
                len = *offset + span.len();
            }
        }
        let mut memory = vec![MaybeUninit::new(0); if len == 0 { 0 } else { len + ALIGN }];
        let start = memory
            .as_mut_ptr()
            .expose_provenance()
            .next_multiple_of(ALIGN);
        parts
            .iter_mut()
            .flat_map(|part| &mut part.copy)
            .for_each(|offset| *offset += start);
        reach.atomics.sort_unstable_by_key(|(run, _)| run.start);
        let mut snapshot = Self {
            _memory: memory,
            copies: start..start + len,
            parts,
            reach,
            before: Vec::new(),
        };
        snapshot.fill();
        snapshot
    }

    fn fill(&mut self) {
        let mut runs = self.reach.atomics.iter().peekable();
        let mut before = Vec::new();
        for Part { span, .. } in self.parts.iter().filter(|part| part.copy.is_some()) {
            let mut copied = span.start;
            // SAFETY: the memory is borrowed, and but for its atomics nothing changes it. The copy is this snapshot's.
            let copy =
                |span: Addresses| unsafe { self.copy_of(&span).copy_from(Bytes::new(span, None)) };
            while let Some((run, width)) = runs.next_if(|(run, _)| run.start < span.end) {
                if copied < run.start {
                    copy(copied..run.start);
                }
                copied = copied.max(run.end);
                // SAFETY: as above.
                unsafe {
                    self.copy_of(run)
                        .copy_from(Bytes::new(run.clone(), None).of_atomics(Some(*width)))
                };
            }
            if copied < span.end {
                copy(copied..span.end);
            }
        }
        self.reach
            .atomics
            .iter()
            .for_each(|(run, _)| before.extend(self.values_of(run)));
        self.before = before;
    }

    fn part_with(&self, span: &Addresses) -> Option<&Part> {
        let index = self
            .parts
            .partition_point(|part| part.span.end <= span.start);
        self.parts
            .get(index)
            .filter(|part| part.span.start <= span.start && span.end <= part.span.end)
    }

    /// Where memory is that has been reached: in the copy, if it has one.
    pub(crate) fn moved(&self, span: &Addresses) -> Addresses {
        let part = self.part_with(span);
        let start = part
            .and_then(|part| Some(part.copy? + span.start - part.span.start))
            .unwrap_or(span.start);
        start..start + span.len()
    }

    /// # Safety
    ///
    /// The span has a copy, which nothing else uses meanwhile.
    pub(crate) unsafe fn copy_of(&self, span: &Addresses) -> BytesMut<'_> {
        // SAFETY: the caller vouches for it.
        unsafe { Bytes::new(self.moved(span), None).assume_exclusive() }
    }

    fn values_of(&self, run: &Addresses) -> Vec<u8> {
        let mut values = vec![0; run.len()];
        // SAFETY: atomics have a copy, and no launch is using it.
        BytesMut::of_pod(&mut values).copy_from(unsafe { Bytes::new(self.moved(run), None) });
        values
    }

    /// All that has to go to the device.
    pub(crate) fn host_data(&self) -> Vec<HostData<'_>> {
        let access = if self.reach.atomics.is_empty() {
            Access::Read
        } else {
            Access::Write
        };
        let uncopied = self.parts.iter().filter(|part| part.copy.is_none());
        // Data that starts inside other data keeps its alignment.
        let uncopied = uncopied.flat_map(
            |Part {
                 span,
                 align: (_, inner),
                 ..
             }| [span.clone(), *inner..inner + 1],
        );
        let read = uncopied
            .chain(self.reach.residents.iter().map(HostData::addresses))
            .map(|span| (span, Access::Read));
        let all = read
            .chain([(self.copies.clone(), access)])
            .filter(|(span, _)| !span.is_empty());
        // SAFETY: the copies are this snapshot's, and the rest is borrowed.
        all.map(|(span, access)| unsafe { HostData::new(span, access) })
            .collect()
    }

    /// Makes each pointer point to where `locate` says that the kernel finds its target.
    ///
    /// # Safety
    ///
    /// Nothing is reading the copies, nor any pointer that has none. Those are the caller's to change.
    pub(crate) unsafe fn redirect(&self, locate: impl Fn(&Addresses) -> *mut u8) {
        for (place, target) in &self.reach.pointers {
            let address = match target.start {
                _ if !target.is_empty() => locate(target),
                inside if self.part_with(&(inside..inside + 1)).is_some() => {
                    locate(&(inside..inside + 1))
                }
                end => locate(&(end - 1..end)).wrapping_add(1),
            };
            let address = address.expose_provenance().to_ne_bytes();
            // SAFETY: the caller vouches for it.
            unsafe { self.copy_of(&(*place..place + address.len())) }
                .copy_from(Bytes::of_copy(&address));
        }
    }

    /// Gives the host's atomics the values that the kernel has changed in the copy.
    pub(crate) fn store_changes(&self) {
        let mut before = &self.before[..];
        for (run, width) in &self.reach.atomics {
            let before = before.split_off(..run.len()).expect("each run was read");
            // SAFETY: they are borrowed atomics of this width.
            unsafe { Bytes::new(run.clone(), None).of_atomics(Some(*width)) }
                .store_changes(before, &self.values_of(run));
        }
    }
}
