//! Sorts by an integer key on a GPU, one byte of it at a time from the lowest.
//!
//! One launch counts the digits of all bytes. Each pass then reads and writes the elements once: a block orders its tile by
//! the digit, and learns from the tiles before it where each digit's elements go.

use std::mem::ManuallyDrop;

use offload_rt::kernel::{
    AtomicU32, AtomicU64, Ordering::Relaxed, Shared, block_dim_x, block_exclusive_scan,
    block_idx_x, grid_dim_x, offload_kernel, thread_idx_x,
};
use offload_rt::{Queue, Result, Span};

use super::block::{Block, shared, shared_bytes};
use super::board::Patience;
use super::launch::{THREADS, lend, shape};
use super::registers::{ROOM_BYTES, Room, unrolled};
use super::sort_order::Order;
use super::team::{Attempt, LANES, Team};
use super::wide::{assume_aligned, is_aligned, opaque};

/// A thread stands for each.
const DIGITS: usize = THREADS;
const TEAMS: usize = THREADS / LANES;
const MOST_PASSES: usize = 8;
/// A thread keeps up to this many bytes, and this many elements, in its registers.
const THREAD_BYTES: usize = ROOM_BYTES;
const THREAD_ITEMS: usize = 24;
/// Leaves room for three blocks on a multiprocessor.
const REGISTERS: u32 = 80;
/// A thread reads the counts of this many earlier tiles at a time.
const WINDOW: usize = 4;

/// Where things lie among the words. First come the blocks that have finished, then the turns that each pass has drawn.
const FINISHED: usize = 0;
const TURNS: usize = 1;
/// For each pass and digit, the number of elements, and then where they start.
const COUNTS: usize = 16;
const STARTS: usize = COUNTS + MOST_PASSES * DIGITS;
/// For each tile and digit, a count with these marks.
const TILES: usize = STARTS + MOST_PASSES * DIGITS;
/// The count is that of the earlier tiles too.
const RUNNING: u64 = 1 << 59;
/// Above this lies the number of the pass that wrote it, from 1.
const PASS_SHIFT: u32 = 60;

pub(super) const fn may_serve<T, O: Order<T>>() -> bool {
    O::MAY_HAVE_DIGITS && size_of::<T>() <= THREAD_BYTES
}

#[inline(always)]
pub(super) fn serves<T, O: Order<T>>() -> bool {
    may_serve::<T, O>() && O::key_bytes().is_some()
}

/// An even number, so that the elements end where they began.
#[inline(always)]
fn passes<T, O: Order<T>>() -> usize {
    O::key_bytes().unwrap_or(0).next_multiple_of(2)
}

const fn thread_items<T>() -> usize {
    match THREAD_BYTES.checked_div(size_of::<T>()) {
        Some(count @ ..THREAD_ITEMS) => count,
        _ => THREAD_ITEMS,
    }
}

#[derive(Clone, Copy)]
struct Pass {
    number: usize,
    /// The blocks of the launches before. If fewer have finished, one has failed, and what this pass would read may not be elements.
    earlier_blocks: u64,
}

/// # Safety
///
/// It [serves] this order. Both spans are mutable and as long, and the queue is a GPU's.
pub(super) unsafe fn enqueue<T: Copy + Send + Sync, O: Order<T>>(
    queue: &Queue,
    data: &Span<'_, T>,
    spare: &Span<'_, T>,
    order: O,
) -> Result<()> {
    let (tile, passes) = (THREADS * thread_items::<T>(), passes::<T, O>());
    let tiles = data.len().div_ceil(tile);
    // Enough to fill the GPU, and for each to count in 32 bits.
    let counters = (8 * queue.device().properties().compute_units as usize)
        .max(data.len() >> 30)
        .clamp(1, tiles);
    queue.with_zeroed::<AtomicU64, _>(TILES + tiles * DIGITS, |words| {
        queue.launch::<count_digits<T, O>>(
            shape(queue, counters, THREADS, 0),
            (lend(data), order, words.view()),
        )?;
        queue.launch::<start_digits>(shape(queue, passes, THREADS, 0), (words.view(),))?;
        (0..passes).try_for_each(|number| {
            let (from, to) = if number % 2 == 0 {
                (data, spare)
            } else {
                (spare, data)
            };
            let pass = Pass {
                number,
                earlier_blocks: (counters + number * tiles) as u64,
            };
            let shape = shape(queue, tiles, THREADS, shared_bytes::<T>(tile));
            queue.launch::<radix_sort<T, O>>(
                shape,
                (lend(from), lend(to), order, pass, words.view()),
            )
        })
    })
}

