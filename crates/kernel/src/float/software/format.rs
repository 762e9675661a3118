//! What the float functions need to know of `f32` and `f64`, and of the hardware.
//!
//! Every polynomial in those functions is a minimax fit of its result's relative error, with the lowest power first.

#[cfg(not(offload_device))]
pub(super) use super::tests::hardware;
use crate::float::Float;
#[cfg(offload_device)]
pub(super) use crate::target as hardware;

pub(super) trait Format: Float {
    /// The bits of the mantissa that are stored.
    const PRECISION: i32;
    /// The exponent of the largest number.
    const MAX_EXPONENT: i32;
    const INFINITY: Self;
    const NAN: Self;

    /// The last 32 bits.
    fn low_word(self) -> u32;

    /// The first 32 bits, with the sign and the exponent.
    fn high_word(self) -> u32;

    fn with_high_word(self, word: u32) -> Self;

    /// `1 / self` within a unit in the last place, if both are normal numbers.
    fn near_recip(self) -> Self;

    /// Where the exponent starts in the high word.
    const SHIFT: i32 = Self::PRECISION % 32;

    /// Adding this rounds a number to an integer, and leaves that in the low word.
    #[inline(always)]
    fn rounder() -> Self {
        Self::from_f64((3_u64 << (Self::PRECISION - 1)) as f64)
    }

    /// Times `2^exponent`, if it stays a normal number. Only the exponent's last bits count.
    #[inline(always)]
    fn shifted(self, exponent: u32) -> Self {
        self.with_high_word(self.high_word().wrapping_add(exponent << Self::SHIFT))
    }

    /// Times `2^exponent`, for a number near one and a result of up to twice the normal range.
    #[inline(always)]
    fn scaled(self, exponent: u32) -> Self {
        let exponent = exponent.cast_signed() << 16 >> 16;
        let half = exponent >> 1;
        self.shifted(half.cast_unsigned())
            * number::<Self>(1.0).shifted((exponent - half).cast_unsigned())
    }

    /// Negates it if the word's first bit is set.
    #[inline(always)]
    fn flipped(self, sign: u32) -> Self {
        self.with_high_word(self.high_word() ^ sign & 1 << 31)
    }

    #[inline(always)]
    fn is_positive_normal(self) -> bool {
        let least = 1 << Self::SHIFT;
        self.high_word().wrapping_sub(least) < Self::INFINITY.high_word() - least
    }

    /// The `e` and the `m` near one, from `sqrt(1/2)` to `sqrt(2)`, of a positive number `2^e * m`.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let (mut normal, mut offset) = (self, 0);
        if self.high_word() < 1 << Self::SHIFT {
            (normal, offset) = (self * number::<Self>(1.0).shifted(64), 64);
        }
        let least = number::<Self>(core::f64::consts::FRAC_1_SQRT_2).high_word();
        let exponent = normal.high_word().wrapping_sub(least).cast_signed() >> Self::SHIFT;
        (
            Self::from_integer(exponent - offset),
            normal.shifted(exponent.wrapping_neg().cast_unsigned()),
        )
    }

    fn from_integer(integer: i32) -> Self;
}

impl Format for f32 {
    const PRECISION: i32 = 23;
    const MAX_EXPONENT: i32 = 127;
    const INFINITY: Self = Self::INFINITY;
    const NAN: Self = Self::NAN;

    #[inline(always)]
    fn low_word(self) -> u32 {
        self.to_bits()
    }

    #[inline(always)]
    fn high_word(self) -> u32 {
        self.to_bits()
    }

    #[inline(always)]
    fn with_high_word(self, word: u32) -> Self {
        Self::from_bits(word)
    }

    #[inline(always)]
    fn near_recip(self) -> Self {
        hardware::recip_f32(self)
    }

    #[inline(always)]
    fn from_integer(integer: i32) -> Self {
        integer as Self
    }
}

impl Format for f64 {
    const PRECISION: i32 = 52;
    const MAX_EXPONENT: i32 = 1023;
    const INFINITY: Self = Self::INFINITY;
    const NAN: Self = Self::NAN;

    #[inline(always)]
    fn low_word(self) -> u32 {
        self.to_bits() as u32
    }

    #[inline(always)]
    fn high_word(self) -> u32 {
        (self.to_bits() >> 32) as u32
    }

    #[inline(always)]
    fn with_high_word(self, word: u32) -> Self {
        Self::from_bits(u64::from(word) << 32 | u64::from(self.low_word()))
    }

    /// One step of third order triples the hardware's 19 bits.
    #[inline(always)]
    fn near_recip(self) -> Self {
        let guess = hardware::recip_f64(self);
        let error = guess.mul_add(-self, 1.0);
        guess.mul_add(error.mul_add(error, error), guess)
    }

    #[inline(always)]
    fn from_integer(integer: i32) -> Self {
        integer.into()
    }
}

#[inline(always)]
pub(super) fn number<T: Float>(value: f64) -> T {
    T::from_f64(value)
}

#[inline(always)]
pub(super) fn polynomial<T: Float, const N: usize>(x: T, coefficients: [T; N]) -> T {
    let (mut sum, mut power) = (coefficients[N - 1], N - 1);
    while power > 0 {
        power -= 1;
        sum = sum.mul_add(x, coefficients[power]);
    }
    sum
}

/// The integer nearest to `x * factor`, as a float and as a word whose last 16 bits are right.
#[inline(always)]
pub(super) fn round_product<T: Format>(x: T, factor: T) -> (T, u32) {
    let sum = x.mul_add(factor, T::rounder());
    (sum - T::rounder(), sum.low_word())
}
