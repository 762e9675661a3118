//! Buffers that are made and given up in a queue's order, so that the host need not wait for either.

#![allow(unsafe_code)]

use super::storage::Storage;
use super::{Buffer, HostMemory};
use crate::device::MemoryKind;
use crate::error::{Error, Result};
use crate::queue::Queue;

impl Queue {
    /// A buffer of this queue's device, with unspecified contents. It reuses one that the queue has [freed](Self::free) if it can.
    ///
    /// # Safety
    ///
    /// Nothing reads an element before it has been written. A launch that fails may leave elements unwritten.
    pub unsafe fn allocate<T: Copy>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate_in(MemoryKind::Device, len)
    }

    /// Like [`allocate`](Self::allocate), in pinned host memory.
    ///
    /// # Safety
    ///
    /// The same.
    pub unsafe fn allocate_pinned<T: Copy>(&self, len: usize) -> Result<Buffer<T, HostMemory>> {
        self.allocate_in(MemoryKind::Pinned, len)
    }

    /// Gives a buffer up without waiting for its work, as dropping it would. The queue's next [`wait`](Self::wait) returns the memory to the pool.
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
