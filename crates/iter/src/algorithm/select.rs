//! Writes the items that a filter keeps, in their order and without gaps.

use std::mem::ManuallyDrop;
use std::ops::Range;

use offload_rt::kernel::{
    AtomicU32, AtomicU64, Ordering::Relaxed, Shared, divergent, offload_kernel,
};
use offload_rt::{Queue, Result, Span};

use super::block::Block;
use super::launch::{THREADS, cpu_cores, cpu_share, fitting, if_alone, lend, shape};
use super::look_back::{LookBack, Searcher};
use super::registers::{ROOM_BYTES, Room, unrolled};
use super::team::{Alone, Attempt, Crew, LANES, untagged};
use crate::plumbing::Portable;

const TEAMS: usize = THREADS / LANES;
/// A lane keeps up to this many bytes in its registers, and has a bit of one word for each item.
const LANE_BYTES: usize = ROOM_BYTES;
const LANE_ITEMS: usize = 32;
/// Leaves room for four blocks on a multiprocessor.
const REGISTERS: u32 = 64;
/// A core keeps the items of a tile in its cache.
const CPU_TILE: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Plan {
    start: usize,
    end: usize,
    /// The positions of a tile.
    tile: usize,
    tiles: usize,
}

const fn lane_items<T>() -> usize {
    fitting(size_of::<T>(), LANE_BYTES, LANE_ITEMS)
}

/// # Safety
///
/// The positions exist, and none of them has been asked for. Both spans are mutable, and `count` has an element.
pub(crate) unsafe fn enqueue<I: Portable>(
    queue: &Queue,
    input: &I,
    positions: Range<usize>,
    output: &Span<'_, I::Stored>,
    count: &Span<'_, usize>,
) -> Result<()> {
    let tile = match cpu_cores(queue) {
        Some(cores) => cpu_share(cores, positions.len()).min(CPU_TILE),
        None => THREADS * lane_items::<I::Stored>(),
    };
    let tiles = positions.len().div_ceil(tile).max(1);
    let plan = Plan {
        start: positions.start,
        end: positions.end,
        tile,
        tiles,
    };
    queue.with_zeroed::<AtomicU64, _>(LookBack::<usize>::words(tiles), |words| {
        let arguments = (lend(input), plan, words.view(), lend(output), lend(count));
        queue.launch::<select<I>>(shape(queue, tiles, THREADS, 0), arguments)
    })
}

#[offload_kernel(max_registers = REGISTERS)]
fn select<I: Portable>(
    input: ManuallyDrop<I>,
    plan: Plan,
    words: &[AtomicU64],
    output: ManuallyDrop<Span<'_, I::Stored>>,
    count: ManuallyDrop<Span<'_, usize>>,
    counters: Shared<AtomicU32, 2>,
    teams: Shared<usize, TEAMS>,
) {
    // SAFETY: `enqueue` has made the words, and a block for each tile.
    let look_back = unsafe { LookBack::new(words, plan.tiles) };
    let turns = look_back.turns;
    let job = Job {
        input: &*input,
        plan,
        look_back,
        output: &output,
        count: count.as_ptr(),
    };
    let alone = || job.run_alone(turns.fetch_add(1, Relaxed) as usize);
    let _ = if_alone(alone).unwrap_or_else(|| {
        let (block, tile) = Block::start_in_turn(&counters, turns);
        job.run_in_block(block, tile, teams)
    });
}

struct Job<'a, I: Portable> {
    input: &'a I,
    plan: Plan,
    look_back: LookBack<'a, usize>,
    output: &'a Span<'a, I::Stored>,
    count: *mut usize,
}

