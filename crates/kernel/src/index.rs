//! Where a thread is in its launch.

use crate::target;

macro_rules! per_axis {
    ($($(#[$doc:meta])* $x:ident, $y:ident, $z:ident -> $type:ty = |$axis:ident| $value:expr;)*) => {$(
        per_axis!(@one $(#[$doc])* $x, 0, $type, $axis, $value);
        per_axis!(@one $(#[$doc])* $y, 1, $type, $axis, $value);
        per_axis!(@one $(#[$doc])* $z, 2, $type, $axis, $value);
    )*};
    (@one $(#[$doc:meta])* $name:ident, $number:literal, $type:ty, $axis:ident, $value:expr) => {
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        pub fn $name() -> $type {
            let $axis = $number;
            $value
        }
    };
}

per_axis! {
    /// Returns this thread's index in its block, along one axis. [`linear_thread_idx`] has an example.
    ///
    /// # Panics
    ///
    /// If it is called outside a kernel launch.
    thread_idx_x, thread_idx_y, thread_idx_z -> u32 = |axis| target::position().thread_idx[axis];
    /// Returns the index of this thread's block in the grid, along one axis. [`linear_thread_idx`] has an example.
    ///
    /// # Panics
    ///
    /// If it is called outside a kernel launch.
    block_idx_x, block_idx_y, block_idx_z -> u32 = |axis| target::position().block_idx[axis];
    /// Returns the number of threads in a block, along one axis. [`linear_thread_count`] has an example.
    ///
    /// # Panics
    ///
    /// If it is called outside a kernel launch.
    block_dim_x, block_dim_y, block_dim_z -> u32 = |axis| target::position().block_dim[axis];
    /// Returns the number of blocks in the grid, along one axis. [`linear_thread_count`] has an example.
    ///
    /// # Panics
    ///
    /// If it is called outside a kernel launch.
    grid_dim_x, grid_dim_y, grid_dim_z -> u32 = |axis| target::position().grid_dim[axis];
    /// Returns this thread's index in the whole grid, along one axis: `block_idx * block_dim + thread_idx`.
    /// [`linear_thread_idx`] has an example.
    ///
    /// # Panics
    ///
    /// If it is called outside a kernel launch.
    global_idx_x, global_idx_y, global_idx_z -> usize = |axis| target::position().global_idx(axis) as usize;
    /// Returns the number of threads in the whole grid, along one axis: `grid_dim * block_dim`. [`linear_thread_count`]
    /// has an example.
    ///
    /// # Panics
    ///
    /// If it is called outside a kernel launch.
    global_dim_x, global_dim_y, global_dim_z -> usize = |axis| target::position().global_dim(axis) as usize;
}

/// Returns this thread's number in the launch, counted block by block over all three axes, with x changing fastest.
///
/// The threads of a launch are grouped into blocks of equal size, and the blocks form the grid. Both have the axes x, y
/// and z. The number is also the first index that a one-dimensional [`Disjoint`](crate::kernel::Disjoint) gives this
/// thread.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn locate(places: Disjoint<(u32, u32, usize)>) {
///     for (i, place) in places {
///         assert_eq!(i, linear_thread_idx());
///         *place = (block_idx_x(), thread_idx_x(), global_idx_x());
///     }
/// }
///
/// // Two blocks of two threads each.
/// let mut places = [(0, 0, 0); 4];
/// offload! { kernel = locate, workgroup_dim = [2, 1, 1], thread_dim = [2, 1, 1], args = (&mut places,) }
/// assert_eq!(places, [(0, 0, 0), (0, 1, 1), (1, 0, 2), (1, 1, 3)]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn linear_thread_idx() -> usize {
    target::position().linear_idx() as usize
}

/// Returns the number of threads in the launch, over all blocks and all three axes.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn measure(sizes: Disjoint<(u32, u32, usize, usize)>) {
///     for (_, size) in sizes {
///         *size = (grid_dim_x(), block_dim_x(), global_dim_x(), linear_thread_count());
///     }
/// }
///
/// // Three blocks of 4 by 2 threads each.
/// let mut sizes = [(0, 0, 0, 0)];
/// offload! { kernel = measure, workgroup_dim = [3, 1, 1], thread_dim = [4, 2, 1], args = (&mut sizes,) }
/// assert_eq!(sizes, [(3, 4, 12, 24)]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn linear_thread_count() -> usize {
    target::position().linear_count() as usize
}
