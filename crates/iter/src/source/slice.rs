//! Borrowed arrays, on the host or on a device.

use std::slice;

use offload_rt::{Buffer, Resident, Span, View, ViewMut};

use super::traits::IntoGpuIterator;
use crate::hint;
use crate::plumbing::{Contiguous, Indexed, Portable, Stage, arrays_in};

/// An iterator over references to the elements of a host slice. If the elements hold references, what those point to is
/// copied to the device too.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Iter<'a, T>(&'a [T]);

/// References to the elements of a buffer or a `Resident`.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct DeviceIter<'a, T>(Span<'a, T>);

/// Mutable references to the elements of any array.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct IterMut<'a, T>(pub(crate) Span<'a, T>);

/// Where results can be written: `&mut` of a slice, an array, a `Vec`, a `Buffer` or a `Resident`, or a `ViewMut`.
pub trait Destination<'a, T: 'a>: IntoGpuIterator<Iter = IterMut<'a, T>> {}

impl<'a, T: 'a, D: IntoGpuIterator<Iter = IterMut<'a, T>>> Destination<'a, T> for D {}

/// The compiler does not see that the result will be a reference, and would test each `Option` of one for null.
///
/// # Safety
///
/// The array has the element.
#[inline(always)]
unsafe fn element<T>(first: *const T, index: usize) -> *mut T {
    // SAFETY: no element lies at null.
    unsafe {
        let element = first.add(index);
        hint::assume(!element.is_null());
        element.cast_mut()
    }
}

macro_rules! stage {
    ($($stage:ident: $from_raw_parts:ident $($mutability:ident)?;)*) => {$(
        arrays_in!(0: [T: Sync] $stage<'_, T>);

        // SAFETY: each position has an element of its own, which the array was borrowed for.
        unsafe impl<'a, T: Sync> Stage for $stage<'a, T> {
            type Item = &'a $($mutability)? T;
            const IS_DENSE: bool = true;
            const ELEMENT_BYTES: usize = size_of::<T>();

            #[inline(always)]
            fn positions(&self) -> usize {
                self.0.len()
            }

            #[inline(always)]
            unsafe fn get(&self, position: usize) -> Option<Self::Item> {
                // SAFETY: the caller vouches for the position.
                Some(unsafe { &$($mutability)? *element(self.0.as_ptr(), position) })
            }
        }

        impl<T: Sync> Indexed for $stage<'_, T> {}

        // SAFETY: as above.
        unsafe impl<'a, T: Sync> Contiguous for $stage<'a, T> {
            type Slice = &'a $($mutability)? [T];

            #[inline(always)]
            unsafe fn slice(&self, start: usize, len: usize) -> Self::Slice {
                // SAFETY: the caller vouches for the positions.
                unsafe { slice::$from_raw_parts(element(self.0.as_ptr(), start), len) }
            }
        }
    )*};
}

stage! {
    Iter: from_raw_parts;
    DeviceIter: from_raw_parts;
    IterMut: from_raw_parts_mut mut;
}

// SAFETY: every copy has a slice of the same length. Elements without bytes all lie at the first.
unsafe impl<'a, T: Sync> Portable for Iter<'a, T> {
    type Stored = usize;

    #[inline(always)]
    fn store(&self, item: &'a T) -> usize {
        let offset = std::ptr::from_ref(item)
            .addr()
            .wrapping_sub(self.0.as_ptr().addr());
        offset.checked_div(size_of::<T>()).unwrap_or(0)
    }

    #[inline(always)]
    unsafe fn restore(&self, index: usize) -> &'a T {
        // SAFETY: it is the index of one of the items.
        unsafe { self.0.get_unchecked(index) }
    }
}

macro_rules! sources {
    (|$this:ident| $([$($generics:tt)*] $source:ty => $stage:ident($elements:expr);)*) => {$(
        impl<'a, $($generics)*> IntoGpuIterator for $source {
            type Item = <$stage<'a, T> as Stage>::Item;
            type Iter = $stage<'a, T>;

            fn into_gpu_iter(self) -> Self::Iter {
                let $this = self;
                $stage($elements)
            }
        }
    )*};
}

sources! { |this|
    [T: Sync] &'a [T] => Iter(this);
    [T: Sync, const N: usize] &'a [T; N] => Iter(this);
    [T: Sync] &'a Vec<T> => Iter(this);
    [T: Sync] &'a Box<[T]> => Iter(this);

    [T: Sync, M] &'a Buffer<T, M> => DeviceIter(this.into());
    [T: Sync] View<'a, T> => DeviceIter(this.into());
    [T: Sync] &View<'a, T> => DeviceIter((*this).into());
    [T: Sync] &'a ViewMut<'_, T> => DeviceIter(this.view().into());
    [T: Copy + Send + Sync + 'static] &'a Resident<T> => DeviceIter(this.into());

    [T: Send + Sync] &'a mut [T] => IterMut(this.into());
    [T: Send + Sync, const N: usize] &'a mut [T; N] => IterMut(this.as_mut_slice().into());
    [T: Send + Sync] &'a mut Vec<T> => IterMut(this.as_mut_slice().into());
    [T: Send + Sync] &'a mut Box<[T]> => IterMut((&mut **this).into());
    [T: Send + Sync, M] &'a mut Buffer<T, M> => IterMut(this.into());
    [T: Send + Sync] ViewMut<'a, T> => IterMut(this.into());
    [T: Send + Sync] &'a mut ViewMut<'_, T> => IterMut(this.slice_mut(..).into());
    [T: Copy + Send + Sync + 'static] &'a mut Resident<T> => IterMut(this.into());
}
