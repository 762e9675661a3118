//! The float functions that GPUs have no exact instruction for.
//!
//! LLVM's own versions fail to compile for NVIDIA and are wrong for AMD, so the common ones are written here and the others come from libm.
//! They are also built for the host's tests, which compare them with `std` without a GPU.

mod circular;
mod exponential;
mod format;
mod logarithm;
mod power;
#[cfg(test)]
mod tests;

use core::marker::PhantomData;

use libm::Libm;

/// Has a function for each such method of `T`.
pub(crate) struct Software<T>(PhantomData<T>);

macro_rules! functions {
    ($table:tt) => {
        functions!(f32 $table);
        functions!(f64 $table);
    };
    ($float:ty { $($name:ident($($argument:ident),*) = $libm:ident,)* }) => {
        impl Software<$float> {
            $(
                #[inline(always)]
                pub(crate) fn $name($($argument: $float),*) -> $float {
                    Libm::<$float>::$libm($($argument),*)
                }
            )*

            /// libm returns a number for some arguments below -1.
            #[inline(always)]
            pub(crate) fn acosh(x: $float) -> $float {
                if x < 1.0 { <$float>::NAN } else { Libm::<$float>::acosh(x) }
            }

            #[inline(always)]
            pub(crate) fn fract(x: $float) -> $float {
                x - x.trunc()
            }

            #[inline(always)]
            pub(crate) fn log(x: $float, base: $float) -> $float {
                Self::ln(x) / Self::ln(base)
            }

            #[inline(always)]
            pub(crate) fn sin_cos(x: $float) -> ($float, $float) {
                (Self::sin(x), Self::cos(x))
            }

            /// Squares and multiplies in the order that the host's `powi` does, so that both round alike.
            #[inline(always)]
            pub(crate) fn powi(x: $float, exponent: i32) -> $float {
                let (mut power, mut square, mut bits) = (1.0, x, exponent.unsigned_abs());
                while bits != 0 {
                    if bits & 1 == 1 {
                        power *= square;
                    }
                    square *= square;
                    bits >>= 1;
                }
                if exponent < 0 { 1.0 / power } else { power }
            }

            #[inline(always)]
            pub(crate) fn div_euclid(x: $float, y: $float) -> $float {
                let quotient = (x / y).trunc();
                if Self::fmod(x, y) < 0.0 { quotient - y.signum() } else { quotient }
            }

            #[inline(always)]
            pub(crate) fn rem_euclid(x: $float, y: $float) -> $float {
                let remainder = Self::fmod(x, y);
                if remainder < 0.0 { remainder + y.abs() } else { remainder }
            }
        }
    };
}

functions!({
    round(x) = round,
    cbrt(x) = cbrt,
    exp2(x) = exp2,
    exp_m1(x) = expm1,
    log2(x) = log2,
    log10(x) = log10,
    ln_1p(x) = log1p,
    tan(x) = tan,
    asin(x) = asin,
    acos(x) = acos,
    atan(x) = atan,
    sinh(x) = sinh,
    cosh(x) = cosh,
    asinh(x) = asinh,
    atanh(x) = atanh,
    fmod(x, y) = fmod,
    hypot(x, y) = hypot,
});