impl<I: Portable> Job<'_, I> {
    #[inline(always)]
    fn positions_of(&self, tile: usize) -> Range<usize> {
        let start = self.plan.start + tile * self.plan.tile;
        start..start + self.plan.tile.min(self.plan.end - start)
    }

    /// # Safety
    ///
    /// The position exists, and is this thread's.
    #[inline(always)]
    unsafe fn get(&self, position: usize) -> Option<I::Stored> {
        // SAFETY: the caller vouches for it.
        divergent(|| unsafe { self.input.get(position) }.map(|item| self.input.store(item)))
    }

    /// Tells the leader where in the output the tile's items go. They fit.
    #[inline(always)]
    fn reserve(&self, crew: impl Searcher, tile: usize, kept: usize) -> Attempt<usize> {
        let start = self
            .look_back
            .exchange(crew, tile, Some(kept), usize::wrapping_add)?
            .unwrap_or(0);
        if crew.is_leader() {
            assert!(
                start + kept <= self.output.len(),
                "the destination is too short for the items that the filter keeps"
            );
            if tile + 1 == self.plan.tiles {
                // SAFETY: only the last tile writes it.
                unsafe { self.count.write(start + kept) };
            }
        }
        Ok(start)
    }

    fn run_alone(&self, tile: usize) -> Attempt {
        let mut items = Vec::with_capacity(self.plan.tile);
        // SAFETY: the tile's positions are this block's.
        items.extend(
            self.positions_of(tile)
                .filter_map(|position| unsafe { self.get(position) }),
        );
        let start = self.reserve(Alone, tile, items.len())?;
        // SAFETY: these elements are reserved.
        unsafe {
            self.output
                .as_ptr()
                .add(start)
                .copy_from_nonoverlapping(items.as_ptr(), items.len())
        };
        Ok(())
    }

    /// A team takes rows of 32 neighbouring positions.
    #[inline]
    fn run_in_block(
        &self,
        mut block: Block<'_>,
        tile: usize,
        teams: Shared<'_, usize, TEAMS>,
    ) -> Attempt {
        let (team, rows, positions) = (
            block.team,
            const { lane_items::<I::Stored>() },
            self.positions_of(tile),
        );
        let offset = |row: usize| (team.number * rows + row) * LANES + team.lane;
        let (mut items, mut kept_rows) = (Room::new(), 0_u32);
        let mut load = |row: usize| {
            // SAFETY: each lane has a position of its own in each row, and the loops below leave out those past the end.
            let item = unsafe { self.get(positions.start + offset(row)) };
            kept_rows |= u32::from(item.is_some()) << row;
            items[row] = untagged(item);
        };
        // Without a test between them, the loads of all rows are under way at once.
        if positions.len() == THREADS * rows {
            unrolled::<LANE_ITEMS>(rows, &mut load);
        } else {
            unrolled::<LANE_ITEMS>(rows, |row| {
                if offset(row) < positions.len() {
                    load(row);
                }
            });
        }

        let mut in_team = kept_rows.count_ones();
        for level in 0..LANES.ilog2() {
            in_team = in_team.wrapping_add(team.read_number(in_team, team.lane ^ 1 << level));
        }
        if team.is_leader() {
            teams.set(team.number % TEAMS, in_team as usize);
        }
        block.sync()?;
        if team.number == 0 {
            let kept = if team.is_leader() {
                (0..TEAMS).map(|number| teams.get(number)).sum()
            } else {
                0
            };
            let mut start = self.reserve(team, tile, kept)?;
            if team.is_leader() {
                for number in 0..TEAMS {
                    let count = teams.get(number);
                    teams.set(number, start);
                    start += count;
                }
            }
        }
        block.sync()?;

        let (to, mut written) = (
            self.output
                .as_ptr()
                .wrapping_add(teams.get(team.number % TEAMS)),
            0,
        );
        unrolled::<LANE_ITEMS>(rows, |row| {
            let is_kept = kept_rows >> row & 1 == 1;
            let keepers = team.vote(is_kept);
            if is_kept {
                // SAFETY: the team has reserved an element for each item that it keeps.
                unsafe {
                    to.add((written + team.rank_in(keepers)) as usize)
                        .write(items[row].assume_init())
                };
            }
            written += keepers.count_ones();
        });
        Ok(())
    }
}
