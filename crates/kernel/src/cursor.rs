//! The ways in which a [`Disjoint`](crate::kernel::Disjoint) deals out its elements.

use core::array;
use core::ptr::NonNull;

use crate::abi::unpack_plane;
use crate::position::{Position, step};

/// Walks over one thread's elements. The cursors of two threads of a launch never meet.
pub trait Cursor: Copy {
    /// What iteration yields beside the element.
    type Index;
    /// How it yields the element.
    type Element<'a, T: 'a>;
    /// The axes that a [single pass](crate::single_pass) may use.
    const AXES: usize;

    fn start(position: &Position, len: usize, width: usize) -> Self;
    /// The same for a single pass, and whether it `is_within`. The result need not be able to advance.
    fn start_single(position: &Position, len: usize, width: usize) -> (Self, bool);
    fn index(&self) -> Self::Index;
    /// The offset of its element's row in the slice, and that of the element in the row.
    fn offset_terms(&self) -> [u64; 2];
    /// Of its element in the slice.
    #[inline(always)]
    fn offset(&self) -> u64 {
        let [row_start, column] = self.offset_terms();
        row_start.wrapping_add(column)
    }
    /// # Safety
    ///
    /// The cursor `is_within` its slice, `place` is at its offset there, and its element is the caller's for `'a`.
    unsafe fn element<'a, T>(&self, place: NonNull<T>) -> Self::Element<'a, T>;
    fn is_within(&self, len: usize) -> bool;
    fn advance(&mut self);
}

/// Whether the thread has more than one element. The first of a block or of a launch is the likeliest to.
#[inline(always)]
pub(crate) fn has_second<D: Cursor>(position: &Position, len: usize, width: usize) -> bool {
    let mut second = D::start(position, len, width);
    second.advance();
    second.is_within(len)
}

/// Marks a [`Disjoint`](crate::kernel::Disjoint) as one-dimensional, which is the default.
#[derive(Clone, Copy, Debug)]
pub struct D1 {
    index: u64,
    stride: u64,
}

impl D1 {
    #[inline(always)]
    fn only(index: u32, len: usize) -> (Self, bool) {
        (
            Self {
                index: index.into(),
                stride: 0,
            },
            index < len as u32,
        )
    }
}

impl Cursor for D1 {
    type Index = usize;
    type Element<'a, T: 'a> = &'a mut T;
    const AXES: usize = 1;

    #[inline(always)]
    fn start(position: &Position, _len: usize, _width: usize) -> Self {
        Self {
            index: opaque(position.linear_idx(), false),
            stride: opaque(position.linear_count(), true),
        }
    }

    #[inline(always)]
    fn start_single(position: &Position, len: usize, _width: usize) -> (Self, bool) {
        Self::only(position.narrow_idx(0), len)
    }

    #[inline(always)]
    fn index(&self) -> usize {
        self.index as usize
    }

    #[inline(always)]
    fn offset_terms(&self) -> [u64; 2] {
        [0, self.index]
    }

    #[inline(always)]
    unsafe fn element<'a, T>(&self, mut place: NonNull<T>) -> &'a mut T {
        // SAFETY: the caller vouches for the element.
        unsafe { place.as_mut() }
    }

    #[inline(always)]
    fn is_within(&self, len: usize) -> bool {
        self.index < len as u64
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.index = self.index.wrapping_add(self.stride);
    }
}

/// Marks a [`Disjoint`](crate::kernel::Disjoint) as having an element for each block, which goes to the block's first
/// thread.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn first_threads(firsts: Disjoint<usize, PerBlock>) {
///     for (_, first) in firsts {
///         *first = global_idx_x();
///     }
/// }
///
/// let mut firsts = [0; 3];
/// offload! { kernel = first_threads, workgroup_dim = [3, 1, 1], thread_dim = [8, 1, 1], args = (&mut firsts,) }
/// assert_eq!(firsts, [0, 8, 16]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PerBlock(D1);

impl Cursor for PerBlock {
    type Index = usize;
    type Element<'a, T: 'a> = &'a mut T;
    const AXES: usize = 1;

    #[inline(always)]
    fn start(position: &Position, _len: usize, _width: usize) -> Self {
        let is_first = matches!(position.thread_idx, [0, 0, 0]);
        Self(D1 {
            index: if is_first {
                position.block_number()
            } else {
                u64::MAX
            },
            stride: position.block_count(),
        })
    }

    #[inline(always)]
    fn start_single(position: &Position, len: usize, _width: usize) -> (Self, bool) {
        let (inner, is_within) = D1::only(position.block_idx[0], len);
        (Self(inner), is_within & (position.thread_idx[0] == 0))
    }

    #[inline(always)]
    fn index(&self) -> usize {
        self.0.index()
    }

    #[inline(always)]
    fn offset_terms(&self) -> [u64; 2] {
        self.0.offset_terms()
    }

