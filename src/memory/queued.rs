//! The copies and fills of a [`Queue`].

use std::slice;

use offload_rt_kernel::Element;

use super::{Bytes, View, ViewMut, check_lengths};
use crate::error::Result;
use crate::queue::{Access, Queue};

impl Queue {
    /// Copies between buffers, or ranges of them, of the same length.
    ///
    /// The copy is queued if it is within this queue's GPU, between that GPU and its pinned memory, or from that GPU to another
    /// where both are NVIDIA's. Any other copy waits for the queue and goes through the host before the call returns.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut data = Buffer::from_slice(&queue.device(), &[1, 2, 3, 4])?;
    /// let (front, back) = data.view_mut().split_at_mut(2);
    /// queue.copy(front.view(), back)?;
    /// assert_eq!(data.to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch) if the lengths differ. If a failed kernel wrote `from`, its error
    /// comes from the next [`wait`](Self::wait) and from reading `to`, not from this call.
    pub fn copy<'a, T: Copy + 'a>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        check_lengths(from.len(), to.view().len())?;
        let (from, to) = (from.lend(), to.lend_mut(Access::Overwrite));
        [from.device, to.device, self.device()]
            .iter()
            .try_for_each(|device| device.health().check())?;
        to.copy_from(from, self)
    }

    /// Sets every element to `value`. Pinned memory is filled by the host, after a wait for the queue.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut data = Buffer::zeroed(&queue.device(), 3)?;
    /// queue.fill(&mut data, 7)?;
    /// queue.zero(data.slice_mut(..1))?;
    /// assert_eq!(data.to_vec()?, [0, 7, 7]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) if the buffer belongs to another device.
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if there is no pinned memory for the copies of `value` that a GPU starts
    /// from.
    pub fn fill<'a, T: Copy + 'a>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<()> {
        let to = to.into().lend_mut(Access::Overwrite);
        self.checked()?.device.check_owns("buffer", to.device)?;
        to.fill(self, Bytes::of_copy(slice::from_ref(&value)))
    }

    /// Sets every byte to zero, which also resets atomics. [`fill`](Self::fill) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) if the buffer belongs to another device.
    pub fn zero<'a, T: Element>(&self, to: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let to = to.into().lend_mut(Access::Overwrite);
        self.checked()?.device.check_owns("buffer", to.device)?;
        to.zero(self)
    }
}
