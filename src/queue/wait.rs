//! Waiting for a stream.
//!
//! liboffload's own waits sleep at once, which costs several times a short kernel, and would have
//! to hold the lock that all threads need. So a wait polls, and only a long one sleeps.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Ticket;
use crate::error::Result;
use crate::sync::thread;

/// Polling this long keeps its core; longer polling offers the core to other threads.
const SPIN: Duration = Duration::from_micros(20);
/// A longer wait sleeps. Being woken takes about 0.2 ms, which must be little beside it.
const POLL: Duration = Duration::from_millis(8);
/// The longest sleep between polls when nothing is going to wake the thread.
const NAP: Duration = Duration::from_millis(10);
/// The longest that a sleeper goes without looking for a fault, after which no driver would wake it.
const FAULT_CHECK: Duration = Duration::from_millis(100);

impl Ticket {
    /// Waits for the work. How its kernels ended is for their outcomes to say.
    pub(crate) fn wait(self) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let start = Instant::now();
        while !self.poll()? {
            match start.elapsed() {
                waited if waited < SPIN => std::hint::spin_loop(),
                waited if waited < POLL => thread::yield_now(),
                _ => return self.sleep(start),
            }
        }
        Ok(())
    }

    fn sleep(self, start: Instant) -> Result<()> {
        let (stream, tail) = (self.stream, self.stream.tail());
        // A call to wake this thread would queue up behind the work after an event.
        let is_last = tail.number == self.number || self.event().is_none();
        let alarm = is_last.then(|| tail.alarm()).flatten();
        while !self.poll()? {
            match alarm.as_ref().map(|alarm| alarm.load(Ordering::Acquire)) {
                None => thread::sleep((start.elapsed() / 32).min(NAP)),
                Some(false) => thread::park_timeout(start.elapsed().min(FAULT_CHECK)),
                // A plugin may free what the work held only when a poll finds the queue idle.
                Some(true) if stream.tail().number == tail.number => thread::yield_now(),
                Some(true) => stream.advance(tail.number),
            }
        }
        Ok(())
    }

    /// Has the stream, of which this is the tail, set a flag and wake this thread.
    fn alarm(self) -> Option<Arc<AtomicBool>> {
        let (flag, sleeper) = (Arc::new(AtomicBool::new(false)), thread::current());
        let alarm = flag.clone();
        let ring = move || {
            flag.store(true, Ordering::Release);
            sleeper.unpark();
        };
        // Without the call the wait is only slower, and a fault shows in the next poll.
        let stream = self.stream;
        (stream.has_events() && stream.raw.call_host(Box::new(ring)).is_ok()).then_some(alarm)
    }
}
