//! `exp` and `tanh`.

use core::{f32, f64};

use super::Software;
use super::format::{Format, hardware, polynomial, round_product};

impl Software<f32> {
    /// The hardware gives `2^rest`, and overflows and underflows by itself where the whole part has been limited.
    #[inline(always)]
    pub(crate) fn exp(x: f32) -> f32 {
        const LOG2_E: [f32; 2] = [f32::consts::LOG2_E, 1.925963e-8];
        if hardware::is_fast_math() {
            return hardware::exp2_f32(x * LOG2_E[0]);
        }
        // The last bits of this sum are the exponent of `2^whole`.
        let one = f32::rounder() + 127.0;
        let sum = x.mul_add(LOG2_E[0], one).max(one - 126.0).min(one + 127.0);
        let rest = x.mul_add(LOG2_E[1], x.mul_add(LOG2_E[0], one - sum));
        hardware::exp2_f32(rest) * f32::from_bits(sum.to_bits() << 23)
    }

    #[inline(always)]
    pub(crate) fn tanh(x: f32) -> f32 {
        const SERIES: [f32; 5] = [
            -0.3333328,
            0.13331416,
            -0.05373794,
            0.020634118,
            -0.005700092,
        ];
        let (size, square) = (x.abs(), x * x);
        let near = (polynomial(square, SERIES) * square).mul_add(size, size);
        let growth = hardware::exp2_f32(size * (2.0 * f32::consts::LOG2_E));
        let far = hardware::recip_f32(growth + 1.0).mul_add(-2.0, 1.0);
        if size < 0.625 { near } else { far }.copysign(x)
    }
}

impl Software<f64> {
    #[inline(always)]
    pub(crate) fn exp(x: f64) -> f64 {
        let (exponent, rest, series) = exp_in_parts(x);
        let near_one = series.mul_add(rest, 1.0).mul_add(rest, 1.0);
        let mut power = f64::from_bits(near_one.to_bits().wrapping_add(u64::from(exponent) << 52));
        // A GPU has few units for `f64`. First words are in the same order when read as `f32`, or else NaN.
        let is_normal = f32::from_bits(x.high_word()).abs() < f32::from_bits(708_f64.high_word());
        if !is_normal {
            core::hint::cold_path();
            power = match x {
                ..-750.0 => 0.0,
                ..750.0 => near_one.scaled(exponent),
                _ => x + f64::INFINITY,
            };
        }
        power
    }

    /// It is `m / (m + 2)`, where `m = exp(2x) - 1`.
    #[inline(always)]
    pub(crate) fn tanh(x: f64) -> f64 {
        let (exponent, rest, series) = exp_in_parts(2.0 * x.abs());
        let excess = (series * rest).mul_add(rest, rest);
        let scale = 1_f64.shifted(exponent);
        let above = excess.mul_add(scale, scale - 1.0);
        let recip = (above + 2.0).near_recip();
        let guess = above * recip;
        let ratio = guess
            .mul_add(-above, guess.mul_add(-2.0, above))
            .mul_add(recip, guess);
        if x.abs() > 20.0 { 1.0 } else { ratio }.copysign(x)
    }
}

/// The `e`, the small `r` and the `s` for which `exp(x) = 2^e * (1 + r + s * r^2)`.
#[inline(always)]
fn exp_in_parts(x: f64) -> (u32, f64, f64) {
    // Where it does no harm a constant has only 21 bits, so that it fits in one of NVIDIA's instructions.
    const LOG2_E: f64 = 1.4426946640014648;
    const LN_2: [f64; 2] = [f64::consts::LN_2, 2.319046507662226e-17];
    const SERIES: [f64; 10] = [
        0.5,
        0.1666666666666652,
        0.0416666666666003,
        0.008333333333418406,
        0.0013888888925493402,
        0.00019841269678327092,
        2.480151306372136e-05,
        2.755743480520323e-06,
        2.762260464805877e-07,
        2.5045821416824765e-08,
    ];
    let (whole, exponent) = round_product(x, LOG2_E);
    let rest = whole.mul_add(-LN_2[1], whole.mul_add(-LN_2[0], x));
    (exponent, rest, polynomial(rest, SERIES))
}
