//! The arithmetic of a thread's indices.

/// A thread's place in a launch. The runtime refuses launches of more than 2^63 threads, so no count here wraps.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub(crate) thread_idx: [u32; 3],
    pub(crate) block_idx: [u32; 3],
    pub(crate) block_dim: [u32; 3],
    pub(crate) grid_dim: [u32; 3],
}

impl Position {
    /// The first thread of a launch.
    #[inline]
    pub(crate) fn first(grid_dim: [u32; 3], block_dim: [u32; 3]) -> Self {
        Self {
            thread_idx: [0; 3],
            block_idx: [0; 3],
            block_dim,
            grid_dim,
        }
    }

    #[inline(always)]
    pub(crate) fn global_idx(&self, axis: usize) -> u64 {
        step(
            self.block_idx[axis].into(),
            self.block_dim[axis].into(),
            self.thread_idx[axis].into(),
        )
    }

    /// The same where the grid's threads along the axis fit in 32 bits.
    #[inline(always)]
    pub(crate) fn narrow_idx(&self, axis: usize) -> u32 {
        let start = self.block_idx[axis].wrapping_mul(self.block_dim[axis]);
        start.wrapping_add(self.thread_idx[axis])
    }

    #[inline(always)]
    pub(crate) fn global_dim(&self, axis: usize) -> u64 {
        u64::from(self.grid_dim[axis]) * u64::from(self.block_dim[axis])
    }

    #[inline(always)]
    pub(crate) fn block_number(&self) -> u64 {
        flatten(self.block_idx, self.grid_dim)
    }

    #[inline(always)]
    pub(crate) fn block_count(&self) -> u64 {
        volume(self.grid_dim)
    }

    /// In its block, as the next is.
    #[inline(always)]
    pub(crate) fn thread_number(&self) -> u64 {
        flatten(self.thread_idx, self.block_dim)
    }

    #[inline(always)]
    pub(crate) fn thread_count(&self) -> u64 {
        volume(self.block_dim)
    }

    #[inline(always)]
    pub(crate) fn linear_idx(&self) -> u64 {
        step(
            self.block_number(),
            self.thread_count(),
            self.thread_number(),
        )
    }

    #[inline(always)]
    pub(crate) fn linear_count(&self) -> u64 {
        self.block_count().wrapping_mul(self.thread_count())
    }
}

/// `outer * size + inner`, without the overflow checks that a debug profile would add to every kernel.
#[inline(always)]
pub(crate) fn step(outer: u64, size: u64, inner: u64) -> u64 {
    outer.wrapping_mul(size).wrapping_add(inner)
}

#[inline(always)]
fn flatten([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u64 {
    step(
        step(z.into(), height.into(), y.into()),
        width.into(),
        x.into(),
    )
}

#[inline(always)]
fn volume([x, y, z]: [u32; 3]) -> u64 {
    (u64::from(x) * u64::from(y)).wrapping_mul(z.into())
}
