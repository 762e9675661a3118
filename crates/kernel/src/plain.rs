//! What some types promise beyond being `Copy`.

use core::sync::atomic;

use crate::atomic::{AtomicF32, AtomicF64};

/// Data that means the same on the host and on every device, so that copying its bytes moves it.
///
/// Numbers, `bool`, `char` and arrays of plain data are plain. So is a struct of plain fields with `#[repr(C)]` and
/// `#[derive(Clone, Copy, Plain)]`.
///
/// # Safety
///
/// The type holds no pointer and no interior mutability, all-zero bytes are a valid value, and its size and field
/// offsets are the same on every target. It may have padding.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data",
    note = "plain data is a number, `bool`, `char`, an array, or a `#[repr(C)]` struct with `#[derive(Clone, Copy, Plain)]`"
)]
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    /// Whether the type is a number, `bool` or `char`.
    #[doc(hidden)]
    const SCALAR: bool = false;
}

/// The types that may start as zeros in a new buffer or an output: [`Plain`] data, atomics, and arrays of atomics.
///
/// # Safety
///
/// As for [`Plain`], except that the type may be made of atomics, and then `ATOMIC` is true.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot start as zeros",
    label = "neither plain data nor an atomic",
    note = "for a buffer of any other `Copy` type use `Buffer::new`, and pass an output without `Output`",
    note = "plain data is a number, `bool`, `char`, an array, or a `#[repr(C)]` struct with `#[derive(Clone, Copy, Plain)]`"
)]
pub unsafe trait Element: Send + Sync + Sized + 'static {
    /// Whether a kernel can change the value through a shared reference, so that it must be copied back.
    const ATOMIC: bool;
}

/// Types for which any bytes are a valid value, as shared memory needs: it starts with unspecified contents.
///
/// `#[derive(Plain)]` implements this for a struct when all its fields have it.
///
/// # Safety
///
/// Every bit pattern is a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in shared memory",
    label = "not every bit pattern is a valid value",
    note = "use numbers, numeric atomics, or arrays and plain structs of them; for `bool` use `u8`"
)]
pub unsafe trait AnyBits: Send + Sync + Sized + 'static {}

/// Types that threads may change through a shared reference.
///
/// # Safety
///
/// Every access that a shared reference allows is atomic, and the type is not [`Plain`].
pub unsafe trait Atomic: Element {}

/// An atomic that holds a number.
///
/// # Safety
///
/// It has the size and the valid values of that number.
pub unsafe trait AtomicNumber: Atomic {
    /// What it holds.
    type Number: HasAtomic<Atomic = Self>;
}

/// A number for which there is an atomic.
pub trait HasAtomic: Plain {
    /// That atomic.
    type Atomic: AtomicNumber<Number = Self>;
}

#[diagnostic::do_not_recommend]
// SAFETY: `Plain` promises all that `Element` does, and rules out interior mutability.
unsafe impl<T: Plain> Element for T {
    const ATOMIC: bool = false;
}

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: AnyBits, const N: usize> AnyBits for [T; N] {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: a scalar whose zero is valid. GPUs have 64-bit pointers, like the hosts that drive them.
        unsafe impl Plain for $type {
            const SCALAR: bool = true;
        }
    )*};
}

macro_rules! atomic {
    ($($type:ty),*) => {$(
        // SAFETY: laid out as the scalar that it holds.
        unsafe impl Element for $type {
            const ATOMIC: bool = true;
        }
        // SAFETY: it is an atomic.
        unsafe impl Atomic for $type {}
        // SAFETY: an array is its elements and nothing else.
        unsafe impl<const N: usize> Element for [$type; N] {
            const ATOMIC: bool = true;
        }
    )*};
}

macro_rules! numbers {
    ($kind:ident: $($type:ty),*) => {
        $kind!($($type),*);
        $(
            // SAFETY: any bits are a number.
            unsafe impl AnyBits for $type {}
        )*
    };
}

macro_rules! atomic_numbers {
    ($($atomic:ty: $number:ty),*) => {
        numbers!(atomic: $($atomic),*);
        $(
            // SAFETY: it is laid out as the number.
            unsafe impl AtomicNumber for $atomic {
                type Number = $number;
            }
            impl HasAtomic for $number {
                type Atomic = $atomic;
            }
        )*
    };
}

plain!(bool, char);
numbers!(plain: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
atomic!(atomic::AtomicBool);
atomic_numbers! {
    AtomicF32: f32, AtomicF64: f64,
    atomic::AtomicU8: u8, atomic::AtomicU16: u16, atomic::AtomicU32: u32, atomic::AtomicU64: u64, atomic::AtomicUsize: usize,
    atomic::AtomicI8: i8, atomic::AtomicI16: i16, atomic::AtomicI32: i32, atomic::AtomicI64: i64, atomic::AtomicIsize: isize
}

// SAFETY: it has no bytes.
unsafe impl Plain for () {}
