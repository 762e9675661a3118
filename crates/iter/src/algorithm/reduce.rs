//! Combines all items in one launch.
//!
//! The order is that of a binary tree over the positions: neighbours are joined, then pairs of those, and so on. Any aligned run
//! of a power of two positions is a subtree, so the result does not depend on how a device shares the runs out.

use std::mem::ManuallyDrop;
use std::ops::Range;

use offload_rt::kernel::{
    AtomicU32, AtomicU64, Ordering::Relaxed, Shared, block_idx_x, divergent, offload_kernel,
};
use offload_rt::{Error, Queue, Result, Span};

use super::block::{Block, shared, shared_bytes};
use super::board::{Board, SECTOR};
use super::launch::{THREADS, cpu_cores, cpu_share, fitting, if_alone, lend, shape};
use super::registers::{ROOM_BYTES, Room};
use super::team::{Alone, Attempt, Crew, LANES, Team, join, pairwise};
use super::wide::{assume_aligned, is_aligned, opaque};
use crate::plumbing::Stage;

/// A lane takes neighbouring positions up to this many bytes, and this many positions. An `Option` may double the bytes.
const LANE_BYTES: usize = ROOM_BYTES / 2;
const LANE_POSITIONS: usize = 16;
/// With fewer positions a lane takes one, so that costly items still fill the GPU.
const MANY_POSITIONS: usize = 1 << 19;
/// A large GPU runs this many at once, so up to there a run is as short as it can be.
const RUNS_AT_ONCE: usize = 1 << 12;
/// Past that a run has these rows. Fewer would not pay for its block, and more would leave the GPU half idle at the end.
const USUAL_ROWS: usize = 4;
/// Bounds the memory for the blocks' totals. Values that are too large for a lane get only [`RUNS_AT_ONCE`].
const MOST_RUNS: usize = 1 << 16;
/// A block has fewer teams if their totals would take more shared memory than this.
const TOTALS_BYTES: usize = 4096;
/// A team can count 2^31 rows.
const MOST_POSITIONS: u64 = 1 << 48;

/// What to make of the items of `I`.
pub(crate) trait Reduction<I: Stage>: Copy + Sync {
    type Value: Copy;
    type Output: Copy + Send + Sync;

    fn lift(&self, input: &I, item: I::Item) -> Self::Value;
    /// Both values come from `lift` or `join`.
    fn join(&self, input: &I, left: Self::Value, right: Self::Value) -> Self::Value;
    fn finish(&self, total: Option<Self::Value>) -> Self::Output;
}

#[derive(Clone, Copy)]
struct Plan {
    /// The positions of each crew, a power of two.
    run: usize,
    blocks: usize,
    /// Whether a lane takes several positions at a time.
    is_wide: bool,
}

impl Plan {
    /// Bounds the inner nodes of a tree whose nodes have 32 children, with one that is not full on each level.
    #[inline(always)]
    fn parents(self) -> usize {
        self.blocks / (LANES - 1) + 4
    }
}

const fn lane_positions<I: Stage, T>() -> usize {
    let size = if I::ELEMENT_BYTES > size_of::<T>() {
        I::ELEMENT_BYTES
    } else {
        size_of::<T>()
    };
    fitting(size, LANE_BYTES, LANE_POSITIONS)
}

const fn teams<T>() -> usize {
    fitting(size_of::<Option<T>>(), TOTALS_BYTES, THREADS / LANES)
}

/// # Safety
///
/// No position of the input has been asked for. The output is mutable, and has an element.
pub(crate) unsafe fn enqueue<I: Stage, R: Reduction<I>>(
    queue: &Queue,
    input: &I,
    reduction: R,
    output: &Span<'_, R::Output>,
) -> Result<()> {
    let positions = input.positions();
    if positions as u64 > MOST_POSITIONS {
        let what = format!("a reduction takes at most 2^48 items, not {positions}");
        return Err(Error::Unsupported { what });
    }
    let is_wide = positions >= MANY_POSITIONS;
    let row = LANES
        * if is_wide {
            lane_positions::<I, R::Value>()
        } else {
            1
        };
    let teams = teams::<R::Value>();
    let (least_run, runs_in_block) = match cpu_cores(queue) {
        Some(cores) => (cpu_share(cores, positions), 1),
        None => (
            positions
                .div_ceil(RUNS_AT_ONCE)
                .clamp(row, USUAL_ROWS * row),
            teams,
        ),
    };
    let most_runs = if size_of::<R::Value>() <= LANE_BYTES {
        MOST_RUNS
    } else {
        RUNS_AT_ONCE
    };
    let run = positions
        .div_ceil(most_runs)
        .max(least_run)
        .next_power_of_two();
    let plan = Plan {
        run,
        blocks: positions.div_ceil(run * runs_in_block).max(1),
        is_wide,
    };
    let slots = (plan.blocks + plan.parents()) * Board::<Option<R::Value>>::SLOT;
    let shared_bytes = match teams {
        1 => 0,
        _ => shared_bytes::<Option<R::Value>>(teams),
    };
    let shape = shape(queue, plan.blocks, teams * LANES, shared_bytes);
    queue.with_zeroed::<AtomicU64, _>(plan.parents() * SECTOR + slots, |words| {
        queue.launch::<reduce<I, R>>(
            shape,
            (lend(input), reduction, plan, words.view(), lend(output)),
        )
    })
}

