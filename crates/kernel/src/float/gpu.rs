//! Gives `f32` and `f64` the methods that `std` would, in the way that `std` does.
//!
//! They are inherent so that a call means the same as on the host, whichever traits are in scope. LLVM's intrinsics
//! serve where the hardware is exact. Its transcendental ones fail to compile for NVIDIA and are wrong for AMD, so
//! those come from libm.

use core::intrinsics;

use super::Float;

macro_rules! methods {
    ($($name:ident($($argument:ident),*) = $single:path, $double:path;)*) => {
        methods!(@for f32: $($name($($argument),*) = $single;)*);
        methods!(@for f64: $($name($($argument),*) = $double;)*);
    };
    (@for $float:ty: $($name:ident($($argument:ident),*) = $function:path;)*) => {
        #[allow(missing_docs)]
        impl $float {
            $(
                #[rustc_allow_incoherent_impl]
                #[inline(always)]
                pub fn $name(self $(, $argument: Self)*) -> Self {
                    $function(self $(, $argument)*)
                }
            )*

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn fract(self) -> Self {
                self - self.trunc()
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn log(self, base: Self) -> Self {
                self.ln() / base.ln()
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn sin_cos(self) -> (Self, Self) {
                libm::Libm::<Self>::sincos(self)
            }

            /// Squares and multiplies in the order that the host's `powi` does, so that both round alike.
            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn powi(self, exponent: i32) -> Self {
                let (mut power, mut square, mut bits) = (1.0, self, exponent.unsigned_abs());
                while bits != 0 {
                    if bits & 1 == 1 {
                        power *= square;
                    }
                    square *= square;
                    bits >>= 1;
                }
                if exponent < 0 { 1.0 / power } else { power }
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn div_euclid(self, divisor: Self) -> Self {
                let quotient = (self / divisor).trunc();
                if self.fmod(divisor) < 0.0 { quotient - divisor.signum() } else { quotient }
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn rem_euclid(self, divisor: Self) -> Self {
                let remainder = self.fmod(divisor);
                if remainder < 0.0 { remainder + divisor.abs() } else { remainder }
            }
        }
    };
}

methods! {
    floor() = intrinsics::floorf32, intrinsics::floorf64;
    ceil() = intrinsics::ceilf32, intrinsics::ceilf64;
    trunc() = intrinsics::truncf32, intrinsics::truncf64;
    round_ties_even() = intrinsics::round_ties_even_f32, intrinsics::round_ties_even_f64;
    sqrt() = intrinsics::sqrtf32, intrinsics::sqrtf64;
    mul_add(factor, addend) = intrinsics::fmaf32, intrinsics::fmaf64;
    round() = libm::roundf, libm::round;
    cbrt() = libm::cbrtf, libm::cbrt;
    exp() = libm::expf, libm::exp;
    exp2() = libm::exp2f, libm::exp2;
    exp_m1() = libm::expm1f, libm::expm1;
    ln() = libm::logf, libm::log;
    log2() = libm::log2f, libm::log2;
    log10() = libm::log10f, libm::log10;
    ln_1p() = libm::log1pf, libm::log1p;
    sin() = libm::sinf, libm::sin;
    cos() = libm::cosf, libm::cos;
    tan() = libm::tanf, libm::tan;
    asin() = libm::asinf, libm::asin;
    acos() = libm::acosf, libm::acos;
    atan() = libm::atanf, libm::atan;
    sinh() = libm::sinhf, libm::sinh;
    cosh() = libm::coshf, libm::cosh;
    tanh() = libm::tanhf, libm::tanh;
    asinh() = libm::asinhf, libm::asinh;
    acosh() = libm::acoshf, libm::acosh;
    atanh() = libm::atanhf, libm::atanh;
    hypot(other) = libm::hypotf, libm::hypot;
    atan2(other) = libm::atan2f, libm::atan2;
    powf(exponent) = libm::powf, libm::pow;
}
