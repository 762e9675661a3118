//! Scratch memory that has been zeroed in advance, since zeroing a little takes a GPU as long as a small kernel.

use std::num::NonZero;
use std::sync::{Mutex, MutexGuard, TryLockError};

use offload_rt_kernel::Element;

use super::buffer::atomic_width;
use super::storage::Storage;
use super::view::Untyped;
use super::{View, ViewMut};
use crate::device::{ALIGN, MemoryKind, PerDevice};
use crate::error::Result;
use crate::queue::{Queue, Ticket};

const STOCK_BYTES: usize = 1 << 20;
/// A larger request gets memory of its own.
const MOST_BYTES: usize = STOCK_BYTES / 8;

/// Work on one stock is ordered as on one buffer, so each busy queue needs its own.
static STOCKS: PerDevice<[Mutex<Option<Stock>>; 8]> = PerDevice::new();

/// Memory that is zeroed as a whole, and lent piece by piece.
struct Stock {
    storage: Storage,
    /// The bytes from here on are zero.
    used: usize,
    last_use: Ticket,
}

impl Queue {
    /// Calls `enqueue` with `len` zeros of temporary device memory, such as a kernel's counters, for the work that it gives this
    /// queue.
    ///
    /// The call does not wait for that work. On a GPU, up to 128 KiB usually come from memory that was zeroed in advance.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut data = Buffer::from_slice(&queue.device(), &[1_u32, 2])?;
    /// queue.with_zeroed::<u32, _>(2, |zeros| queue.copy(zeros.view(), &mut data))?;
    /// assert_eq!(data.to_vec()?, [0, 0]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no room, and any error of `enqueue`.
    pub fn with_zeroed<T: Element, R>(
        &self,
        len: usize,
        enqueue: impl FnOnce(ViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let (device, bytes) = (self.checked()?.device, len.saturating_mul(size_of::<T>()));
        let is_stocked = bytes <= MOST_BYTES && !device.capabilities().shares_host_memory;
        let Some(mut slot) = is_stocked.then(|| self.free_stock()).flatten() else {
            let buffer = self.allocate_in::<T, ()>(MemoryKind::Device, len)?;
            let storage = buffer.into_storage();
            self.zero(view_of::<T>(&storage, 0, len, atomic_width::<T>()))?;
            let result = enqueue(view_of(&storage, 0, len, atomic_width::<T>()));
            let kept = self.keep(storage);
            return result.and_then(|result| kept.map(|()| result));
        };
        let stock = match &mut *slot {
            Some(stock) => stock,
            None => slot.insert(Stock {
                storage: Storage::new(device, MemoryKind::Device, STOCK_BYTES)?,
                used: STOCK_BYTES,
                last_use: self.stream.tail(),
            }),
        };
        stock.storage.pending.forget_failures();
        if stock.used + bytes > STOCK_BYTES {
            self.zero(view_of::<u8>(&stock.storage, 0, STOCK_BYTES, None))?;
            stock.used = 0;
        }
        let start = stock.used;
        stock.used += bytes.next_multiple_of(ALIGN);
        let result = enqueue(view_of(&stock.storage, start, len, atomic_width::<T>()));
        stock.last_use = self.stream.tail();
        result
    }

    /// One that would not make this queue wait for another.
    fn free_stock(&self) -> Option<MutexGuard<'static, Option<Stock>>> {
        let is_free = |stock: &Stock| stock.last_use.is_in(self.stream) || stock.last_use.is_done();
        let slots = STOCKS.get(self.device()).iter();
        slots
            .filter_map(|slot| match slot.try_lock() {
                // The caller's closure runs under it, and may have panicked.
                Err(TryLockError::Poisoned(it)) => Some(it.into_inner()),
                result => result.ok(),
            })
            .find(|slot| slot.as_ref().is_none_or(is_free))
    }
}

/// Nothing else is using these bytes of the storage, which are zeroed before they are read.
fn view_of<T>(
    storage: &Storage,
    offset: usize,
    len: usize,
    atomic_width: Option<NonZero<u8>>,
) -> ViewMut<'_, T> {
    let buffer = Untyped {
        storage,
        atomic_width,
    };
    ViewMut::new(View::new(buffer, storage.addresses.start + offset, len))
}
