//! Memory that is reused, because a driver takes longer to allocate than a small kernel to run.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::ranges::Addresses;
use crate::device::{ALIGN, Device, MemoryKind, PerDevice, RawMemory};
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::{queue, trace};

/// Idle device memory is kept up to this fraction of the GPU's memory.
const DEVICE_SHARE: u64 = 4;
/// Idle pinned memory is kept up to this size.
const IDLE_PINNED_BYTES: usize = 16 << 20;

static POOLS: PerDevice<Mutex<Pools>> = PerDevice::new();
/// Spares most calls a look at the surplus.
static HAS_SURPLUS: PerDevice<AtomicBool> = PerDevice::new();

type Raw = Box<dyn RawMemory>;

#[derive(Default)]
struct Pools {
    device: Pool,
    pinned: Pool,
    /// Memory to free, with its size, once that would not wait for other work.
    surplus: Vec<(Raw, usize)>,
}

#[derive(Default)]
struct Pool {
    /// Each with the time when it came, oldest first.
    by_size: BTreeMap<usize, VecDeque<(u64, Raw)>>,
    bytes: usize,
    time: u64,
}

/// Memory with unspecified contents. Whoever queues work on it keeps it until that is done.
pub(super) struct Allocation {
    pub device: Device,
    pub kind: MemoryKind,
    address: usize,
    capacity: usize,
    /// `None` only while it is dropped.
    raw: Option<Raw>,
}

impl Allocation {
    /// At least `bytes`, which must not be 0.
    pub(super) fn new(device: Device, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let of = |raw: Raw, capacity| Self {
            device,
            kind,
            address: raw.address().expose_provenance(),
            capacity,
            raw: Some(raw),
        };
        let allocate = |bytes| {
            trace::count_allocation();
            Ok(of(device.executor().allocate(kind, bytes)?, bytes))
        };
        let is_pooled = bytes <= pool_limit(device, kind);
        let capacity = if is_pooled { size_class(bytes) } else { bytes };
        free_surplus(device)?;
        if is_pooled && let Some(raw) = lock(POOLS.get(device)).of(kind).take(capacity) {
            return Ok(of(raw, capacity));
        }
        match allocate(capacity) {
            Err(Error::OutOfMemory { .. }) => trim(device).and_then(|()| allocate(bytes)),
            allocation => allocation,
        }
    }

    /// Their provenance is exposed.
    #[inline]
    pub(super) fn addresses(&self) -> Addresses {
        self.address..self.address + self.capacity
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Self {
            device,
            kind,
            capacity,
            ..
        } = *self;
        let Some(raw) = self
            .raw
            .take()
            .filter(|_| device.health().check_alive().is_ok())
        else {
            return;
        };
        let limit = pool_limit(device, kind);
        let surplus = if capacity <= limit && capacity == size_class(capacity) {
            lock(POOLS.get(device)).of(kind).keep(raw, capacity, limit)
        } else {
            vec![(raw, capacity)]
        };
        if !device.capabilities().changes_wait_for_work {
            return device.health().defer(free(surplus));
        }
        if !surplus.is_empty() {
            lock(POOLS.get(device)).surplus.extend(surplus);
            HAS_SURPLUS.get(device).store(true, Ordering::Release);
        }
        device.health().defer(free_surplus(device));
    }
}

/// Frees it if the device is idle. Waits for that only when there is much.
#[inline]
fn free_surplus(device: Device) -> Result<()> {
    let has_surplus = HAS_SURPLUS.get(device);
    if !has_surplus.load(Ordering::Acquire) {
        return Ok(());
    }
    if !queue::is_idle(device) {
        // The newest is not counted in, so that dropping one huge buffer never waits.
        let pools = lock(POOLS.get(device));
        let older = pools.surplus.iter().rev().skip(1).map(|(_, bytes)| bytes);
        if older.sum::<usize>() <= pool_limit(device, MemoryKind::Device) {
            return Ok(());
        }
        drop(pools);
        queue::drain(device)?;
    }
    has_surplus.store(false, Ordering::Release);
    let surplus = mem::take(&mut lock(POOLS.get(device)).surplus);
    free(surplus)
}

