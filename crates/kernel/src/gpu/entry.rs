//! What a kernel's entry point on a GPU is made of.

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
carriers!(256: Words<32>, 512: Words<64>, 1024: Words<128>);

/// The size of the parameter that carries a `T`.
pub const fn carrier_size<T>() -> usize {
    match size_of::<T>() {
        0 => 0,
        size => size.next_power_of_two(),
    }
}

/// # Safety
///
/// The carrier starts with the bytes of a `T`.
#[inline(always)]
pub unsafe fn unpack<C, T>(carrier: C) -> T {
    // SAFETY: the caller vouches for the bytes.
    unsafe { (&raw const carrier).cast::<T>().read_unaligned() }
}
