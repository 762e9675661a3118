//! Borrowed ranges of buffers.

#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::{Bound, Index, RangeBounds};
use std::ptr;
use std::slice::{self, SliceIndex};

use super::ranges::Addresses;
use super::storage::Storage;
use super::{Bytes, BytesMut, DeviceData};
use crate::device::MemoryKind;
use crate::error::{Error, Result};
use crate::queue::Access;

/// A range of a [`Buffer`](super::Buffer), to read: what `&[T]` is to a `Vec<T>`.
///
/// A kernel that reaches a view through an argument or a capture indexes it like a slice, and nothing is copied. Indexing panics
/// if it is out of bounds. On the host it also panics if the buffer belongs to a GPU, or if a failed kernel wrote the range.
///
/// ```
/// # use offload_rt::*;
/// let buffer = Buffer::from_slice(&Device::current()?, &[1, 2, 3, 4])?;
/// let (tail, mut host) = (buffer.slice(1..), [0; 2]);
/// assert_eq!((tail.len(), tail.is_empty()), (3, false));
/// tail.slice(..2).copy_to_slice(&mut host)?;
/// assert_eq!(host, [2, 3]);
/// assert_eq!(buffer.view().to_vec()?, [1, 2, 3, 4]);
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[repr(C)]
pub struct View<'a, T> {
    /// Of its first element, on the device.
    address: usize,
    len: usize,
    buffer: Untyped<'a>,
    marker: PhantomData<&'a [T]>,
}

/// What a view knows of its buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Untyped<'a> {
    pub storage: &'a Storage,
    /// The size of each atomic, if the elements are seen as atomics.
    pub atomic_width: Option<NonZero<u8>>,
}

impl<'a> Untyped<'a> {
    #[inline]
    fn atomic_width(self) -> Option<usize> {
        self.atomic_width.map(|width| width.get().into())
    }

    /// # Safety
    ///
    /// These are whole elements of the storage, and are borrowed for this access.
    #[inline]
    pub(super) unsafe fn lend(self, addresses: Addresses, access: Access) -> DeviceData<'a> {
        // SAFETY: a borrow allows its atomics to be changed.
        unsafe { self.lend_exactly(addresses, access.to_atomics(self.atomic_width())) }
    }

    /// Like [`lend`](Self::lend), but a read leaves atomics alone.
    #[inline]
    unsafe fn lend_exactly(self, addresses: Addresses, access: Access) -> DeviceData<'a> {
        let storage = on_host(self.storage);
        // SAFETY: the storage waits for their work.
        unsafe {
            let bytes = Bytes::new(addresses, Some((storage.device, storage.kind)));
            DeviceData::new(
                storage.device,
                bytes.of_atomics(self.atomic_width()),
                &storage.pending,
                access,
            )
        }
    }
}

/// A kernel's copy of a view still points to the host's storage, so using that there fails the build.
#[inline]
pub(super) fn on_host(storage: &Storage) -> &Storage {
    #[cfg(offload_device)]
    std::thread::yield_now();
    storage
}

