//! Raw memory: allocating it, copying it and filling it.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use super::{Backend, Device, Stream};
use crate::error::{Error, Result};
use crate::loader::{AllocKind, CallError};
use crate::trace::{self, Direction};

/// The alignment of every allocation, on every device.
pub(crate) const ALIGN: usize = 256;

/// From this size liboffload makes an AMD copy drain its stream inside the call, unless the host
/// side is pinned.
const AMD_BLOCKING_COPY: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    Device,
    /// Host memory that the device reaches at the same address.
    Pinned,
    /// Memory that the driver moves to whichever side touches it.
    Managed,
}

impl Device {
    /// Asks the driver for `bytes`, which must not be 0. The memory is not zeroed.
    pub(crate) fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        assert_ne!(bytes, 0, "empty memory never reaches a device");
        let (driver_kind, memory) = match kind {
            MemoryKind::Device => (AllocKind::Device, "device"),
            MemoryKind::Pinned => (AllocKind::Host, "pinned host"),
            MemoryKind::Managed => (AllocKind::Managed, "managed"),
        };
        let exhausted = || Error::OutOfMemory {
            device: self.label.clone(),
            memory,
            bytes,
        };
        let layout = Layout::from_size_align(bytes, ALIGN).map_err(|_| exhausted())?;
        trace::count_allocation();
        let Some(gpu) = self.gpu else {
            // SAFETY: the layout is not empty.
            return NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(exhausted);
        };
        // SAFETY: the size is not 0.
        let address = unsafe { gpu.runtime.allocate(gpu.facts, driver_kind, bytes) };
        address.map_err(|error| {
            if is_out_of_memory(&error) {
                exhausted()
            } else {
                self.explain(error)
            }
        })
    }

    /// # Safety
    ///
    /// `allocate` gave `address` for `bytes`, and no work uses it any more.
    pub(crate) unsafe fn free(&self, address: NonNull<u8>, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives back an allocation of this device, with the layout that it had.
        unsafe {
            let Some(gpu) = self.gpu else {
                alloc::dealloc(
                    address.as_ptr(),
                    Layout::from_size_align_unchecked(bytes, ALIGN),
                );
                return Ok(());
            };
            gpu.runtime
                .free(address)
                .map_err(|error| self.explain(error))
        }
    }

    /// The size below which a copy should not be given pageable memory. AMD's plugin would keep a
    /// pinned block for every size that it has ever seen.
    pub(crate) fn least_pageable_copy(&self) -> usize {
        if self.properties.backend == Backend::Amdgpu {
            AMD_BLOCKING_COPY
        } else {
            0
        }
    }

    /// Whether this device's streams can copy straight into the other's memory. AMD's plugin does
    /// not check that one GPU can reach another.
    pub(crate) fn reaches(&self, other: &Self) -> bool {
        self == other
            || [self, other]
                .iter()
                .all(|device| device.properties.backend == Backend::Cuda)
    }
}

/// liboffload passes on the driver's words under its code for unknown errors.
fn is_out_of_memory(error: &CallError) -> bool {
    ["out of memory", "OUT_OF_RESOURCES", "failed to allocate"]
        .iter()
        .any(|text| error.details.contains(text))
}

impl Stream {
    /// Queues a copy between host memory and this stream's device.
    ///
    /// # Safety
    ///
    /// Both ranges stay valid, and free of conflicting use, until the stream has passed the copy.
    pub(crate) unsafe fn copy_host(
        &self,
        direction: Direction,
        host: *mut u8,
        device: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        trace::count_copy(direction, bytes);
        let gpu = Some(self.device);
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            match direction {
                Direction::Upload => self.copy((host, None), (device, gpu), bytes),
                Direction::Download => self.copy((device, gpu), (host, None), bytes),
            }
        }
    }

    /// Queues a copy from this stream's device to `target`, which it [reaches](Device::reaches).
    ///
    /// # Safety
    ///
    /// As for [`copy_host`](Self::copy_host), and the ranges do not overlap.
    pub(crate) unsafe fn copy_device(
        &'static self,
        from: *const u8,
        target: &Device,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        if self.device.properties.backend == Backend::Amdgpu && bytes >= AMD_BLOCKING_COPY {
            // Better to wait here than under the lock that all threads need.
            self.tail().finish()?;
        }
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.copy((from, Some(self.device)), (to, Some(target)), bytes) }
    }

    /// A device of `None` is the host.
    pub(super) unsafe fn copy(
        &self,
        from: (*const u8, Option<&Device>),
        to: (*mut u8, Option<&Device>),
        bytes: usize,
    ) -> Result<()> {
        let handle = |device: Option<&Device>| Some(device?.gpu?.facts.handle);
        if self.device.is_cpu() {
            // SAFETY: the caller vouches for the ranges, which are host memory on this device.
            unsafe { ptr::copy_nonoverlapping(from.0, to.0, bytes) };
        }
        // SAFETY: the caller vouches for the ranges, and the stream is of the GPU that copies.
        self.submit(|gpu, queue| unsafe {
            gpu.runtime
                .copy(queue, to.0, handle(to.1), from.0, handle(from.1), bytes)
        })
    }

    /// Queues the zeroing of device memory.
    ///
    /// # Safety
    ///
    /// As for [`copy_host`](Self::copy_host).
    pub(crate) unsafe fn zero(&'static self, address: *mut u8, bytes: usize) -> Result<()> {
        // AMD may read a pattern or a source after the call has returned, so it is a static.
        static ZEROS: [u8; 4096] = [0; 4096];
        let Some(gpu) = self.device.gpu else {
            // SAFETY: the caller vouches for the range.
            unsafe { address.write_bytes(0, bytes) };
            return Ok(());
        };
        // AMD's plugin fills from a callback, which aborts the process if that fails.
        if gpu.runtime.can_fill() && self.device.properties.backend != Backend::Amdgpu {
            // SAFETY: the caller vouches for the range.
            return self.submit(|gpu, queue| unsafe {
                gpu.runtime.fill(queue, address, &ZEROS[..1], bytes)
            });
        }
        let seed = bytes.min(ZEROS.len());
        // SAFETY: the caller vouches for the range, and the seed is no longer than it or `ZEROS`.
        unsafe {
            self.copy((ZEROS.as_ptr(), None), (address, Some(self.device)), seed)?;
            self.repeat(address, seed, bytes)
        }
    }

    /// Queues copies that repeat the first `seed` bytes of device memory until `bytes` are filled.
    ///
    /// # Safety
    ///
    /// As for [`copy_host`](Self::copy_host).
    pub(crate) unsafe fn repeat(
        &'static self,
        address: *mut u8,
        seed: usize,
        bytes: usize,
    ) -> Result<()> {
        let mut filled = seed;
        while filled < bytes {
            let step = filled.min(bytes - filled);
            // SAFETY: the filled part is copied behind itself, within the caller's range.
            unsafe { self.copy_device(address, self.device, address.wrapping_add(filled), step)? };
            filled += step;
        }
        Ok(())
    }
}
