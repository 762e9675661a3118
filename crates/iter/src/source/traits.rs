//! The ways to start a chain.

use super::chunks::Chunks;
use crate::plumbing::{Contiguous, Stage};

/// What can become a [`GpuIterator`](crate::GpuIterator).
///
/// | source | yields |
/// |---|---|
/// | `&` of a slice, an array, a `Vec`, a `Buffer` or a `Resident`, and a `View` | `&T` |
/// | `&mut` of one of those, and a `ViewMut` | `&mut T` |
/// | a `Vec` or an array of `Copy` elements | `T` |
/// | a range of integers | each of them |
/// | a tuple of up to 12 sources, or a reference to one | tuples, as far as the shortest goes |
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let (a, mut b) = ([1, 2, 3], [0; 3]);
/// (&a, &mut b, 10..20).into_gpu_iter().for_each(|(a, b, n)| *b = a * n);
/// assert_eq!(b, [10, 22, 36]);
/// ```
pub trait IntoGpuIterator {
    /// What the iterator yields.
    type Item;
    /// The iterator.
    type Iter: Stage<Item = Self::Item>;

    /// Starts a chain. Nothing is copied to the device, and nothing runs, before the chain is consumed.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let total: i32 = (1..=100).into_gpu_iter().sum();
    /// assert_eq!(total, 5050);
    /// ```
    ///
    /// # Panics
    ///
    /// If the source is a range of more numbers than a `usize` can count, or an ndarray array that is not contiguous in
    /// row-major order.
    fn into_gpu_iter(self) -> Self::Iter;
}

impl<I: Stage> IntoGpuIterator for I {
    type Item = I::Item;
    type Iter = I;

    fn into_gpu_iter(self) -> I {
        self
    }
}

/// Iterators that borrow a source.
///
/// One thread works on each chunk or window, so it takes many thousands of them to keep a GPU busy.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let steps: Vec<i32> = [1, 4, 9, 16].gpu_windows(2).map(|pair| pair[1] - pair[0]).collect();
/// assert_eq!(steps, [3, 5, 7]);
/// ```
pub trait GpuSource<'a> {
    /// The iterator over its elements.
    type Iter: Stage;

    /// Yields a reference to each element.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let weights = vec![0.25, 0.75];
    /// assert_eq!(weights.gpu_iter().sum::<f64>(), 1.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If the source is an ndarray array that is not contiguous in row-major order. The trait's other methods panic
    /// then too.
    fn gpu_iter(&'a self) -> Self::Iter;

    /// Yields slices of `size` elements that do not overlap. The last is shorter if `size` does not divide the length.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let sums: Vec<i32> = [1, 2, 3, 4, 5].gpu_chunks(2).map(|chunk| chunk.iter().sum()).collect();
    /// assert_eq!(sums, [3, 7, 5]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    fn gpu_chunks(&'a self, size: usize) -> Chunks<Self::Iter>
    where
        Self::Iter: Contiguous,
    {
        Chunks::with_rest(self.gpu_iter(), size)
    }

    /// Yields slices of exactly `size` elements that do not overlap. Elements that are left over at the end are not
    /// used.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let areas: Vec<i32> = [1, 2, 3, 4, 5].gpu_chunks_exact(2).map(|sides| sides[0] * sides[1]).collect();
    /// assert_eq!(areas, [2, 12]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    fn gpu_chunks_exact(&'a self, size: usize) -> Chunks<Self::Iter>
    where
        Self::Iter: Contiguous,
    {
        Chunks::exact(self.gpu_iter(), size)
    }

    /// Yields every slice of `size` neighbouring elements, so the slices overlap. There are none if the source is
    /// shorter than `size`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let curvature: Vec<i32> = [1, 8, 27, 64].gpu_windows(3).map(|y| y[0] - 2 * y[1] + y[2]).collect();
    /// assert_eq!(curvature, [12, 18]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    fn gpu_windows<T: 'a>(&'a self, size: usize) -> Chunks<Self::Iter>
    where
        Self::Iter: Contiguous<Slice = &'a [T]>,
    {
        Chunks::windows(self.gpu_iter(), size)
    }
}

impl<'a, S: ?Sized + 'a> GpuSource<'a> for S
where
    &'a S: IntoGpuIterator,
{
    type Iter = <&'a S as IntoGpuIterator>::Iter;

    fn gpu_iter(&'a self) -> Self::Iter {
        self.into_gpu_iter()
    }
}

/// Iterators that borrow a source mutably. The elements of such a source must not hold references, `Vec`s or `Box`es.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let mut rows = [1, 2, 3, 4, 5];
/// rows.gpu_chunks_mut(2).for_each(|row| row.reverse());
/// assert_eq!(rows, [2, 1, 4, 3, 5]);
/// ```
pub trait GpuSourceMut<'a> {
    /// The iterator over its elements.
    type Iter: Stage;

    /// Yields a mutable reference to each element.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut levels = vec![-0.5_f32, 0.25, 3.0];
    /// levels.gpu_iter_mut().for_each(|level| *level = level.max(0.0));
    /// assert_eq!(levels, [0.0, 0.25, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the source is an ndarray array that is not contiguous in row-major order. The trait's other methods panic
    /// then too.
    fn gpu_iter_mut(&'a mut self) -> Self::Iter;

    /// Yields mutable slices of `size` elements that do not overlap. The last is shorter if `size` does not divide the
    /// length.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut labels = [0; 5];
    /// labels.gpu_chunks_mut(2).enumerate().for_each(|(i, chunk)| chunk.fill(i));
    /// assert_eq!(labels, [0, 0, 1, 1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    fn gpu_chunks_mut(&'a mut self, size: usize) -> Chunks<Self::Iter>
    where
        Self::Iter: Contiguous,
    {
        Chunks::with_rest(self.gpu_iter_mut(), size)
    }

    /// Yields mutable slices of exactly `size` elements that do not overlap. Elements that are left over at the end
    /// stay as they are.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut pairs = [1, 2, 3, 4, 5];
    /// pairs.gpu_chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
    /// assert_eq!(pairs, [2, 1, 4, 3, 5]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    fn gpu_chunks_exact_mut(&'a mut self, size: usize) -> Chunks<Self::Iter>
    where
        Self::Iter: Contiguous,
    {
        Chunks::exact(self.gpu_iter_mut(), size)
    }
}

impl<'a, S: ?Sized + 'a> GpuSourceMut<'a> for S
where
    &'a mut S: IntoGpuIterator,
{
    type Iter = <&'a mut S as IntoGpuIterator>::Iter;

    fn gpu_iter_mut(&'a mut self) -> Self::Iter {
        self.into_gpu_iter()
    }
}
