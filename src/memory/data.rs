//! Memory that is lent to some work, with what the work may do to it.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::bytes::{Bytes, BytesMut, Transfer};
use super::commands;
use super::copier::copy_through_host;
use super::pool::Allocation;
use super::ranges::Addresses;
use crate::device::{Device, MemoryKind, RawProgram};
use crate::error::Result;
use crate::queue::{self, Access, Pending, Queue, Stream, Use};

/// A fill starts from this many bytes of its value, and doubles them on the device.
const SEED_BYTES: usize = 16 << 10;

impl Access {
    /// Atomics can be changed through any borrow.
    #[inline]
    pub(crate) fn to_atomics(self, width: Option<usize>) -> Self {
        match (self, width) {
            (Self::Read | Self::Write, Some(width)) => Self::Atomic(width as u8),
            _ => self,
        }
    }
}

/// Ordinary host memory.
#[derive(Clone)]
pub(crate) struct HostData<'a> {
    addresses: Addresses,
    access: Access,
    borrow: PhantomData<&'a ()>,
}

impl<'a> HostData<'a> {
    /// # Safety
    ///
    /// The memory is as if borrowed for this access while the result lives, or a mirror holds it. Its provenance is exposed.
    #[inline]
    pub(crate) unsafe fn new(addresses: Addresses, access: Access) -> Self {
        Self {
            addresses,
            access,
            borrow: PhantomData,
        }
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new).
    #[inline]
    pub(crate) unsafe fn at<T>(first: *const T, len: usize, access: Access) -> Self {
        let start = first.expose_provenance();
        // SAFETY: these are the elements' bytes.
        unsafe { Self::new(start..start + len * size_of::<T>(), access) }
    }

    /// A launch learns from its kernel's layout whether they have atomics.
    #[inline]
    pub(crate) fn shared<T>(elements: &'a [T]) -> Self {
        // SAFETY: they are borrowed.
        unsafe { Self::at(elements.as_ptr(), elements.len(), Access::Read) }
    }

    #[inline]
    pub(crate) fn exclusive<T>(elements: &'a mut [T], access: Access) -> Self {
        // SAFETY: they are borrowed exclusively.
        unsafe { Self::at(elements.as_mut_ptr(), elements.len(), access) }
    }

    #[inline]
    pub(crate) fn addresses(&self) -> Addresses {
        self.addresses.clone()
    }

    /// # Safety
    ///
    /// With a width, it is nothing but atomics of that size.
    #[inline]
    pub(crate) unsafe fn of_atomics(self, width: Option<usize>) -> Self {
        Self {
            access: self.access.to_atomics(width),
            ..self
        }
    }

    #[inline]
    pub(crate) fn access(&self) -> Access {
        self.access
    }
}

/// A range of a buffer or a global variable. Its owner waits for the work that it remembers, before it lets the memory go.
#[derive(Clone)]
pub(crate) struct DeviceData<'a> {
    pub device: Device,
    bytes: Bytes<'a>,
    pending: &'a Pending,
    access: Access,
}

impl<'a> DeviceData<'a> {
    /// # Safety
    ///
    /// The bytes are borrowed for this access, apart from the work that `pending` has. They are not freed before that
    /// is done, nor used without waiting for it. Only what suits their type is written.
    #[inline]
    pub(super) unsafe fn new(
        device: Device,
        bytes: Bytes<'a>,
        pending: &'a Pending,
        access: Access,
    ) -> Self {
        Self {
            device,
            bytes,
            pending,
            access,
        }
    }

    /// A variable of a program, all of whose launches are in `pending`.
    pub(crate) fn global(
        device: Device,
        program: &'a dyn RawProgram,
        name: &str,
        pending: &'a Pending,
        access: Access,
    ) -> Result<Self> {
        device.health().check()?;
        let (address, len) = program.global(name)?;
        let start = address.expose_provenance();
        // SAFETY: it lives as long as the program. It need not be exclusive: it is a GPU's memory, which
        // the host reaches only through copies, and any bytes are valid there.
        let bytes = unsafe { Bytes::new(start..start + len, Some((device, MemoryKind::Device))) };
        Ok(Self {
            device,
            bytes,
            pending,
            access,
        })
    }

    #[inline]
    pub(crate) fn address(&self) -> *mut u8 {
        self.bytes.as_ptr()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub(crate) fn access(&self) -> Access {
        self.access
    }

    #[inline]
    pub(crate) fn as_use(&self) -> Use<'a> {
        Use::new(self.pending, self.bytes.addresses(), self.access)
    }

    /// Waits until the host may make its access. Fails if that would use what a failed launch wrote.
    pub(super) fn wait(&self) -> Result<()> {
        self.device.health().check()?;
        self.as_use().on_host(|| Ok(()))
    }

