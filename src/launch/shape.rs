//! How many threads a launch has, and whether the device allows that.

use crate::device::{CheckedShape, Device, LoadedKernel};
use crate::error::{Error, Result};

/// The blocks that cover a problem of one, two and three dimensions. Each has 256 threads, which
/// any kernel has the registers for and which fill the warps of both vendors.
const COVERING_BLOCKS: [[u32; 3]; 3] = [[256, 1, 1], [32, 8, 1], [32, 4, 2]];

/// `Disjoint` counts threads in 64 bits, and adds two such counts.
const MAX_THREADS: u64 = 1 << 63;

/// The threads of a launch: a grid of equal blocks of threads, and the shared memory of each block.
///
/// The threads of one block can share memory and wait for each other. Blocks run independently, in any order.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::{Device, Queue, Shape};
///
/// #[offload_kernel]
/// fn count(threads: &AtomicU32) {
///     threads.fetch_add(1, Ordering::Relaxed);
/// }
///
/// # fn main() -> offload_rt::Result<()> {
/// let (queue, threads) = (Queue::new(&Device::current()?)?, AtomicU32::new(0));
/// queue.launch::<count>(Shape::new([4, 1, 1], [32, 1, 1]).with_shared_bytes(1024), (&threads,))?;
/// assert_eq!(threads.swap(0, Ordering::Relaxed), 4 * 32);
/// queue.launch::<count>(Shape::covering([30, 20]), (&threads,))?;
/// assert!(threads.into_inner() >= 30 * 20);
/// # Ok(()) }
/// ```
///
/// Making a shape never fails: a launch checks it against the device's limits, and gives [`Error::BadShape`]. A grid with no
/// blocks does nothing, except that `[n, 0, 0]` is refused as a likely mistake for `[n, 1, 1]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    grid: Grid,
    shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Grid {
    Exact {
        grid: [u32; 3],
        block: [u32; 3],
    },
    /// In these blocks, or in those that suit the kernel.
    Covering(ProblemSize, Option<[u32; 3]>),
}

/// The extent of a problem: a `usize`, or an array of one to three of them with x first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProblemSize([usize; 3]);

impl From<usize> for ProblemSize {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl<const N: usize> From<[usize; N]> for ProblemSize {
    fn from(axes: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a launch has one to three dimensions") };
        Self(std::array::from_fn(|axis| {
            axes.get(axis).copied().unwrap_or(1)
        }))
    }
}

impl Shape {
    /// Exactly `grid` blocks of `block` threads, each as x, y and z. An unused axis is 1. [`Shape`] has an example.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid: Grid::Exact { grid, block },
            shared_bytes: 0,
        }
    }

    /// At least one thread for each point of the problem, in blocks that suit the kernel. The last block along an axis may reach
    /// past the problem. [`Shape`] has an example.
    pub fn covering(size: impl Into<ProblemSize>) -> Self {
        Self {
            grid: Grid::Covering(size.into(), None),
            shared_bytes: 0,
        }
    }

    pub(super) fn covering_with(size: ProblemSize, block: [u32; 3]) -> Self {
        Self {
            grid: Grid::Covering(size, Some(block)),
            shared_bytes: 0,
        }
    }

    /// Gives each block this much shared memory, which the kernel finds with [`dynamic_shared`](crate::kernel::dynamic_shared).
    /// [`Shape`] has an example.
    #[must_use]
    pub const fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    pub(super) fn shared_bytes(self) -> usize {
        self.shared_bytes
    }

    /// The grid and the block, for a kernel from `#[offload_kernel]` that allows such a block.
    #[inline]
    pub(super) fn blocks(self) -> Option<([u32; 3], [u32; 3])> {
        match self.grid {
            Grid::Exact { grid, block } => Some((grid, block)),
            Grid::Covering(size, block) => {
                let (grid, block) = size.cover(block, u32::MAX);
                let [x, y, z] = grid.map(|blocks| blocks.try_into().ok());
                Some(([x?, y?, z?], block))
            }
        }
    }

    /// The threads of such a block.
    #[inline]
    pub(super) fn block_threads(self) -> u32 {
        let block = match self.grid {
            Grid::Exact { block, .. } | Grid::Covering(_, Some(block)) => block,
            Grid::Covering(_, None) => COVERING_BLOCKS[0],
        };
        block.into_iter().fold(1, u32::saturating_mul)
    }

    /// The shape on `device`, or `None` for an empty grid.
    #[inline(always)]
    pub(super) fn check(
        self,
        device: Device,
        kernel: &LoadedKernel,
    ) -> Result<Option<CheckedShape>> {
        let max_threads = max_threads(device, kernel);
        let required = kernel.entry.required_threads;
        let (grid, block) = match self.grid {
            Grid::Exact { grid, block } => (grid.map(u64::from), block),
            Grid::Covering(size, block) => size.cover(block.or(required), max_threads),
        };
        let shape = Blocks {
            grid,
            block,
            shared_bytes: self.shared_bytes,
        };
        let is_modest = shape.is_modest(device, kernel);
        debug_assert!(!is_modest || shape.judge(device, kernel) == Ok(true));
        let has_threads = is_modest || shape.judge(device, kernel)?;
        Ok(has_threads.then(|| shape.checked()))
    }
}