    #[inline(always)]
    unsafe fn element<'a, T>(&self, mut place: NonNull<T>) -> &'a mut T {
        // SAFETY: the caller vouches for the element.
        unsafe { place.as_mut() }
    }

    #[inline(always)]
    fn is_within(&self, len: usize) -> bool {
        self.0.is_within(len)
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.0.advance();
    }
}

/// Marks a [`Disjoint`](crate::kernel::Disjoint) as a structure of arrays: `N` arrays of the same length, end to end. A
/// thread gets the elements with the same index from all of them.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn advance(state: Disjoint<f32, Soa<2>>) {
///     for (_, [position, velocity]) in state {
///         *position += *velocity;
///     }
/// }
///
/// // Three positions, and then three velocities.
/// let mut state = [0.0, 1.0, 2.0, 0.5, 0.5, -1.0];
/// offload! { kernel = advance, over = 3, args = (&mut state,) }
/// assert_eq!(state[..3], [0.5, 1.5, 1.0]);
/// ```
///
/// The launch fails with `Error::WrongArgument` if the length is not a multiple of `N`.
#[derive(Clone, Copy, Debug)]
pub struct Soa<const N: usize> {
    inner: D1,
    array_len: usize,
}

impl<const N: usize> Cursor for Soa<N> {
    type Index = usize;
    type Element<'a, T: 'a> = [&'a mut T; N];
    const AXES: usize = 1;

    #[inline(always)]
    fn start(position: &Position, len: usize, width: usize) -> Self {
        const { assert!(N > 0, "a structure of arrays has at least one array") };
        Self {
            inner: D1::start(position, len, width),
            array_len: len / N,
        }
    }

    #[inline(always)]
    fn start_single(position: &Position, len: usize, width: usize) -> (Self, bool) {
        let array_len = len / N;
        let (inner, is_within) = D1::start_single(position, array_len, width);
        (Self { inner, array_len }, is_within)
    }

    #[inline(always)]
    fn index(&self) -> usize {
        self.inner.index()
    }

    #[inline(always)]
    fn offset_terms(&self) -> [u64; 2] {
        self.inner.offset_terms()
    }

    #[inline(always)]
    unsafe fn element<'a, T>(&self, place: NonNull<T>) -> [&'a mut T; N] {
        // SAFETY: the slice has `N` arrays of this length, and the caller vouches for the element of each.
        array::from_fn(|array| unsafe { place.add(array * self.array_len).as_mut() })
    }

    #[inline(always)]
    fn is_within(&self, _len: usize) -> bool {
        self.inner.is_within(self.array_len)
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.inner.advance();
    }
}

/// Marks a [`Disjoint`](crate::kernel::Disjoint) as a row-major matrix. The launch passes it as `Rows(data, width)`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::{Rows, offload};
///
/// #[offload_kernel]
/// fn number(matrix: Disjoint<usize, D2>) {
///     assert_eq!((matrix.width(), matrix.height()), (3, 2));
///     for ((row, column), x) in matrix {
///         *x = 10 * row + column;
///     }
/// }
///
/// let mut matrix = [0; 6];
/// offload! { kernel = number, over = [3, 2], args = (Rows(&mut matrix, 3),) }
/// assert_eq!(matrix, [0, 1, 2, 10, 11, 12]);
/// ```
///
/// The launch fails with `Error::WrongArgument` if the elements do not fill whole rows.
#[derive(Clone, Copy, Debug)]
pub struct D2 {
    pub(crate) width: u64,
    row: u64,
    column: u64,
    first_column: u64,
    row_stride: u64,
    column_stride: u64,
}

impl Cursor for D2 {
    type Index = (usize, usize);
    type Element<'a, T: 'a> = &'a mut T;
    const AXES: usize = 2;

    #[inline(always)]
    fn start(position: &Position, _len: usize, width: usize) -> Self {
        Self {
            width: width as u64,
            row: step(
                position.global_idx(2),
                position.global_dim(1),
                position.global_idx(1),
            ),
            column: position.global_idx(0),
            first_column: position.global_idx(0),
            row_stride: position.global_dim(1).wrapping_mul(position.global_dim(2)),
            column_stride: position.global_dim(0),
        }
    }

    #[inline(always)]
    fn start_single(position: &Position, len: usize, width: usize) -> (Self, bool) {
        let (row, column) = (position.narrow_idx(1), position.narrow_idx(0));
        let cursor = Self {
            row: row.into(),
            column: column.into(),
            ..Self::start(position, len, width)
        };
        (
            cursor,
            (column < width as u32) & ((cursor.offset() as u32) < len as u32),
        )
    }

    #[inline(always)]
    fn index(&self) -> (usize, usize) {
        (self.row as usize, self.column as usize)
    }

