//! Accesses to shared memory that stay defined when threads race.
//!
//! Numbers go through relaxed atomics, which cost the same as plain accesses and which NVIDIA's assembler still merges
//! into wide ones. Anything else may have padding, so it goes through volatile accesses, which LLVM leaves to the hardware.

use core::mem::transmute_copy;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::plain::{AnyBits, Plain};

/// # Safety
///
/// The array is one of the block's, and has the element.
#[inline(always)]
pub(crate) unsafe fn load_shared<T: Plain + AnyBits>(array: *mut T, index: usize) -> T {
    // SAFETY: each atomic has the size and alignment of the number that it stands for.
    unsafe {
        let place = array.add(index);
        match (T::SCALAR, size_of::<T>()) {
            (true, 1) => transmute_copy(&AtomicU8::from_ptr(place.cast()).load(Relaxed)),
            (true, 2) => transmute_copy(&AtomicU16::from_ptr(place.cast()).load(Relaxed)),
            (true, 4) => transmute_copy(&AtomicU32::from_ptr(place.cast()).load(Relaxed)),
            (true, 8) => transmute_copy(&AtomicU64::from_ptr(place.cast()).load(Relaxed)),
            _ => place.read_volatile(),
        }
    }
}

/// # Safety
///
/// The array is one of the block's, and has the element.
#[inline(always)]
pub(crate) unsafe fn store_shared<T: Plain + AnyBits>(array: *mut T, index: usize, value: T) {
    // SAFETY: each atomic has the size and alignment of the number that it stands for.
    unsafe {
        let place = array.add(index);
        match (T::SCALAR, size_of::<T>()) {
            (true, 1) => AtomicU8::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
            (true, 2) => AtomicU16::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
            (true, 4) => AtomicU32::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
            (true, 8) => AtomicU64::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
            _ => place.write_volatile(value),
        }
    }
}

/// Only the CPU device keeps track of raw pointers.
#[inline(always)]
pub(crate) fn expose_shared<T>(_: *mut T) {}
