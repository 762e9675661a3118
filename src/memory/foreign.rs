//! Device memory that another library owns.

#![allow(unsafe_code)]

use super::Buffer;
use super::storage::Storage;
use crate::device::{Device, MemoryKind};
use crate::error::{Error, Result};

impl<T: Copy + Send + Sync + 'static> Buffer<T> {
    /// A buffer over `len` elements of device memory that another library owns, such as a `CudaSlice` of cudarc. Nothing is copied.
    ///
    /// Kernels, iterators and copies take it as any other buffer. Dropping it waits for their work, and frees nothing.
    ///
    /// ```
    /// use offload_rt::{Buffer, Device, Queue};
    ///
    /// // The CPU device's memory is the host's.
    /// let (device, mut theirs) = (Device::cpu()?, vec![1.0_f32; 4]);
    /// // SAFETY: the vector has the elements, and is left alone until the buffer is dropped.
    /// let mut buffer = unsafe { Buffer::foreign(&device, theirs.as_mut_ptr(), theirs.len())? };
    /// Queue::new(&device)?.fill(buffer.slice_mut(2..), 5.0)?;
    /// drop(buffer);
    /// assert_eq!(theirs, [1.0, 1.0, 5.0, 5.0]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if there are elements, and `first` is null or not aligned for them, or they would pass the end of memory.
    ///
    /// # Safety
    ///
    /// The memory belongs to this device, on NVIDIA to its primary context, and holds valid elements. The owner's work on it is done.
    ///
    /// The owner keeps the memory until the buffer has been dropped, which after [`Queue::free`](crate::Queue::free) is at that queue's next wait.
    /// Until then it uses the memory only as [`View::as_ptr`](super::View::as_ptr) and [`ViewMut::as_mut_ptr`](super::ViewMut::as_mut_ptr) allow.
    pub unsafe fn foreign(device: &Device, first: *mut T, len: usize) -> Result<Self> {
        device.health().check()?;
        let (start, bytes) = (first.expose_provenance(), len.checked_mul(size_of::<T>()));
        let end = bytes.and_then(|bytes| start.checked_add_signed(bytes.try_into().ok()?));
        let Some(end) = end.filter(|&end| end == start || !first.is_null() && first.is_aligned())
        else {
            let what = format!(
                "{len} elements of `{}` cannot lie at {first:p}",
                std::any::type_name::<T>()
            );
            return Err(Error::Unsupported { what });
        };
        let storage = Storage::unowned(*device, MemoryKind::Device, start..end);
        Ok(Self::in_storage(Box::new(storage), len))
    }
}
