//! Output that threads write without `unsafe`, because no two of them get the same element.

use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ptr::NonNull;

use crate::cursor::{Cursor, D1, D2, D3, has_second};
use crate::position::Position;

/// A mutable slice, of which each thread reaches only its own elements. Iterate over it to get them.
///
/// This is how a kernel writes its results without `unsafe`. The second type parameter says how the elements are
/// divided among the threads:
///
/// - `Disjoint<T>` yields `(index, &mut T)`. Thread `t` of `n` gets elements `t`, `t + n` and so on, where `t` is
///   [`linear_thread_idx`](crate::kernel::linear_thread_idx).
/// - `Disjoint<T, D2>` is a row-major matrix whose width the launch gives, and yields `((row, column), &mut T)`. A
///   thread's place along the x axis of the grid chooses its columns, and its place along y and then z chooses its
///   rows. See [`D2`].
/// - `Disjoint<T, D3>` is a volume whose width and height the launch gives, and yields
///   `((plane, row, column), &mut T)`. A thread's place along x chooses its columns, along y its rows, and along z its
///   planes. See [`D3`].
/// - `Disjoint<T, Soa<N>>` is `N` arrays end to end, and yields `(index, [&mut T; N])`: that element of each array. See
///   [`Soa`](crate::kernel::Soa).
/// - `Disjoint<T, PerBlock>` yields `(index, &mut T)` to the first thread of each block. Block `b` of `n` gets elements
///   `b`, `b + n` and so on. See [`PerBlock`](crate::kernel::PerBlock).
///
/// In each form every element goes to exactly one thread, whatever the shape of the launch. Threads may get different
/// numbers of elements, so keep barriers and shuffles out of the loop.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn mark_owners(owners: Disjoint<usize>) {
///     for (_, owner) in owners {
///         *owner = linear_thread_idx();
///     }
/// }
///
/// // Two threads divide five elements between them.
/// let mut owners = [0; 5];
/// offload! { kernel = mark_owners, thread_dim = [2, 1, 1], args = (&mut owners,) }
/// assert_eq!(owners, [0, 1, 0, 1, 0]);
/// ```
#[derive(Debug)]
pub struct Disjoint<'a, T, D = D1> {
    data: NonNull<T>,
    len: usize,
    cursor: D,
    /// With `single`, whether no element is left.
    is_done: bool,
    /// Known to hold at most one element. It is a constant, which turns the kernel's loop into straight code.
    single: bool,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T, D> Disjoint<'_, T, D> {
    /// Returns the length of the whole slice, which counts the elements of all threads.
    ///
    /// ```
    /// use offload_rt::kernel::*;
    /// use offload_rt::offload;
    ///
    /// #[offload_kernel]
    /// fn spread(points: Disjoint<f32>) {
    ///     if points.is_empty() {
    ///         return;
    ///     }
    ///     let step = 1.0 / points.len() as f32;
    ///     for (i, x) in points {
    ///         *x = i as f32 * step;
    ///     }
    /// }
    ///
    /// let mut points = [0.0; 4];
    /// offload! { kernel = spread, over = 4, args = (&mut points,) }
    /// assert_eq!(points, [0.0, 0.25, 0.5, 0.75]);
    /// ```
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns whether the whole slice is empty, so that no thread has an element. [`len`](Self::len) has an example.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T> Disjoint<'_, T, D2> {
    /// Returns the number of elements in a row of the matrix. [`D2`] has an example.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.cursor.width as usize
    }

    /// Returns the number of rows in the matrix. [`D2`] has an example.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.len.checked_div(self.width()).unwrap_or(0)
    }
}

impl<T> Disjoint<'_, T, D3> {
    /// Returns the number of elements in a row of the volume. [`D3`] has an example.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.cursor.plane[0] as usize
    }

    /// Returns the number of rows in each plane of the volume. [`D3`] has an example.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.cursor.plane[1] as usize
    }

    /// Returns the number of planes in the volume. [`D3`] has an example.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.len
            .checked_div(self.width() * self.height())
            .unwrap_or(0)
    }
}

impl<'a, T, D: Cursor> IntoIterator for Disjoint<'a, T, D> {
    type Item = (D::Index, D::Element<'a, T>);
    type IntoIter = DisjointIter<'a, T, D>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        DisjointIter(self)
    }
}

/// One thread's elements of a [`Disjoint`], each with its index.
#[derive(Debug)]
pub struct DisjointIter<'a, T, D = D1>(Disjoint<'a, T, D>);

impl<'a, T, D: Cursor> Iterator for DisjointIter<'a, T, D> {
    type Item = (D::Index, D::Element<'a, T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Self(rest) = self;
        let here = rest.cursor;
        let is_left = if rest.single {
            !rest.is_done
        } else {
            here.is_within(rest.len)
        };
        let mut ahead = here;
        ahead.advance();
        // LLVM threads no jumps for a GPU, so a branch here would stay in the kernel's loop.
        rest.cursor = if is_left { ahead } else { here };
        rest.is_done = true;
        if !is_left {
            return None;
        }
        let [row_start, column] = here.offset_terms();
        // SAFETY: the cursor is within the slice, visits an element once, and meets no other thread's cursor.
        let element = unsafe {
            here.element(match (cfg!(offload_device), rest.single) {
                (true, true) => rest.data.add(here.offset() as u32 as usize),
                (true, false) => rest.data.add(here.offset() as usize),
                // In one step LLVM forgets that it is not null, and the test for that keeps the threads from being vectorised.
                (false, _) => rest.data.add(row_start as usize).add(column as usize),
            })
        };
        Some((here.index(), element))
    }
}

impl<T, D: Cursor> FusedIterator for DisjointIter<'_, T, D> {}

/// The whole of a [`Disjoint`] parameter, before a thread takes its share.
pub struct Undivided<T, D> {
    data: *mut T,
    len: usize,
    width: usize,
    dimensions: PhantomData<D>,
}

impl<T, D: Cursor> Undivided<T, D> {
    /// `width` matters only for [`D2`] and [`D3`].
    #[inline(always)]
    pub fn new(data: *mut T, len: usize, width: usize) -> Self {
        Self {
            data,
            len,
            width,
            dimensions: PhantomData,
        }
    }

    /// Whether every thread of a block has exactly one element, given its first and last threads.
    #[inline(always)]
    pub fn is_one_each(&self, [first, last]: &[Position; 2]) -> bool {
        // The last thread is the likeliest to have none.
        !has_second::<D>(first, self.len, self.width)
            && D::start(last, self.len, self.width).is_within(self.len)
    }

    /// # Safety
    ///
    /// The slice is valid for `'a`, and reached only through shares taken once for each position of one launch.
    /// On the CPU device `single` is true only if `is_one_each` holds for the position's block, which lets the loop over
    /// threads be vectorised. On a GPU it is true only in a [single pass](crate::single_pass).
    #[inline(always)]
    pub unsafe fn share<'a>(&self, position: &Position, single: bool) -> Disjoint<'a, T, D> {
        let (cursor, may_have_one) = match cfg!(offload_device) && single {
            true => D::start_single(position, self.len, self.width),
            false => (D::start(position, self.len, self.width), true),
        };
        // SAFETY: a slice does not start at null.
        let data = unsafe { NonNull::new_unchecked(self.data) };
        Disjoint {
            data,
            len: self.len,
            cursor,
            is_done: !may_have_one,
            single,
            borrow: PhantomData,
        }
    }
}
