//! Borrowed bytes in any kind of memory, and the copies that the host can make of them.
//!
//! These are `&[u8]` and `&mut [u8]` for memory that may be a GPU's, may hold padding, or may be atomics.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::{ptr, slice};

use bytemuck::Pod;

use super::pool::Allocation;
use super::ranges::Addresses;
use crate::device::{Address, Device, MemoryKind};
use crate::trace::Direction;

/// Whose memory it is. `None` is ordinary host memory.
pub(super) type Home = Option<(Device, MemoryKind)>;

#[derive(Clone, Copy)]
pub(crate) struct Bytes<'a> {
    /// Its provenance is exposed.
    address: usize,
    len: usize,
    pub(super) home: Home,
    /// The size of each atomic, if they are atomics, which other threads may change meanwhile.
    atomic_width: Option<u8>,
    borrow: PhantomData<&'a [u8]>,
}

pub(crate) struct BytesMut<'a>(Bytes<'a>, PhantomData<&'a mut [u8]>);

/// The bytes of a value, with its padding.
#[inline]
pub(crate) fn value_bytes<T: Copy>(value: &T) -> &[MaybeUninit<u8>] {
    // SAFETY: any bytes can be viewed as `MaybeUninit`, and a `Copy` type has no cells.
    unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) }
}

impl Allocation {
    #[inline]
    pub(super) fn bytes(&self) -> Bytes<'_> {
        // SAFETY: it owns the memory, and only `bytes_mut` and unsafe code write it.
        unsafe { Bytes::new(self.addresses(), Some((self.device, self.kind))) }
    }

    pub(super) fn bytes_mut(&mut self) -> BytesMut<'_> {
        BytesMut(self.bytes(), PhantomData)
    }
}

/// Runs `$body` with `$atomic` as the atomic type of this width.
macro_rules! with_atomic {
    ($width:expr, $atomic:ident => $body:expr) => {
        match $width {
            1 => with_atomic!(@ AtomicU8, $atomic => $body),
            2 => with_atomic!(@ AtomicU16, $atomic => $body),
            4 => with_atomic!(@ AtomicU32, $atomic => $body),
            _ => with_atomic!(@ AtomicU64, $atomic => $body),
        }
    };
    (@ $type:ty, $atomic:ident => $body:expr) => {{
        type $atomic = $type;
        $body
    }};
}

impl<'a> Bytes<'a> {
    /// # Safety
    ///
    /// The memory is `home`'s, and is as if borrowed for as long as the result is used. Its provenance is exposed.
    #[inline]
    pub(super) unsafe fn new(addresses: Addresses, home: Home) -> Self {
        Self {
            address: addresses.start,
            len: addresses.len(),
            home,
            atomic_width: None,
            borrow: PhantomData,
        }
    }

    /// # Safety
    ///
    /// They are atomics of this width, or have no cells at all.
    pub(super) unsafe fn of<T>(elements: &'a [T], atomic_width: Option<usize>) -> Self {
        let start = elements.as_ptr().expose_provenance();
        // SAFETY: they are borrowed.
        unsafe { Self::new(start..start + size_of_val(elements), None).of_atomics(atomic_width) }
    }

    pub(crate) fn of_copy<T: Copy>(elements: &'a [T]) -> Self {
        // SAFETY: a `Copy` type has no cells.
        unsafe { Self::of(elements, None) }
    }

    /// # Safety
    ///
    /// With a width, they are atomics of that size, and are only ever narrowed to whole ones.
    #[inline]
    pub(super) unsafe fn of_atomics(self, width: Option<usize>) -> Self {
        Self {
            atomic_width: width.map(|width| width as u8),
            ..self
        }
    }

