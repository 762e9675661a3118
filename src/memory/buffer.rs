//! Typed memory that belongs to a device.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::{Index, RangeBounds};
use std::slice::SliceIndex;

use offload_rt_kernel::{AtomicNumber, Element, HasAtomic, Plain};

use super::storage::Storage;
use super::view::{Untyped, on_host};
use super::{View, ViewMut};
use crate::device::{ALIGN, Device, MemoryKind};
use crate::error::Result;
use crate::queue::Queue;

/// Marks a [`Buffer`] that only its device can reach.
#[derive(Debug)]
pub enum DeviceMemory {}

/// Marks a [`Buffer`] that the host can use as a slice: pinned or managed memory.
#[derive(Debug)]
pub enum HostMemory {}

/// A fixed number of `T` in memory that belongs to a device.
///
/// A buffer remembers the queued work that uses it. Work on another queue waits for that work if either of them writes the
/// buffer, and so does the host before it reads, writes or drops the buffer. Work on a range counts as work on the whole, so work
/// that should run at the same time needs separate buffers.
///
/// Reading what a failed launch wrote gives that launch's error, until it is written again.
///
/// ```
/// use offload_rt::{Buffer, Device};
///
/// let device = Device::current()?;
/// let mut buffer = Buffer::from_slice(&device, &[1, 2, 3, 4])?;
/// assert_eq!((buffer.len(), buffer.is_empty(), buffer.device()), (4, false, device));
/// buffer.slice_mut(2..).copy_from_slice(&[8, 9])?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 8, 9]);
/// # Ok::<(), offload_rt::Error>(())
/// ```
// It starts as a `View` does, so that a launch can read either where an argument holds one.
#[repr(C)]
pub struct Buffer<T, M = DeviceMemory> {
    address: usize,
    len: usize,
    storage: Box<Storage>,
    atomic_width: Option<NonZero<u8>>,
    marker: PhantomData<(T, M)>,
}

impl<T: Copy + Send + Sync + 'static> Buffer<T> {
    /// A copy of `data` in the device's own memory, for elements of any `Copy` type.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let pairs = Buffer::new(&Device::current()?, &[(1, true), (2, false)])?;
    /// assert_eq!(pairs.to_vec()?[1], (2, false));
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no room.
    pub fn new(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(device, MemoryKind::Device, data.len(), None)?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }
}

impl<T: Element> Buffer<T> {
    /// `len` zeros in the device's own memory.
    ///
    /// ```
    /// # use offload_rt::*;
    /// assert_eq!(Buffer::<f64>::zeroed(&Device::current()?, 3)?.to_vec()?, [0.0; 3]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no room.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        Self::allocate_zeroed(device, MemoryKind::Device, len)
    }

    /// A copy of `data` in the device's own memory. Unlike [`new`](Self::new), it takes atomics too. [`Buffer`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no room.
    pub fn from_slice(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer =
            Self::allocate(device, MemoryKind::Device, data.len(), atomic_width::<T>())?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }
}

impl<T: Plain> Buffer<T, HostMemory> {
    /// `len` zeros in pinned memory: host memory that the system keeps in place, so that a GPU can reach it directly.
    ///
    /// Copies between it and the device can be queued, and run at the full speed of the link. Its slices are copied at that speed
    /// too, wherever they are passed as host data. Pinning takes about half a millisecond for each MiB, so keep the buffer and
    /// use it again.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut samples = Buffer::pinned(&Device::current()?, 3)?;
    /// samples.as_mut_slice()?[1] = 0.5;
    /// assert_eq!(samples.as_slice()?, [0.0, 0.5, 0.0]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if that much host memory cannot be pinned.
    pub fn pinned(device: &Device, len: usize) -> Result<Self> {
        Self::allocate_zeroed(device, MemoryKind::Pinned, len)
    }

    /// `len` zeros in managed memory, which the driver moves to the host or the device, whichever touches it.
    ///
    /// It is used as in the example of [`pinned`](Self::pinned). Under WSL and on Jetson, CUDA ends a process that touches
    /// managed memory while any kernel runs.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the driver has no room.
    pub fn managed(device: &Device, len: usize) -> Result<Self> {
        let mut buffer = Self::allocate(device, MemoryKind::Managed, len, None)?;
        buffer.storage.zero_on_host();
        Ok(buffer)
    }

    /// The elements, once queued work has finished writing them. [`pinned`](Self::pinned) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// wrote them.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.view().into_slice()
    }

    /// The elements, once queued work has finished with them. [`pinned`](Self::pinned) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// wrote them, unless the calling thread has already been given that error.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_slice()
    }
}

impl<T: HasAtomic> Buffer<T> {
    /// The same numbers as atomics, for a kernel whose threads update them together. Nothing is copied.
    ///
    /// ```
    /// # use offload_rt::*;
    /// use offload_rt::kernel::*;
    ///
    /// #[offload_kernel]
    /// fn count(total: &AtomicU32) {
    ///     total.fetch_add(1, Ordering::Relaxed);
    /// }
    ///
    /// # fn main() -> offload_rt::Result<()> {
    /// let mut total = Buffer::<u32>::zeroed(&Device::current()?, 1)?;
    /// offload! { kernel = count, thread_dim = [64, 1, 1], args = (total.as_atomics().view(),) }
    /// assert_eq!(total.to_vec()?, [64]);
    /// # Ok(()) }
    /// ```
    pub fn as_atomics(&mut self) -> ViewMut<'_, T::Atomic> {
        ViewMut::new(self.view_as(atomic_width::<T::Atomic>()))
    }
}

