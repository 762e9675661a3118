//! Memory that is reused, because a driver takes longer to allocate than a small kernel to run.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::backend::{ALIGN, Device, MemoryKind, PerDevice};
use crate::error::{Error, Result};
use crate::lock::lock;

/// Idle device memory is kept up to this fraction of the GPU's memory.
const DEVICE_SHARE: u64 = 4;
/// Idle pinned memory is kept up to this size.
const IDLE_PINNED_BYTES: usize = 16 << 20;

static POOLS: PerDevice<Mutex<Pools>> = PerDevice::new();

#[derive(Default)]
struct Pools {
    device: Pool,
    pinned: Pool,
}

#[derive(Default)]
struct Pool {
    by_size: BTreeMap<usize, Vec<Address>>,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Address(NonNull<u8>);

// SAFETY: an address is only a number here; whoever uses the memory orders that use.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// Memory with unspecified contents. Its owner lets it go only when no work uses it.
pub(crate) struct Block {
    pub device: &'static Device,
    pub kind: MemoryKind,
    address: Address,
    capacity: usize,
}

impl Block {
    /// At least `bytes`, which must not be 0.
    pub(crate) fn new(device: &'static Device, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let block = |address, capacity| Self {
            device,
            kind,
            address,
            capacity,
        };
        let is_pooled = bytes <= pool_limit(device, kind);
        let capacity = if is_pooled { size_class(bytes) } else { bytes };
        if is_pooled && let Some(address) = lock(POOLS.get(device)).of(kind).take(capacity) {
            return Ok(block(address, capacity));
        }
        match device.allocate(kind, capacity) {
            Err(Error::OutOfMemory { .. }) => {
                trim(device)?;
                Ok(block(Address(device.allocate(kind, bytes)?), bytes))
            }
            address => Ok(block(Address(address?), capacity)),
        }
    }

    pub(crate) fn address(&self) -> *mut u8 {
        self.address.0.as_ptr()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Self {
            device,
            kind,
            address,
            capacity,
        } = *self;
        if device.check_alive().is_err() {
            return;
        }
        let limit = pool_limit(device, kind);
        let is_kept = capacity <= limit
            && capacity == size_class(capacity)
            && lock(POOLS.get(device))
                .of(kind)
                .keep(address, capacity, limit);
        if !is_kept {
            // SAFETY: the block was allocated at this size, and its owner has waited for its work.
            device.defer(unsafe { device.free(address.0, capacity) });
        }
    }
}

/// Gives all idle memory of the device back to the driver.
pub(crate) fn trim(device: &Device) -> Result<()> {
    let Pools {
        device: on_device,
        pinned,
    } = std::mem::take(&mut *lock(POOLS.get(device)));
    let mut result = Ok(());
    for (capacity, addresses) in on_device.by_size.into_iter().chain(pinned.by_size) {
        for address in addresses {
            // SAFETY: the block was allocated at this size, and has been idle since its drop.
            result = result.and(unsafe { device.free(address.0, capacity) });
        }
    }
    result
}

impl Pools {
    fn of(&mut self, kind: MemoryKind) -> &mut Pool {
        match kind {
            MemoryKind::Device => &mut self.device,
            MemoryKind::Pinned => &mut self.pinned,
            MemoryKind::Managed => unreachable!("managed memory is not pooled"),
        }
    }
}

impl Pool {
    fn take(&mut self, capacity: usize) -> Option<Address> {
        let address = self.by_size.get_mut(&capacity)?.pop()?;
        self.bytes -= capacity;
        Some(address)
    }

    fn keep(&mut self, address: Address, capacity: usize, limit: usize) -> bool {
        let has_room = self.bytes + capacity <= limit;
        if has_room {
            self.bytes += capacity;
            self.by_size.entry(capacity).or_default().push(address);
        }
        has_room
    }
}

/// The most idle memory to keep. The CPU has an allocator of its own, and managed memory would
/// come back on the wrong side.
fn pool_limit(device: &Device, kind: MemoryKind) -> usize {
    match (device.properties.memory_bytes, kind) {
        (Some(total), MemoryKind::Device) => (total / DEVICE_SHARE) as usize,
        (Some(_), MemoryKind::Pinned) => IDLE_PINNED_BYTES,
        _ => 0,
    }
}

/// Rounds up by at most an eighth, so that similar sizes share blocks.
fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(ALIGN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_are_close_and_stable() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let bits = random.u32(1..30);
            let bytes = random.usize(1..1 << bits);
            let class = size_class(bytes);
            assert!(
                (bytes..=bytes + (bytes / 8).max(ALIGN)).contains(&class),
                "{bytes} became {class}"
            );
            assert_eq!(size_class(class), class);
        }
    }
}