/// # Safety
///
/// A view or a buffer lies at this address, is borrowed for `'a`, and has elements of this size.
pub(super) unsafe fn lend_at<'a>(address: usize, element_size: usize) -> DeviceData<'a> {
    // SAFETY: both start with the same fields, whatever their elements are.
    let view = unsafe { ptr::with_exposed_provenance::<View<'a, u8>>(address).read_unaligned() };
    View {
        len: view.len * element_size,
        ..view
    }
    .lend()
}

/// A range of a [`Buffer`](super::Buffer), to write: what `&mut [T]` is to a `Vec<T>`.
///
/// ```
/// # use offload_rt::*;
/// let mut buffer = Buffer::from_slice(&Device::current()?, &[1, 2, 3, 4])?;
/// let (front, mut back) = buffer.view_mut().split_at_mut(2);
/// back.slice_mut(1..).copy_from_slice(&[9])?;
/// assert_eq!((front.view().to_vec()?, back.view().to_vec()?), (vec![1, 2], vec![3, 9]));
/// # Ok::<(), offload_rt::Error>(())
/// ```
pub struct ViewMut<'a, T>(View<'a, T>, PhantomData<&'a mut [T]>);

impl<'a, T> View<'a, T> {
    /// The storage is a buffer's, which keeps `len` valid elements in it.
    #[inline]
    pub(super) fn new(buffer: Untyped<'a>, address: usize, len: usize) -> Self {
        Self {
            buffer,
            address,
            len,
            marker: PhantomData,
        }
    }

    /// The address of its first element, and its buffer.
    #[inline]
    pub(super) fn into_parts(self) -> (usize, Untyped<'a>) {
        (self.address, self.buffer)
    }

    #[inline]
    fn addresses(self) -> Addresses {
        self.address..self.address + self.len * size_of::<T>()
    }

    /// For work that only reads it, or changes its atomics.
    #[inline]
    pub(crate) fn lend(self) -> DeviceData<'a> {
        // SAFETY: it is borrowed for that.
        unsafe { self.buffer.lend(self.addresses(), Access::Read) }
    }

    /// The elements, for the code that runs on their device.
    #[inline]
    #[track_caller]
    pub(super) fn in_kernel(self) -> &'a [T] {
        #[cfg(not(offload_device))]
        if !self.buffer.storage.pending.is_sound() {
            let (storage, addresses) = (self.buffer.storage, self.addresses());
            super::cold::check(move || check_readable(storage, addresses));
        }
        // SAFETY: they are borrowed, and earlier work on them is done. A GPU's launch has checked that they are its own.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.address), self.len) }
    }

    /// The number of elements. [`View`] has an example.
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether it has no elements. [`View`] has an example.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// A range of the view, counted from the view's start. [`View`] has an example.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let bounds: (Bound<usize>, Bound<usize>) =
            (range.start_bound().cloned(), range.end_bound().cloned());
        // Slices of `()` take no memory, and check a range as all slices do.
        let elements = &[(); usize::MAX][..self.len];
        let len = elements[bounds].len();
        let start = self.len - elements[(bounds.0, Bound::Unbounded)].len();
        Self {
            address: self.address + start * size_of::<T>(),
            len,
            ..self
        }
    }

    /// Copies the elements to the host, after the queued work that writes them. [`View`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`] or another [failure of a kernel](crate::Error#failures-of-kernels) that wrote them.
    pub fn to_vec(self) -> Result<Vec<T>> {
        let mut elements = Vec::with_capacity(self.len);
        // SAFETY: the vector has room, and the copy fills it with valid elements.
        unsafe {
            self.lend()
                .read(BytesMut::of(&mut elements.spare_capacity_mut()[..self.len]))?;
            elements.set_len(self.len);
        }
        Ok(elements)
    }

    /// Copies the elements to a slice, after the queued work that writes them. [`View`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if the lengths differ, and [`Error::KernelPanic`] or another
    /// [failure of a kernel](crate::Error#failures-of-kernels) that wrote the elements.
    pub fn copy_to_slice(self, to: &mut [T]) -> Result<()> {
        check_lengths(self.len, to.len())?;
        // SAFETY: the view has valid elements.
        self.lend().read(unsafe { BytesMut::of(to) })
    }

    /// The device's address of the first element, for cuBLAS, rocBLAS or MPI to read from.
    ///
    /// This waits for the queued work that writes it. The other library's work must be done before
    /// the buffer is next written or dropped.
    ///
    /// [`ViewMut::as_mut_ptr`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`] or another [failure of a kernel](crate::Error#failures-of-kernels) that wrote the elements.
    pub fn as_ptr(self) -> Result<*const T> {
        // SAFETY: it is borrowed for reading.
        let data = unsafe { self.buffer.lend_exactly(self.addresses(), Access::Read) };
        data.wait().map(|()| data.address().cast_const().cast())
    }

    /// The elements, once queued work has finished writing them.
    pub(super) fn into_slice(self) -> Result<&'a [T]> {
        assert_ne!(self.buffer.storage.kind, MemoryKind::Device);
        // SAFETY: the host can reach the elements, and while they are borrowed no work that writes them can be queued.
        Ok(unsafe { slice::from_raw_parts(self.as_ptr()?, self.len) })
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// Nothing else borrows the view's range for `'a`.
    #[inline]
    pub(super) fn new(view: View<'a, T>) -> Self {
        Self(view, PhantomData)
    }

    #[inline]
    pub(super) fn into_view(self) -> View<'a, T> {
        self.0
    }

    /// For work that writes or overwrites it with valid elements.
    #[inline]
    pub(crate) fn lend_mut(self, access: Access) -> DeviceData<'a> {
        // SAFETY: it is the only view of its range.
        unsafe { self.0.buffer.lend(self.0.addresses(), access) }
    }

    #[track_caller]
    pub(super) fn into_range(self, range: impl RangeBounds<usize>) -> Self {
        Self(self.0.slice(range), PhantomData)
    }

    /// The elements, once queued work has finished with them.
    pub(super) fn into_slice(mut self) -> Result<&'a mut [T]> {
        assert_ne!(self.0.buffer.storage.kind, MemoryKind::Device);
        // SAFETY: the host can reach the elements, and while they are borrowed no work on them can be queued.
        Ok(unsafe { slice::from_raw_parts_mut(self.as_mut_ptr()?, self.0.len) })
    }

    /// The same range, to read. [`ViewMut`] has an example.
    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    /// A range of the view, counted from the view's start. [`ViewMut`] has an example.
    ///
    /// Pass `view.slice_mut(..)` to a call that would consume the view, to go on using it afterwards.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut(self.0.slice(range), PhantomData)
    }

    /// Splits the view into the elements before `middle`, and the rest. [`ViewMut`] has an example.
    ///
    /// # Panics
    ///
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(self, middle: usize) -> (Self, Self) {
        (
            Self(self.0.slice(..middle), PhantomData),
            Self(self.0.slice(middle..), PhantomData),
        )
    }

    /// Copies a slice into the view, after the queued work that uses its buffer. [`ViewMut`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if the lengths differ.
    pub fn copy_from_slice(&mut self, from: &[T]) -> Result<()> {
        check_lengths(from.len(), self.0.len)?;
        // SAFETY: a buffer's elements are `Copy`, or atomics of this width.
        let from = unsafe { Bytes::of(from, self.0.buffer.atomic_width()) };
        self.slice_mut(..).lend_mut(Access::Overwrite).write(from)
    }

    /// The device's address of the first element, for cuBLAS, rocBLAS or MPI to write to.
    ///
    /// This waits for the queued work that uses it. The other library's work must be done before
    /// the buffer is next used or dropped.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut buffer = Buffer::from_slice(&Device::cpu()?, &[1, 2])?;
    /// // SAFETY: the CPU device's memory is the host's, and nothing else is using the buffer.
    /// unsafe { buffer.slice_mut(1..).as_mut_ptr()?.write(9) };
    /// // SAFETY: as above.
    /// assert_eq!(unsafe { buffer.slice(1..).as_ptr()?.read() }, 9);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`] or another [failure of a kernel](crate::Error#failures-of-kernels) that wrote the elements, unless
    /// the calling thread has already been given that error.
    pub fn as_mut_ptr(&mut self) -> Result<*mut T> {
        // SAFETY: it is the only view of its range.
        let data = unsafe {
            self.0
                .buffer
                .lend_exactly(self.0.addresses(), Access::Write)
        };
        data.wait().map(|()| data.address().cast())
    }
}

#[cfg(not(offload_device))]
fn check_readable(storage: &Storage, addresses: Addresses) -> Result<()> {
    let device = storage.device;
    if !device.capabilities().shares_host_memory {
        let what = format!("a buffer of {device} can be indexed only by a kernel that runs there");
        return Err(Error::Unsupported { what });
    }
    let buffer = Untyped {
        storage,
        atomic_width: None,
    };
    View::<u8>::new(buffer, addresses.start, addresses.len()).as_ptr()?;
    storage.pending.check_if_sound();
    Ok(())
}

pub(crate) fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from == to {
        Ok(())
    } else {
        Err(Error::LengthMismatch { from, to })
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for View<'_, T> {
    type Output = I::Output;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &self.in_kernel()[index]
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("len", &self.len)
            .field(
                "device",
                &format_args!("{}", on_host(self.buffer.storage).device),
            )
            .finish()
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ViewMut").field(&self.0).finish()
    }
}
