//! `sin`, `cos` and `atan2`.

use core::{f32, f64};

use super::Software;
use super::format::{Format, hardware, number, polynomial, round_product};

impl Software<f32> {
    #[inline(always)]
    pub(crate) fn sin(x: f32) -> f32 {
        match hardware::is_fast_math() {
            true => hardware::sin_f32(x),
            false => Self::sine_after(x.abs(), 0).flipped(x.high_word()),
        }
    }

    #[inline(always)]
    pub(crate) fn cos(x: f32) -> f32 {
        match hardware::is_fast_math() {
            true => hardware::cos_f32(x),
            false => Self::sine_after(x.abs(), 1),
        }
    }

    /// The sine of a positive angle and some more quarter turns.
    #[inline(always)]
    fn sine_after(x: f32, more: u32) -> f32 {
        const SINE: [f32; 3] = [-0.16666654, 0.008332108, -0.00019508234];
        const COSINE: [f32; 5] = [1.0, -0.5, 0.041666646, -0.0013887299, 2.4430285e-05];
        let (mut quarters, mut rest) =
            reduce(x, [f32::consts::FRAC_PI_2, -4.371139e-8, -1.7151245e-15]);
        if x >= 65536.0 {
            core::hint::cold_path();
            let (bits, fraction) = (x.to_bits(), 0x7F_FFFF);
            let left;
            (quarters, left) = reduce_exactly(
                (bits & fraction | (fraction + 1)).into(),
                (bits >> 23).cast_signed() - 150,
            );
            // An infinity becomes NaN.
            rest = x.mul_add(
                0.0,
                (left >> 64) as i64 as f32 * f32::consts::FRAC_PI_2.shifted(64_u32.wrapping_neg()),
            );
        }
        let (quarters, square) = (quarters.wrapping_add(more), rest * rest);
        let sine = (polynomial(square, SINE) * square).mul_add(rest, rest);
        if quarters & 1 == 0 {
            sine
        } else {
            polynomial(square, COSINE)
        }
        .flipped(quarters << 30)
    }

    #[inline(always)]
    pub(crate) fn atan2(y: f32, x: f32) -> f32 {
        const SERIES: [f32; 8] = [
            -0.33333153,
            0.19993767,
            -0.14211005,
            0.106657974,
            -0.07551761,
            0.043206424,
            -0.016364552,
            0.002919844,
        ];
        atan2(y, x, SERIES)
    }
}

impl Software<f64> {
    #[inline(always)]
    pub(crate) fn sin(x: f64) -> f64 {
        Self::sine_after(x.abs(), 0).flipped(x.high_word())
    }

    #[inline(always)]
    pub(crate) fn cos(x: f64) -> f64 {
        Self::sine_after(x.abs(), 1)
    }

    /// As for `f32`, but loading a series costs less than summing both.
    #[inline(always)]
    fn sine_after(x: f64, more: u32) -> f64 {
        #[repr(align(16))]
        struct Series([f64; 6]);
        const SINE_AND_COSINE: &[Series; 2] = &[
            Series([
                -0.16666666666666627,
                0.008333333333321074,
                -0.0001984126982870342,
                2.7557313300413683e-06,
                -2.5050695747400782e-08,
                1.5893127731696966e-10,
            ]),
            Series([
                -0.4999999999999934,
                0.04166666666646906,
                -0.0013888888869068212,
                2.480157811462782e-05,
                -2.755515778190483e-07,
                2.062568206492856e-09,
            ]),
        ];
        let (mut quarters, mut rest) = reduce(
            x,
            [
                f64::consts::FRAC_PI_2,
                6.123233995736766e-17,
                -1.4973849048591698e-33,
            ],
        );
        if x.high_word() >= 1e9_f64.high_word() {
            core::hint::cold_path();
            let (bits, fraction) = (x.to_bits(), (1 << 52) - 1);
            let left;
            (quarters, left) =
                reduce_exactly(bits & fraction | (fraction + 1), (bits >> 52) as i32 - 1075);
            // Both parts have the same sign, so their sum loses nothing.
            let (size, unit) = (left.unsigned_abs(), 1_f64.shifted(64_u32.wrapping_neg()));
            let size = (size as u64 as f64).mul_add(unit, (size >> 64) as u64 as f64);
            rest = x
                .mul_add(0.0, size * (f64::consts::FRAC_PI_2 * unit))
                .flipped((left >> 96) as u32);
        }
        let (quarters, square) = (quarters.wrapping_add(more), rest * rest);
        let first = if quarters & 1 == 0 { rest } else { 1.0 };
        let series = polynomial(square, SINE_AND_COSINE[quarters as usize & 1].0);
        (series * square)
            .mul_add(first, first)
            .flipped(quarters << 30)
    }

