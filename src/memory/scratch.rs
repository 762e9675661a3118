//! Buffers that are made and given up in a queue's order, so that the host need not wait for either.

#![allow(unsafe_code)]

use super::storage::Storage;
use super::{Buffer, HostMemory};
use crate::device::MemoryKind;
use crate::error::{Error, Result};
use crate::queue::Queue;

impl Queue {
    /// A buffer of `len` elements on this queue's device, with unspecified contents. It reuses one that the queue has
    /// [freed](Self::free) if it can.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let queue = Queue::new(&Device::current()?)?;
    /// // SAFETY: it is filled before it is read.
    /// let mut scratch = unsafe { queue.allocate::<f32>(2)? };
    /// queue.fill(&mut scratch, 0.5)?;
    /// assert_eq!(scratch.to_vec()?, [0.5; 2]);
    /// queue.free(scratch)?;
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if the device has no room, even after a wait for the queue has released what it freed.
    ///
    /// # Safety
    ///
    /// Nothing may read an element before it has been written. A launch that fails may leave elements unwritten.
    pub unsafe fn allocate<T: Copy>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate_in(MemoryKind::Device, len)
    }

    /// Like [`allocate`](Self::allocate), which has an example, but in [pinned](Buffer::pinned) host memory.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if that much host memory cannot be pinned.
    ///
    /// # Safety
    ///
    /// Nothing may read an element before it has been written, nor take the buffer as a slice before all have been.
    pub unsafe fn allocate_pinned<T: Copy>(&self, len: usize) -> Result<Buffer<T, HostMemory>> {
        self.allocate_in(MemoryKind::Pinned, len)
    }

    /// Gives a buffer up without waiting for this queue's work on it, which dropping the buffer would do.
    ///
    /// The queue keeps the memory until that work is done, at the latest until its next [`wait`](Self::wait). A queue that keeps
    /// more than 64 such pieces waits for the oldest. [`allocate`](Self::allocate) has an example.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn free<T, M>(&self, buffer: Buffer<T, M>) -> Result<()> {
        self.keep(buffer.into_storage())
    }

    pub(super) fn allocate_in<T, M>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T, M>> {
        let (device, bytes) = (self.checked()?.device, len.saturating_mul(size_of::<T>()));
        let fits = |storage: &Storage| {
            let capacity = storage.addresses.len();
            storage.allocation.is_some()
                && (storage.device, storage.kind) == (device, kind)
                && capacity >= bytes
                && capacity / 2 <= bytes.max(SMALL_BYTES)
        };
        if let Some(storage) = self.take_kept(fits) {
            storage.pending.forget_failures();
            return Ok(Buffer::in_storage(storage, len));
        }
        let storage = match Storage::new(device, kind, bytes) {
            Err(Error::OutOfMemory { .. }) => {
                self.stream.tail().wait()?;
                self.release_kept();
                Storage::new(device, kind, bytes)
            }
            storage => storage,
        };
        Ok(Buffer::in_storage(Box::new(storage?), len))
    }
}

/// Freed memory serves a request of half its size or more. Smaller requests count as this.
const SMALL_BYTES: usize = 4096;
