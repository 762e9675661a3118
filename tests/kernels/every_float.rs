//! Every `f32` function on all 2^32 inputs, against the `f64` function on the same device. math.rs holds those to `std`.

use offload_rt::kernel::*;

/// In units in the last place.
const BOUND: u64 = 4;

/// Keeps the largest error in the upper half of `worst`, and its input in the lower.
#[offload_kernel]
fn sweep(
    narrow: impl Fn(f32, f32) -> f32,
    wide: impl Fn(f64, f64) -> f64,
    step: usize,
    worst: &AtomicU64,
) {
    let mut own = 0;
    for index in (global_idx_x()..(1 << 32) / step).step_by(global_dim_x()) {
        let bits = (index * step) as u32;
        let (x, y) = (f32::from_bits(bits), partner(bits));
        let (ours, exact) = (narrow(x, y), wide(x.into(), y.into()) as f32);
        let is_same = ours.is_nan() && exact.is_nan() || x.is_nan() && !is_quiet(x);
        let error = if is_same {
            0
        } else {
            ours.to_bits().abs_diff(exact.to_bits())
        };
        own = own.max(u64::from(error) << 32 | u64::from(bits));
    }
    worst.fetch_max(own, Ordering::Relaxed);
}

/// Targets may differ on whether a signalling NaN counts as a missing value.
fn is_quiet(nan: f32) -> bool {
    nan.to_bits() & 1 << 22 != 0
}

/// The second argument, which makes `powf` cover all of its range.
fn partner(bits: u32) -> f32 {
    let share = bits.wrapping_mul(0x9E37_79B9).cast_signed() as f32 / i32::MAX as f32;
    let y = 150.0 * share / f32::from_bits(bits).abs().log2();
    let y = if y.is_nan() { share } else { y };
    if bits.is_multiple_of(4) { y.round() } else { y }
}

/// Takes every `step`th input.
fn check(step: usize) {
    let mut wrong = Vec::new();
    macro_rules! functions {
        ($($name:ident($($y:ident)?) $([except $ranges:pat])?)*) => {$(
            let worst = AtomicU64::new(0);
            let narrow = |x: f32, _y: f32| match x {
                $($ranges => f64::from(x).$name() as f32,)?
                _ => x.$name($({ let $y = _y; $y })?),
            };
            let wide = |x: f64, _y: f64| x.$name($({ let $y = _y; $y })?);
            launch!(sweep::<_, _>, 4096 / step.min(1024) as u32, 256, (narrow, wide, step, &worst));
            let worst = worst.into_inner();
            let line = format!("{}({:e}) is off by {}", stringify!($name), f32::from_bits(worst as u32), worst >> 32);
            println!("{line}");
            wrong.extend((worst >> 32 > BOUND).then_some(line));
        )*};
    }
    functions!(sin() cos() tan() asin() acos() atan() sinh() cosh() tanh() cbrt() sqrt());
    functions!(exp() exp2() exp_m1() ln() log2() log10() ln_1p() powf(y) atan2(y) hypot(y));
    functions!(round() round_ties_even() floor() ceil() trunc() fract() recip());
    // `std` writes these as formulas, which lose digits or overflow there.
    functions!(asinh() [except ..-1e18 | 1e18..] acosh() [except 1.0..1.1 | 1e18..] atanh() [except ..-0.8]);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn some_are_within_the_bound() {
    check(300_007);
}

mod soak {
    #[test]
    #[ignore = "takes a CPU an hour"]
    fn all_are_within_the_bound() {
        super::check(1);
    }
}
