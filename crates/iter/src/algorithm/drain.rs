//! Asks for every item of a chain and drops it, or writes it to its place in an array.

use std::mem::ManuallyDrop;

use offload_rt::kernel::{
    block_idx_x, block_idx_y, divergent, global_dim_x, global_idx_x, grid_dim_x, offload_kernel,
    on_cpu, on_gpu, thread_idx_x,
};
use offload_rt::{Queue, Result, Shape, Span};

use super::launch::{THREADS, cpu_cores, cpu_share, lend, shape};
use crate::plumbing::{Portable, Stage};

/// The blocks along x. AMD counts the threads of an axis in 32 bits.
const MOST_IN_ROW: usize = (1 << 31) / THREADS;

/// # Safety
///
/// No position of the input has been asked for.
pub(crate) unsafe fn drain<I: Stage>(queue: &Queue, input: &I) -> Result<()> {
    queue.launch::<for_each<I>>(shape_for(queue, input.positions()), (lend(input),))
}

/// # Safety
///
/// As for [`drain`]. The output is mutable, and has an element for each position.
pub(crate) unsafe fn write<I: Portable>(
    queue: &Queue,
    input: &I,
    output: &Span<'_, I::Stored>,
) -> Result<()> {
    queue.launch::<collect<I>>(
        shape_for(queue, input.positions()),
        (lend(input), lend(output)),
    )
}

fn shape_for(queue: &Queue, positions: usize) -> Shape {
    if let Some(cores) = cpu_cores(queue) {
        return shape(queue, positions.div_ceil(cpu_share(cores, positions)), 1, 0);
    }
    let blocks = positions.div_ceil(THREADS);
    let rows = blocks.div_ceil(MOST_IN_ROW).max(1);
    // No device allows the most, so the launch then says what its limit is.
    let grid = [blocks.div_ceil(rows), rows, 1].map(|it| it.try_into().unwrap_or(u32::MAX));
    Shape::new(grid, [THREADS as u32, 1, 1])
}

#[offload_kernel]
fn for_each<I: Stage>(input: ManuallyDrop<I>) {
    own_positions(input.positions(), |position| {
        // SAFETY: each position comes once.
        drop(unsafe { input.get(position) })
    });
}

#[offload_kernel]
fn collect<I: Portable>(input: ManuallyDrop<I>, output: ManuallyDrop<Span<'_, I::Stored>>) {
    // SAFETY: each position comes once, and the output has an element for it.
    own_positions(input.positions(), |position| unsafe {
        if let Some(item) = input.get(position) {
            output.as_ptr().add(position).write(input.store(item));
        }
    });
}

/// A GPU has a thread for each position, and each of the CPU device's takes a run of them.
#[inline(always)]
fn own_positions(positions: usize, visit: impl Fn(usize)) {
    on_cpu(|| {
        let share = positions.div_ceil(global_dim_x());
        let first = global_idx_x().saturating_mul(share);
        for position in first..positions.min(first.saturating_add(share)) {
            visit(position);
        }
    });
    on_gpu(|| {
        let block = block_idx_y() as usize * grid_dim_x() as usize + block_idx_x() as usize;
        let position = block * THREADS + thread_idx_x() as usize;
        if position < positions {
            divergent(|| visit(position));
        }
    });
}