    /// # Safety
    ///
    /// Nothing else uses them while the result is in use, and their owner can take whatever is written.
    #[inline]
    pub(super) unsafe fn assume_exclusive(self) -> BytesMut<'a> {
        BytesMut(
            Self {
                atomic_width: None,
                ..self
            },
            PhantomData,
        )
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub(super) unsafe fn extend<'b>(self) -> Bytes<'b> {
        let Self {
            address,
            len,
            home,
            atomic_width,
            ..
        } = self;
        Bytes {
            address,
            len,
            home,
            atomic_width,
            borrow: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn addresses(self) -> Addresses {
        self.address..self.address + self.len
    }

    #[inline]
    pub(crate) fn as_ptr(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    #[inline]
    pub(super) fn narrow(self, offset: usize, len: usize) -> Self {
        assert!(
            offset <= self.len && len <= self.len - offset,
            "a borrow stays within its memory"
        );
        Self {
            address: self.address + offset,
            len,
            ..self
        }
    }

    /// The GPU that has to make its copies, unless the host can.
    pub(super) fn gpu(self) -> Option<Device> {
        let (device, kind) = self.home?;
        (kind != MemoryKind::Pinned && !device.capabilities().shares_host_memory).then_some(device)
    }

    /// As an executor takes it.
    pub(super) fn address(self) -> Address {
        Address {
            pointer: self.as_ptr(),
            gpu: self
                .gpu()
                .and_then(Device::gpu_index)
                .map(|(index, _)| index),
        }
    }

    /// The values of host atomics, if that is what they are.
    pub(super) fn load_atomics(self) -> Option<Vec<u8>> {
        self.atomic_width?;
        let mut values = vec![0; self.len];
        BytesMut::of_pod(&mut values).copy_from(self);
        Some(values)
    }

    /// Stores those of its host atomics whose values differ `before` and `after`, and leaves the rest to other threads.
    pub(super) fn store_changes(self, before: &[u8], after: &[u8]) {
        let width = self
            .atomic_width
            .filter(|_| self.gpu().is_none())
            .expect("they are host atomics")
            .into();
        let values = before.chunks_exact(width).zip(after.chunks_exact(width));
        for (offset, (_, after)) in (0..)
            .step_by(width)
            .zip(values)
            .filter(|(_, (before, after))| before != after)
        {
            let atomic = self.narrow(offset, width).as_ptr();
            // SAFETY: it is an atomic of this width.
            with_atomic!(width, Atomic => unsafe { Atomic::from_ptr(atomic.cast()) }.store(bytemuck::pod_read_unaligned(after), Relaxed));
        }
    }
}

impl<'a> BytesMut<'a> {
    pub(crate) fn of_pod<T: Pod>(elements: &'a mut [T]) -> Self {
        // SAFETY: any bytes are a valid `T`.
        unsafe { Self::of(elements) }
    }

    /// # Safety
    ///
    /// Only valid `T`s are written.
    pub(super) unsafe fn of<T>(elements: &'a mut [T]) -> Self {
        let start = elements.as_mut_ptr().expose_provenance();
        // SAFETY: they are borrowed exclusively.
        unsafe { Bytes::new(start..start + size_of_val(elements), None).assume_exclusive() }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> Bytes<'_> {
        self.0
    }

    pub(super) fn reborrow(&mut self) -> BytesMut<'_> {
        BytesMut(self.0, PhantomData)
    }

    pub(super) fn narrow(self, offset: usize, len: usize) -> Self {
        Self(self.0.narrow(offset, len), PhantomData)
    }

    pub(super) fn split_at(self, middle: usize) -> (Self, Self) {
        let rest = self.0.narrow(middle, self.0.len.saturating_sub(middle));
        (self.narrow(0, middle), Self(rest, PhantomData))
    }

    pub(super) fn set_home(&mut self, home: Home) {
        self.0.home = home;
    }

    /// The host must be able to reach them, which it can in managed memory too.
    pub(super) fn zero(&mut self) {
        assert!(self.0.gpu().is_none() || matches!(self.0.home, Some((_, MemoryKind::Managed))));
        // SAFETY: they are borrowed exclusively, and the host can reach them.
        unsafe { self.0.as_ptr().write_bytes(0, self.0.len) };
    }

    /// Both sides must be host memory, and as long.
    pub(super) fn copy_from(&mut self, from: Bytes<'_>) {
        let (from, to, width, len) = (
            from.as_ptr(),
            self.checked_for(from),
            from.atomic_width,
            from.len,
        );
        let Some(width) = width else {
            // SAFETY: both are borrowed, one of them exclusively.
            return unsafe { ptr::copy_nonoverlapping(from, to, len) };
        };
        for offset in (0..len).step_by(width.into()) {
            // SAFETY: as above, and the source is whole atomics of this width.
            with_atomic!(width, Atomic => unsafe {
                let value = Atomic::from_ptr(from.add(offset).cast()).load(Relaxed);
                ptr::write_unaligned(to.add(offset).cast(), value)
            });
        }
    }

    /// As [`copy_from`](Self::copy_from), without keeping them in this core's cache.
    pub(super) fn copy_past_cache(&mut self, from: Bytes<'_>) {
        let done = self.stream_lines(from);
        self.reborrow()
            .narrow(done, from.len - done)
            .copy_from(from.narrow(done, from.len - done));
    }

    /// Copies as many whole cache lines as it can, and says how many bytes those are.
    #[cfg(target_arch = "x86_64")]
    fn stream_lines(&mut self, from: Bytes<'_>) -> usize {
        use std::arch::asm;
        const LINE: usize = 64;
        let to = self.checked_for(from);
        if from.atomic_width.is_some() || !to.addr().is_multiple_of(16) {
            return 0;
        }
        let lines = from.len - from.len % LINE;
        // SAFETY: both are borrowed, and the destination is aligned. Assembly, as the data may hold padding, which no
        // Rust vector may. The fence orders these stores before whatever tells of them.
        unsafe {
            for offset in (0..lines).step_by(LINE) {
                asm!(
                    // The hardware's prefetcher stops at the end of a page. This one cannot fault.
                    "prefetcht1 [{from} + 4096]",
                    "movups {a}, [{from}]", "movups {b}, [{from} + 16]", "movups {c}, [{from} + 32]", "movups {d}, [{from} + 48]",
                    "movntps [{to}], {a}", "movntps [{to} + 16], {b}", "movntps [{to} + 32], {c}", "movntps [{to} + 48], {d}",
                    from = in(reg) from.as_ptr().add(offset), to = in(reg) to.add(offset),
                    a = out(xmm_reg) _, b = out(xmm_reg) _, c = out(xmm_reg) _, d = out(xmm_reg) _,
                    options(nostack, preserves_flags),
                );
            }
            asm!("sfence", options(nostack, preserves_flags));
        }
        lines
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn stream_lines(&mut self, _: Bytes<'_>) -> usize {
        0
    }

    fn checked_for(&self, from: Bytes<'_>) -> *mut u8 {
        assert!(
            from.len == self.0.len && from.gpu().or(self.0.gpu()).is_none(),
            "the host can make this copy"
        );
        self.0.as_ptr()
    }
}

/// The two sides of a copy, which are as long.
pub(super) struct Transfer<'a> {
    pub from: Bytes<'a>,
    pub to: BytesMut<'a>,
}

impl<'a> Transfer<'a> {
    pub(super) fn new(from: Bytes<'a>, to: BytesMut<'a>) -> Self {
        assert_eq!(from.len, to.0.len);
        Self { from, to }
    }

    pub(super) fn len(&self) -> usize {
        self.from.len
    }

    /// `None` unless it is between the host and a GPU.
    pub(super) fn direction(&self) -> Option<Direction> {
        match (self.from.gpu(), self.to.0.gpu()) {
            (None, Some(_)) => Some(Direction::Upload),
            (Some(_), None) => Some(Direction::Download),
            _ => None,
        }
    }

    /// `size` must suit any atomics.
    pub(super) fn pieces(self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.len()).step_by(size).map(move |offset| {
            let len = size.min(self.len() - offset);
            Self::new(
                self.from.narrow(offset, len),
                BytesMut(self.to.0.narrow(offset, len), PhantomData),
            )
        })
    }
}
