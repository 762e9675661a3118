//! Large copies of pageable memory, pipelined through a ring of pinned chunks.
//!
//! The workers move chunks between the user's memory and the ring, while the calling thread has the
//! GPU move others between the ring and the device. Only that thread calls the driver.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use super::bytes::{Bytes, Transfer};
use super::commands;
use super::pool::Allocation;
use super::workers::{self, Job};
use crate::device::{Device, MemoryKind};
use crate::error::{Error, Result};
use crate::queue::{Stream, Ticket};
use crate::sync::lock;
use crate::trace::Direction;

/// What one worker copies at a time.
const CHUNK: usize = 128 << 10;
/// The chunks that the GPU copies at a time: enough to hide the cost of the driver's call.
const BATCH: usize = 8;
/// The chunks in a ring, of 16 MiB.
const SLOTS: usize = 128;
/// Those that a thread without workers uses, so that what the GPU has written is still in the CPU's cache when it is read.
/// Each worker doubles them.
const LONE_SLOTS: usize = 2 * BATCH;
/// Rings in the process, on all devices together. Further threads copy one piece at a time.
const MAX_RINGS: usize = 8;
/// Less than this is not worth waking the workers for.
pub(super) const MIN_BYTES: usize = 512 << 10;

struct Rings {
    idle: Vec<Allocation>,
    existing: usize,
}

static RINGS: Mutex<Rings> = Mutex::new(Rings {
    idle: Vec::new(),
    existing: 0,
});

/// A ring on loan. It must be kept until the stream has passed its copies.
pub(super) struct Ring(Option<Allocation>);

impl Ring {
    /// `None` if there is no memory for one.
    pub(super) fn borrow(device: Device) -> Result<Option<Self>> {
        let mut rings = lock(&RINGS);
        if let Some(index) = rings.idle.iter().position(|ring| ring.device == device) {
            return Ok(Some(Self(Some(rings.idle.swap_remove(index)))));
        }
        let mut of_another_device = None;
        if rings.existing < MAX_RINGS {
            rings.existing += 1;
        } else {
            let Some(ring) = rings.idle.pop() else {
                return Ok(None);
            };
            of_another_device = Some(ring);
        }
        // Pinning takes long.
        drop(rings);
        drop(of_another_device);
        let ring = Allocation::new(device, MemoryKind::Pinned, SLOTS * CHUNK);
        match ring.inspect_err(|_| lock(&RINGS).existing -= 1) {
            Err(Error::OutOfMemory { .. }) => Ok(None),
            ring => Ok(Some(Self(Some(ring?)))),
        }
    }

    /// Makes copies that all go the same way between the host and the stream's device. A download is done on
    /// return, an upload when the stream is.
    ///
    /// # Safety
    ///
    /// The ring serves only this stream. It and the device's memory stay borrowed until the stream has passed the copies.
    pub(super) unsafe fn copy(
        &mut self,
        stream: &'static Stream,
        transfers: Vec<Transfer<'_>>,
    ) -> Result<()> {
        let (Some(ring), Some(direction)) =
            (&self.0, transfers.first().and_then(Transfer::direction))
        else {
            return Ok(());
        };
        let mut chunks = Vec::new();
        for (number, transfer) in transfers.into_iter().enumerate() {
            let sides = (transfer.from, transfer.to.bytes());
            // SAFETY: the transfer is given up, so only these use its memory.
            let whole = unsafe { [sides.0.extend(), sides.1.extend()] };
            let starts = (0..transfer.len()).step_by(CHUNK);
            chunks.extend(starts.map(|offset| Chunk {
                number,
                whole,
                offset,
            }));
        }
        // A GPU reads a core's cache slowly, and few cores would spend their time on fetching what they overwrite.
        let is_past_cache =
            direction == Direction::Upload || workers::are_few() && chunks.len() > SLOTS;
        let job = Job::new(is_past_cache, chunks.len());
        let copies = commands::host_copies(stream.device, direction);
        // SAFETY: the job ends with the pipeline, within this call.
        let ring = unsafe { ring.bytes().extend() };
        let pipeline = Pipeline {
            stream,
            direction,
            ring,
            chunks,
            job,
            slots: SLOTS.min(LONE_SLOTS << workers::count()),
            batches: VecDeque::new(),
            passed: 0,
            copies,
        };
        match direction {
            Direction::Upload => pipeline.upload(),
            Direction::Download => pipeline.download(),
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if let Some(ring) = self
            .0
            .take()
            .filter(|ring| ring.device.health().check_alive().is_ok())
        {
            lock(&RINGS).idle.push(ring);
        }
    }
}

struct Chunk {
    /// Which transfer it is of, and the source and the destination of that.
    number: usize,
    whole: [Bytes<'static>; 2],
    offset: usize,
}

/// Chunk `i` passes through slot `i % slots`, which is free once chunk `i - slots` has left it.
struct Pipeline {
    stream: &'static Stream,
    direction: Direction,
    ring: Bytes<'static>,
    chunks: Vec<Chunk>,
    job: Job,
    /// How much of the ring it uses.
    slots: usize,
    /// Those that the GPU is working on, each with the chunk after its last.
    batches: VecDeque<(Ticket, usize)>,
    /// The chunks that the GPU has finished with.
    passed: usize,
    /// What [`commands::host_copies`] is if no other stream has copied since this one was last idle.
    copies: u64,
}

impl Pipeline {
    fn upload(mut self) -> Result<()> {
        let (count, mut sent) = (self.chunks.len(), 0);
        // The GPU may still be reading what an earlier upload left in the ring.
        self.stream.tail().wait()?;
        while sent < count {
            self.release(self.passed + self.slots);
            let filled = self.job.finished();
            if filled >= count.min(sent + BATCH) {
                // Nothing waits for the slots of the last lap.
                self.send(sent..filled, sent + self.slots < count)?;
                sent = filled;
            } else if !self.job.help() && !self.advance()? {
                thread::yield_now();
            }
        }
        Ok(())
    }

