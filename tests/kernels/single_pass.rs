//! Launches on both sides of the line between a small kernel's two entries, which it has in a release build.

use offload_rt::kernel::*;
use offload_rt::{Planes, Rows, offload, try_offload};

#[offload_kernel]
fn two_lengths(short: Disjoint<usize>, long: Disjoint<usize>) {
    for (i, out) in short.into_iter().chain(long) {
        *out += 1000 * linear_thread_idx() + i + 1;
    }
}

#[test]
fn one_long_output_keeps_the_loop_for_all() {
    crate::twins::install();
    for (grid, block) in [
        ([3, 1, 1], [8, 1, 1]),
        ([3, 1, 1], [4, 2, 1]),
        ([1, 1, 3], [8, 1, 1]),
    ] {
        for lens in [[0, 0], [1, 23], [24, 24], [24, 25], [49, 5]] {
            let [mut short, mut long] = lens.map(|len| vec![0; len]);
            offload! { kernel = two_lengths, workgroup_dim = grid, thread_dim = block, args = (&mut short, &mut long) }
            let expected =
                lens.map(|len| Vec::from_iter((0..len).map(|i| 1000 * (i % 24) + i + 1)));
            assert_eq!([short, long], expected, "{grid:?} of {block:?}");
        }
    }
}

#[offload_kernel]
fn number_matrix(out: Disjoint<usize, D2>) {
    let width = out.width();
    for ((row, column), out) in out {
        *out += row * width + column + 1;
    }
}

#[offload_kernel]
fn number_volume(out: Disjoint<usize, D3>) {
    let (width, height) = (out.width(), out.height());
    for ((plane, row, column), out) in out {
        *out += (plane * height + row) * width + column + 1;
    }
}

#[test]
fn threads_may_be_too_few_or_too_many_along_each_axis() {
    crate::twins::install();
    let sizes = (0..27).map(|it| [7 + it % 3, 5 + it / 3 % 3, 3 + it / 9]);
    for [width, height, depth] in sizes {
        let (mut matrix, mut volume) = (vec![0; width * height], vec![0; width * height * depth]);
        offload! { kernel = number_matrix, workgroup_dim = [2, 3, 1], thread_dim = [4, 2, 1], args = (Rows(&mut matrix, width),) }
        offload! { kernel = number_volume, workgroup_dim = [2, 3, 2], thread_dim = [4, 2, 2], args = (Planes(&mut volume, [width, height]),) }
        for numbers in [matrix, volume] {
            assert_eq!(
                numbers,
                Vec::from_iter(1..=numbers.len()),
                "{width} {height} {depth}"
            );
        }
    }
}

#[offload_kernel]
fn gather(from: &[u8], at: usize, out: Disjoint<u8>) {
    for (i, out) in out {
        *out = from[at + i];
    }
}

#[test]
fn an_index_is_still_checked_in_all_its_bits() {
    crate::twins::install();
    let error = try_offload! { kernel = gather, over = 1, args = (&[7, 8], 1 << 32, &mut [0]) }
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("the len is 2 but the index is 4294967296"),
        "{error}"
    );
}
