//! Sorts by comparison: each block sorts a tile, and then passes merge neighbouring runs until one is left.
//!
//! A merge is cut into equal shares of its output, for the blocks and again for their threads.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::slice;

use offload_rt::kernel::{
    AtomicU32, AtomicU64, Ordering::Relaxed, Shared, block_idx_x, offload_kernel,
};
use offload_rt::{Queue, Result, Span};

use super::block::{Block, shared, shared_bytes};
use super::launch::{THREADS, cpu_cores, fitting, if_alone, lend, shape};
use super::radix_sort;
use super::sort_order::Order;
use super::team::Attempt;

/// A block keeps two tiles of up to this size in shared memory.
const TILE_BYTES: usize = 16 << 10;
/// The CPU device gives no core fewer elements.
const CPU_TILE: usize = 2048;

#[derive(Clone, Copy)]
struct Pass {
    tile: usize,
    /// The length of the sorted runs, or 0 before there are any.
    run: usize,
    writes_spare: bool,
    /// The blocks of the passes before. If fewer have finished, one has failed, and what this pass would read may not be elements.
    earlier_blocks: u64,
    is_stable: bool,
}

/// An odd number, so that neighbouring threads use different banks of the shared memory.
const fn thread_items<T>() -> usize {
    (fitting(size_of::<T>(), TILE_BYTES / THREADS, 16) - 1) | 1
}

/// Never one, which would stand for the CPU device.
const fn threads<T>() -> usize {
    2 * fitting(
        size_of::<T>() * thread_items::<T>(),
        TILE_BYTES / 2,
        THREADS / 2,
    )
}

/// # Safety
///
/// Both spans are mutable and as long.
pub(super) unsafe fn enqueue<T: Copy + Send + Sync, O: Order<T>>(
    queue: &Queue,
    data: &Span<'_, T>,
    spare: &Span<'_, T>,
    order: O,
    is_stable: bool,
) -> Result<()> {
    let tile = match cpu_cores(queue) {
        Some(cores) => data.len().div_ceil(cores.next_power_of_two()).max(CPU_TILE),
        None => threads::<T>() * thread_items::<T>(),
    };
    let tiles = data.len().div_ceil(tile);
    let merges = tiles.next_power_of_two().ilog2();
    let shape = shape(queue, tiles, threads::<T>(), shared_bytes::<T>(2 * tile));
    let pass = |number: u32| Pass {
        tile,
        run: number
            .checked_sub(1)
            .map_or(0, |doublings| tile << doublings),
        writes_spare: (merges - number) % 2 == 1,
        earlier_blocks: u64::from(number) * tiles as u64,
        is_stable,
    };
    queue.with_zeroed::<AtomicU64, _>(1, |finished| {
        (0..=merges).try_for_each(|number| {
            queue.launch::<merge_sort<T, O>>(
                shape,
                (
                    lend(data),
                    lend(spare),
                    order,
                    pass(number),
                    finished.view(),
                ),
            )
        })
    })
}

#[offload_kernel]
fn merge_sort<T: Copy, O: Order<T>>(
    data: ManuallyDrop<Span<'_, T>>,
    spare: ManuallyDrop<Span<'_, T>>,
    order: O,
    pass: Pass,
    finished: &[AtomicU64],
    arrived: Shared<AtomicU32, 1>,
    splits: Shared<usize, 2>,
) {
    if finished[0].load(Relaxed) < pass.earlier_blocks {
        return;
    }
    let (to, other) = if pass.writes_spare {
        (&spare, &data)
    } else {
        (&data, &spare)
    };
    let start = block_idx_x() as usize * pass.tile;
    let job = Job {
        from: if pass.run == 0 {
            data.as_ptr()
        } else {
            other.as_ptr()
        },
        to: to.as_ptr(),
        len: data.len(),
        own: start..data.len().min(start + pass.tile),
        order,
        pass,
    };
    let is_done = if_alone(|| job.run_alone()).is_some() || {
        // A GPU sorts those by their digits, and so needs no code here.
        !radix_sort::serves::<T, O>()
            && job
                .run_in_block(Block::start(&arrived[0]), splits)
                .is_ok_and(|is_first| is_first)
    };
    if is_done {
        finished[0].fetch_add(1, Relaxed);
    }
}

struct Job<T, O> {
    /// No block writes it, except that in the first pass each may sort its own tile in place.
    from: *mut T,
    to: *mut T,
    len: usize,
    /// The part of `to` that is this block's.
    own: Range<usize>,
    order: O,
    pass: Pass,
}

/// Two sorted runs, and the part of their merge that is wanted.
struct Merge<'a, T> {
    left: &'a [T],
    right: &'a [T],
    wanted: Range<usize>,
}

impl<'a, T: Copy> Merge<'a, T> {
    /// The elements lie in runs of this length, and the `wanted` ones within one pair of those.
    #[inline(always)]
    fn within(elements: &'a [T], run: usize, wanted: Range<usize>) -> Self {
        let start = wanted.start - wanted.start % (2 * run);
        let pair = &elements[start..elements.len().min(start + 2 * run)];
        let (left, right) = pair.split_at(run.min(pair.len()));
        Self {
            left,
            right,
            wanted: wanted.start - start..wanted.end - start,
        }
    }

