//! `powf`, as `2^(y log2(x))`. The product magnifies the logarithm's error, so that is kept as a sum of two floats.

use super::Software;
use super::format::{Format, hardware, number, polynomial, round_product};

/// `log2((1 + s) / (1 - s)) = first * s + third * s^3 + s^5 * higher(s^2)`, and `2^r = 1 + r * exp2(r)`.
struct Series<T, const HIGHER: usize, const EXP2: usize> {
    first: [T; 2],
    third: [T; 2],
    higher: [T; HIGHER],
    exp2: [T; EXP2],
}

impl Software<f32> {
    #[inline(always)]
    pub(crate) fn powf(x: f32, y: f32) -> f32 {
        const SERIES: Series<f32, 3, 6> = Series {
            first: [2.88539, 3.851926e-8],
            third: [0.9617967, -7.028462e-9],
            higher: [0.5770802, 0.41184983, 0.33782485],
            exp2: [
                core::f32::consts::LN_2,
                0.24022643,
                0.055503584,
                0.0096189985,
                0.001339152,
                0.00015198793,
            ],
        };
        if hardware::is_fast_math() {
            let power = hardware::exp2_f32(y * hardware::log2_f32(x));
            if !power.is_nan() {
                return power;
            }
            core::hint::cold_path();
        }
        SERIES.power(x, y)
    }
}

impl Software<f64> {
    #[inline(always)]
    pub(crate) fn powf(x: f64, y: f64) -> f64 {
        const SERIES: Series<f64, 7, 11> = Series {
            first: [2.8853900817779268, 4.0710547481862066e-17],
            third: [0.9617966939259756, 5.0577616648125907e-17],
            higher: [
                0.5770780163556182,
                0.41219858309183105,
                0.3205989022935769,
                0.26230769932159836,
                0.22198408328437866,
                0.19125311405658885,
                0.19040492253776817,
            ],
            exp2: [
                core::f64::consts::LN_2,
                0.24022650695910133,
                0.0555041086648223,
                0.009618129107593324,
                0.0013333558146370436,
                0.00015403530458134068,
                1.5252733816077428e-05,
                1.3215434760168586e-06,
                1.017808216609109e-07,
                7.0738753495081395e-09,
                4.450676656297177e-10,
            ],
        };
        SERIES.power(x, y)
    }
}

impl<T: Format, const HIGHER: usize, const EXP2: usize> Series<T, HIGHER, EXP2> {
    #[inline(always)]
    fn power(self, x: T, y: T) -> T {
        let [high, low] = self.log2(x.abs());
        let (whole, exponent) = round_product(y, high + low);
        let rest = y.mul_add(low, y.mul_add(high, -whole));
        let mantissa = polynomial(rest, self.exp2).mul_add(rest, number(1.0));
        if x.is_positive_normal() && whole.abs() < T::from_integer(T::MAX_EXPONENT - 2) {
            return mantissa.shifted(exponent);
        }
        core::hint::cold_path();
        let is_near_range = whole.abs() < T::from_integer(T::MAX_EXPONENT + 64);
        special(x, y, is_near_range, mantissa.scaled(exponent))
    }

    /// Each `mul_add` whose last argument undoes the step before gives that step's rounding error.
    #[inline(always)]
    fn log2(&self, x: T) -> [T; 2] {
        let ((exponent, mantissa), one) = (x.split(), number::<T>(1.0));
        let (f, recip) = (mantissa - one, (mantissa + one).near_recip());
        let s = f * recip;
        let s_error = s.mul_add(-f, s.mul_add(number(-2.0), f)) * recip;
        let square = s * s;
        let cube = square * s;
        let cube_error = s.mul_add(s, -square).mul_add(s, square.mul_add(s, -cube));

        let linear = s.mul_add(self.first[0], exponent);
        let high = cube.mul_add(self.third[0], linear);
        let mut low = s.mul_add(self.first[0], exponent - linear)
            + cube.mul_add(self.third[0], linear - high);
        // The slope of the whole series is `first / (1 - s^2)`.
        low = square
            .mul_add(square, square)
            .mul_add(s_error, s_error)
            .mul_add(self.first[0], low);
        low = cube_error.mul_add(self.third[0], s.mul_add(self.first[1], low));
        let tail = polynomial(square, self.higher).mul_add(square, self.third[1]);
        [high, cube.mul_add(tail, low)]
    }
}

/// The cases that C's `pow` lists. `size` is the power of `|x|`, if that is finite, not zero, and near the range of floats.
#[inline(always)]
fn special<T: Format>(x: T, y: T, is_near_range: bool, mut size: T) -> T {
    let [zero, half, one] = [number::<T>(0.0), number(0.5), number(1.0)];
    if y == zero || x == one {
        return one;
    }
    if x.is_nan() || y.is_nan() {
        return T::NAN;
    }
    let is_extreme = x == zero || !x.is_finite();
    if x == -one {
        size = one;
    } else if is_extreme || !is_near_range {
        size = if (x.abs() > one) == (y > zero) {
            T::INFINITY
        } else {
            zero
        };
    }
    if y.trunc() != y {
        return if x < zero && !is_extreme {
            T::NAN
        } else {
            size
        };
    }
    let is_odd = (y * half).trunc() != y * half;
    if is_odd { size.copysign(x) } else { size }
}
