//! Host data that stays on the device between launches.

#![allow(unsafe_code)]

use std::ops::{Index, Range};
use std::ptr::{self, NonNull};
use std::slice::{self, SliceIndex};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
#[cfg(not(offload_device))]
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{fmt, mem};

use super::HostData;
use super::device_copy::DeviceCopy;
use super::mirror::Mirrors;
use crate::device::Device;
use crate::error::Result;
use crate::queue::Access;
use crate::sync::lock;

/// Host data with a copy on the device, so that launches need not move it.
///
/// The first launch uploads it. Later ones copy nothing, whether through [`offload!`](crate::offload)
/// or, by [`as_ptr`](Self::as_ptr) and [`as_mut_ptr`](Self::as_mut_ptr), through rustc's intrinsic.
/// The host's methods fetch what kernels wrote. A launch on another device takes the copy along.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::{Resident, offload};
///
/// #[offload_kernel]
/// fn double(data: Disjoint<u32>) {
///     for (_, value) in data {
///         *value *= 2;
///     }
/// }
///
/// # fn main() -> offload_rt::Result<()> {
/// let mut data = Resident::new(vec![1; 256]);
/// for _ in 0..10 {
///     offload! { kernel = double, thread_dim = [256, 1, 1], args = (&mut data,) }
/// }
/// assert_eq!(data.as_slice()?[0], 1024);
/// # Ok(())
/// # }
/// ```
///
/// Reading what a failed launch wrote gives that launch's error, until it is written again. Forgetting one leaks both copies.
/// A kernel that reaches one through an argument or a capture indexes it like a slice.
#[repr(C)]
pub struct Resident<T> {
    /// From a `Box`, and raw so that moving the owner leaves lent pointers valid. A launch redirects it in its own copy.
    first: NonNull<T>,
    len: usize,
    /// Apart, so that nothing changes the bytes which a launch copies.
    shared: Box<Shared>,
}

struct Shared {
    state: Mutex<State>,
    /// Whether the host has all that kernels wrote, and none of them has failed.
    is_fetched: AtomicBool,
    /// Whether rustc's intrinsic may write it at any time.
    is_exposed: bool,
}

/// # Safety
///
/// A `Resident` lies at this address, is borrowed for `'a`, and has elements of this size.
pub(super) unsafe fn lend_at<'a>(address: usize, element_size: usize) -> HostData<'a> {
    let resident = ptr::with_exposed_provenance::<Resident<u8>>(address);
    // SAFETY: its fields lie alike whatever its elements are, and a box lies as a reference does. It may be in a packed struct.
    let (first, len, shared) = unsafe {
        (
            (&raw const (*resident).first).read_unaligned(),
            (&raw const (*resident).len).read_unaligned(),
            (&raw const (*resident).shared)
                .cast::<&Shared>()
                .read_unaligned(),
        )
    };
    let start = first.as_ptr().expose_provenance();
    let span = start..start + len * element_size;
    shared.settle(span.clone());
    // SAFETY: it is borrowed.
    unsafe { HostData::new(span, Access::Read) }
}

impl Shared {
    /// Gives the storage at `span` a mirror.
    fn settle(&self, span: Range<usize>) {
        let mut state = lock(&self.state);
        if let State::OnHost(spare) = &mut *state
            && !span.is_empty()
        {
            // SAFETY: the storage lives until `withdraw`, or for ever if its owner is forgotten.
            let storage = unsafe { HostData::new(span.clone(), Access::Read) };
            Mirrors::lock([span]).settle(&storage, spare.take());
            *state = State::Mirrored;
        }
    }
}

enum State {
    /// Launches use the device's copy.
    Mirrored,
    /// The host may change the storage, so launches treat it as any other memory.
    OnHost(Option<DeviceCopy>),
}

// SAFETY: it owns its elements, as a `Box` does, and a lock guards the rest.
unsafe impl<T: Send> Send for Resident<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Resident<T> {}

