//! What a kernel's entry point on a GPU is made of.

use core::mem::MaybeUninit;

use crate::index::Position;
use crate::report::PanicReport;

/// Starts a thread.
///
/// # Safety
///
/// The arguments are the kernel's first two parameters.
#[inline(always)]
pub unsafe fn enter(report: *mut PanicReport, tag: u64) -> Position {
    super::target::remember_report(report, tag);
    super::target::position()
}

/// Chooses the parameter type for a value of `BYTES` bytes.
///
/// rustc passes aggregates to AMD kernels by pointer, which the host cannot honour, but integers and vectors inline.
pub struct Size<const BYTES: usize>;

/// Implemented for zero and the powers of two.
pub trait Carried {
    /// A type of that size.
    type Carrier;
}

/// The parameter type of `BYTES` bytes.
pub type Carrier<const BYTES: usize> = <Size<BYTES> as Carried>::Carrier;

/// A carrier of more than 8 bytes.
#[cfg_attr(target_arch = "amdgpu", repr(simd))]
#[cfg_attr(target_arch = "nvptx64", repr(C))]
#[derive(Clone, Copy)]
pub struct Words<const N: usize>([u64; N]);

macro_rules! carriers {
    ($($bytes:literal: $carrier:ty),*) => {$(
        impl Carried for Size<$bytes> {
            type Carrier = $carrier;
        }
    )*};
}

carriers!(0: (), 1: u8, 2: u16, 4: u32, 8: u64, 16: Words<2>, 32: Words<4>, 64: Words<8>, 128: Words<16>);

/// The largest vector that rustc passes on AMD. A larger value is cut into several parameters.
const PIECE: usize = 128;

/// The size of the parameter that carries a piece of a `T`. It is zero past the end, and rustc omits such parameters.
pub const fn carrier_size<T>(piece: usize) -> usize {
    match size_of::<T>().saturating_sub(piece * PIECE) {
        0 => 0,
        rest @ ..PIECE => rest.next_power_of_two(),
        _ => PIECE,
    }
}

/// Puts a value together again.
///
/// # Safety
///
/// Each call of `put` has been given the next carrier of a `T`.
#[inline(always)]
pub unsafe fn unpack<T>(carriers: impl FnOnce(&mut Pieces<T>)) -> T {
    let mut pieces = Pieces {
        value: MaybeUninit::uninit(),
        filled: 0,
    };
    carriers(&mut pieces);
    // SAFETY: the carriers hold all of the value's bytes.
    unsafe { pieces.value.assume_init() }
}

/// A value that is being put together.
pub struct Pieces<T> {
    value: MaybeUninit<T>,
    filled: usize,
}

impl<T> Pieces<T> {
    /// Appends a carrier's bytes, less those that only pad it.
    #[inline(always)]
    pub fn put<C>(&mut self, carrier: C) {
        let len = size_of::<C>().min(size_of::<T>() - self.filled);
        let end = self
            .value
            .as_mut_ptr()
            .cast::<u8>()
            .wrapping_add(self.filled);
        // SAFETY: both the carrier and the rest of the value have `len` bytes.
        unsafe { end.copy_from_nonoverlapping((&raw const carrier).cast(), len) };
        self.filled += len;
    }
}
