//! Float methods in a kernel agree with `std` on the host, within the bounds that docs/kernels.md states.

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    macro_rules! functions {
        (|$x:ident, $y:ident| exact: [$($exact:expr),*], close: [$($close:expr),*]) => {
            pub const EXACT: usize = [$(stringify!($exact)),*].len();
            pub const NAMES: &[&str] = &[$(stringify!($exact),)* $(stringify!($close)),*];

            pub fn all<T: Float>($x: T, $y: T) -> [T; NAMES.len()] {
                [$($exact,)* $($close),*]
            }
        };
    }

    functions! { |x, y|
        exact: [
            x + y, x * y, x / y, x * y + x, x.mul_add(y, x), x.sqrt(), x.recip(), x.abs(), x.signum(), x.copysign(y),
            x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(),
            x.fmod(y), x.rem_euclid(y), x.div_euclid(y), x.abs().min(y.abs()), x.abs().max(y.abs())
        ],
        close: [
            x.cbrt(), x.hypot(y), x.powf(y), x.powi((y.to_f64() as i32).clamp(-30, 30)),
            x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.log10(), x.ln_1p(), x.log(y),
            x.sin(), x.cos(), x.sin_cos().0, x.sin_cos().1, x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y),
            x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh()
        ]
    }

    #[offload_kernel(instances(<f32>, <f64>))]
    pub fn evaluate<T: Float>(inputs: &[[T; 2]], results: Disjoint<[T; NAMES.len()]>) {
        for (i, results) in results {
            *results = all(inputs[i][0], inputs[i][1]);
        }
    }

    const fn wrap(angle: f32, turn: f32) -> f32 {
        angle % turn
    }

    const SLOTS: usize = 4;

    #[offload_kernel]
    pub fn remainders(x: &[f32], y: f32, out: Disjoint<[f64; 14 % (2 * SLOTS)]>) {
        for (i, out) in out {
            let mut wide = f64::from(x[i]) * 1e12;
            wide %= f64::from(y);
            let (by_reference, mut slot) = (x.iter().map(|x| x % y).sum::<f32>(), i + 9);
            slot %= SLOTS;
            let folded = const { wrap(1e10, 3.0) };
            *out = [
                (x[i] % y).into(),
                wrap(x[i], y).into(),
                by_reference.into(),
                wide,
                folded.into(),
                slot as f64,
            ];
        }
    }

    /// Has no `Float` in scope, and a trait of its own whose method has the name of a float method.
    pub mod without_the_trait {
        use offload_rt::kernel::{Disjoint, offload_kernel};

        trait Real {
            fn sqrt(self) -> Self;
        }

        impl Real for f64 {
            fn sqrt(self) -> Self {
                f64::sqrt(self)
            }
        }

        #[offload_kernel]
        pub fn roots(values: Disjoint<f64>) {
            for (_, value) in values {
                *value = Real::sqrt(*value).floor();
            }
        }
    }
}

const BOUND_IN_ULPS: u8 = 4;

/// Where `std`'s own formula loses digits or overflows, so that it is no reference.
fn std_is_inaccurate(function: &str, x: f64) -> bool {
    match function {
        "x.asinh()" => x.is_finite() && x.abs() > 1e18,
        "x.acosh()" => (1.0..1.1).contains(&x) || (x.is_finite() && x > 1e18),
        "x.atanh()" => (-1.0..-0.8).contains(&x),
        _ => false,
    }
}

macro_rules! agrees_with_std {
    ($test:ident, $float:ident, $bits:ident) => {
        #[test]
        fn $test() {
            let tiny = [
                $float::from_bits(1),
                $float::MIN_POSITIVE,
                (0.5 as $float).next_down(),
            ];
            let huge = [1e10, $float::MAX, $float::INFINITY, $float::NAN];
            let special = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0]
                .into_iter()
                .chain(tiny)
                .chain(huge)
                .flat_map(|x| [x, -x]);
            let mut inputs: Vec<_> = special
                .clone()
                .flat_map(|x| special.clone().map(move |y| [x, y]))
                .collect();
            let mut random = fastrand::Rng::with_seed(2);
            let mut any = || match random.usize(..4) {
                3 => $float::from_bits(random.$bits(..)),
                scale => (2.0 * random.$float() - 1.0) * [1.0, 10.0, 800.0][scale],
            };
            // Targets may differ on whether a signalling NaN counts as a missing value.
            let mut quiet = || Some(any()).filter(|x| !x.is_nan()).unwrap_or($float::NAN);
            inputs.extend((0..20_000).map(|_| [quiet(), quiet()]));

            let mut results = vec![[0.0; gpu::NAMES.len()]; inputs.len()];
            launch!(
                gpu::evaluate::<$float>,
                64,
                128,
                (&inputs[..], &mut results[..])
            );

            let mut misses = std::collections::BTreeMap::new();
            for (&[x, y], results) in inputs.iter().zip(results) {
                for (number, (ours, std)) in results.into_iter().zip(gpu::all(x, y)).enumerate() {
                    let (name, bound) = (
                        gpu::NAMES[number],
                        if number < gpu::EXACT {
                            0
                        } else {
                            BOUND_IN_ULPS
                        },
                    );
                    let agrees = ours.to_bits().abs_diff(std.to_bits()) <= bound.into()
                        || (ours.is_nan() && std.is_nan());
                    if !agrees && !std_is_inaccurate(name, x.into()) {
                        misses.entry(name).or_insert(format!(
                            "x = {x:?}, y = {y:?}: {ours:?}, but {std:?} in std"
                        ));
                    }
                }
            }
            assert!(misses.is_empty(), "{misses:#?}");
        }
    };
}

agrees_with_std!(single_precision_agrees_with_std, f32, u32);
agrees_with_std!(double_precision_agrees_with_std, f64, u64);

#[test]
fn float_methods_need_no_trait_and_clash_with_none() {
    let mut values = [16.0, 99.0];
    launch!(gpu::without_the_trait::roots, 1, 2, (&mut values[..]));
    assert_eq!(values, [4.0, 9.0]);
}

#[test]
fn the_remainder_operator_is_exact() {
    let mut out = [[0.0f64; 6]];
    launch!(gpu::remainders, 1, 1, (&[1e10f32][..], 3.0, &mut out[..]));
    assert_eq!(out, [[1.0; 6]]);
}
