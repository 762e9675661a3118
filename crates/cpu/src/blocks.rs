//! The block that a worker is on, and its shared memory.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use crate::Launch;
use crate::races::Races;

/// What a kernel finds where a GPU would leave anything: NaN as a float, so that relying on it shows in a test.
pub(super) const UNSPECIFIED: u8 = 0xFF;

#[derive(Clone, Default)]
#[repr(align(16))]
struct SharedWord(Cell<[u8; 16]>);

pub(super) struct Blocks {
    grid: [u32; 3],
    threads: [u32; 3],
    /// If the launch is checked, and has shared memory.
    pub races: Option<RefCell<Races>>,
    shared: Vec<SharedWord>,
    /// Whether the coroutine that started the current block runs all its threads.
    pub is_one_run: Cell<bool>,
    current: Cell<[u32; 3]>,
    /// The blocks after the current one.
    left: Cell<u64>,
}

impl Blocks {
    pub(super) fn new(launch: &Launch<'_>) -> Self {
        let Launch {
            grid,
            threads,
            shared_bytes,
            ..
        } = *launch;
        let shared = vec![SharedWord::default(); shared_bytes.div_ceil(size_of::<SharedWord>())];
        Self {
            grid,
            threads,
            races: (launch.checks.is_some() && shared_bytes > 0).then(RefCell::default),
            shared,
            is_one_run: Cell::default(),
            current: Cell::default(),
            left: Cell::default(),
        }
    }

    /// Goes to the first of these blocks, of which there must be at least one.
    pub(super) fn start(&self, blocks: Range<u64>) {
        let ([width, height, _], first) = (self.grid.map(u64::from), blocks.start);
        self.enter(
            [
                first % width,
                first / width % height,
                first / width / height,
            ]
            .map(|index| index as u32),
        );
        self.left.set(blocks.end - first - 1);
    }

    /// Goes to the next block, if there is one.
    pub(super) fn advance(&self) -> bool {
        let Some(left) = self.left.get().checked_sub(1) else {
            return false;
        };
        self.left.set(left);
        self.enter(match self.current.get() {
            [x, y, z] if x + 1 < self.grid[0] => [x + 1, y, z],
            [_, y, z] if y + 1 < self.grid[1] => [0, y + 1, z],
            [_, _, z] => [0, 0, z + 1],
        });
        true
    }

    pub(super) fn current(&self) -> [u32; 3] {
        self.current.get()
    }

    pub(super) fn shared(&self) -> *mut u8 {
        self.shared.as_ptr().cast_mut().cast()
    }

    fn enter(&self, block: [u32; 3]) {
        self.current.set(block);
        if let Some(races) = &self.races {
            races.borrow_mut().start_block(block, self.threads);
        }
        self.shared
            .iter()
            .for_each(|word| word.0.set([UNSPECIFIED; 16]));
    }
}