    /// Copies it to the host, after the work that writes it.
    pub(crate) fn read(self, to: BytesMut<'_>) -> Result<()> {
        self.device.health().check()?;
        let read = Use::new(self.pending, self.bytes.addresses(), Access::Read);
        read.on_host(|| copy_through_host(Transfer::new(self.bytes, to)))
    }

    /// Overwrites it from the host, after the work that uses it.
    pub(crate) fn write(self, from: Bytes<'_>) -> Result<()> {
        self.device.health().check()?;
        // SAFETY: the work on it is over.
        self.as_use()
            .on_host(|| copy_through_host(Transfer::new(from, unsafe { self.to_overwrite() })))
    }

    /// Overwrites it from other device data. The copy is queued if `queue` can make it, and is otherwise done on return.
    pub(super) fn copy_from(self, from: DeviceData<'_>, queue: &Queue) -> Result<()> {
        let stream = queue.stream;
        // SAFETY: the stream follows the work on both, and their owners wait for it.
        self.enqueue(queue, &mut [from.as_use(), self.as_use()], || unsafe {
            let transfer = Transfer::new(from.bytes, self.to_overwrite());
            if commands::can_queue(stream.device, &transfer) {
                return commands::copy(stream, transfer);
            }
            stream
                .tail()
                .wait()
                .and_then(|()| copy_through_host(transfer))
        })
    }

    pub(super) fn zero(self, queue: &Queue) -> Result<()> {
        // SAFETY: `enqueue` orders the work, and has its owner wait for it.
        self.enqueue(queue, &mut [self.as_use()], || unsafe {
            self.zero_if_overwritten(queue.stream)
        })
    }

    /// Overwrites it with `value` again and again. Host memory is filled after a wait for the queue.
    pub(super) fn fill(self, queue: &Queue, value: Bytes<'_>) -> Result<()> {
        let stream = queue.stream;
        if self.len() == 0 || self.bytes.gpu().is_none() {
            // SAFETY: the stream follows the work on it, and is idle.
            let fill = |()| repeat_on_host(value, unsafe { self.to_overwrite() });
            return self.enqueue(queue, &mut [self.as_use()], || {
                stream.tail().wait().map(fill)
            });
        }
        let len = ((SEED_BYTES / value.len()).max(1) * value.len()).min(self.len());
        let mut seed = Allocation::new(stream.device, MemoryKind::Pinned, len)?;
        repeat_on_host(value, seed.bytes_mut().narrow(0, len));
        // SAFETY: the stream follows the work on it, and its owner waits for the stream. The queue keeps the seed.
        let result = self.enqueue(queue, &mut [self.as_use()], || unsafe {
            commands::copy(
                stream,
                Transfer::new(
                    seed.bytes().narrow(0, len),
                    self.to_overwrite().narrow(0, len),
                ),
            )?;
            commands::repeat(stream, self.to_overwrite(), len)
        });
        queue.keep(Box::new(seed)).and(result)
    }

    /// What a launch does to an output.
    ///
    /// # Safety
    ///
    /// The stream follows all work on it, and [its use](Self::as_use) is about to be recorded there.
    #[inline]
    pub(crate) unsafe fn zero_if_overwritten(&self, stream: &'static Stream) -> Result<()> {
        if self.access != Access::Overwrite {
            return Ok(());
        }
        // SAFETY: the stream has it to itself, and its owner will wait for the stream.
        unsafe { commands::zero(stream, self.to_overwrite()) }
    }

    fn enqueue(
        &self,
        queue: &Queue,
        uses: &mut [Use<'_>],
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.len() == 0 {
            return Ok(());
        }
        queue::enqueue(queue, uses, None, || submit().map(|()| None))
    }

    /// # Safety
    ///
    /// What uses the result comes after all earlier work on it.
    unsafe fn to_overwrite(&self) -> BytesMut<'a> {
        assert_eq!(self.access, Access::Overwrite);
        // SAFETY: it is borrowed for that, or is a global variable, where a race only mixes bytes.
        unsafe { self.bytes.assume_exclusive() }
    }
}

/// `to` has room for a whole number of values.
fn repeat_on_host(value: Bytes<'_>, mut to: BytesMut<'_>) {
    let (mut filled, len) = (value.len(), to.bytes().len());
    to.reborrow().narrow(0, filled).copy_from(value);
    while filled < len {
        let step = filled
            .min(len - filled)
            .min(SEED_BYTES.next_multiple_of(value.len()));
        let (start, rest) = to.reborrow().split_at(filled);
        rest.narrow(0, step)
            .copy_from(start.bytes().narrow(0, step));
        filled += step;
    }
}
