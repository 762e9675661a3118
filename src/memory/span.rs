//! Elements that are lent to a kernel from inside another argument.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::{fmt, ptr, slice};

use super::view::Untyped;
use super::{Buffer, DeviceData, HostData, Resident, View, ViewMut};
use crate::device::ALIGN;
use crate::queue::Access;

/// A borrowed slice, buffer or [`Resident`] that a kernel reaches through a raw pointer. It is for libraries whose kernels take
/// any number of arrays, some of them mutable, in one generic argument.
///
/// Make one with `from`, put it anywhere in a value, and pass that with [`WithSpans`](crate::WithSpans). The launch then treats
/// the elements as it does any argument: it copies host data, waits for other work on a buffer, and marks what a failed kernel
/// wrote. The elements must not hold references.
///
/// ```
/// use std::mem::ManuallyDrop;
///
/// use offload_rt::kernel::*;
/// use offload_rt::{Span, WithSpans, offload};
///
/// #[offload_kernel]
/// unsafe fn number(arrays: ManuallyDrop<[Span<'_, usize>; 2]>) {
///     let (array, index) = (&arrays[block_idx_x() as usize], thread_idx_x() as usize);
///     if index < array.len() {
///         // SAFETY: it is in bounds, and no other thread has this element.
///         unsafe { array.as_ptr().add(index).write(index) }
///     }
/// }
///
/// # fn main() {
/// let (mut a, mut b) = ([0; 2], [0; 3]);
/// let arrays = [Span::from(&mut a[..]), Span::from(&mut b[..])];
/// // SAFETY: both spans are mutable and are added, and the grid has a block for each.
/// unsafe {
///     let mut argument = WithSpans::new(&arrays);
///     arrays.iter().for_each(|span| argument.add(span));
///     offload! { kernel = number, workgroup_dim = [2, 1, 1], thread_dim = [32, 1, 1], args = (argument,) }
/// }
/// assert_eq!((a, b), ([0, 1], [0, 1, 2]));
/// # }
/// ```
pub struct Span<'a, T> {
    /// A launch changes it in the kernel's copy.
    address: usize,
    len: usize,
    owner: Owner<'a>,
    is_mutable: bool,
    marker: PhantomData<&'a mut [T]>,
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    Host,
    Resident,
    Buffer(Untyped<'a>),
}

/// The memory of a span, for one launch.
pub(crate) enum Lent<'a> {
    Host(HostData<'a>),
    Device(DeviceData<'a>),
}

impl<'a, T> Span<'a, T> {
    fn new(address: usize, len: usize, owner: Owner<'a>, is_mutable: bool) -> Self {
        const {
            assert!(
                align_of::<T>() <= ALIGN,
                "device memory is aligned to 256 bytes"
            )
        };
        Self {
            address,
            len,
            owner,
            is_mutable,
            marker: PhantomData,
        }
    }

    /// A mutable span of host memory that need not be initialised.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut results = Vec::<f32>::with_capacity(8);
    /// // SAFETY: the vector has room for 8, and is left alone while the span lives. Nothing reads them.
    /// let span = unsafe { Span::from_raw_parts(results.as_mut_ptr(), 8) };
    /// assert_eq!((span.len(), span.is_empty()), (8, false));
    /// ```
    ///
    /// # Safety
    ///
    /// The memory must be as if borrowed mutably for `'a`. Nothing may read an element before it has been written, nor ask for
    /// unwritten elements [as a slice](Self::as_host_slice).
    pub unsafe fn from_raw_parts(first: *mut T, len: usize) -> Self
    where
        T: Send + Sync,
    {
        Self::new(first.expose_provenance(), len, Owner::Host, true)
    }

    /// The number of elements. [`from_raw_parts`](Self::from_raw_parts) has an example.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements. [`from_raw_parts`](Self::from_raw_parts) has an example.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the first element, for a kernel that was lent the span. The kernel may write only if the span was made from
    /// a mutable borrow. [`Span`] has an example.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.address)
    }

    /// The slice that the span was made from, or `None` if it was made from a buffer or a [`Resident`]. An algorithm with many
    /// launches can use this to copy the slice to the device only once.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let mut data = [1, 2];
    /// assert_eq!(Span::from(&mut data[..]).as_host_slice().unwrap(), [1, 2]);
    /// assert!(Span::from(&Resident::new(data)).as_host_slice().is_none());
    /// ```
    pub fn as_host_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: it borrows them mutably.
        matches!(self.owner, Owner::Host)
            .then(|| unsafe { slice::from_raw_parts_mut(self.as_ptr(), self.len) })
    }

    pub(crate) fn place_of_address(&self) -> usize {
        (&raw const self.address).addr()
    }

    pub(crate) fn lend(&self) -> Lent<'_> {
        let addresses = self.address..self.address + self.len * size_of::<T>();
        let access = if self.is_mutable {
            Access::Write
        } else {
            Access::Read
        };
        // SAFETY: it has borrowed them for this access.
        unsafe {
            match self.owner {
                Owner::Host | Owner::Resident => Lent::Host(HostData::new(addresses, access)),
                Owner::Buffer(buffer) => Lent::Device(buffer.lend(addresses, access)),
            }
        }
    }
}

impl<'a, T: Send + Sync> From<&'a mut [T]> for Span<'a, T> {
    fn from(elements: &'a mut [T]) -> Self {
        // SAFETY: they are borrowed.
        unsafe { Self::from_raw_parts(elements.as_mut_ptr(), elements.len()) }
    }
}

impl<'a, T: Sync> From<View<'a, T>> for Span<'a, T> {
    fn from(view: View<'a, T>) -> Self {
        let (address, buffer) = view.into_parts();
        Self::new(address, view.len(), Owner::Buffer(buffer), false)
    }
}

impl<'a, T: Send + Sync> From<ViewMut<'a, T>> for Span<'a, T> {
    fn from(view: ViewMut<'a, T>) -> Self {
        Self {
            is_mutable: true,
            ..view.into_view().into()
        }
    }
}

impl<'a, T: Sync, M> From<&'a Buffer<T, M>> for Span<'a, T> {
    fn from(buffer: &'a Buffer<T, M>) -> Self {
        buffer.view().into()
    }
}

impl<'a, T: Send + Sync, M> From<&'a mut Buffer<T, M>> for Span<'a, T> {
    fn from(buffer: &'a mut Buffer<T, M>) -> Self {
        buffer.view_mut().into()
    }
}

impl<'a, T: Copy + Send + Sync + 'static> From<&'a Resident<T>> for Span<'a, T> {
    fn from(resident: &'a Resident<T>) -> Self {
        Self::new(
            resident.lend().addresses().start,
            resident.len(),
            Owner::Resident,
            false,
        )
    }
}

impl<'a, T: Copy + Send + Sync + 'static> From<&'a mut Resident<T>> for Span<'a, T> {
    fn from(resident: &'a mut Resident<T>) -> Self {
        let address = resident.lend_mut(Access::Write).addresses().start;
        Self::new(address, resident.len(), Owner::Resident, true)
    }
}

impl<T> fmt::Debug for Span<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Span")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
