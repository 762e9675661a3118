//! Finds threads that use an element of a `Shared` array with no barrier between them, and reads of what nothing has written.

use std::fmt;
use std::panic::Location;

use offload_rt_kernel::cpu::{Deed, SharedAccess};

/// One use of an element.
#[derive(Clone, Copy, Debug)]
struct Use {
    thread: u32,
    is_write: bool,
    place: &'static Location<'static>,
    phase: u64,
}

/// A mistake in the use of shared memory.
#[derive(Clone, Debug)]
pub struct Hazard {
    block: [u32; 3],
    /// The shape of a block.
    threads: [u32; 3],
    index: usize,
    first: Use,
    /// Without it, the first has read what nothing has written.
    second: Option<Use>,
}

impl Hazard {
    /// Its places in the source, which tell it from another mistake.
    pub fn places(&self) -> [Option<&'static Location<'static>>; 2] {
        let mut places = [Some(self.first.place), self.second.map(|it| it.place)];
        places.sort();
        places
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { block, index, .. }, [width, height, _]) = (self, self.threads);
        let deed = |Use {
                        thread,
                        is_write,
                        place,
                        ..
                    }| {
            let thread = [
                thread % width,
                thread / width % height,
                thread / width / height,
            ];
            let verb = if is_write { "writes" } else { "reads" };
            format!("\n  thread {thread:?} {verb} it at {place}")
        };
        let (element, first) = (
            format!("element {index} of a `Shared` array in block {block:?}"),
            deed(self.first),
        );
        match self.second {
            Some(second) => write!(
                f,
                "two threads race for {element}{first}{}\nput `sync_threads()` between the two, or use atomics",
                deed(second)
            ),
            None => write!(
                f,
                "{element} is read before any write{first}\nshared memory starts with unspecified contents, so write it first"
            ),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Element {
    write: Option<Use>,
    /// By two threads, so that one of them is not the next to write.
    reads: [Option<Use>; 2],
}

/// What one worker knows of its blocks.
#[derive(Default)]
pub(super) struct Races {
    /// By the offset at which each starts.
    elements: Vec<Element>,
    /// The offsets of the arrays that the block may have written through a raw pointer.
    exposed: Vec<usize>,
    /// Counts the barriers and the blocks, so that no element has to be cleared.
    phase: u64,
    first_phase: u64,
    block: [u32; 3],
    threads: [u32; 3],
    /// With their offsets. A write before the next barrier makes such a read a race, which says more.
    early_reads: Vec<(usize, Hazard)>,
    found: Vec<Hazard>,
}

impl Races {
    pub(super) fn start_block(&mut self, block: [u32; 3], threads: [u32; 3]) {
        self.pass_barrier();
        self.exposed.clear();
        (self.block, self.threads, self.first_phase) = (block, threads, self.phase);
    }

    pub(super) fn pass_barrier(&mut self) {
        while let Some((offset, read)) = self.early_reads.pop() {
            let is_raced =
                |write: Use| write.phase == self.phase && write.thread != read.first.thread;
            if !self.elements[offset].write.is_some_and(is_raced) {
                self.note(read);
            }
        }
        self.phase += 1;
    }

    pub(super) fn finish(&mut self) -> Vec<Hazard> {
        self.pass_barrier();
        std::mem::take(&mut self.found)
    }

    pub(super) fn observe(&mut self, access: &SharedAccess) {
        let SharedAccess {
            array,
            offset,
            index,
            thread,
            place,
            deed,
        } = *access;
        if deed == Deed::Expose {
            if !self.exposed.contains(&array) {
                self.exposed.push(array);
            }
            return;
        }
        if self.elements.len() <= offset {
            self.elements.resize(offset + 1, Element::default());
        }
        let (phase, element) = (self.phase, &mut self.elements[offset]);
        let this = Use {
            thread,
            is_write: deed != Deed::Read,
            place,
            phase,
        };
        let rival = |other: Option<Use>| match other {
            Some(it) if it.phase == phase && it.thread != thread => other,
            _ => None,
        };
        let (writer, reader) = (rival(element.write), rival(element.reads[0]));
        let is_written = matches!(element.write, Some(it) if it.phase >= self.first_phase);
        let other = match deed {
            Deed::Read => {
                element.reads[usize::from(reader.is_some())] = Some(this);
                writer
            }
            // Their order makes no difference, as when all raise one flag.
            Deed::Rewrite if writer.is_some() => reader.or(rival(element.reads[1])),
            _ => {
                element.write = Some(this);
                writer.or(reader).or(rival(element.reads[1]))
            }
        };
        let (block, threads) = (self.block, self.threads);
        let hazard = |first, second| Hazard {
            block,
            threads,
            index,
            first,
            second,
        };
        if let Some(other) = other {
            self.note(hazard(other, Some(this)));
        } else if deed == Deed::Read
            && !is_written
            && !self.exposed.contains(&array)
            && reader.is_none()
        {
            self.early_reads.push((offset, hazard(this, None)));
        }
    }

    fn note(&mut self, hazard: Hazard) {
        if !self.found.iter().any(|it| it.places() == hazard.places()) {
            self.found.push(hazard);
        }
    }
}