    #[inline(always)]
    fn offset_terms(&self) -> [u64; 2] {
        [self.row.wrapping_mul(self.width), self.column]
    }

    #[inline(always)]
    unsafe fn element<'a, T>(&self, mut place: NonNull<T>) -> &'a mut T {
        // SAFETY: the caller vouches for the element.
        unsafe { place.as_mut() }
    }

    #[inline(always)]
    fn is_within(&self, len: usize) -> bool {
        // Multiplying is much cheaper on a GPU than dividing to find the height.
        let offset = u128::from(self.row) * u128::from(self.width) + u128::from(self.column);
        self.column < self.width && offset < len as u128
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.column = self.column.wrapping_add(self.column_stride);
        if self.column >= self.width {
            self.column = self.first_column;
            self.row = self.row.wrapping_add(self.row_stride);
        }
    }
}

/// Marks a [`Disjoint`](crate::kernel::Disjoint) as a volume, made of row-major planes that lie end to end. The launch
/// passes it as `Planes(data, [width, height])`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::{Planes, offload};
///
/// #[offload_kernel]
/// fn number(volume: Disjoint<usize, D3>) {
///     assert_eq!((volume.width(), volume.height(), volume.depth()), (2, 2, 2));
///     for ((plane, row, column), x) in volume {
///         *x = 100 * plane + 10 * row + column;
///     }
/// }
///
/// let mut volume = [0; 8];
/// offload! { kernel = number, thread_dim = [2, 2, 2], args = (Planes(&mut volume, [2, 2]),) }
/// assert_eq!(volume, [0, 1, 10, 11, 100, 101, 110, 111]);
/// ```
///
/// The launch fails with `Error::WrongArgument` if the elements do not fill whole planes.
#[derive(Clone, Copy, Debug)]
pub struct D3 {
    /// The width and the height. Like the next three, it starts with x.
    pub(crate) plane: [u64; 2],
    place: [u64; 3],
    first: [u64; 2],
    stride: [u64; 3],
}

impl Cursor for D3 {
    type Index = (usize, usize, usize);
    type Element<'a, T: 'a> = &'a mut T;
    const AXES: usize = 3;

    #[inline(always)]
    fn start(position: &Position, _len: usize, plane: usize) -> Self {
        let [width, height] = unpack_plane(plane);
        let [x, y, z] = [
            position.global_idx(0),
            position.global_idx(1),
            position.global_idx(2),
        ];
        Self {
            plane: [width as u64, height as u64],
            place: [x, y, z],
            first: [x, y],
            stride: [
                position.global_dim(0),
                position.global_dim(1),
                position.global_dim(2),
            ],
        }
    }

    #[inline(always)]
    fn start_single(position: &Position, len: usize, plane: usize) -> (Self, bool) {
        let [x, y, z] = [
            position.narrow_idx(0),
            position.narrow_idx(1),
            position.narrow_idx(2),
        ];
        let cursor = Self {
            place: [x.into(), y.into(), z.into()],
            ..Self::start(position, len, plane)
        };
        let is_in_plane = (x < cursor.plane[0] as u32) & (y < cursor.plane[1] as u32);
        (
            cursor,
            is_in_plane & ((cursor.offset() as u32) < len as u32),
        )
    }

    #[inline(always)]
    fn index(&self) -> (usize, usize, usize) {
        let [x, y, z] = self.place;
        (z as usize, y as usize, x as usize)
    }

    #[inline(always)]
    fn offset_terms(&self) -> [u64; 2] {
        let ([x, y, z], [width, height]) = (self.place, self.plane);
        [step(z, height, y).wrapping_mul(width), x]
    }

    #[inline(always)]
    unsafe fn element<'a, T>(&self, mut place: NonNull<T>) -> &'a mut T {
        // SAFETY: the caller vouches for the element.
        unsafe { place.as_mut() }
    }

    #[inline(always)]
    fn is_within(&self, len: usize) -> bool {
        let ([x, y, z], [width, height]) = (self.place, self.plane);
        // The slice has whole planes.
        let start_of_plane = z.checked_mul(width * height);
        x < width && y < height && start_of_plane.is_some_and(|it| it < len as u64)
    }

    #[inline(always)]
    fn advance(&mut self) {
        let [x, y, z] = &mut self.place;
        *x = x.wrapping_add(self.stride[0]);
        if *x >= self.plane[0] {
            *x = self.first[0];
            *y = y.wrapping_add(self.stride[1]);
            if *y >= self.plane[1] {
                *y = self.first[1];
                *z = z.wrapping_add(self.stride[2]);
            }
        }
    }
}

/// Hides how a value came about. LLVM would otherwise carry each term of it round the kernel's loop in a register.
#[inline(always)]
fn opaque(value: u64, _is_uniform: bool) -> u64 {
    core::cfg_select! {
        offload_device => crate::target::opaque(value, _is_uniform),
        _ => value,
    }
}
