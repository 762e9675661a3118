//! Sorts that wait for their result.

use std::cmp::Ordering;

use offload_rt::Result;

use crate::algorithm::launch::{blocking, device_of};
use crate::queued::Queued;
use crate::source::{GpuSourceMut, IterMut};

/// The sorts of a slice, a `Vec`, a `Buffer`, a `ViewMut` or a `Resident`. It corresponds to rayon's
/// `ParallelSliceMut`.
///
/// A GPU uses a radix sort if the key is a primitive integer of up to 64 bits and the elements have at most 128 bytes.
/// Any other order takes a merge sort, which is several times slower. Both need room for a second copy of the elements.
/// A sort of elements that are larger than 8 KiB does not compile.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let mut particles = [(2, 'a'), (1, 'b'), (2, 'c'), (0, 'd')];
/// particles.gpu_sort_by_key(|&(cell, _)| cell);
/// assert_eq!(particles, [(0, 'd'), (1, 'b'), (2, 'a'), (2, 'c')]);
/// ```
///
/// # Panics
///
/// Every sort waits for its result, and panics if the work fails, [as a consumer does](crate::GpuIterator#panics). It
/// may also panic if the order is not total, or if an element's key changes from one call to the next. The elements are
/// then valid values, but some may be there twice in place of others.
pub trait GpuSliceMut<'a, T: Copy + Send + Sync + 'a>:
    GpuSourceMut<'a, Iter = IterMut<'a, T>>
{
    /// Sorts the elements in ascending order, and keeps the order of equal ones.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut keys = [3, -1, 2];
    /// keys.gpu_sort();
    /// assert_eq!(keys, [-1, 2, 3]);
    /// ```
    #[track_caller]
    fn gpu_sort(&'a mut self)
    where
        T: Ord,
    {
        run(self.gpu_iter_mut(), |elements| elements.sort());
    }

    /// Like [`gpu_sort`](Self::gpu_sort), by a comparison such as `f64::total_cmp`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut times = [2.5, -1.0, 0.5];
    /// times.gpu_sort_by(f64::total_cmp);
    /// assert_eq!(times, [-1.0, 0.5, 2.5]);
    /// ```
    #[track_caller]
    fn gpu_sort_by(&'a mut self, compare: impl Fn(&T, &T) -> Ordering + Copy + Sync) {
        run(self.gpu_iter_mut(), |elements| elements.sort_by(compare));
    }

    /// Like [`gpu_sort`](Self::gpu_sort), by a key that is worked out several times for each element.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut offsets = [-3_i32, 1, 2, -1];
    /// offsets.gpu_sort_by_key(|offset| offset.abs());
    /// assert_eq!(offsets, [1, -1, 2, -3]);
    /// ```
    #[track_caller]
    fn gpu_sort_by_key<K: Ord>(&'a mut self, key: impl Fn(&T) -> K + Copy + Sync) {
        run(self.gpu_iter_mut(), |elements| elements.sort_by_key(key));
    }

    /// Sorts the elements in ascending order. Equal ones may change their order.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut keys = [3, -1, 2];
    /// keys.gpu_sort_unstable();
    /// assert_eq!(keys, [-1, 2, 3]);
    /// ```
    #[track_caller]
    fn gpu_sort_unstable(&'a mut self)
    where
        T: Ord,
    {
        run(self.gpu_iter_mut(), |elements| elements.sort_unstable());
    }

    /// Like [`gpu_sort_unstable`](Self::gpu_sort_unstable), by a comparison such as `f64::total_cmp`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut times = [2.5, -1.0, 0.5];
    /// times.gpu_sort_unstable_by(f64::total_cmp);
    /// assert_eq!(times, [-1.0, 0.5, 2.5]);
    /// ```
    #[track_caller]
    fn gpu_sort_unstable_by(&'a mut self, compare: impl Fn(&T, &T) -> Ordering + Copy + Sync) {
        run(self.gpu_iter_mut(), |elements| {
            elements.sort_unstable_by(compare)
        });
    }

    /// Like [`gpu_sort_unstable`](Self::gpu_sort_unstable), by a key that is worked out several times for each element.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let (depths, mut order) = ([30, 10, 20], [0, 1, 2]);
    /// order.gpu_sort_unstable_by_key(|&i: &usize| depths[i]);
    /// assert_eq!(order, [1, 2, 0]);
    /// ```
    #[track_caller]
    fn gpu_sort_unstable_by_key<K: Ord>(&'a mut self, key: impl Fn(&T) -> K + Copy + Sync) {
        run(self.gpu_iter_mut(), |elements| {
            elements.sort_unstable_by_key(key)
        });
    }
}

impl<'a, T: Copy + Send + Sync + 'a, S: GpuSourceMut<'a, Iter = IterMut<'a, T>> + ?Sized>
    GpuSliceMut<'a, T> for S
{
}

#[track_caller]
fn run<'a, T: Sync>(
    elements: IterMut<'a, T>,
    sort: impl FnOnce(Queued<'_, IterMut<'a, T>>) -> Result<()>,
) {
    blocking(device_of(&elements), |queue| {
        sort(Queued::new(queue, elements))
    });
}
