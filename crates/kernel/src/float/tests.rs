//! Compares the GPUs' software functions with `std`, on the host. Both round alike, so the bounds carry over.

use std::vec::Vec;

use super::software::Software;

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

suite!(single, f32, u32);
suite!(double, f64, u64);