    #[inline(always)]
    pub(crate) fn atan2(y: f64, x: f64) -> f64 {
        const SERIES: [f64; 19] = [
            -0.33333333333331855,
            0.19999999999754514,
            -0.14285714271310782,
            0.11111110678151066,
            -0.09090901226322345,
            0.0769221283902933,
            -0.06665859714686924,
            0.0587730442243339,
            -0.052392200769993354,
            0.04673911706414409,
            -0.04092552937722168,
            0.0340663330851842,
            -0.025824829567327658,
            0.016976043093981773,
            -0.00918305131544207,
            0.0038551498855216764,
            -0.0011637635558002027,
            0.00022295207984543845,
            -2.0251162607877467e-05,
        ];
        atan2(y, x, SERIES)
    }
}

/// The nearest number of quarter turns, and the angle that is left. `quarter` is the sum of its parts.
#[inline(always)]
fn reduce<T: Format>(x: T, quarter: [T; 3]) -> (u32, T) {
    let (whole, quarters) = round_product(x, number(f64::consts::FRAC_2_PI));
    let rest = whole.mul_add(-quarter[1], whole.mul_add(-quarter[0], x));
    (quarters, whole.mul_add(-quarter[2], rest))
}

/// The same for `mantissa * 2^exponent`, however large. What is left counts in `2^-128` of a quarter turn.
#[inline(always)]
fn reduce_exactly(mantissa: u64, exponent: i32) -> (u32, i128) {
    /// The bits of `1 / 2π`, from 64 places before the point.
    const TURNS: &[u64; 20] = &[
        0,
        0x28be60db9391054a,
        0x7f09d5f47d4d3770,
        0x36d8a5664f10e410,
        0x7f9458eaf7aef158,
        0x6dc91b8e909374b8,
        0x01924bba82746487,
        0x3f877ac72c4a69cf,
        0xba208d7d4baed121,
        0x3a671c09ad17df90,
        0x4e64758e60d4ce7d,
        0x272117e2ef7e4a0e,
        0xc7fe25fff7816603,
        0xfbcbc462d6829b47,
        0xdb4d9fb3c9f2c26d,
        0xd3d18fd9a797fa8b,
        0x5d49eeb1faf97c5e,
        0xcf41ce7de294a4ba,
        0x9afed7ec47e35742,
        0x1580cc11bf1edaea,
    ];
    // Earlier bits give whole turns, and those after the next 192 give too little to matter.
    let skipped = (exponent + 64).cast_unsigned();
    let (first, shift) = ((skipped as usize / 64).min(TURNS.len() - 4), skipped % 64);
    let word = |index: usize| {
        TURNS[first + index] << shift | TURNS[first + index + 1] >> 1 >> (63 - shift)
    };
    let product = |index| u128::from(word(index)) * u128::from(mantissa);
    let turns = (product(0) << 64)
        .wrapping_add(product(1))
        .wrapping_add(product(2) >> 64);
    (
        (turns.wrapping_add(1 << 125) >> 126) as u32,
        (turns << 2).cast_signed(),
    )
}

/// The series is that of `atan` from 0 to 1, after its first term. The other seven octants are mirror images.
#[inline(always)]
fn atan2<T: Format, const N: usize>(y: T, x: T, series: [T; N]) -> T {
    let is_steep = y.abs() > x.abs();
    let (short, long) = if is_steep {
        (x.abs(), y.abs())
    } else {
        (y.abs(), x.abs())
    };
    let mut slope = short / long;
    if short == long {
        slope = number(if long == number(0.0) { 0.0 } else { 1.0 });
    }
    let square = slope * slope;
    let mut angle = (polynomial(square, series) * square).mul_add(slope, slope);
    if is_steep {
        angle = number::<T>(f64::consts::FRAC_PI_2) - angle;
    }
    if x.high_word().cast_signed() < 0 {
        angle = number::<T>(f64::consts::PI) - angle;
    }
    angle.copysign(y)
}