impl<T: AtomicNumber> Buffer<T> {
    /// The same atomics as plain numbers, to scan, sort or copy. Nothing is copied.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut totals = Buffer::from_slice(&Device::current()?, &[kernel::AtomicU32::new(7)])?;
    /// assert_eq!(totals.as_numbers().view().to_vec()?, [7]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    pub fn as_numbers(&mut self) -> ViewMut<'_, T::Number> {
        ViewMut::new(self.view_as(None))
    }
}

pub(super) fn atomic_width<T: Element>() -> Option<NonZero<u8>> {
    NonZero::new(align_of::<T>() as u8).filter(|_| T::ATOMIC)
}

impl<T, M> Buffer<T, M> {
    /// `T` is `Copy`, or is made of atomics of this width. The caller writes every element before anything reads one.
    fn allocate(
        device: &Device,
        kind: MemoryKind,
        len: usize,
        atomic_width: Option<NonZero<u8>>,
    ) -> Result<Self> {
        let storage = Storage::new(*device, kind, len.saturating_mul(size_of::<T>()))?;
        Ok(Self {
            atomic_width,
            ..Self::in_storage(Box::new(storage), len)
        })
    }

    /// The storage has room for `len` elements, and the caller writes each before anything reads it.
    pub(super) fn in_storage(storage: Box<Storage>, len: usize) -> Self {
        const {
            assert!(
                align_of::<T>() <= ALIGN,
                "device memory is aligned to 256 bytes"
            )
        };
        Self {
            address: storage.addresses.start,
            storage,
            len,
            atomic_width: None,
            marker: PhantomData,
        }
    }

    pub(super) fn into_storage(self) -> Box<Storage> {
        self.storage
    }

    /// `U` has the size and the valid values of `T`.
    #[inline]
    fn view_as<U>(&self, atomic_width: Option<NonZero<u8>>) -> View<'_, U> {
        let storage = &*self.storage;
        View::new(
            Untyped {
                storage,
                atomic_width,
            },
            self.address,
            self.len,
        )
    }

    fn allocate_zeroed(device: &Device, kind: MemoryKind, len: usize) -> Result<Self>
    where
        T: Element,
    {
        let mut buffer = Self::allocate(device, kind, len, atomic_width::<T>())?;
        if buffer.storage.allocation.is_some() {
            let queue = Queue::new(device)?;
            queue.zero(&mut buffer).and_then(|()| queue.wait())?;
        }
        Ok(buffer)
    }

    /// The number of elements. [`Buffer`] has an example.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements. [`Buffer`] has an example.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it belongs to. [`Buffer`] has an example.
    pub fn device(&self) -> Device {
        on_host(&self.storage).device
    }

    /// Borrows the whole buffer for reading. [`View`] has an example.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        self.view_as(self.atomic_width)
    }

    /// Borrows the whole buffer for writing. [`ViewMut`] has an example.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.view())
    }

    /// Borrows a range of the buffer for reading. [`View`] has an example.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.view().slice(range)
    }

    /// Borrows a range of the buffer for writing. [`Buffer`] has an example.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        self.view_mut().into_range(range)
    }

    /// Copies the buffer to the host, after the queued work that writes it. [`Buffer`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// wrote it.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// Copies the buffer to a slice, after the queued work that writes it.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let (mut buffer, mut host) = (Buffer::zeroed(&Device::current()?, 2)?, [0; 2]);
    /// buffer.copy_from_slice(&[5, 6])?;
    /// buffer.copy_to_slice(&mut host)?;
    /// assert_eq!(host, [5, 6]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch) if the lengths differ, and
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// wrote the buffer.
    pub fn copy_to_slice(&self, to: &mut [T]) -> Result<()> {
        self.view().copy_to_slice(to)
    }

    /// Copies a slice into the buffer, after the queued work that uses it. [`copy_to_slice`](Self::copy_to_slice) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch) if the lengths differ.
    pub fn copy_from_slice(&mut self, from: &[T]) -> Result<()> {
        self.view_mut().copy_from_slice(from)
    }
}

impl<'a, T, M> From<&'a Buffer<T, M>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T, M>) -> Self {
        buffer.view()
    }
}

impl<'a, T, M> From<&'a mut Buffer<T, M>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T, M>) -> Self {
        buffer.view_mut()
    }
}

/// For a kernel that reaches the buffer through an argument or a capture. It panics where indexing a [`View`] does.
impl<T, M, I: SliceIndex<[T]>> Index<I> for Buffer<T, M> {
    type Output = I::Output;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &self.view().in_kernel()[index]
    }
}

impl<T, M> fmt::Debug for Buffer<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Storage { device, kind, .. } = on_host(&self.storage);
        f.debug_struct("Buffer")
            .field("len", &self.len)
            .field("memory", kind)
            .field("device", &format_args!("{device}"))
            .finish()
    }
}