#[inline(always)]
fn digit_of(digits: u64, pass: usize) -> usize {
    (digits >> (8 * (pass % MOST_PASSES))) as usize % DIGITS
}

#[offload_kernel]
fn count_digits<T: Copy, O: Order<T>>(
    data: ManuallyDrop<Span<'_, T>>,
    order: O,
    words: &[AtomicU64],
    arrived: Shared<AtomicU32, 1>,
    counts: Shared<AtomicU32, { MOST_PASSES * DIGITS }>,
) {
    if !serves::<T, O>() {
        return;
    }
    let (passes, thread, items) = (
        passes::<T, O>(),
        thread_idx_x() as usize % THREADS,
        const { thread_items::<T>() },
    );
    (0..passes).for_each(|pass| counts[pass * DIGITS + thread].store(0, Relaxed));
    let mut block = Block::start(&arrived[0]);
    // SAFETY: the loops below stay within the span, which nothing writes meanwhile.
    let digits_at = |index: usize| order.digits(unsafe { &*data.as_ptr().add(index) });
    let count = |digits: u64| {
        (0..passes).for_each(|pass| {
            _ = counts[pass * DIGITS + digit_of(digits, pass)].fetch_add(1, Relaxed)
        })
    };
    let mut start = block_idx_x() as usize * THREADS * items;
    while start + THREADS * items <= data.len() {
        let mut keys = [0; THREAD_ITEMS];
        unrolled::<THREAD_ITEMS>(items, |row| {
            keys[row] = digits_at(start + row * THREADS + thread)
        });
        unrolled::<THREAD_ITEMS>(items, |row| count(keys[row]));
        start += grid_dim_x() as usize * THREADS * items;
    }
    (start + thread..data.len())
        .step_by(THREADS)
        .map(digits_at)
        .for_each(count);
    if block.sync().is_ok() {
        for index in (0..passes).map(|pass| pass * DIGITS + thread) {
            words[COUNTS + index].fetch_add(counts[index].load(Relaxed).into(), Relaxed);
        }
        if thread == 0 {
            words[FINISHED].fetch_add(1, Relaxed);
        }
    }
}

/// As this crate's one kernel that is not generic, it also tells the runtime that the program has kernels. Without device code
/// the default device is then the CPU.
#[offload_kernel]
fn start_digits(words: &[AtomicU64], scratch: Shared<u64, 32>) {
    let index = block_idx_x() as usize * DIGITS + thread_idx_x() as usize;
    let start = block_exclusive_scan(
        words[COUNTS + index].load(Relaxed),
        0,
        u64::wrapping_add,
        scratch,
    );
    words[STARTS + index].store(start, Relaxed);
}

#[offload_kernel(max_registers = REGISTERS)]
fn radix_sort<T: Copy + Sync, O: Order<T>>(
    from: ManuallyDrop<Span<'_, T>>,
    to: ManuallyDrop<Span<'_, T>>,
    order: O,
    pass: Pass,
    words: &[AtomicU64],
    counters: Shared<AtomicU32, 2>,
    in_teams: Shared<AtomicU32, { TEAMS * DIGITS }>,
    bounds: Shared<u32, DIGITS>,
    shifts: Shared<usize, DIGITS>,
    scratch: Shared<u32, 32>,
) {
    if !serves::<T, O>() {
        return;
    }
    let finished = words[FINISHED].load(Relaxed);
    let digit = thread_idx_x() as usize % DIGITS;
    (0..TEAMS).for_each(|team| in_teams[team * DIGITS + digit].store(0, Relaxed));
    let (block, tile) = Block::start_in_turn(&counters, &words[TURNS + pass.number]);
    if finished < pass.earlier_blocks {
        return;
    }
    let job = Job {
        from: &from,
        to: &to,
        order,
        pass: pass.number,
        tile,
        words,
        in_teams: &in_teams,
        bounds,
        shifts,
        scratch,
    };
    let _ = job.run(block);
}

