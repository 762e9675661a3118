//! Ordered streams of work, and tickets that name a point in one.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::footprint::Footprints;
use crate::device::{Device, Events, RawEvent, RawQueue};
use crate::error::Result;
use crate::sync::{AtomicU64, Latch, Mutex, lock};

/// A stream that is full waits for about this fraction of its work, so that the device stays busy.
const STEPS: u64 = 7;

/// Work that runs in the order of its submission.
///
/// Streams are reused and never destroyed, so a [`Ticket`] needs no owner.
pub(crate) struct Stream {
    pub device: Device,
    /// Tells the streams of one device apart in a trace.
    pub number: usize,
    pub(super) raw: Box<dyn RawQueue>,
    /// The submissions that it waits for at a time when it is full.
    step: u64,
    submitted: AtomicU64,
    completed: AtomicU64,
    /// Points that can be waited for without waiting for the work after them, oldest first.
    events: Mutex<VecDeque<(u64, Arc<dyn RawEvent>)>>,
    footprints: Latch<Footprints>,
    /// That of the last piece of work, which the next often shares.
    last_footprint: AtomicU64,
}

/// The work submitted to a stream up to some moment.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub stream: &'static Stream,
    pub(super) number: u64,
}

impl Stream {
    pub(super) fn new(device: Device, number: usize, raw: Box<dyn RawQueue>) -> Self {
        Self {
            device,
            number,
            raw,
            step: device.capabilities().queue_depth.div_ceil(STEPS),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            events: Mutex::default(),
            footprints: Latch::default(),
            last_footprint: AtomicU64::new(0),
        }
    }

    /// All that has been submitted so far.
    #[inline]
    pub(crate) fn tail(&'static self) -> Ticket {
        Ticket {
            stream: self,
            number: self.submitted.load(Ordering::Acquire),
        }
    }

    /// The number up to which its work is known to be done.
    #[inline]
    pub(super) fn done(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    /// Like [`tail`](Self::tail), for a ticket whose waits should leave out the work that comes next.
    pub(crate) fn mark(&'static self) -> Result<Ticket> {
        let tail = self.tail();
        if self.has_events() {
            self.event_after(tail)?;
        } else {
            // Such a queue answers a poll about the work that it held when it was first asked.
            tail.poll()?;
        }
        Ok(tail)
    }

    /// Opens a piece of work. A buffer of the last piece that this one leaves alone should not have to wait for it.
    #[inline(always)]
    pub(super) fn begin(&'static self, footprint: u64) -> Result<()> {
        if self.last_footprint.load(Ordering::Relaxed) == footprint || !self.has_events() {
            return Ok(());
        }
        self.last_footprint.store(footprint, Ordering::Relaxed);
        if self.footprints.lock().needs_event(footprint) {
            self.event_after(self.tail())?;
        }
        Ok(())
    }

    /// Makes a call that adds work to the queue.
    #[inline(always)]
    pub(crate) fn submit<T>(
        &'static self,
        call: impl FnOnce(&dyn RawQueue) -> Result<T>,
    ) -> Result<T> {
        if self.tail().number > self.done() + self.step {
            self.make_room()?;
        }
        // A failed call counts too, since part of its work may be queued. Keeping the whole result would copy it.
        match call(&*self.raw) {
            Ok(value) => {
                self.count();
                Ok(value)
            }
            Err(error) => {
                self.count();
                Err(error)
            }
        }
    }

    /// Comes after the call, so that an idle queue has passed every number drawn before it was asked.
    #[inline(always)]
    fn count(&self) {
        let number = self.submitted.fetch_add(1, Ordering::AcqRel) + 1;
        if self.step == 0 {
            self.advance(number);
        }
    }

    /// Calls `function` once the work submitted so far is done, unless the device faults first.
    /// It may run on a driver's thread, where it must neither panic nor use a device.
    pub(crate) fn call(&'static self, function: impl FnOnce() + Send + 'static) -> Result<()> {
        if !self.has_events() {
            return self.tail().wait().map(|()| function());
        }
        self.submit(|queue| queue.call_host(Box::new(function)))
    }

    #[inline]
    pub(super) fn has_events(&self) -> bool {
        self.device.capabilities().events != Events::None
    }

    /// A driver whose queue is full would wait inside the call, under the lock that all threads need.
    fn make_room(&'static self) -> Result<()> {
        let (tail, depth) = (self.tail(), self.device.capabilities().queue_depth);
        if depth == 0 {
            return Ok(());
        }
        if tail.number.is_multiple_of(self.step) && self.has_events() {
            self.event_after(tail)?;
        }
        let number = tail.number.saturating_sub(depth - 1);
        Ticket { number, ..tail }.wait()
    }

    /// Makes the work submitted from now on wait for `ticket`. Where the device cannot, the host waits now.
    pub(super) fn follow(&'static self, ticket: Ticket) -> Result<()> {
        if ticket.is_in(self) {
            return Ok(());
        }
        // liboffload would take another vendor's event for one of its own.
        if ticket.stream.device != self.device || !self.has_events() {
            return ticket.wait();
        }
        match ticket.stream.event_after(ticket)? {
            Some(event) => self.submit(|queue| queue.wait_for(&*event)),
            None => Ok(()),
        }
    }

    /// The earliest event that comes after the ticket's work, or `None` if that is done.
    fn event_after(&'static self, ticket: Ticket) -> Result<Option<Arc<dyn RawEvent>>> {
        if ticket.is_done() {
            return Ok(None);
        }
        let mut events = lock(&self.events);
        let index = events.partition_point(|(number, _)| *number < ticket.number);
        if index == events.len() {
            let number = self.tail().number;
            events.push_back((number, self.raw.record()?));
        }
        Ok(Some(events[index].1.clone()))
    }

    /// Notes that the work up to `number` is done.
    pub(super) fn advance(&self, number: u64) {
        if self.completed.fetch_max(number, Ordering::AcqRel) < number && self.has_events() {
            let mut events = lock(&self.events);
            let passed = events.partition_point(|(event, _)| *event <= number);
            events.drain(..passed);
        }
    }
}

impl Ticket {
    /// Notes that a buffer is about to wait for it.
    pub(super) fn note_wait(self) {
        if self.number < self.stream.tail().number {
            self.stream.footprints.lock().note_early_wait();
        }
    }

    #[inline]
    pub(crate) fn is_in(self, stream: &Stream) -> bool {
        ptr::eq(self.stream, stream)
    }

    /// Whether the work is known to be done, without asking the driver.
    #[inline]
    pub(crate) fn is_done(self) -> bool {
        self.stream.done() >= self.number
    }

    /// Whether the work is done.
    pub(crate) fn poll(self) -> Result<bool> {
        if self.is_done() {
            return Ok(true);
        }
        let stream = self.stream;
        stream.device.health().check_alive()?;
        match self.event() {
            Some((number, event)) if event.is_complete()? => stream.advance(number),
            Some(_) => {}
            None => stream.advance(stream.raw.progress(stream.tail().number)?),
        }
        Ok(self.is_done())
    }

    /// The earliest event that comes after the work, if the driver can be asked about it.
    pub(super) fn event(self) -> Option<(u64, Arc<dyn RawEvent>)> {
        if self.stream.device.capabilities().events != Events::Polled {
            return None;
        }
        let events = lock(&self.stream.events);
        let index = events.partition_point(|(number, _)| *number < self.number);
        events.get(index).cloned()
    }
}
