//! Scans in one pass over the data.
//!
//! A tile has 8 parts, a part has some rows, and a row has 32 pieces of neighbouring items. Their sizes depend only on the
//! size of an item. On a GPU a part is a team's and a piece is a lane's, and the CPU device takes the same steps one after another.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::slice;

use offload_rt::kernel::{
    AtomicU32, AtomicU64, Ordering::Relaxed, Shared, divergent, offload_kernel,
};
use offload_rt::{Queue, Result, Span};

use super::block::{Block, shared, shared_bytes};
use super::launch::{THREADS, fitting, if_alone, lend, shape};
use super::look_back::{LookBack, Searcher};
use super::registers::{ROOM_BYTES, Room, unrolled};
use super::team::{Alone, Attempt, Crew, LANES, Team, join, untagged};
use super::wide::{WIDE_BYTES, assume_aligned, is_aligned, opaque};
use crate::plumbing::Stage;

const PARTS: usize = THREADS / LANES;
/// A lane keeps up to this many bytes, and this many items, in its registers.
const LANE_BYTES: usize = ROOM_BYTES;
const LANE_ITEMS: usize = 32;
/// Leaves room for three blocks on a multiprocessor.
const REGISTERS: u32 = 80;
const MOST_ROWS: usize = LANE_BYTES / WIDE_BYTES;

/// # Safety
///
/// The input is dense, and none of its positions has been asked for. The output is mutable, and has an element for each.
/// A scan is exclusive if it has a `first` value.
pub(crate) unsafe fn enqueue<I, F, const IS_EXCLUSIVE: bool>(
    queue: &Queue,
    input: &I,
    first: Option<I::Item>,
    op: F,
    output: &Span<'_, I::Item>,
) -> Result<()>
where
    I: Stage<Item: Copy + Send + Sync>,
    F: Fn(I::Item, I::Item) -> I::Item + Copy + Sync,
{
    const {
        assert!(
            size_of::<I::Item>() <= 512,
            "the items of a scan may have at most 512 bytes"
        )
    };
    let tiles = input.positions().div_ceil(Job::<I, F, IS_EXCLUSIVE>::TILE);
    let shape = shape(
        queue,
        tiles,
        THREADS,
        shared_bytes::<Option<I::Item>>(PARTS),
    );
    queue.with_zeroed::<AtomicU64, _>(LookBack::<I::Item>::words(tiles), |words| {
        let arguments = (lend(input), first, op, words.view(), lend(output));
        queue.launch::<scan<I, F, IS_EXCLUSIVE>>(shape, arguments)
    })
}

#[offload_kernel(max_registers = REGISTERS)]
fn scan<I, F, const IS_EXCLUSIVE: bool>(
    input: ManuallyDrop<I>,
    first: Option<I::Item>,
    op: F,
    words: &[AtomicU64],
    output: ManuallyDrop<Span<'_, I::Item>>,
    counters: Shared<AtomicU32, 2>,
) where
    I: Stage<Item: Copy + Send + Sync>,
    F: Fn(I::Item, I::Item) -> I::Item + Copy,
{
    let tiles = input.positions().div_ceil(Job::<I, F, IS_EXCLUSIVE>::TILE);
    // SAFETY: `enqueue` has made the words, and a block for each tile.
    let look_back = unsafe { LookBack::new(words, tiles) };
    let turns = look_back.turns;
    let job = Job::<I, _, IS_EXCLUSIVE> {
        input: &input,
        first,
        op: move |left, right| divergent(|| op(left, right)),
        look_back,
        output: &output,
    };
    let alone = || job.run_alone(turns.fetch_add(1, Relaxed) as usize);
    let _ = if_alone(alone).unwrap_or_else(|| {
        let (block, tile) = Block::start_in_turn(&counters, turns);
        let is_full = job.len_of(tile) == Job::<I, F, IS_EXCLUSIVE>::TILE;
        match opaque(is_full && is_aligned(job.input) && is_aligned(job.output)) {
            true => job.run_in_block::<true>(block, tile),
            false => job.run_in_block::<false>(block, tile),
        }
    });
}

struct Job<'a, I: Stage, F, const IS_EXCLUSIVE: bool> {
    input: &'a I,
    first: Option<I::Item>,
    op: F,
    look_back: LookBack<'a, I::Item>,
    output: &'a Span<'a, I::Item>,
}

