//! Points in a queue's work.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::Queue;
use super::ledger::Checkpoint;
use crate::error::Result;

impl Queue {
    /// Marks the work queued so far, so that the host or another queue can wait for just that. [`Event`] has an example.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn record(&self) -> Result<Event> {
        Ok(Event(self.ledger.checkpoint(self.checked()?.mark()?)))
    }

    /// Makes the work queued from now on wait for `event`. [`Event`] has an example.
    ///
    /// Work on the same buffer is ordered without this. If the event is of another device, or the device cannot wait by itself,
    /// the host waits inside this call.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call). A kernel's failure before the event is not passed on to
    /// this queue.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let stream = self.checked()?;
        stream.begin(0)?;
        stream.follow(event.0.ticket)
    }

    /// Notes the time at which the work queued so far ends. [`Timestamp`] has an example.
    ///
    /// The host does not wait for that work, unless the device has no way to call it back.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn timestamp(&self) -> Result<Timestamp> {
        let time = Arc::new(OnceLock::new());
        let noted = time.clone();
        self.checked()?
            .call(move || _ = noted.set(Instant::now()))?;
        Ok(Timestamp {
            time,
            taken: self.record()?,
        })
    }
}

/// The work that a [`Queue`] held at one moment. It may outlive the queue.
///
/// ```
/// # use offload_rt::*;
/// let device = Device::current()?;
/// let (first, second) = (Queue::new(&device)?, Queue::new(&device)?);
/// let mut data = Buffer::<f32>::zeroed(&device, 1000)?;
/// first.fill(&mut data, 1.0)?;
/// let filled = first.record()?;
/// second.wait_for(&filled)?; // What `second` is given from now on runs after the fill.
/// filled.wait()?;
/// assert!(filled.is_complete()?);
/// # Ok::<(), offload_rt::Error>(())
/// ```
pub struct Event(Checkpoint);

impl Event {
    /// Waits for the work that the event marks. [`Event`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) in
    /// that work, unless the calling thread has already been given that error.
    pub fn wait(&self) -> Result<()> {
        self.0.ticket.stream.device.health().check()?;
        self.0.wait()
    }

    /// Whether the work that the event marks is done, successfully or not. This does not wait. [`Event`] has an example.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn is_complete(&self) -> Result<bool> {
        self.0.ticket.stream.device.health().check()?;
        self.0.ticket.poll()
    }
}

/// The time at which a [`Queue`] reaches a point in its work.
///
/// On a GPU, a thread of the driver reads the clock, some tens of microseconds late. For short work, use [`Queue::time`].
///
/// ```
/// # use offload_rt::*;
/// let queue = Queue::new(&Device::current()?)?;
/// let mut data = Buffer::<f32>::zeroed(&queue.device(), 1000)?;
/// let start = queue.timestamp()?;
/// queue.fill(&mut data, 1.0)?;
/// let end = queue.timestamp()?;
/// assert!(start.wait()? <= end.wait()?);
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[derive(Debug)]
pub struct Timestamp {
    time: Arc<OnceLock<Instant>>,
    taken: Event,
}

impl Timestamp {
    /// Waits until the queue has reached the point, and gives the time when it did. [`Timestamp`] has an example.
    ///
    /// # Errors
    ///
    /// Those of [`Event::wait`], for the work before that point.
    pub fn wait(&self) -> Result<Instant> {
        self.taken.wait()?;
        Ok(*self.time.wait())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("device", &format_args!("{}", self.0.ticket.stream.device))
            .finish_non_exhaustive()
    }
}