#[offload_kernel]
fn reduce<I: Stage, R: Reduction<I>>(
    input: ManuallyDrop<I>,
    reduction: R,
    plan: Plan,
    words: &[AtomicU64],
    output: ManuallyDrop<Span<'_, R::Output>>,
    arrived: Shared<AtomicU32, 1>,
) {
    let job = Job {
        input: &*input,
        reduction,
        plan,
        words,
        output: output.as_ptr(),
    };
    let _ =
        if_alone(|| job.run_alone()).unwrap_or_else(|| job.run_in_block(Block::start(&arrived[0])));
}

struct Job<'a, I: Stage, R: Reduction<I>> {
    input: &'a I,
    reduction: R,
    plan: Plan,
    words: &'a [AtomicU64],
    output: *mut R::Output,
}

impl<I: Stage, R: Reduction<I>> Job<'_, I, R> {
    #[inline(always)]
    fn op(&self) -> impl Fn(R::Value, R::Value) -> R::Value {
        #[inline(always)]
        |left, right| divergent(|| self.reduction.join(self.input, left, right))
    }

    /// # Safety
    ///
    /// The position exists, and is this thread's.
    #[inline(always)]
    unsafe fn value_at(&self, position: usize) -> Option<R::Value> {
        divergent(|| {
            // SAFETY: the caller vouches for it.
            unsafe { self.input.get(position) }.map(|item| self.reduction.lift(self.input, item))
        })
    }

    fn run_alone(&self) -> Attempt {
        let first = block_idx_x() as usize * self.plan.run;
        let total = self.subtree(first, self.plan.run);
        // Only now, so that no core waits for another's items.
        let turn = self.arrive(Alone, Node::of_block(self.plan));
        self.pass_up(Alone, turn, total)
    }

    fn subtree(&self, first: usize, len: usize) -> Option<R::Value> {
        // SAFETY: it is asked only for positions that exist, which lie in this block's run.
        let one = |position| unsafe { self.value_at(position) };
        // Written out, so that small values stay in registers. Large ones would swell every frame.
        let two = |first| join(one(first), one(first + 1), self.op());
        let four = |first| join(two(first), two(first + 2), self.op());
        let eight = |first| join(four(first), four(first + 4), self.op());
        let sixteen = |first| join(eight(first), eight(first + 8), self.op());
        match (len, self.input.positions().saturating_sub(first)) {
            (_, 0) => None,
            (1, _) => one(first),
            (32, 32..) if size_of::<R::Value>() <= LANE_BYTES => {
                join(sixteen(first), sixteen(first + 16), self.op())
            }
            _ => join(
                self.subtree(first, len / 2),
                self.subtree(first + len / 2, len / 2),
                self.op(),
            ),
        }
    }

    /// The subtree of a lane's positions, of which only those that it `has` are asked for.
    ///
    /// # Safety
    ///
    /// Those exist, and are this lane's.
    #[inline(always)]
    unsafe fn leaf(&self, first: usize, has: impl Fn(usize) -> bool) -> Option<R::Value> {
        let mut room = Room::new();
        let values = &mut room[..const { lane_positions::<I, R::Value>() }];
        // SAFETY: the caller vouches for the positions, and every value is written.
        let values = unsafe {
            for (offset, value) in values.iter_mut().enumerate() {
                value.write(if has(offset) {
                    self.value_at(first + offset)
                } else {
                    None
                });
            }
            values.assume_init_mut()
        };
        pairwise(values, self.op())
    }

    #[inline]
    fn run_in_block(&self, mut block: Block<'_>) -> Attempt {
        let (team, teams) = (block.team, const { teams::<R::Value>() });
        // Already now, so that the answer comes while the block works.
        let turn = match team.number {
            0 => self.arrive(team, Node::of_block(self.plan)),
            _ => 0,
        };
        let mut total = self.total_of_run(team, block_idx_x() as usize * teams + team.number)?;
        if teams > 1 {
            let totals = shared::<Option<R::Value>>();
            if team.is_leader() {
                // SAFETY: each team has an element.
                unsafe { totals.add(team.number).write(total) };
            }
            block.sync()?;
            if team.number > 0 {
                return Ok(());
            }
            // SAFETY: all have written theirs before the barrier.
            total = team.gather(teams, |it| Ok(unsafe { totals.add(it).read() }), self.op())?;
        }
        self.pass_up(team, turn, total)
    }

    /// A team takes its run row by row, and adds each row as one adds 1 to a binary number: lane `n` keeps digit `n`.
    #[inline(always)]
    fn total_of_run(&self, team: Team, run: usize) -> Attempt<Option<R::Value>> {
        let (positions, most) = (
            self.input.positions(),
            const { lane_positions::<I, R::Value>() },
        );
        let each = if self.plan.is_wide { most } else { 1 };
        let is_fast = opaque(self.plan.is_wide && is_aligned(self.input));
        let (mut total, mut digit) = (None, None);
        for row in 0..self.plan.run >> (LANES * each).ilog2() {
            let lane = run * (self.plan.run >> each.ilog2()) + row * LANES + team.lane;
            // SAFETY: each lane of each row has positions of its own, and asks only for those that exist.
            let value = unsafe {
                if is_fast && lane < positions / most {
                    assume_aligned(self.input);
                    self.leaf(lane * most, |_| true)
                } else {
                    let count = positions.saturating_sub(lane * each).min(each);
                    self.leaf(lane * each, |offset| offset < count)
                }
            };
            total = team.reduce(value, self.op())?;
            let carries = row.trailing_ones() as usize;
            for place in 0..carries {
                let earlier = team.read(digit, place)?;
                if team.is_leader() {
                    total = join(earlier, total, self.op());
                }
            }
            let kept = team.read(total, 0)?;
            if team.lane == carries {
                digit = kept;
            }
        }
        Ok(total)
    }

    /// Counts the crew in among the 32 neighbours of a node. The leader gets the number of those before it.
    #[inline(always)]
    fn arrive(&self, crew: impl Crew, node: Node) -> u64 {
        let parent = node.parent();
        match crew.is_leader() && !node.is_root() {
            true => self.words[(parent.slot() - self.plan.blocks) * SECTOR].fetch_add(1, Relaxed),
            false => 0,
        }
    }

    /// Posts a block's total. The last of 32 neighbours to [arrive](Self::arrive) combines them, and goes on in the same way one
    /// level up. So it waits only for blocks that are running.
    #[inline(always)]
    fn pass_up(&self, crew: impl Crew, mut turn: u64, mut total: Option<R::Value>) -> Attempt {
        // SAFETY: `enqueue` has made a slot for each node of each level.
        let board = unsafe { Board::new(&self.words[self.plan.parents() * SECTOR..]) };
        let mut node = Node::of_block(self.plan);
        while !node.is_root() {
            if crew.is_leader() {
                board.post(node.slot(), total);
            }
            let siblings = node.siblings();
            if !crew.follow(turn + 1 == siblings.len() as u64) {
                return Ok(());
            }
            node = node.parent();
            turn = self.arrive(crew, node);
            let get = |it| board.wait(siblings.start + it);
            total = crew.gather(siblings.len(), get, self.op())?;
        }
        if crew.is_leader() {
            // SAFETY: only one crew reaches the root.
            unsafe {
                self.output
                    .write(divergent(|| self.reduction.finish(total)))
            };
        }
        Ok(())
    }
}

/// A place in the tree above the blocks. The levels lie one after another, from the blocks' own.
#[derive(Clone, Copy)]
struct Node {
    level_start: usize,
    level_len: usize,
    index: usize,
}

impl Node {
    #[inline(always)]
    fn of_block(plan: Plan) -> Self {
        Self {
            level_start: 0,
            level_len: plan.blocks,
            index: block_idx_x() as usize,
        }
    }

    #[inline(always)]
    fn is_root(self) -> bool {
        self.level_len == 1
    }

    #[inline(always)]
    fn slot(self) -> usize {
        self.level_start + self.index
    }

    /// The slots of its parent's children.
    #[inline(always)]
    fn siblings(self) -> Range<usize> {
        let first = self.index / LANES * LANES;
        self.level_start + first..self.level_start + self.level_len.min(first + LANES)
    }

    #[inline(always)]
    fn parent(self) -> Self {
        Self {
            level_start: self.level_start + self.level_len,
            level_len: self.level_len.div_ceil(LANES),
            index: self.index / LANES,
        }
    }
}