    fn download(mut self) -> Result<()> {
        let (count, mut sent) = (self.chunks.len(), 0);
        loop {
            let emptied = self.job.finished();
            let batch_end = count.min(sent + BATCH);
            if emptied == count {
                return Ok(());
            } else if sent < count && batch_end <= emptied + self.slots {
                self.send(sent..batch_end, true)?;
                sent = batch_end;
                self.advance()?;
            } else if self.passed == 0 {
                // The kernel before the copies may take any time.
                self.batches[0].0.wait()?;
                self.advance()?;
            } else if !self.job.help() && !self.advance()? {
                thread::yield_now();
            }
            self.release(self.passed);
        }
    }

    /// The copy of `count` neighbouring chunks into their slots, or out of them.
    ///
    /// # Safety
    ///
    /// The slots are free, or hold these chunks.
    unsafe fn transfer(&self, first: usize, count: usize, into_ring: bool) -> Transfer<'static> {
        let Chunk {
            whole: [from, to],
            offset,
            ..
        } = self.chunks[first];
        let len = (count * CHUNK).min(from.len() - offset);
        let slots = self.ring.narrow(first % self.slots * CHUNK, len);
        let (from, to) = if into_ring {
            (from.narrow(offset, len), slots)
        } else {
            (slots, to.narrow(offset, len))
        };
        // SAFETY: each chunk's destination is written once, and nothing else uses a slot that is free.
        Transfer::new(from, unsafe { to.assume_exclusive() })
    }

    /// Lets the workers copy the first `count` chunks, whose slots the GPU has finished with.
    fn release(&self, count: usize) {
        // SAFETY: for an upload those slots are free, and for a download they hold the chunks.
        self.job.release(count, |index| unsafe {
            self.transfer(index, 1, self.direction == Direction::Upload)
        });
    }

    /// Has the GPU copy these chunks, whose slots the workers have finished with, in as few calls as their addresses allow.
    fn send(&mut self, chunks: Range<usize>, needs_ticket: bool) -> Result<()> {
        // A GPU's copy engine stays with one stream for as long as that has work.
        let copies = commands::host_copies(self.stream.device, self.direction);
        if copies != self.copies {
            self.stream.tail().wait()?;
            self.copies = copies;
        }
        let indices: Vec<_> = chunks.clone().collect();
        // A copy must not cross from one allocation into the next, nor wrap round the ring.
        let are_neighbours = |&a: &usize, &b: &usize| {
            self.chunks[a].number == self.chunks[b].number && b % self.slots != 0
        };
        for run in indices.chunk_by(are_neighbours) {
            // SAFETY: for a download the slots are free, and for an upload they hold the chunks. They are the GPU's
            // until the batch has passed, and the memory outlasts the stream's work.
            unsafe {
                commands::copy(
                    self.stream,
                    self.transfer(run[0], run.len(), self.direction == Direction::Download),
                )?
            };
            self.copies += 1;
        }
        if needs_ticket {
            self.batches.push_back((self.stream.mark()?, chunks.end));
        }
        Ok(())
    }

    /// Notes the oldest batch as passed, if it is.
    fn advance(&mut self) -> Result<bool> {
        let Some((ticket, end)) = self.batches.front() else {
            return Ok(false);
        };
        let has_passed = ticket.poll()?;
        if has_passed {
            self.passed = *end;
            self.batches.pop_front();
        }
        Ok(has_passed)
    }
}