impl<T, I, F, const IS_EXCLUSIVE: bool> Job<'_, I, F, IS_EXCLUSIVE>
where
    T: Copy + Send + Sync,
    I: Stage<Item = T>,
    F: Fn(T, T) -> T + Copy,
{
    const PIECE: usize = fitting(size_of::<T>(), WIDE_BYTES, WIDE_BYTES);
    const ROWS: usize = fitting(size_of::<T>(), LANE_BYTES, LANE_ITEMS) / Self::PIECE;
    const ROW: usize = LANES * Self::PIECE;
    const PART: usize = Self::ROWS * Self::ROW;
    const TILE: usize = PARTS * Self::PART;

    #[inline(always)]
    fn len_of(&self, tile: usize) -> usize {
        (self.input.positions() - tile * Self::TILE).min(Self::TILE)
    }

    /// # Safety
    ///
    /// The position exists, and is this thread's.
    #[inline(always)]
    unsafe fn get(&self, position: usize) -> T {
        // SAFETY: the caller vouches for it, and the input is dense.
        unsafe { divergent(|| self.input.get(position)).unwrap_unchecked() }
    }

    /// Visits the indices of a piece as constants, so that its items can stay in registers.
    #[inline(always)]
    fn each_index(len: usize, mut visit: impl FnMut(usize)) {
        unrolled::<WIDE_BYTES>(Self::PIECE, |index| {
            if index < len {
                visit(index);
            }
        })
    }

    /// Gives its total.
    #[inline(always)]
    fn scan_piece(&self, piece: &mut [T]) -> Option<T> {
        let mut total = None;
        Self::each_index(piece.len(), |index| {
            piece[index] = total.map_or(piece[index], |it| (self.op)(it, piece[index]));
            total = Some(piece[index]);
        });
        total
    }

    /// In an exclusive scan the item that `is_first` stands for nothing, and is replaced.
    #[inline(always)]
    fn prepend(&self, earlier: T, item: &mut T, is_first: bool) {
        *item = match IS_EXCLUSIVE && is_first {
            true => earlier,
            false => (self.op)(earlier, *item),
        };
    }

    /// Makes a scanned piece one of its part, given what comes before it there.
    #[inline(always)]
    fn place_piece(&self, earlier: Option<T>, piece: &mut [T]) {
        if IS_EXCLUSIVE {
            let mut before = None;
            Self::each_index(piece.len(), |index| {
                piece[index] = before.replace(piece[index]).unwrap_or(piece[index]);
            });
        }
        if let Some(earlier) = earlier {
            Self::each_index(piece.len(), |index| {
                self.prepend(earlier, &mut piece[index], index == 0)
            });
        }
    }

    /// Has the leader replace each part's total by all that comes before that part. The totals of parts that are not full are not used.
    ///
    /// # Safety
    ///
    /// There are 8 values, which the leader has to itself.
    #[inline(always)]
    unsafe fn join_parts(
        &self,
        crew: impl Searcher,
        tile: usize,
        parts: *mut Option<T>,
    ) -> Attempt {
        let (len, mut total) = (self.len_of(tile), None);
        let parts = if crew.is_leader() {
            // SAFETY: the caller vouches for them.
            unsafe { slice::from_raw_parts_mut(parts, PARTS) }
        } else {
            &mut []
        };
        for (number, part) in parts.iter_mut().enumerate() {
            let own = part.filter(|_| (number + 1) * Self::PART <= len);
            *part = total;
            total = join(total, own, self.op);
        }
        let tiles =
            self.look_back
                .exchange(crew, tile, total.filter(|_| len == Self::TILE), self.op)?;
        let earlier = join(self.first.filter(|_| IS_EXCLUSIVE), tiles, self.op);
        for part in parts {
            *part = join(earlier, *part, self.op);
        }
        Ok(())
    }

    fn run_alone(&self, tile: usize) -> Attempt {
        let start = tile * Self::TILE;
        // SAFETY: the tile's positions and elements are this block's. Only valid items are written.
        let items = unsafe {
            let (first, len) = (self.output.as_ptr().add(start), self.len_of(tile));
            (0..len).for_each(|offset| first.add(offset).write(self.get(start + offset)));
            slice::from_raw_parts_mut(first, len)
        };
        let mut parts = [None; PARTS];
        for (part, total) in items.chunks_mut(Self::PART).zip(&mut parts) {
            let mut rows = part.chunks_exact_mut(Self::ROW);
            *total = rows
                .by_ref()
                .fold(None, |earlier, row| self.scan_row_alone(earlier, row));
            if let last @ [_, ..] = rows.into_remainder() {
                self.scan_row_alone(*total, last);
            }
        }
        // SAFETY: the array is this thread's.
        unsafe { self.join_parts(Alone, tile, parts.as_mut_ptr())? };
        for (part, earlier) in items.chunks_mut(Self::PART).zip(parts) {
            if let (Some(earlier), [first, rest @ ..]) = (earlier, part) {
                self.prepend(earlier, first, true);
                for item in rest {
                    self.prepend(earlier, item, false);
                }
            }
        }
        Ok(())
    }

    /// Gives the total of the part so far, if the row is full.
    #[inline(always)]
    fn scan_row_alone(&self, earlier: Option<T>, row: &mut [T]) -> Option<T> {
        let (mut room, is_full) = ([row[0]; LANES], row.len() == Self::ROW);
        let totals = &mut room[..row.len().div_ceil(Self::PIECE)];
        for (piece, total) in row.chunks_mut(Self::PIECE).zip(&mut *totals) {
            *total = self.scan_piece(piece)?;
        }
        for distance in [1, 2, 4, 8, 16] {
            for lane in (distance..totals.len()).rev() {
                totals[lane] = (self.op)(totals[lane - distance], totals[lane]);
            }
        }
        for (lane, piece) in row.chunks_mut(Self::PIECE).enumerate() {
            self.place_piece(
                join(earlier, lane.checked_sub(1).map(|it| totals[it]), self.op),
                piece,
            );
        }
        join(earlier, is_full.then_some(room[LANES - 1]), self.op)
    }

    #[inline(always)]
    fn each_row(step: impl FnMut(usize)) {
        unrolled::<MOST_ROWS>(Self::ROWS, step)
    }

    /// `IS_FAST` says that the tile is full and the arrays are aligned.
    #[inline]
    fn run_in_block<const IS_FAST: bool>(&self, mut block: Block<'_>, tile: usize) -> Attempt {
        let (team, len) = (block.team, self.len_of(tile));
        let offset = |row| team.number * Self::PART + row * Self::ROW + team.lane * Self::PIECE;
        let position = |row| tile * Self::TILE + offset(row);
        // The items from this lane's first to the end of the tile. One small number spares registers.
        let left = len.saturating_sub(offset(0)) as u32;
        let kept = |row: usize| {
            let count = if IS_FAST {
                Self::PIECE
            } else {
                (left.saturating_sub((row * Self::ROW) as u32) as usize).min(Self::PIECE)
            };
            row * Self::PIECE..row * Self::PIECE + count
        };
        let has_items = |row| IS_FAST || ((row * Self::ROW) as u32) < left;
        let is_full = |row| IS_FAST || team.number * Self::PART + (row + 1) * Self::ROW <= len;
        let (mut room, parts) = (Room::new(), shared::<Option<T>>());
        let mut totals = Room::new();
        // SAFETY: a lane loads, uses and writes only its own pieces, as far as they exist. It has a total where it has items, and then
        // so have the lanes before it. Barriers part the uses of `parts`.
        unsafe {
            if IS_FAST {
                assume_aligned(self.input);
                assume_aligned(self.output);
            }
            Self::each_row(
                #[inline(always)]
                |row| {
                    let piece = room.get_unchecked_mut(kept(row));
                    Self::each_index(piece.len(), |index| {
                        piece[index].write(self.get(position(row) + index));
                    })
                },
            );
            Self::each_row(
                #[inline(always)]
                |row| {
                    totals[row] = untagged(
                        self.scan_piece(room.get_unchecked_mut(kept(row)).assume_init_mut()),
                    )
                },
            );
            for distance in (0..LANES.ilog2()).map(|level| 1 << level) {
                let before = Self::read_rows(team, &totals, team.lane.wrapping_sub(distance))?;
                Self::each_row(
                    #[inline(always)]
                    |row| {
                        if has_items(row) && team.lane >= distance {
                            totals[row] = MaybeUninit::new((self.op)(
                                before[row].assume_init(),
                                totals[row].assume_init(),
                            ));
                        }
                    },
                );
            }
            let before = Self::read_rows(team, &totals, team.lane.wrapping_sub(1))?;
            let of_rows = Self::read_rows(team, &totals, LANES - 1)?;
            let mut total = None;
            Self::each_row(
                #[inline(always)]
                |row| {
                    let in_row =
                        (has_items(row) && team.lane > 0).then(|| before[row].assume_init());
                    self.place_piece(
                        join(total, in_row, self.op),
                        room.get_unchecked_mut(kept(row)).assume_init_mut(),
                    );
                    total = join(
                        total,
                        is_full(row).then(|| of_rows[row].assume_init()),
                        self.op,
                    );
                },
            );

            if team.is_leader() {
                parts.add(team.number).write(total);
            }
            block.sync()?;
            if team.number == 0 {
                self.join_parts(team, tile, parts)?;
            }
            block.sync()?;

            if let Some(earlier) = parts.add(team.number).read() {
                Self::each_row(
                    #[inline(always)]
                    |row| {
                        let piece = room.get_unchecked_mut(kept(row)).assume_init_mut();
                        Self::each_index(piece.len(), |index| {
                            let is_first = row == 0 && index == 0 && team.is_leader();
                            self.prepend(earlier, &mut piece[index], is_first)
                        })
                    },
                );
            }
            Self::each_row(
                #[inline(always)]
                |row| {
                    let (piece, to) = (room.get_unchecked(kept(row)), self.output.as_ptr());
                    Self::each_index(piece.len(), |index| {
                        to.add(position(row) + index)
                            .write(piece[index].assume_init())
                    })
                },
            );
        }
        // If both ways ended alike, the optimiser would take the last item out of its wide store to share it.
        if IS_FAST { team.check() } else { Ok(()) }
    }

    /// A lane's totals. With a check after each, the optimiser would put off each row's load until the row before is done.
    #[inline(always)]
    fn read_rows(team: Team, totals: &Room<T>, lane: usize) -> Attempt<Room<T>> {
        let mut others = Room::new();
        Self::each_row(
            #[inline(always)]
            |row| others[row] = team.read_bytes(totals[row], lane),
        );
        team.check().map(|()| others)
    }
}