struct Job<'a, T, O> {
    from: &'a Span<'a, T>,
    to: &'a Span<'a, T>,
    order: O,
    pass: usize,
    tile: usize,
    words: &'a [AtomicU64],
    /// For each team and digit, first the number of elements, and then the place of the next one in the ordered tile.
    in_teams: &'a [AtomicU32; TEAMS * DIGITS],
    /// For each digit, where it starts in the ordered tile, and in the upper half its number of elements.
    bounds: Shared<'a, u32, DIGITS>,
    /// For each digit, what turns a place in the ordered tile into one in the output.
    shifts: Shared<'a, usize, DIGITS>,
    scratch: Shared<'a, u32, 32>,
}

const UNSTEADY: &str = "the key of a sort has changed while it ran";

impl<T: Copy + Sync, O: Order<T>> Job<'_, T, O> {
    const ITEMS: usize = thread_items::<T>();
    const TILE: usize = THREADS * Self::ITEMS;

    #[inline(always)]
    fn digit(&self, element: &T) -> usize {
        digit_of(self.order.digits(element), self.pass)
    }

    #[inline(always)]
    fn word(&self, index: usize) -> &AtomicU64 {
        // SAFETY: `enqueue` has made words for every pass and every tile.
        unsafe { self.words.get_unchecked(index) }
    }

    #[inline(always)]
    fn in_team(&self, team: usize, digit: usize) -> &AtomicU32 {
        &self.in_teams[team % TEAMS * DIGITS + digit % DIGITS]
    }

    #[inline]
    fn run(&self, mut block: Block<'_>) -> Attempt {
        let (team, start, ordered) = (block.team, self.tile * Self::TILE, shared::<T>());
        let len = (self.from.len() - start).min(Self::TILE);
        let is_fast = opaque(len == Self::TILE && is_aligned(self.from) && is_aligned(self.to));
        let offset = |row: usize| (team.number * Self::ITEMS + row) * LANES + team.lane;

        // Copies of the last element fill a tile up. They take the last digit, and so stay at its end.
        let (mut items, mut digits) = (Room::<T>::new(), [0; THREAD_ITEMS]);
        let mut load = |row: usize, offset: usize| {
            // SAFETY: the launch before has written these elements.
            self.digit(items[row].write(unsafe { self.from.as_ptr().add(start + offset).read() }))
                as u32
        };
        if is_fast {
            // SAFETY: that has been checked.
            unsafe { assume_aligned(self.from) };
            unrolled::<THREAD_ITEMS>(Self::ITEMS, |row| digits[row] = load(row, offset(row)));
        } else {
            unrolled::<THREAD_ITEMS>(Self::ITEMS, |row| {
                let digit = load(row, offset(row).min(len - 1));
                digits[row] = if offset(row) < len {
                    digit
                } else {
                    DIGITS as u32 - 1
                };
            });
        }
        // Counting first lets the later tiles have the counts while this one is being ordered.
        unrolled::<THREAD_ITEMS>(Self::ITEMS, |row| {
            _ = self
                .in_team(team.number, digits[row] as usize)
                .fetch_add(1, Relaxed)
        });
        block.sync()?;

        let digit = block.thread % DIGITS;
        let (first, count) = self.place_digit(digit, len);
        block.sync()?;
        // A number that the optimiser does not know, or it would keep each counter's address in a register until here.
        let number = team.read_number(team.number as u32, 0) as usize;
        unrolled::<THREAD_ITEMS>(Self::ITEMS, |row| {
            let place = self.claim(
                team,
                digits[row],
                self.in_team(number, digits[row] as usize),
            );
            // SAFETY: every thread has counted these digits, so the places are those of the tile, each once.
            unsafe { ordered.add(place as usize).write(items[row].assume_init()) };
        });
        self.reserve(digit, first, count)?;
        block.sync()?;

        let store = |place: usize| {
            // SAFETY: all of the ordered tile is written.
            let element = unsafe { ordered.add(place).read() };
            let digit = self.digit(&element);
            if !O::IS_STEADY {
                let bounds = self.bounds.get(digit);
                assert!(
                    (place as u32).wrapping_sub(bounds & 0xFFFF) < bounds >> 16,
                    "{UNSTEADY}"
                );
            }
            // SAFETY: the digit's elements of this tile have reserved it.
            unsafe {
                self.to
                    .as_ptr()
                    .add(self.shifts.get(digit).wrapping_add(place))
                    .write(element)
            };
        };
        if is_fast {
            // SAFETY: that has been checked.
            unsafe { assume_aligned(self.to) };
            unrolled::<THREAD_ITEMS>(Self::ITEMS, |row| store(row * THREADS + block.thread));
        } else {
            (block.thread..len).step_by(THREADS).for_each(store);
        }
        block.sync()?;
        if block.thread == 0 {
            self.word(FINISHED).fetch_add(1, Relaxed);
        }
        Ok(())
    }

    /// Takes the next place of a digit for each lane, in the order of the lanes.
    #[inline(always)]
    fn claim(&self, team: Team, digit: u32, next: &AtomicU32) -> u32 {
        // With a constant the optimiser would take each bit out twice, by shifts.
        let (one, mut others) = (block_dim_x() / THREADS as u32, 0);
        for bit in 0..DIGITS.ilog2() {
            let is_set = digit & one << bit != 0;
            let set = team.vote(is_set);
            others |= if is_set { !set } else { set };
        }
        let (rank, last_peer, mut first) = (
            team.rank_in(!others),
            31_u32.wrapping_sub(others.leading_ones()),
            0,
        );
        if team.lane as u32 == last_peer {
            first = next.fetch_add(rank + 1, Relaxed);
        }
        team.read_number(first, last_peer as usize) + rank
    }

    /// Posts the tile's count of a digit, and notes where each team's elements with it go. Gives the first place and the count.
    #[inline(always)]
    fn place_digit(&self, digit: usize, len: usize) -> (usize, u64) {
        let (mut earlier, mut total) = ([0; TEAMS], 0);
        for (team, earlier) in earlier.iter_mut().enumerate() {
            *earlier = total;
            total += self.in_team(team, digit).load(Relaxed);
        }
        let count = total
            - if digit == DIGITS - 1 {
                (Self::TILE - len) as u32
            } else {
                0
            };
        self.post(digit, count.into());
        let first = block_exclusive_scan(total, 0, u32::wrapping_add, self.scratch);
        for (team, earlier) in earlier.iter().enumerate() {
            self.in_team(team, digit).store(first + earlier, Relaxed);
        }
        self.bounds.set(digit, count << 16 | first);
        (first as usize, count.into())
    }

    #[inline(always)]
    fn post(&self, digit: usize, count: u64) {
        self.word(TILES + self.tile * DIGITS + digit)
            .store((self.pass as u64 + 1) << PASS_SHIFT | count, Relaxed);
    }

    /// Finds where in the output this tile's elements with a digit go. No digit gets more than were counted, so every place is written once.
    #[inline(always)]
    fn reserve(&self, digit: usize, first: usize, count: u64) -> Attempt {
        let [start, all] = [STARTS, COUNTS]
            .map(|table| self.word(table + self.pass * DIGITS + digit).load(Relaxed));
        let earlier = self.count_before(digit)?;
        self.post(digit, RUNNING | (earlier + count));
        assert!(O::IS_STEADY || earlier + count <= all, "{UNSTEADY}");
        self.shifts
            .set(digit, ((start + earlier) as usize).wrapping_sub(first));
        Ok(())
    }

    /// Adds up the counts of the earlier tiles, back to one that has a running count.
    #[inline(always)]
    fn count_before(&self, digit: usize) -> Attempt<u64> {
        let (mut left, mut total, mut patience) = (self.tile, 0, Patience::default());
        while left > 0 {
            let read = |back: usize| {
                self.word(TILES + left.saturating_sub(back + 1) * DIGITS + digit)
                    .load(Relaxed)
            };
            for word in std::array::from_fn::<_, WINDOW, _>(read) {
                if word >> PASS_SHIFT != self.pass as u64 + 1 {
                    patience.try_again()?;
                    break;
                }
                total += word % RUNNING;
                left -= 1;
                if word & RUNNING != 0 || left == 0 {
                    return Ok(total);
                }
            }
        }
        Ok(total)
    }
}