impl<T: Copy + Send + Sync + 'static> Resident<T> {
    /// Takes over `data`. Nothing is copied before the first launch.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut data = Resident::new([1, 2, 3]);
    /// assert_eq!((data.len(), data.is_empty()), (3, false));
    /// data.as_mut_slice()?[0] = 9;
    /// assert_eq!(data.into_vec()?, [9, 2, 3]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    pub fn new(data: impl Into<Box<[T]>>) -> Self {
        let storage = NonNull::from(Box::leak(data.into()));
        let shared = Shared {
            state: Mutex::new(State::OnHost(None)),
            is_fetched: AtomicBool::new(true),
            is_exposed: false,
        };
        Self {
            first: storage.cast(),
            len: storage.len(),
            shared: Box::new(shared),
        }
    }

    /// The number of elements. [`new`](Self::new) has an example.
    pub fn len(&self) -> usize {
        self.storage().len()
    }

    /// Whether it has no elements. [`new`](Self::new) has an example.
    pub fn is_empty(&self) -> bool {
        self.storage().is_empty()
    }

    /// The elements, after fetching what kernels have written. The device keeps its copy. [`Resident`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// last wrote them.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.fetch(Access::Read)?;
        // SAFETY: only a launch that borrows `self` mutably can make the next fetch write.
        Ok(unsafe { self.storage().as_ref() })
    }

    /// The elements, after fetching what kernels have written. The next launch uploads them all again. [`new`](Self::new) has an
    /// example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// last wrote them, unless the calling thread has already been given that error.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.fetch(Access::Write)?;
        self.withdraw();
        // SAFETY: nothing mirrors the storage any more, and `self` is borrowed mutably.
        Ok(unsafe { self.storage().as_mut() })
    }

    /// Gives the elements back, after fetching what kernels have written. [`new`](Self::new) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// last wrote them. After any error the elements are gone.
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        self.as_slice()?;
        self.withdraw();
        let first = mem::replace(&mut self.first, NonNull::dangling());
        let storage = NonNull::slice_from_raw_parts(first, mem::take(&mut self.len));
        // SAFETY: the storage came from a box, and `self` has given it up.
        Ok(unsafe { Box::from_raw(storage.as_ptr()) }.into_vec())
    }

    /// A pointer for a kernel to read through, to pass to rustc's intrinsic.
    ///
    /// The kernel reaches all the elements through it, whatever type it is cast to. It is good until
    /// the next [`as_mut_slice`](Self::as_mut_slice). The host must not read through it.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut data = Resident::new([0.0_f32; 256]);
    /// let input = data.as_ptr().cast::<[f32; 256]>(); // For a parameter `*const [f32; 256]`.
    /// let output = data.as_mut_ptr().cast::<[f32; 256]>();
    /// assert_eq!(input, output.cast_const());
    /// ```
    pub fn as_ptr(&self) -> *const T {
        self.shared.settle(self.span());
        self.first.as_ptr()
    }

    /// Like [`as_ptr`](Self::as_ptr), which has an example, but for a kernel to write through. No launch may use the pointer
    /// while a slice from [`as_slice`](Self::as_slice) is alive.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        (*self.shared.is_fetched.get_mut(), self.shared.is_exposed) = (false, true);
        self.as_ptr().cast_mut()
    }

    /// The address of the copy on `device`, for cuBLAS, rocBLAS or MPI to read from. The elements are uploaded if they are not
    /// there.
    ///
    /// The other library's work must be done before the `Resident` is next written, used on another device or dropped.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let (device, mut data) = (Device::cpu()?, Resident::new([1, 2]));
    /// // SAFETY: the CPU device's memory is the host's, and nothing else is using the elements.
    /// unsafe { data.device_mut_ptr(&device)?.write(9) };
    /// // SAFETY: as above.
    /// assert_eq!(unsafe { data.device_ptr(&device)?.read() }, 9);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no room, and
    /// [`Error::KernelPanic`](crate::Error::KernelPanic) or another [failure of a kernel](crate::Error#failures-of-kernels) that
    /// last wrote the elements.
    pub fn device_ptr(&self, device: &Device) -> Result<*const T> {
        self.bring_to(*device, Access::Read)
            .map(<*mut T>::cast_const)
    }

    /// Like [`device_ptr`](Self::device_ptr), which has an example, but for the other library to write to. Its work must be done
    /// before the `Resident` is next used in any way.
    ///
    /// # Errors
    ///
    /// Those of [`device_ptr`](Self::device_ptr), except for a kernel's failure that the calling thread has already been given.
    pub fn device_mut_ptr(&mut self, device: &Device) -> Result<*mut T> {
        *self.shared.is_fetched.get_mut() = false;
        self.bring_to(*device, Access::Write)
    }

    fn bring_to(&self, device: Device, access: Access) -> Result<*mut T> {
        device.health().check()?;
        // SAFETY: it is borrowed for longer than the hold lasts.
        let data = unsafe { HostData::at(self.as_ptr(), self.len(), Access::Read) };
        let span = data.addresses();
        let mut mirrors = Mirrors::lock([span.clone()]);
        mirrors.check(&span, access)?;
        mirrors.hold(device, &data)?;
        mirrors.release(slice::from_ref(&span), &[])?;
        if access.writes() {
            mirrors.expect_write(&span);
            mirrors.note_outcome(&span, None);
        }
        let copy = mirrors.device_copy(&span);
        Ok(copy.map_or(self.first.as_ptr(), |it| it.bytes(&span).as_ptr().cast()))
    }

    pub(crate) fn lend(&self) -> HostData<'_> {
        // SAFETY: it is borrowed.
        unsafe { HostData::at(self.as_ptr(), self.len(), Access::Read) }
    }

    pub(crate) fn lend_mut(&mut self, access: Access) -> HostData<'_> {
        *self.shared.is_fetched.get_mut() = false;
        // SAFETY: it is borrowed exclusively.
        unsafe { HostData::at(self.as_ptr(), self.len(), access) }
    }
}

