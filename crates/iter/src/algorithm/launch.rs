//! What the host does around every launch.

use offload_rt::kernel::{block_dim_x, on_cpu};
use offload_rt::{Backend, Device, Queue, Result, Shape, Span, WithSpans};

use crate::plumbing::{Arrays, Visitor};

/// The threads of a block on a GPU.
pub(super) const THREADS: usize = 256;

impl<'a, V: Sync> Visitor<'a> for WithSpans<'a, V> {
    fn span<T>(&mut self, span: &'a Span<'_, T>) {
        self.add(span);
    }

    fn slice<T>(&mut self, _: &'a [T]) {}
}

/// As an argument of one of this crate's kernels.
pub(super) fn lend<A: Arrays>(value: &A) -> WithSpans<'_, A> {
    // SAFETY: it has no cells. Those kernels only borrow it, and give each element to one thread.
    let mut argument = unsafe { WithSpans::new(value) };
    value.visit(&mut argument);
    argument
}

/// The device of the first buffer in it.
pub(crate) fn device_of(value: &impl Arrays) -> Option<Device> {
    lend(value).device()
}

/// Does the work on a queue of this device or of the default one, and waits for it.
///
/// # Panics
///
/// If it fails.
#[track_caller]
pub(crate) fn blocking<R>(device: Option<Device>, work: impl FnOnce(&Queue) -> Result<R>) -> R {
    let run = || {
        let queue = Queue::new(&device.map_or_else(Device::current, Ok)?)?;
        let result = work(&queue);
        queue.wait().and(result)
    };
    match run() {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    }
}

/// Has a kernel write one value, and waits for it.
///
/// # Safety
///
/// `enqueue` writes the span's one element, unless it or its work fails.
pub(crate) unsafe fn fetch<T: Copy + Send + Sync>(
    queue: &Queue,
    enqueue: impl FnOnce(&Span<'_, T>) -> Result<()>,
) -> Result<T> {
    // SAFETY: it is read only after the work has succeeded. A kernel writes pinned memory with no copy.
    let mut result = unsafe { queue.allocate_pinned(1)? };
    enqueue(&Span::from(&mut result))?;
    queue.wait()?;
    Ok(result.to_vec()?[0])
}

/// The number of cores, if the queue is one of the CPU device.
pub(crate) fn cpu_cores(queue: &Queue) -> Option<usize> {
    let properties = queue.device().properties();
    (properties.backend == Backend::Cpu).then_some(properties.compute_units as usize)
}

/// The positions for each block of the CPU device: few enough to even out the cores' work, and enough to pay for a block.
pub(super) fn cpu_share(cores: usize, positions: usize) -> usize {
    positions
        .div_ceil((positions / 512).clamp(4 * cores, 64 * cores))
        .max(1)
}

/// Blocks of one thread on the CPU device. On a GPU they have these threads, and this much dynamic shared memory.
pub(super) fn shape(queue: &Queue, blocks: usize, threads: usize, shared_bytes: usize) -> Shape {
    // No device allows the most, so the launch then says what its limit is.
    let grid = [blocks.try_into().unwrap_or(u32::MAX), 1, 1];
    match cpu_cores(queue) {
        Some(_) => Shape::new(grid, [1; 3]),
        None => Shape::new(grid, [threads as u32, 1, 1]).with_shared_bytes(shared_bytes),
    }
}

/// In a kernel, does the work if the block is one of the CPU device's. A GPU gets no code for it.
#[inline(always)]
pub(super) fn if_alone<R>(work: impl FnOnce() -> R) -> Option<R> {
    on_cpu(|| (block_dim_x() == 1).then(work)).flatten()
}

/// How many values of this size fit in `bytes`, as a power of two from 1 to `most`.
pub(super) const fn fitting(size: usize, bytes: usize, most: usize) -> usize {
    let mut count = most;
    while count > 1 && count * size > bytes {
        count /= 2;
    }
    count
}
