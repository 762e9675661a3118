//! What a buffer owns.

use super::pinned;
use super::pool::Allocation;
use super::ranges::Addresses;
use crate::device::{ALIGN, Device, MemoryKind};
use crate::error::Result;
use crate::queue::Pending;

/// At an address that any reference may have.
const EMPTY: Addresses = ALIGN..ALIGN;

/// The memory behind a buffer, which outlives all work that uses it.
pub(super) struct Storage {
    pub device: Device,
    pub kind: MemoryKind,
    pub pending: Pending,
    /// `None` for another library's memory, and when empty: such memory reaches no driver.
    pub allocation: Option<Allocation>,
    pub addresses: Addresses,
}

impl Storage {
    /// Memory with unspecified contents.
    pub(super) fn new(device: Device, kind: MemoryKind, bytes: usize) -> Result<Self> {
        device.health().check()?;
        let allocation = (bytes > 0)
            .then(|| Allocation::new(device, kind, bytes))
            .transpose()?;
        allocation
            .iter()
            .map(Allocation::bytes)
            .for_each(pinned::register);
        let addresses = allocation.as_ref().map_or(0..0, Allocation::addresses);
        let mut storage = Self::unowned(device, kind, addresses);
        storage.allocation = allocation;
        Ok(storage)
    }

    /// Dropping it frees nothing.
    pub(super) fn unowned(device: Device, kind: MemoryKind, addresses: Addresses) -> Self {
        Self {
            device,
            kind,
            pending: Pending::default(),
            allocation: None,
            addresses: if addresses.is_empty() {
                EMPTY
            } else {
                addresses
            },
        }
    }

    /// Zeroes new memory that the host can reach.
    pub(super) fn zero_on_host(&mut self) {
        self.allocation
            .iter_mut()
            .for_each(|allocation| allocation.bytes_mut().zero());
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self
            .device
            .health()
            .check_alive()
            .and_then(|()| self.pending.wait())
            .is_err()
        {
            // Nobody can tell whether work still uses the memory.
            std::mem::forget(self.allocation.take());
        }
        self.allocation
            .iter()
            .map(Allocation::bytes)
            .for_each(pinned::forget);
    }
}