impl<T: Copy + Send + Sync + 'static, I: SliceIndex<[T]>> Index<I> for Resident<T> {
    type Output = I::Output;

    /// On the host this first fetches what kernels have written. It panics if the index is out of bounds, or if
    /// [`as_slice`](Self::as_slice) would fail.
    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        #[cfg(not(offload_device))]
        if !self.shared.is_fetched.load(Acquire) {
            super::cold::check(move || {
                self.as_slice()?;
                self.shared
                    .is_fetched
                    .store(!self.shared.is_exposed, Release);
                Ok(())
            });
        }
        // SAFETY: as in `as_slice`. On a GPU the launch has made it point to the mirror.
        unsafe { &self.storage().as_ref()[index] }
    }
}

impl<T> Resident<T> {
    #[inline]
    fn storage(&self) -> NonNull<[T]> {
        NonNull::slice_from_raw_parts(self.first, self.len)
    }

    fn span(&self) -> Range<usize> {
        let start = self.storage().as_ptr().expose_provenance();
        start..start + self.storage().len() * size_of::<T>()
    }

    fn fetch(&self, access: Access) -> Result<()> {
        let mut mirrors = Mirrors::lock([self.span()]);
        mirrors.check(&self.span(), access)?;
        // SAFETY: only a kernel that borrowed it mutably can have left something to fetch, so no slice of it is alive then.
        mirrors.fetch(&unsafe { HostData::new(self.span(), Access::Write) })
    }

    fn withdraw(&mut self) {
        let mut state = lock(&self.shared.state);
        if matches!(*state, State::Mirrored) {
            *state = State::OnHost(Mirrors::lock([self.span()]).evict(&self.span()));
        }
    }
}

impl<T> Drop for Resident<T> {
    fn drop(&mut self) {
        self.withdraw();
        // SAFETY: the storage came from a box, and nothing mirrors it any more.
        drop(unsafe { Box::from_raw(self.storage().as_ptr()) });
    }
}

impl<T> fmt::Debug for Resident<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resident")
            .field("len", &self.storage().len())
            .finish_non_exhaustive()
    }
}
