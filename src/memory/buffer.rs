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
/// A buffer remembers the queued work that uses it. Work on another queue waits for that work
/// where they conflict, and so does the host before it reads, writes or drops the buffer. The
/// whole buffer counts as used, so give work that should overlap a buffer of its own.
///
/// Reading what a failed launch wrote gives that launch's error, until it is written again.
///
/// ```
/// use offload_rt::{Buffer, Device};
///
/// let mut buffer = Buffer::from_slice(&Device::current()?, &[1, 2, 3, 4])?;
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
    pub fn new(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(device, MemoryKind::Device, data.len(), None)?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }
}

impl<T: Element> Buffer<T> {
    /// `len` zeros in the device's own memory.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        Self::allocate_zeroed(device, MemoryKind::Device, len)
    }

    /// Like [`new`](Self::new), for plain data and for atomics.
    pub fn from_slice(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer =
            Self::allocate(device, MemoryKind::Device, data.len(), atomic_width::<T>())?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }
}

impl<T: Plain> Buffer<T, HostMemory> {
    /// `len` zeros in pinned host memory.
    ///
    /// Copies between it and the device can be queued, and run at the full speed of the link. That
    /// holds for its slices too, wherever they are passed as host data. Pinning takes about half
    /// a millisecond for each MiB, so keep the buffer.
    pub fn pinned(device: &Device, len: usize) -> Result<Self> {
        Self::allocate_zeroed(device, MemoryKind::Pinned, len)
    }

    /// `len` zeros in managed memory, which the driver moves to whichever side touches it.
    ///
    /// Under WSL and on Jetson, CUDA ends a process that touches managed memory while any kernel runs.
    pub fn managed(device: &Device, len: usize) -> Result<Self> {
        let mut buffer = Self::allocate(device, MemoryKind::Managed, len, None)?;
        buffer.storage.zero_on_host();
        Ok(buffer)
    }

    /// The elements, once queued work has finished writing them.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.view().into_slice()
    }

    /// The elements, once queued work has finished with them.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_slice()
    }
}

impl<T: HasAtomic> Buffer<T> {
    /// The same numbers as atomics, for a kernel whose threads update them together. Nothing is copied.
    pub fn as_atomics(&mut self) -> ViewMut<'_, T::Atomic> {
        ViewMut::new(self.view_as(atomic_width::<T::Atomic>()))
    }
}

impl<T: AtomicNumber> Buffer<T> {
    /// The same atomics as plain numbers, to scan, sort or copy. Nothing is copied.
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

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it belongs to.
    pub fn device(&self) -> Device {
        on_host(&self.storage).device
    }

    /// All of it, to read.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        self.view_as(self.atomic_width)
    }

    /// All of it, to write.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.view())
    }

    /// A range of it, to read.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.view().slice(range)
    }

    /// A range of it, to write.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        self.view_mut().into_range(range)
    }

    /// See [`View::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// See [`View::copy_to_slice`].
    pub fn copy_to_slice(&self, to: &mut [T]) -> Result<()> {
        self.view().copy_to_slice(to)
    }

    /// See [`ViewMut::copy_from_slice`].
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

/// For a kernel that reaches the buffer through an argument or a capture. See [`View`].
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
