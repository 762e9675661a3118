//! Memory that the threads of a block have in common.

use core::marker::PhantomData;
use core::ops::Deref;

use crate::abi::SHARED_ALIGN;
use crate::plain::{AnyBits, Atomic, Plain};
use crate::target;

/// An array of `N` values in a block's shared memory. Declare it as a kernel parameter; a launch leaves it out.
///
/// Its contents start unspecified. Put [`sync_threads`](crate::kernel::sync_threads) between one thread's write and
/// another's read: without it the reader sees an unspecified value. An array of atomics dereferences to `[T; N]`.
#[derive(Debug)]
pub struct Shared<'a, T, const N: usize> {
    data: *mut T,
    block: PhantomData<&'a ()>,
}

impl<T, const N: usize> Clone for Shared<'_, T, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for Shared<'_, T, N> {}

impl<T, const N: usize> Shared<'_, T, N> {
    /// The first value, aligned to 16 bytes. Accesses through the pointer must not race.
    #[inline(always)]
    #[track_caller]
    pub fn as_mut_ptr(self) -> *mut T {
        target::expose_shared(self.data);
        self.data
    }

    #[inline(always)]
    #[track_caller]
    fn checked(self, index: usize) -> usize {
        assert!(
            index < N,
            "index out of bounds of a shared array: the len is {N} but the index is {index}"
        );
        index
    }
}

impl<T: Plain + AnyBits, const N: usize> Shared<'_, T, N> {
    /// Reads a value.
    ///
    /// # Panics
    ///
    /// If `index` is `N` or more.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        // SAFETY: in bounds, in shared memory, and any bits are a `T`.
        unsafe { target::load_shared(self.data, self.checked(index)) }
    }

    /// Writes a value.
    ///
    /// # Panics
    ///
    /// If `index` is `N` or more.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: as in `get`.
        unsafe { target::store_shared(self.data, self.checked(index), value) }
    }
}

impl<T: Atomic + AnyBits, const N: usize> Deref for Shared<'_, T, N> {
    type Target = [T; N];

    #[inline(always)]
    fn deref(&self) -> &[T; N] {
        // SAFETY: the memory holds `N` values for as long as the block runs, and is only accessed atomically.
        unsafe { &*self.data.cast() }
    }
}

/// The start of the shared memory that the launch asked for with `dyn_cache`, aligned to 16 bytes.
///
/// Its contents start unspecified. Accesses must stay within the bytes asked for and must not race.
#[inline(always)]
#[track_caller]
pub fn dynamic_shared<T>() -> *mut T {
    const {
        assert!(
            align_of::<T>() <= SHARED_ALIGN,
            "shared memory is aligned to only 16 bytes"
        )
    };
    target::shared_memory().cast()
}

/// The alignment of a type, which must be one that shared memory can hold.
pub const fn shared_align<T: AnyBits>() -> usize {
    assert!(
        align_of::<T>() <= SHARED_ALIGN,
        "shared memory is aligned to only 16 bytes"
    );
    align_of::<T>()
}

/// # Safety
///
/// The block's shared memory has room for the array at `offset`, a multiple of 16, and nothing else uses that room.
#[inline(always)]
pub unsafe fn shared_at<'a, T, const N: usize>(offset: u32) -> Shared<'a, T, N> {
    // The mask changes nothing, but tells the compiler that wide accesses are aligned.
    let offset = offset as usize & !(SHARED_ALIGN - 1);
    // SAFETY: the caller vouches for the offset.
    let data = unsafe { target::shared_memory().add(offset) }.cast();
    Shared {
        data,
        block: PhantomData,
    }
}
