//! The float methods of `std`, on every device.

#[cfg(any(target_arch = "nvptx64", target_arch = "amdgpu"))]
mod gpu;
#[cfg(any(offload_device, test))]
#[allow(
    dead_code,
    reason = "only a GPU's own target needs those that `std` writes in Rust"
)]
pub(crate) mod software;

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use crate::plain::{AnyBits, Plain};
use crate::sync::Shuffle;

macro_rules! float_trait {
    ($(fn $name:ident(self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        /// `f32` or `f64`, for kernels that are generic over precision.
        ///
        /// A kernel for one precision does not need this trait, since both types have `std`'s methods on every device.
        /// None of the methods panics.
        ///
        /// ```
        /// use offload_rt::kernel::*;
        /// use offload_rt::offload;
        ///
        /// #[offload_kernel]
        /// fn wrap_roots<T: Float>(period: f64, data: Disjoint<T>) {
        ///     for (_, x) in data {
        ///         *x = x.sqrt().fmod(T::from_f64(period));
        ///     }
        /// }
        ///
        /// let (mut single, mut double) = ([6.25_f32], [6.25_f64]);
        /// offload! { kernel = wrap_roots, over = 1, args = (2.0, &mut single) }
        /// offload! { kernel = wrap_roots, over = 1, args = (2.0, &mut double) }
        /// assert_eq!((single[0].to_f64(), double[0]), (0.5, 0.5));
        /// ```
        pub trait Float:
            Plain + AnyBits + Shuffle + Default + PartialOrd + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign
        {
            /// Returns the value of this type that is nearest to an `f64`. See [the trait's example](Float).
            fn from_f64(value: f64) -> Self;

            /// Returns the same value as an `f64`. See [the trait's example](Float).
            fn to_f64(self) -> f64;

            /// Returns the remainder `self % divisor`. See [the trait's example](Float).
            fn fmod(self, divisor: Self) -> Self;

            $(
                #[doc = concat!("Does the same as `f64::", stringify!($name), "`. See [the trait's example](Float).")]
                fn $name(self $(, $argument: $type)*) -> $result;
            )*
        }

        float_trait!(@for f32: $(fn $name(self $(, $argument: $type)*) -> $result;)*);
        float_trait!(@for f64: $(fn $name(self $(, $argument: $type)*) -> $result;)*);
    };
    (@for $float:ident: $(fn $name:ident(self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        // Were an inherent method missing, its twin here would call itself.
        #[deny(unconditional_recursion)]
        impl Float for $float {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn fmod(self, divisor: Self) -> Self {
                self % divisor
            }

            $(
                #[inline(always)]
                fn $name(self $(, $argument: $type)*) -> $result {
                    <$float>::$name(self $(, $argument)*)
                }
            )*
        }
    };
}

float_trait! {
    fn abs(self) -> Self;
    fn signum(self) -> Self;
    fn recip(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn trunc(self) -> Self;
    fn fract(self) -> Self;
    fn sqrt(self) -> Self;
    fn cbrt(self) -> Self;
    fn exp(self) -> Self;
    fn exp2(self) -> Self;
    fn exp_m1(self) -> Self;
    fn ln(self) -> Self;
    fn log2(self) -> Self;
    fn log10(self) -> Self;
    fn ln_1p(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn tan(self) -> Self;
    fn asin(self) -> Self;
    fn acos(self) -> Self;
    fn atan(self) -> Self;
    fn sinh(self) -> Self;
    fn cosh(self) -> Self;
    fn tanh(self) -> Self;
    fn asinh(self) -> Self;
    fn acosh(self) -> Self;
    fn atanh(self) -> Self;
    fn sin_cos(self) -> (Self, Self);
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn hypot(self, other: Self) -> Self;
    fn atan2(self, other: Self) -> Self;
    fn log(self, base: Self) -> Self;
    fn powf(self, exponent: Self) -> Self;
    fn powi(self, exponent: i32) -> Self;
    fn div_euclid(self, divisor: Self) -> Self;
    fn rem_euclid(self, divisor: Self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
}
