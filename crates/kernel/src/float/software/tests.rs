//! Compares the GPUs' software functions with `std`, on the host. Only the hardware's approximations are modelled.

use std::vec::Vec;

use super::Software;

/// The approximations, about as wrong as NVIDIA's documentation allows.
pub(super) mod hardware {
    /// Off by a unit in the last place, in a direction that the argument decides, and without subnormal numbers.
    fn spoil(result: f32, x: f32) -> f32 {
        match result.is_normal() && result != 1.0 {
            true if x.to_bits().count_ones().is_multiple_of(2) => result.next_up().min(f32::MAX),
            true => result.next_down(),
            false if result.is_subnormal() => 0.0,
            false => result,
        }
    }

    pub fn exp2_f32(x: f32) -> f32 {
        spoil(x.exp2(), x)
    }

    pub fn recip_f32(x: f32) -> f32 {
        spoil(x.recip(), x)
    }

    pub fn recip_f64(x: f64) -> f64 {
        let first_word = |x: f64| f64::from_bits(x.to_bits() >> 32 << 32);
        first_word(first_word(x).recip())
    }

    pub fn is_fast_math() -> bool {
        false
    }

    pub use libm::{cosf as cos_f32, log2f as log2_f32, sinf as sin_f32};
}

macro_rules! suite {
    ($module:ident, $float:ident, $bits:ident) => {
        mod $module {
            use super::*;

            type Gpu = Software<$float>;

            fn inputs() -> Vec<$float> {
                let mut random = fastrand::Rng::with_seed(1);
                let special = [
                    0.0,
                    0.5,
                    1.0,
                    1.5,
                    2.0,
                    2.5,
                    $float::MIN_POSITIVE,
                    $float::MAX,
                    $float::INFINITY,
                    $float::NAN,
                ];
                let mut inputs: Vec<_> = special.into_iter().flat_map(|x| [x, -x]).collect();
                for _ in 0..5000 {
                    let unit = 2.0 * random.$float() - 1.0;
                    inputs.extend([
                        unit,
                        10.0 * unit,
                        800.0 * unit,
                        $float::from_bits(random.$bits(..)),
                    ]);
                }
                inputs
            }

            fn pairs() -> Vec<($float, $float)> {
                let inputs = inputs();
                let special = inputs[..20]
                    .iter()
                    .flat_map(|&x| inputs[..20].iter().map(move |&y| (x, y)));
                special
                    .chain(inputs.iter().copied().zip(inputs[37..].iter().copied()))
                    .collect()
            }

            #[track_caller]
            fn assert_close(
                name: &str,
                input: impl core::fmt::Debug,
                ours: $float,
                std: $float,
                ulps: $bits,
            ) {
                let close = ours.to_bits().abs_diff(std.to_bits()) <= ulps
                    || (ours.is_nan() && std.is_nan());
                assert!(close, "{name}({input:?}) is {ours:?}, but {std:?} in std");
            }

            macro_rules! compare {
                ($name:ident, $ulps:literal, $domain:expr) => {
                    for x in inputs().into_iter().filter($domain) {
                        assert_close(stringify!($name), x, Gpu::$name(x), x.$name(), $ulps);
                    }
                };
                ($name:ident(x, y), $ulps:literal) => {
                    for (x, y) in pairs() {
                        assert_close(
                            stringify!($name),
                            (x, y),
                            Gpu::$name(x, y),
                            x.$name(y),
                            $ulps,
                        );
                    }
                };
                ($name:ident, $ulps:literal) => {
                    compare!($name, $ulps, |_| true)
                };
            }

            #[test]
            fn rounding_and_remainders_are_exact() {
                compare!(round, 0);
                compare!(fract, 0);
                compare!(div_euclid(x, y), 0);
                compare!(rem_euclid(x, y), 0);
                for (x, y) in pairs() {
                    assert_close("fmod", (x, y), Gpu::fmod(x, y), x % y, 0);
                }
            }

            #[test]
            fn powers_and_logarithms_are_within_the_bound() {
                compare!(cbrt, 4);
                compare!(exp, 4);
                compare!(exp2, 4);
                compare!(exp_m1, 4);
                compare!(ln, 4);
                compare!(log2, 4);
                compare!(log10, 4);
                compare!(ln_1p, 4);
                compare!(log(x, y), 4);
                compare!(powf(x, y), 4);
                compare!(hypot(x, y), 4);
                for (x, n) in inputs().into_iter().zip((-40..=40).cycle()) {
                    assert_close("powi", (x, n), Gpu::powi(x, n), x.powi(n), 4);
                }
            }

            #[test]
            fn circular_functions_are_within_the_bound() {
                compare!(sin, 4);
                compare!(cos, 4);
                compare!(tan, 4);
                compare!(asin, 4);
                compare!(acos, 4);
                compare!(atan, 4);
                compare!(atan2(x, y), 4);
                for x in inputs() {
                    assert_close("sin_cos.0", x, Gpu::sin_cos(x).0, x.sin(), 4);
                    assert_close("sin_cos.1", x, Gpu::sin_cos(x).1, x.cos(), 4);
                }
            }

            /// Where the product magnifies the logarithm's error most, and where the result leaves the normal numbers.
            #[test]
            fn the_hardest_powers_are_within_the_bound() {
                let mut random = fastrand::Rng::with_seed(2);
                for _ in 0..100_000 {
                    let x = 0.65 + 0.8 * random.$float();
                    let exponent = $float::MAX_EXP as $float * (0.8 + 0.4 * random.$float());
                    for y in [exponent / x.log2(), -exponent / x.log2()] {
                        assert_close("powf", (x, y), Gpu::powf(x, y), x.powf(y), 4);
                        let (x, y) = (-x, y.round());
                        assert_close("powf", (x, y), Gpu::powf(x, y), x.powf(y), 4);
                    }
                }
            }

            #[test]
            fn angles_near_a_quarter_turn_keep_their_digits() {
                let counts = (0..50_000).chain((0..60).map(|bits| 3_u64 << bits));
                let angles = counts.map(|it| (it as f64 * core::f64::consts::FRAC_PI_2) as $float);
                for x in angles {
                    assert_close("sin", x, Gpu::sin(x), x.sin(), 4);
                    assert_close("cos", x, Gpu::cos(x), x.cos(), 4);
                }
            }

            #[test]
            fn what_users_take_to_be_exact_is() {
                let quarter = core::$float::consts::FRAC_PI_2;
                assert_eq!(
                    [
                        Gpu::exp(0.0),
                        Gpu::cos(0.0),
                        Gpu::sin(quarter),
                        Gpu::tanh(30.0)
                    ],
                    [1.0; 4]
                );
                assert_eq!(
                    [Gpu::ln(1.0), Gpu::sin(0.0), Gpu::tanh(0.0)].map($float::to_bits),
                    [0; 3]
                );
                assert_eq!(
                    [Gpu::atan2(3.0, 0.0), Gpu::atan2(0.0, -3.0)],
                    [quarter, 2.0 * quarter]
                );
                for n in -149..128 {
                    assert_eq!(Gpu::powf(2.0, n as $float), 2_f64.powi(n) as $float);
                }
            }

            /// `std` computes the inverses by formulas that lose digits or overflow outside these ranges.
            #[test]
            fn hyperbolic_functions_are_within_the_bound() {
                compare!(sinh, 4);
                compare!(cosh, 4);
                compare!(tanh, 4);
                compare!(asinh, 4, |x| !(1e18..=$float::MAX).contains(&x.abs()));
                compare!(acosh, 4, |x| !(1.0..1.1).contains(x)
                    && !(1e18..=$float::MAX).contains(x));
                compare!(atanh, 4, |x| !(-1.0..-0.8).contains(x));
            }
        }
    };
}

/// No `f64` is nearer to a quarter turn. `std` is eight units off here, so the value is from arithmetic with more digits.
#[test]
fn the_hardest_angle_keeps_its_digits() {
    let cosine = Software::<f64>::cos(6381956970095103.0 * 2_f64.powi(797));
    assert!(
        cosine
            .to_bits()
            .abs_diff((-4.687165924254628e-19_f64).to_bits())
            <= 2,
        "{cosine:e}"
    );
}

suite!(single, f32, u32);
suite!(double, f64, u64);