fn free(memory: Vec<(Raw, usize)>) -> Result<()> {
    memory
        .into_iter()
        .map(|(raw, _)| raw.free())
        .fold(Ok(()), Result::and)
}

/// Comes before a call in which the driver would wait for the device, while it holds up every other thread.
pub(crate) fn let_work_end(device: Device) -> Result<()> {
    if device.capabilities().changes_wait_for_work {
        queue::drain(device)?;
    }
    Ok(())
}

impl Device {
    /// Frees the memory that this crate keeps from dropped buffers for reuse, so that other libraries can have it.
    ///
    /// This may wait for the device's queued work. The crate's own allocations trim by themselves before they fail.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let device = Device::current()?;
    /// drop(Buffer::<f32>::zeroed(&device, 1000)?);
    /// device.trim()?;
    /// let before = counters().allocations;
    /// Buffer::<f32>::zeroed(&device, 1000)?;
    /// assert!(counters().allocations > before);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn trim(&self) -> Result<()> {
        self.health().check()?;
        trim(*self)
    }
}

/// Gives all idle memory of the device back to the driver.
fn trim(device: Device) -> Result<()> {
    let mut pools = mem::take(&mut *lock(POOLS.get(device)));
    let idle = [pools.device.evict(0), pools.pinned.evict(0), pools.surplus];
    let idle: Vec<_> = idle.into_iter().flatten().collect();
    if !idle.is_empty() {
        let_work_end(device)?;
    }
    free(idle)
}

/// For a call in which the driver allocates by itself.
#[inline(always)]
pub(crate) fn retry_after_trim<T>(device: Device, call: impl Fn() -> Result<T>) -> Result<T> {
    let mut has_trimmed = false;
    loop {
        match call() {
            Ok(value) => return Ok(value),
            Err(Error::OutOfMemory { .. } | Error::StackTooLarge { .. }) if !has_trimmed => {}
            Err(error) => return Err(error),
        }
        trim(device)?;
        has_trimmed = true;
    }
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
    fn take(&mut self, capacity: usize) -> Option<Raw> {
        let (_, raw) = self.by_size.get_mut(&capacity)?.pop_back()?;
        self.bytes -= capacity;
        Some(raw)
    }

    /// Gives the memory that has to make room for this one.
    fn keep(&mut self, raw: Raw, capacity: usize, limit: usize) -> Vec<(Raw, usize)> {
        self.bytes += capacity;
        self.time += 1;
        self.by_size
            .entry(capacity)
            .or_default()
            .push_back((self.time, raw));
        self.evict(limit)
    }

    /// Takes out what has been idle longest, until at most `limit` bytes are left.
    fn evict(&mut self, limit: usize) -> Vec<(Raw, usize)> {
        let mut evicted = Vec::new();
        while self.bytes > limit {
            let sizes = self.by_size.iter_mut();
            let oldest =
                sizes.min_by_key(|(_, idle)| idle.front().map_or(u64::MAX, |(time, _)| *time));
            let (&capacity, idle) = oldest.expect("the pool has bytes");
            evicted.extend(idle.pop_front().map(|(_, raw)| (raw, capacity)));
            self.bytes -= capacity;
        }
        evicted
    }
}

/// The most idle memory to keep. A device with no memory of its own has an allocator that keeps it, and managed memory would
/// come back on the wrong side.
fn pool_limit(device: Device, kind: MemoryKind) -> usize {
    match (device.properties().memory_bytes, kind) {
        (Some(total), MemoryKind::Device) => (total / DEVICE_SHARE) as usize,
        (Some(_), MemoryKind::Pinned) => IDLE_PINNED_BYTES,
        _ => 0,
    }
}

/// Rounds up by at most an eighth, so that similar sizes share memory.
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
