//! What the macros turn `%` into on a GPU. Everything is `const`, because `%` may stand in a constant.

use core::any::type_name;
use core::intrinsics::const_eval_select;
use core::mem::{ManuallyDrop, transmute_copy};

use super::software::Software;

#[derive(Clone, Copy)]
enum Operand {
    F32,
    F64,
    F32Reference,
    F64Reference,
    Other,
}

/// Goes by name, since `TypeId` is only for `'static` types. Every other type's name has a path in it.
const fn operand<T>() -> Operand {
    match type_name::<T>().as_bytes() {
        b"f32" => Operand::F32,
        b"f64" => Operand::F64,
        b"&f32" => Operand::F32Reference,
        b"&f64" => Operand::F64Reference,
        _ => Operand::Other,
    }
}

/// Whether `%` on these is the built-in one for floats.
#[inline(always)]
pub const fn are_floats<L, R>(_: &L, _: &R) -> bool {
    const { !matches!(operand::<L>(), Operand::Other) && !matches!(operand::<R>(), Operand::Other) }
}

/// `dividend % divisor`, which is an `O`. Only for operands that [`are_floats`].
#[inline(always)]
pub const fn exact<L, R, O>(dividend: L, divisor: R) -> O {
    let (dividend, divisor) = (ManuallyDrop::new(dividend), ManuallyDrop::new(divisor));
    // SAFETY: each arm has checked the types.
    unsafe {
        match const { (operand::<O>(), operand::<L>(), operand::<R>()) } {
            (
                Operand::F32,
                Operand::F32 | Operand::F32Reference,
                Operand::F32 | Operand::F32Reference,
            ) => transmute_copy(&const_eval_select(
                (value(&dividend), value(&divisor)),
                folded_f32,
                Software::<f32>::fmod,
            )),
            (
                Operand::F64,
                Operand::F64 | Operand::F64Reference,
                Operand::F64 | Operand::F64Reference,
            ) => transmute_copy(&const_eval_select(
                (value(&dividend), value(&divisor)),
                folded_f64,
                Software::<f64>::fmod,
            )),
            _ => panic!("not a remainder of floats"),
        }
    }
}

/// `*dividend %= divisor`. Only for operands that [`are_floats`].
#[inline(always)]
pub const fn assign_exact<L, R>(dividend: &mut L, divisor: R) {
    let dividend = core::ptr::from_mut(dividend);
    // SAFETY: the value that is moved out is replaced, or else the thread ends.
    unsafe { dividend.write(exact(dividend.read(), divisor)) }
}

/// # Safety
///
/// `T` is `F` or `&F`.
#[inline(always)]
const unsafe fn value<T, F: Copy + 'static>(float: &ManuallyDrop<T>) -> F {
    // SAFETY: the caller vouches for the type.
    unsafe {
        match const { operand::<T>() } {
            Operand::F32 | Operand::F64 => transmute_copy(float),
            _ => *transmute_copy::<_, &F>(float),
        }
    }
}

const fn folded_f32(dividend: f32, divisor: f32) -> f32 {
    dividend % divisor
}

const fn folded_f64(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}
