//! [`Queue`]. Its copies are in `memory`, and its launches in `launch` and `program`.

use std::any::Any;
use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::{Stream, Ticket, streams};
use crate::device::Device;
use crate::error::Result;
use crate::sync::lock;

/// With more than this many things kept for its work, a queue waits for the oldest.
const MAX_KEPT: usize = 64;

/// Work for one device that runs in order, while the host goes on.
///
/// Queues may run at the same time as each other, except where they share a buffer. The CPU device
/// does the work inside each call. On every device a launch's failure shows later: in the queue's next
/// [`wait`](Self::wait), and in whatever reads what the launch wrote.
///
/// Dropping a queue waits for it. A failure that nobody has been given is printed once nothing holds it.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::{Buffer, Device, Queue, Shape};
///
/// #[offload_kernel]
/// fn scale(factor: f32, data: Disjoint<f32>) {
///     for (_, value) in data {
///         *value *= factor;
///     }
/// }
///
/// # fn main() -> offload_rt::Result<()> {
/// let device = Device::current()?;
/// let queue = Queue::new(&device)?;
/// let mut data = Buffer::from_slice(&device, &[1.0, 2.0, 3.0])?;
/// queue.launch::<scale>(Shape::covering(data.len()), (10.0, &mut data))?;
/// assert_eq!(data.to_vec()?, [10.0, 20.0, 30.0]);
/// # Ok(())
/// # }
/// ```
pub struct Queue {
    pub(crate) stream: &'static Stream,
    pub(super) ledger: &'static Ledger,
    kept: Mutex<Vec<(Box<dyn Any + Send>, Ticket)>>,
}

impl Queue {
    /// An empty queue.
    pub fn new(device: &Device) -> Result<Self> {
        device.health().check()?;
        let (stream, ledger) = streams::take(*device)?;
        Ok(Self {
            stream,
            ledger,
            kept: Mutex::default(),
        })
    }

    /// The device that does its work.
    pub fn device(&self) -> Device {
        self.stream.device
    }

    /// Waits for the work queued so far, and fails if one of its kernels did.
    ///
    /// It gives the first such error that the calling thread has not had yet, and passes over the others.
    /// A short wait polls. One that passes 8 ms sleeps.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        let result = self.ledger.wait(self.checked()?.tail());
        self.release_kept();
        result
    }

    /// Whether all queued work is done.
    pub fn is_idle(&self) -> Result<bool> {
        self.checked()?.tail().poll()
    }

    /// How long the device takes for what `enqueue` gives this queue. Waits before and after.
    pub fn time(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.wait()?;
        let start = Instant::now();
        enqueue()?;
        self.wait()?;
        Ok(start.elapsed())
    }

    /// Its stream, if the device can be used.
    #[inline]
    pub(crate) fn checked(&self) -> Result<&'static Stream> {
        self.device().health().check().map(|()| self.stream)
    }

    /// Keeps something that the work queued so far uses, until that is done.
    pub(crate) fn keep(&self, used: Box<dyn Any + Send>) -> Result<()> {
        self.release_kept();
        let mut kept = lock(&self.kept);
        kept.push((used, self.stream.tail()));
        if kept.len() > MAX_KEPT {
            kept[0].1.wait()
        } else {
            Ok(())
        }
    }

    /// Drops what was kept for work that is known to be done.
    #[inline]
    pub(crate) fn release_kept(&self) {
        lock(&self.kept).retain(|(_, ticket)| !ticket.is_done());
    }

    /// Takes back something that has been kept. Its work may not be done.
    pub(crate) fn take_kept<T: Any>(&self, is_wanted: impl Fn(&T) -> bool) -> Option<Box<T>> {
        let mut kept = lock(&self.kept);
        let index = kept
            .iter()
            .position(|(it, _)| it.downcast_ref().is_some_and(&is_wanted))?;
        kept.remove(index).0.downcast().ok()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let health = self.device().health();
        if health.check_alive().is_ok() {
            health.defer(self.stream.tail().wait());
            self.ledger.close();
            streams::give_back(self.stream, self.ledger);
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("device", &format_args!("{}", self.device()))
            .finish_non_exhaustive()
    }
}