    /// How many of the first `count` elements of the merge come from the left.
    #[inline(always)]
    fn split(&self, count: usize, order: &impl Order<T>) -> usize {
        let (mut low, mut high) = (
            count.saturating_sub(self.right.len()),
            count.min(self.left.len()),
        );
        while low < high {
            let middle = low + (high - low) / 2;
            // SAFETY: the bounds keep both within their runs.
            let (left, right) = unsafe {
                (
                    self.left.get_unchecked(middle),
                    self.right.get_unchecked(count - middle - 1),
                )
            };
            match order.compare(right, left).is_lt() {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        low
    }

    /// The elements of each run that are wanted, given the splits at both ends.
    #[inline(always)]
    fn sources(&self, [first, last]: [usize; 2]) -> [&'a [T]; 2] {
        let left = self.left.get(first..last);
        let right = self
            .right
            .get(self.wanted.start - first..self.wanted.end - last);
        match (left, right) {
            (Some(left), Some(right)) => [left, right],
            _ => panic!("the comparison of a sort is not a total order"),
        }
    }

    /// Fills the output, which has room for exactly what is wanted.
    #[inline(always)]
    fn run(&self, output: &mut [MaybeUninit<T>], order: &impl Order<T>) {
        let [left, right] = self.sources([
            self.split(self.wanted.start, order),
            self.split(self.wanted.end, order),
        ]);
        assert!(output.len() == left.len() + right.len());
        let (mut lefts, mut rights) = (0, 0);
        for place in output {
            // SAFETY: one of the two has an element left, and each is read only if it has.
            unsafe {
                let is_right = lefts == left.len()
                    || rights < right.len()
                        && order
                            .compare(right.get_unchecked(rights), left.get_unchecked(lefts))
                            .is_lt();
                place.write(*if is_right {
                    right.as_ptr().add(rights)
                } else {
                    left.as_ptr().add(lefts)
                });
                rights += usize::from(is_right);
                lefts += usize::from(!is_right);
            }
        }
    }
}

/// # Safety
///
/// The array has these elements, and they are the caller's.
#[inline(always)]
unsafe fn part<'a, T>(array: *mut T, range: &Range<usize>) -> &'a mut [MaybeUninit<T>] {
    // SAFETY: the caller vouches for them.
    unsafe { slice::from_raw_parts_mut(array.add(range.start).cast(), range.len()) }
}

impl<T: Copy, O: Order<T>> Job<T, O> {
    #[inline(always)]
    fn merge(&self) -> Merge<'_, T> {
        // SAFETY: the pass before has written them all, and this one writes the other array.
        Merge::within(
            unsafe { slice::from_raw_parts(self.from, self.len) },
            self.pass.run,
            self.own.clone(),
        )
    }

    fn run_alone(&self) {
        // SAFETY: these elements are this block's, and in the first pass `from` is the data.
        let tile = unsafe {
            if self.pass.run > 0 {
                return self.merge().run(part(self.to, &self.own), &self.order);
            }
            self.to
                .add(self.own.start)
                .copy_from(self.from.add(self.own.start), self.own.len());
            part(self.to, &self.own).assume_init_mut()
        };
        match self.pass.is_stable {
            true => tile.sort_by(|left, right| self.order.compare(left, right)),
            false => tile.sort_unstable_by(|left, right| self.order.compare(left, right)),
        }
    }

    /// Gives whether this is the block's first thread.
    #[inline]
    fn run_in_block(&self, mut block: Block<'_>, splits: Shared<'_, usize, 2>) -> Attempt<bool> {
        let (len, items, threads) = (
            self.own.len(),
            const { thread_items::<T>() },
            const { threads::<T>() },
        );
        let (thread, mut front) = (block.thread, shared::<T>());
        let mut back = front.wrapping_add(threads * items);
        let own = (thread * items).min(len)..((thread + 1) * items).min(len);
        let copy = |from: *const T, to: *mut T, count: usize| {
            for index in (thread..count).step_by(threads) {
                // SAFETY: each call below gives two arrays of this length, whose elements the threads take in turn.
                unsafe { to.add(index).write(from.add(index).read()) };
            }
        };
        // SAFETY: shared memory has two tiles. Between two barriers the threads read the front one, and write their own parts of the back one.
        unsafe {
            if self.pass.run == 0 {
                copy(self.from.add(self.own.start), front, len);
                block.sync()?;
                self.sort_few(part(front, &own).assume_init_mut());
                block.sync()?;
                let mut run = items;
                while run < len {
                    if !own.is_empty() {
                        Merge::within(slice::from_raw_parts(front, len), run, own.clone())
                            .run(part(back, &own), &self.order);
                    }
                    block.sync()?;
                    (front, back, run) = (back, front, 2 * run);
                }
            } else {
                let merge = self.merge();
                if thread < 2 {
                    splits.set(
                        thread,
                        merge.split(
                            if thread == 0 {
                                merge.wanted.start
                            } else {
                                merge.wanted.end
                            },
                            &self.order,
                        ),
                    );
                }
                block.sync()?;
                let [left, right] = merge.sources([splits.get(0), splits.get(1)]);
                copy(left.as_ptr(), front, left.len());
                copy(right.as_ptr(), front.add(left.len()), right.len());
                block.sync()?;
                let (left, right) = slice::from_raw_parts(front, len).split_at(left.len());
                Merge {
                    left,
                    right,
                    wanted: own.clone(),
                }
                .run(part(back, &own), &self.order);
                block.sync()?;
                front = back;
            }
            copy(front, self.to.add(self.own.start), len);
        }
        Ok(thread == 0)
    }

    /// An insertion sort. `core`'s sorts recurse, which would cost every thread a stack.
    #[inline(always)]
    fn sort_few(&self, elements: &mut [T]) {
        for sorted in 1..elements.len() {
            let (next, mut place) = (elements[sorted], sorted);
            while place > 0 && self.order.compare(&next, &elements[place - 1]).is_lt() {
                elements[place] = elements[place - 1];
                place -= 1;
            }
            elements[place] = next;
        }
    }
}
