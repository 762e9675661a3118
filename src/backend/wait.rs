//! Waiting for a stream.
//!
//! liboffload's own waits sleep at once, which costs several times a short kernel, and would have
//! to hold the lock that all threads need. So a wait polls, and only a long one sleeps.

use std::thread;
use std::time::{Duration, Instant};

use super::{Stream, Ticket};
use crate::error::Result;
use crate::loader::EventHandle;

/// Polling this long keeps its core; longer polling offers the core to other threads.
const SPIN: Duration = Duration::from_micros(20);
/// A longer wait sleeps.
const POLL: Duration = Duration::from_millis(2);
/// How often a sleeper looks for a fault, after which no driver would wake it.
const FAULT_CHECK: Duration = Duration::from_millis(10);

impl Ticket {
    /// Waits for the work, and fails if one of its kernels panicked.
    #[inline]
    pub(crate) fn wait(self) -> Result<()> {
        self.finish()?;
        self.check_faults()
    }

    /// Waits for the work, and leaves its panics for whoever waits next.
    pub(crate) fn finish(self) -> Result<()> {
        if self.is_done() || poll_for_a_while(|| self.poll())? {
            return Ok(());
        }
        let (tail, sleeper) = (self.stream.tail(), thread::current());
        // Without the call the wait is only slower, and a fault shows in the next poll.
        let _ = self.stream.notify(move || {
            tail.mark_done();
            sleeper.unpark();
        });
        while !self.poll()? {
            thread::park_timeout(FAULT_CHECK);
        }
        Ok(())
    }

    /// Whether the work is done.
    pub(crate) fn poll(self) -> Result<bool> {
        if self.is_done() {
            return Ok(true);
        }
        let (device, tail) = (self.stream.device, self.stream.tail());
        device.check_alive()?;
        // SAFETY: streams are never destroyed.
        let is_idle = self
            .stream
            .driver()
            .map_or(Ok(true), |(gpu, queue)| unsafe {
                gpu.runtime.queue_is_idle(queue)
            });
        if is_idle.map_err(|error| device.lose(error))? {
            tail.mark_done();
        }
        Ok(self.is_done())
    }
}

/// A ticket that can be waited for without waiting for the work submitted after it.
pub(crate) struct Marker {
    pub ticket: Ticket,
    pub(super) event: Option<EventHandle>,
}

impl Marker {
    pub(crate) fn new(stream: &'static Stream) -> Result<Self> {
        let ticket = stream.tail();
        let busy = stream.driver().filter(|_| !ticket.is_done());
        // SAFETY: streams are never destroyed.
        let event = busy.map(|(gpu, queue)| unsafe { gpu.runtime.record_event(gpu.facts, queue) });
        Ok(Self {
            ticket,
            event: event
                .transpose()
                .map_err(|error| stream.device.explain(error))?,
        })
    }

    /// Whether the work before the marker is done.
    pub(crate) fn poll(&self) -> Result<bool> {
        let device = self.ticket.stream.device;
        if let Some((gpu, event)) = device
            .gpu
            .zip(self.event)
            .filter(|_| !self.ticket.is_done())
        {
            device.check_alive()?;
            // SAFETY: the event lives as long as the marker, and its stream for ever.
            if !unsafe { gpu.runtime.event_is_complete(event) }
                .map_err(|error| device.lose(error))?
            {
                return Ok(false);
            }
        }
        self.ticket.mark_done();
        Ok(true)
    }

    /// Waits for the work before the marker, and fails if one of its kernels panicked.
    pub(crate) fn wait(&self) -> Result<()> {
        self.finish()?;
        self.ticket.check_faults()
    }

    /// Waits for the work before the marker, and leaves its panics for whoever waits next.
    pub(crate) fn finish(&self) -> Result<()> {
        let start = Instant::now();
        if !poll_for_a_while(|| self.poll())? {
            // A call to wake this thread would queue up behind the later work.
            while !self.poll()? {
                thread::sleep((start.elapsed() / 32).min(FAULT_CHECK));
            }
        }
        Ok(())
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        let device = self.ticket.stream.device;
        if let (Some(gpu), Some(event), Ok(())) = (device.gpu, self.event, device.check_alive()) {
            // SAFETY: only the marker has the handle. Drivers keep an event that a stream waits for.
            device.defer(
                unsafe { gpu.runtime.destroy_event(event) }.map_err(|error| device.explain(error)),
            );
        }
    }
}

/// False if the caller had better sleep.
fn poll_for_a_while(is_done: impl Fn() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !is_done()? {
        match start.elapsed() {
            waited if waited < SPIN => std::hint::spin_loop(),
            waited if waited < POLL => thread::yield_now(),
            _ => return Ok(false),
        }
    }
    Ok(true)
}
