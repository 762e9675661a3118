//! The methods of a chain without a filter.

use crate::adaptor::{Stride, Zip};
use crate::algorithm::launch::{blocking, device_of};
use crate::iterator::GpuIterator;
use crate::plumbing::{Indexed, Portable};
use crate::scan::Scan;
use crate::source::{Destination, IntoGpuIterator, Range};

/// An iterator whose items have indices, which they lose at a filter. It corresponds to rayon's
/// `IndexedParallelIterator`.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let counts = [3, 0, 2, 5];
/// let starts: Vec<u32> = counts.gpu_iter().copied().exclusive_scan(0, |a, b| a + b).collect();
/// assert_eq!(starts, [0, 3, 3, 5]);
/// ```
///
/// # Panics
///
/// The methods that run the chain panic if the work fails, [as those of `GpuIterator` do](GpuIterator#panics).
pub trait IndexedGpuIterator: GpuIterator + Indexed {
    /// Returns the number of items, without running the chain.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!((0..10).into_gpu_iter().step_by(4).len(), 3);
    /// ```
    fn len(&self) -> usize {
        self.positions()
    }

    /// Returns whether there are no items, without running the chain.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert!((0..10).into_gpu_iter().skip(10).is_empty());
    /// ```
    fn is_empty(&self) -> bool {
        self.positions() == 0
    }

    /// Pairs each item with the item of `other` that has the same index. The result is as long as the shorter of the
    /// two.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let (x, y) = ([1.0, 2.0], [3.0, 4.0, 5.0]);
    /// let dot: f64 = x.gpu_iter().zip(&y).map(|(x, y)| x * y).sum();
    /// assert_eq!(dot, 11.0);
    /// ```
    fn zip<Z: IntoGpuIterator<Iter: Indexed>>(self, other: Z) -> Zip<(Self, Z::Iter)> {
        (self, other).into_gpu_iter()
    }

    /// Like [`zip`](Self::zip), for two iterators that must have the same length.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let (mut x, steps) = ([1, 2], [10, 20]);
    /// x.gpu_iter_mut().zip_eq(&steps).for_each(|(x, step)| *x += step);
    /// assert_eq!(x, [11, 22]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[track_caller]
    fn zip_eq<Z: IntoGpuIterator<Iter: Indexed>>(self, other: Z) -> Zip<(Self, Z::Iter)> {
        let other = other.into_gpu_iter();
        assert_eq!(self.len(), other.len(), "the iterators differ in length");
        self.zip(other)
    }

    /// Pairs each item with its index.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut grid = [0.0; 3];
    /// grid.gpu_iter_mut().enumerate().for_each(|(i, x)| *x = 0.5 * i as f64);
    /// assert_eq!(grid, [0.0, 0.5, 1.0]);
    /// ```
    fn enumerate(self) -> Zip<(Range<usize>, Self)> {
        (0..self.len(), self).into_gpu_iter()
    }

    /// Leaves out the first `count` items, or all if there are fewer. Earlier closures in the chain are not called for
    /// them.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let rest: Vec<i32> = (0..5).into_gpu_iter().skip(3).collect();
    /// assert_eq!(rest, [3, 4]);
    /// ```
    fn skip(self, count: usize) -> Stride<Self> {
        Stride::skip(self, count)
    }

    /// Keeps only the first `count` items, or all if there are fewer.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let start: Vec<i32> = (0..5).into_gpu_iter().take(2).collect();
    /// assert_eq!(start, [0, 1]);
    /// ```
    fn take(self, count: usize) -> Stride<Self> {
        Stride::take(self, count)
    }

    /// Keeps the items whose indices are multiples of `step`, starting with the first.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let samples: Vec<i32> = (1..9).into_gpu_iter().step_by(3).collect();
    /// assert_eq!(samples, [1, 4, 7]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `step` is 0.
    #[track_caller]
    fn step_by(self, step: usize) -> Stride<Self> {
        Stride::step_by(self, step)
    }

    /// Reverses the order of the items.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let countdown: Vec<i32> = (1..4).into_gpu_iter().rev().collect();
    /// assert_eq!(countdown, [3, 2, 1]);
    /// ```
    fn rev(self) -> Stride<Self> {
        Stride::rev(self)
    }

