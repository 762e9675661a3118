//! `ln`.

use core::{f32, f64};

use super::Software;
use super::format::{Format, hardware, number, polynomial};

impl Software<f32> {
    #[inline(always)]
    pub(crate) fn ln(x: f32) -> f32 {
        const SERIES: [f32; 8] = [
            -0.4999999,
            0.3333395,
            -0.25001788,
            0.19962062,
            -0.16569914,
            0.14917536,
            -0.14310895,
            0.08739754,
        ];
        if hardware::is_fast_math() {
            return hardware::log2_f32(x) * f32::consts::LN_2;
        }
        let (exponent, mantissa) = x.split();
        let f = mantissa - 1.0;
        let of_mantissa = (polynomial(f, SERIES) * f).mul_add(f, f);
        unless_special(x, exponent.mul_add(f32::consts::LN_2, of_mantissa))
    }
}

impl Software<f64> {
    /// `ln(1 + f) = 2 atanh(s)`, where `s = f / (2 + f)`. Its first term is written as `f - sf`, which hides the error of `s`.
    #[inline(always)]
    pub(crate) fn ln(x: f64) -> f64 {
        const SERIES: [f64; 7] = [
            0.6666666666666735,
            0.3999999999940986,
            0.2857142874349585,
            0.22222198454872322,
            0.18183570732005247,
            0.15313879905189726,
            0.14797725087632543,
        ];
        let (exponent, mantissa) = x.split();
        let f = mantissa - 1.0;
        let s = f * (mantissa + 1.0).near_recip();
        let of_mantissa = polynomial(s * s, SERIES).mul_add(s * s, -f).mul_add(s, f);
        unless_special(x, exponent.mul_add(f64::consts::LN_2, of_mantissa))
    }
}

#[inline(always)]
fn unless_special<T: Format>(x: T, logarithm: T) -> T {
    // Infinity stays, and what is negative becomes NaN.
    let unless_zero = match x.high_word() < T::INFINITY.high_word() {
        true => logarithm,
        false => x.mul_add(T::INFINITY, T::INFINITY),
    };
    if x == number(0.0) {
        -T::INFINITY
    } else {
        unless_zero
    }
}
