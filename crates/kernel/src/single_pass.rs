//! The launches that a small kernel has a second entry for, on a GPU.
//!
//! In a single pass no thread has more than one element of any `Disjoint`, the launch uses no axis that one of those lacks,
//! and every length, like the number of threads, fits in 32 bits. That entry therefore has no loop, and half of the arithmetic.

use crate::cursor::{Cursor, has_second};
use crate::position::Position;

/// After a kernel's symbol, names that entry.
pub const SUFFIX: &str = "_single_pass";

/// The most elements that any argument of a single pass may have.
pub const MAX_LEN: usize = u32::MAX as usize;

/// The [`SinglePassTest`](crate::abi::SinglePassTest) of a `Disjoint<_, D>`.
#[inline]
pub fn suits<D: Cursor>(grid: [u32; 3], block: [u32; 3], [len, width]: [usize; 2]) -> bool {
    let first = Position::first(grid, block);
    let threads = (0..3).fold(1, |all: u64, axis| {
        all.saturating_mul(first.global_dim(axis))
    });
    // The threads cover the elements, so no offset is as large as their number.
    threads <= MAX_LEN as u64
        && (D::AXES..3).all(|axis| first.global_dim(axis) == 1)
        && !has_second::<D>(&first, len, width)
}

#[cfg(test)]
mod tests {
    extern crate std;
    use core::fmt::Debug;
    use std::vec::Vec;

    use super::*;
    use crate::abi::pack_plane;
    use crate::cursor::{D1, D2, D3, PerBlock, Soa};

    fn points([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> + Clone {
        (0..width * height * depth)
            .map(move |i| [i % width, i / width % height, i / width / height])
    }

    /// Returns how many small shapes suit it.
    fn check<D: Cursor<Index: PartialEq + Debug>>(len: usize, width: usize) -> usize {
        let sizes = points([4, 3, 2]).map(|it| it.map(|side| side + 1));
        let shapes = sizes
            .clone()
            .flat_map(|grid| sizes.clone().map(move |block| (grid, block)));
        let suited = shapes.filter(|&(grid, block)| suits::<D>(grid, block, [len, width]));
        let compare = |&(grid, block): &_| {
            for (block_idx, thread_idx) in
                points(grid).flat_map(|a| points(block).map(move |b| (a, b)))
            {
                let position = Position {
                    thread_idx,
                    block_idx,
                    ..Position::first(grid, block)
                };
                let (mut cursor, mut all) = (D::start(&position, len, width), Vec::new());
                while cursor.is_within(len) {
                    all.push((cursor.index(), cursor.offset()));
                    cursor.advance();
                }
                let (single, is_within) = D::start_single(&position, len, width);
                assert_eq!(
                    Vec::from_iter(is_within.then(|| (single.index(), single.offset()))),
                    all,
                    "{position:?}"
                );
            }
        };
        suited.inspect(compare).count()
    }

    #[test]
    fn each_thread_gets_what_the_loop_would_give_it() {
        assert_eq!(check::<D1>(9, 9), 4);
        assert_eq!(check::<D1>(0, 0), 16);
        assert_eq!(check::<Soa<3>>(27, 3), 4);
        assert_eq!(check::<PerBlock>(3, 3), 8);
        assert_eq!(check::<D2>(9 * 5, 9), 4 * 3);
        assert_eq!(
            check::<D3>(9 * 5 * 2, pack_plane([9, 5]).unwrap()),
            4 * 3 * 3
        );
    }

    #[test]
    fn an_index_past_32_bits_is_not_for_it() {
        assert!(suits::<D1>([(1 << 24) - 1, 1, 1], [256, 1, 1], [5, 5]));
        assert!(!suits::<D1>([1 << 24, 1, 1], [256, 1, 1], [5, 5]));
    }
}