    /// Does nothing, and exists so that code written for rayon compiles. The device decides how many items each thread
    /// takes.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let numbers: Vec<i32> = (0..3).into_gpu_iter().with_min_len(64).with_max_len(256).collect();
    /// assert_eq!(numbers, [0, 1, 2]);
    /// ```
    fn with_min_len(self, _len: usize) -> Self {
        self
    }

    /// Does nothing, like [`with_min_len`](Self::with_min_len), which has an example.
    fn with_max_len(self, _len: usize) -> Self {
        self
    }

    /// Returns the index of the first item that passes a test, if one does. Every item is tested.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([3, -1, 4, -5].gpu_iter().position_first(|&n| n < 0), Some(1));
    /// ```
    #[track_caller]
    fn position_first<F: Fn(Self::Item) -> bool + Copy + Sync>(self, test: F) -> Option<usize> {
        passing(self, test).reduce_with(usize::min)
    }

    /// Returns the index of the last item that passes a test, if one does. Every item is tested.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([3, -1, 4, -5].gpu_iter().position_last(|&n| n < 0), Some(3));
    /// ```
    #[track_caller]
    fn position_last<F: Fn(Self::Item) -> bool + Copy + Sync>(self, test: F) -> Option<usize> {
        passing(self, test).reduce_with(usize::max)
    }

    /// Does the same as [`position_first`](Self::position_first), which has an example.
    #[track_caller]
    fn position_any<F: Fn(Self::Item) -> bool + Copy + Sync>(self, test: F) -> Option<usize> {
        self.position_first(test)
    }

    /// Makes running totals: each item is combined with all those before it, by an associative operator. Collect the
    /// [`Scan`] to get them.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let totals: Vec<i32> = (1..5).into_gpu_iter().inclusive_scan(|a, b| a + b).collect();
    /// assert_eq!(totals, [1, 3, 6, 10]);
    /// ```
    fn inclusive_scan<F>(self, op: F) -> Scan<Self, F, false>
    where
        F: Fn(Self::Item, Self::Item) -> Self::Item + Copy + Sync,
    {
        Scan::new(self, None, op)
    }

    /// Makes running totals that stop short of each item: `first` is combined with all the items before it, by an
    /// associative operator. So the first total is `first` itself. Collect the [`Scan`] to get them.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let offsets: Vec<i32> = (1..5).into_gpu_iter().exclusive_scan(100, |a, b| a + b).collect();
    /// assert_eq!(offsets, [100, 101, 103, 106]);
    /// ```
    fn exclusive_scan<F>(self, first: Self::Item, op: F) -> Scan<Self, F, true>
    where
        F: Fn(Self::Item, Self::Item) -> Self::Item + Copy + Sync,
    {
        Scan::new(self, Some(first), op)
    }

    /// Replaces a `Vec` by a new one that holds the items. [`collect_into`](Self::collect_into) reuses an array's
    /// memory instead.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut numbers = vec![9; 5];
    /// (0..3).into_gpu_iter().collect_into_vec(&mut numbers);
    /// assert_eq!(numbers, [0, 1, 2]);
    /// ```
    #[track_caller]
    fn collect_into_vec(self, vec: &mut Vec<Self::Item>)
    where
        Self: Portable,
    {
        *vec = self.collect();
    }

    /// Overwrites the elements of an existing array with the items.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut numbers = [9; 5];
    /// (0..3).into_gpu_iter().collect_into(&mut numbers[..3]);
    /// assert_eq!(numbers, [0, 1, 2, 9, 9]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the length of the destination is not the number of items.
    #[track_caller]
    fn collect_into<'a>(self, destination: impl Destination<'a, Self::Item>)
    where
        Self: Portable<Stored = <Self as crate::plumbing::Stage>::Item, Item: Copy + Send + Sync + 'a>,
    {
        let destination = destination.into_gpu_iter();
        blocking(device_of(&self).or(device_of(&destination)), |queue| {
            self.on(queue).collect_into(destination)
        });
    }
}

impl<I: Indexed> IndexedGpuIterator for I {}

/// The indices of the items that pass a test.
fn passing<I: Indexed>(
    input: I,
    test: impl Fn(I::Item) -> bool + Copy + Sync,
) -> impl GpuIterator<Item = usize> {
    input
        .enumerate()
        .filter_map(move |(index, item)| test(item).then_some(index))
}
