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

/// Work for one device that runs in order, while the host goes on. CUDA calls this a stream.
///
/// Queues may run at the same time as each other, except where they share a buffer. The CPU device does the work inside each
/// call. On every device, the failure of a queued kernel shows later: in the queue's next [`wait`](Self::wait), and in whatever
/// reads what the kernel wrote.
///
/// Dropping a queue waits for its work. A failure that no call has returned is printed on standard error when the last queue,
/// event or buffer that could return it is dropped.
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
    /// An empty queue for `device`.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let device = Device::current()?;
    /// assert_eq!(Queue::new(&device)?.device(), device);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn new(device: &Device) -> Result<Self> {
        device.health().check()?;
        let (stream, ledger) = streams::take(*device)?;
        Ok(Self {
            stream,
            ledger,
            kept: Mutex::default(),
        })
    }

    /// The device that does its work. [`new`](Self::new) has an example.
    pub fn device(&self) -> Device {
        self.stream.device
    }

    /// Waits for the work queued so far, and fails if one of its kernels did.
    ///
    /// For the first 8 ms the calling thread keeps asking the device, and after that it sleeps.
    ///
    /// ```
    /// # use offload_rt::*;
    /// #[kernel::offload_kernel]
    /// fn check(x: f32) {
    ///     assert!(x >= 0.0);
    /// }
    ///
    /// # fn main() -> Result<()> {
    /// let queue = Queue::new(&Device::current()?)?;
    /// queue.launch::<check>(Shape::new([1; 3], [1; 3]), (-1.0,))?;
    /// assert!(matches!(queue.wait(), Err(Error::KernelPanic { .. })));
    /// assert!(queue.is_idle()?);
    /// # queue.wait() }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels). If
    /// several kernels failed, this is the first error that the calling thread has not been given yet, and its later waits do not
    /// return the others.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        let result = self.ledger.wait(self.checked()?.tail());
        self.release_kept();
        result
    }

    /// Whether all queued work is done, successfully or not. This does not wait. [`wait`](Self::wait) has an example.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn is_idle(&self) -> Result<bool> {
        self.checked()?.tail().poll()
    }

    /// Times the work that `enqueue` gives this queue.
    ///
    /// It waits for earlier work, and then measures on the host's clock from the call of `enqueue` until the queue is idle again.
    /// A kernel's first launch also loads its code, so time a later one.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut data = Buffer::<f32>::zeroed(&queue.device(), 1000)?;
    /// println!("filled in {:?}", queue.time(|| queue.fill(&mut data, 1.0))?);
    /// assert!(queue.is_idle()?);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Any error of `enqueue`, and those of [`wait`](Self::wait) for both the earlier work and the timed work.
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
            self.ledger.close(self.stream);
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