/// A shape whose blocks have been chosen.
#[derive(Clone, Copy)]
struct Blocks {
    grid: [u64; 3],
    block: [u32; 3],
    shared_bytes: usize,
}

impl Blocks {
    /// A quick test that most shapes pass, and none that [`judge`](Self::judge) would refuse or find empty.
    #[inline(always)]
    fn is_modest(self, device: Device, kernel: &LoadedKernel) -> bool {
        let (limits, entry) = (device.properties(), &kernel.entry);
        let (mut threads, mut blocks) = (1_u64, 1_u64);
        for axis in 0..3 {
            if self.block[axis] > limits.max_block[axis]
                || self.grid[axis] > limits.max_grid[axis].into()
            {
                return false;
            }
            threads = threads.saturating_mul(self.block[axis].into());
            blocks = blocks.saturating_mul(self.grid[axis]);
        }
        let free_bytes = kernel
            .max_shared_bytes
            .saturating_sub(entry.static_shared_bytes);
        threads <= max_threads(device, kernel).into()
            && (1..=u32::MAX.into()).contains(&threads.saturating_mul(blocks))
            && self.shared_bytes < free_bytes as usize
            && entry.required_threads.is_none()
    }

    /// Fails if it is beyond a limit, and otherwise says whether it has any threads.
    #[inline(never)]
    fn judge(self, device: Device, kernel: &LoadedKernel) -> Result<bool> {
        let Self { grid, block, .. } = self;
        let (limits, entry) = (device.properties(), &kernel.entry);
        let (max_threads, required) = (max_threads(device, kernel), entry.required_threads);
        let refuse = |what, requested, limit| {
            let (kernel, device) = (kernel.name.clone(), device.to_string());
            Err(Error::BadShape {
                kernel,
                device,
                what,
                requested,
                limit,
            })
        };
        let at_most = |what, requested: u64, limit: u64| match requested <= limit {
            true => Ok(true),
            false => refuse(what, requested, limit),
        };
        // No problem is empty this way: it is a slip for `[n, 1, 1]`.
        if grid[0] > 0 && grid[1..] == [0, 0] {
            let what = "blocks along y and z, where an unused axis needs 1";
            return refuse(what, 0, limits.max_grid[1].into());
        }
        if grid.contains(&0) {
            return Ok(false);
        }
        let max_along_axis = device.capabilities().max_threads_along_axis;
        for (axis, names) in AXES.iter().enumerate() {
            let (threads, max_block) = (u64::from(block[axis]), limits.max_block[axis].into());
            if threads == 0 {
                return refuse(names.no_threads, 0, max_block);
            }
            at_most(names.block, threads, max_block)?;
            if let Some(required) = required.filter(|it| it[axis] != block[axis]) {
                return refuse(names.inexact, threads, required[axis].into());
            }
            at_most(names.grid, grid[axis], limits.max_grid[axis].into())?;
            at_most(names.all, grid[axis] * threads, max_along_axis)?;
        }
        let in_block = block.into_iter().map(u64::from).product();
        at_most("threads in a block", in_block, max_threads.into())?;
        let static_bytes = entry.static_shared_bytes;
        let shared_bytes = (self.shared_bytes as u64).saturating_add(static_bytes.into());
        let what = match static_bytes {
            0 => "bytes of shared memory",
            _ => "bytes of shared memory, counting what its code declares",
        };
        at_most(what, shared_bytes, kernel.max_shared_bytes.into())?;
        at_most("threads", self.checked().threads(), MAX_THREADS)
    }

    #[inline(always)]
    fn checked(self) -> CheckedShape {
        CheckedShape {
            grid: self.grid.map(|blocks| blocks as u32),
            block: self.block,
            shared_bytes: self.shared_bytes as u32,
        }
    }
}

/// In a block.
#[inline]
pub(super) fn max_threads(device: Device, kernel: &LoadedKernel) -> u32 {
    let own = kernel.entry.max_threads.unwrap_or(u32::MAX);
    own.min(device.properties().max_threads_per_block)
}

impl ProblemSize {
    fn cover(self, required: Option<[u32; 3]>, max_threads: u32) -> ([u64; 3], [u32; 3]) {
        let last_axis = self.0.iter().rposition(|&extent| extent > 1).unwrap_or(0);
        let block = required.unwrap_or(if max_threads < 256 {
            [max_threads.max(1), 1, 1]
        } else {
            COVERING_BLOCKS[last_axis]
        });
        (
            std::array::from_fn(|axis| (self.0[axis] as u64).div_ceil(block[axis].max(1).into())),
            block,
        )
    }
}

/// What [`Error::BadShape`] calls each limit of an axis.
struct AxisNames {
    no_threads: &'static str,
    block: &'static str,
    inexact: &'static str,
    grid: &'static str,
    all: &'static str,
}

macro_rules! axis_names {
    ($($axis:literal),*) => {[$(AxisNames {
        no_threads: concat!("threads along ", $axis, " of a block, where an unused axis needs 1"),
        block: concat!("threads along ", $axis, " of a block"),
        inexact: concat!("threads along ", $axis, " of a block, as it was compiled for exactly its limit"),
        grid: concat!("blocks along ", $axis),
        all: concat!("threads along ", $axis, " of the grid"),
    }),*]};
}

const AXES: [AxisNames; 3] = axis_names!("x", "y", "z");
