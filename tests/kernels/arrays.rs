//! Long copies and fills, which go in words on NVIDIA, and local arrays, whose loops are unrolled.

use std::array;
use std::fmt::Debug;

use offload_rt::kernel::*;

#[offload_kernel]
fn map<T: Copy, U: Copy>(f: impl Fn(usize, &T) -> U, from: &[T], to: Disjoint<U>) {
    to.into_iter().for_each(|(i, to)| *to = f(i, &from[i]));
}

#[track_caller]
fn agrees<T: Copy + Sync, U: Copy + Send + Sync + Debug + PartialEq>(
    element: impl Fn(usize) -> T,
    f: impl Fn(usize, &T) -> U + Copy + Sync,
) {
    let from = Vec::from_iter((0..70).map(element));
    let expected = Vec::from_iter(from.iter().enumerate().map(|(i, it)| f(i, it)));
    let mut to = Vec::from_iter(expected.iter().rev().copied());
    launch!(map::<_, _, _>, 1, 64, (f, &from, &mut to));
    assert_eq!(to, expected);
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(16))]
struct Aligned([u8; 208]);

#[test]
fn whole_arrays_are_copied_at_every_alignment() {
    agrees(
        |i| array::from_fn::<_, 131, _>(|j| (i + j) as u16),
        |_, it| *it,
    );
    agrees(
        |i| array::from_fn::<_, 65, _>(|j| (i * j) as u32),
        |_, it| *it,
    );
    agrees(|i| array::from_fn::<_, 33, _>(|j| !(i * j)), |_, it| *it);
    agrees(
        |i| Aligned(array::from_fn(|j| (i + 3 * j) as u8)),
        |_, it| *it,
    );
}

#[test]
fn a_length_may_be_known_only_at_run_time_and_end_inside_a_word() {
    let partly = |i: usize, from: &Aligned| {
        let mut to = Aligned([0xA5; 208]);
        to.0[..2 * i].copy_from_slice(&from.0[..2 * i]);
        to.0[..i].fill(from.0[200]);
        to
    };
    agrees(|i| Aligned(array::from_fn(|j| (i + 3 * j) as u8)), partly);
}

#[test]
fn loops_over_local_arrays_give_the_hosts_values() {
    const STEPS: [[i32; 2]; 9] = [
        [0, 0],
        [1, 0],
        [-1, 0],
        [0, 1],
        [0, -1],
        [1, 1],
        [-1, 1],
        [1, -1],
        [-1, -1],
    ];
    let moments = |i: usize, f: &[i32; 9]| {
        let moment = |axis: usize| -> i32 { f.iter().zip(STEPS).map(|(f, c)| f * c[axis]).sum() };
        let [x, y] = [0, 1].map(moment);
        let mut next = [0; 9];
        for (q, (next, c)) in next.iter_mut().zip(STEPS).enumerate().take(i) {
            *next = f[(q + i) % 9] + x * c[0] + y * c[1];
        }
        next
    };
    agrees(|i| array::from_fn(|j| (i * j % 23) as i32 - 9), moments);
}
