//! Gives each tile of a launch the total of those before it, while they are still running.
//!
//! Tiles form groups of 32. A tile combines the earlier ones of its group as a tree, and puts the total of all earlier groups before that.
//! That total is always folded from the left, so it is the same whichever earlier result it is continued from.

use offload_rt::kernel::AtomicU64;

use super::board::{Board, Patience, SECTOR};
use super::team::{Alone, Attempt, Crew, LANES, Team, join, untagged};

pub(super) struct LookBack<'a, T> {
    /// Counts the blocks that have drawn a tile.
    pub turns: &'a AtomicU64,
    /// A slot for each tile's total. Then for each group one for its own total, and one for that with all before it.
    board: Board<'a, T>,
    tiles: usize,
}

impl<'a, T: Copy> LookBack<'a, T> {
    /// The words that it needs.
    pub fn words(tiles: usize) -> usize {
        SECTOR + (tiles + 2 * (tiles / LANES)) * Board::<T>::SLOT
    }

    /// # Safety
    ///
    /// There are enough [words](Self::words), which were zero when the launch began. Each tile is one block's, in its turn.
    #[inline(always)]
    pub unsafe fn new(words: &'a [AtomicU64], tiles: usize) -> Self {
        // SAFETY: the words are there, and each slot belongs to one tile.
        unsafe {
            Self {
                turns: words.get_unchecked(0),
                board: Board::new(words.get_unchecked(SECTOR..)),
                tiles,
            }
        }
    }

    #[inline(always)]
    fn group_slot(&self, group: usize) -> usize {
        self.tiles + 2 * group
    }

    #[inline(always)]
    fn running_slot(&self, group: usize) -> usize {
        self.group_slot(group) + 1
    }

    /// The leader gives this tile's total, which the last tile may leave out, and gets that of the tiles before.
    #[inline(always)]
    pub fn exchange(
        &self,
        crew: impl Searcher,
        tile: usize,
        total: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>> {
        let (group, place) = (tile / LANES, tile % LANES);
        let total = total.filter(|_| crew.is_leader());
        if let Some(total) = total {
            self.board.post(tile, total);
        }
        let in_group = crew.gather(
            place,
            |it| self.board.wait(group * LANES + it).map(Some),
            &op,
        )?;
        let group_total = in_group.zip(total).filter(|_| place == LANES - 1);
        let group_total = group_total.map(|(earlier, own)| op(earlier, own));
        if let Some(group_total) = group_total {
            self.board.post(self.group_slot(group), group_total);
        }
        let earlier_groups = crew.groups_before(self, group, &op)?;
        if let Some(own) = group_total {
            self.board.post(
                self.running_slot(group),
                earlier_groups.map_or(own, |earlier| op(earlier, own)),
            );
        }
        Ok(if crew.is_leader() {
            join(earlier_groups, in_group, &op)
        } else {
            None
        })
    }
}

pub(super) trait Searcher: Crew {
    /// The leader gets the total of the groups before this one.
    fn groups_before<T: Copy>(
        self,
        tiles: &LookBack<'_, T>,
        group: usize,
        op: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>>;
}

impl Searcher for Alone {
    fn groups_before<T: Copy>(
        self,
        tiles: &LookBack<'_, T>,
        group: usize,
        _: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>> {
        group
            .checked_sub(1)
            .map(|last| tiles.board.wait(tiles.running_slot(last)))
            .transpose()
    }
}

impl Searcher for Team {
    /// Each lane watches one of the last 32 groups, until one has its running total and all after that have their own.
    #[inline(always)]
    fn groups_before<T: Copy>(
        self,
        tiles: &LookBack<'_, T>,
        group: usize,
        op: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>> {
        if group == 0 {
            return Ok(None);
        }
        let (watched, mut patience) = (group.checked_sub(self.lane + 1), Patience::default());
        let (value, nearest) = loop {
            let own = watched.and_then(|it| tiles.board.peek(tiles.group_slot(it)));
            let running = watched.and_then(|it| tiles.board.peek(tiles.running_slot(it)));
            // The first group's own total is also its running one.
            let nearest = self
                .vote(running.is_some() || own.is_some() && watched == Some(0))
                .trailing_zeros();
            if self.vote(own.is_some()).trailing_ones() >= nearest && (nearest as usize) < LANES {
                break (running.or(own), nearest as usize);
            }
            patience.try_again()?;
        };
        let mut total = None;
        for lane in (0..=nearest).rev() {
            let next = self.read(untagged(value), lane)?;
            if self.is_leader() {
                // SAFETY: each of these lanes has a value.
                total = join(total, Some(unsafe { next.assume_init() }), &op);
            }
        }
        Ok(total)
    }
}
