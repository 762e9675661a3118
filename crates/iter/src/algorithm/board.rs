//! Where blocks leave values for each other.

use std::marker::PhantomData;

use offload_rt::kernel::{AtomicU64, Ordering::Relaxed, has_launch_failed, on_cpu, word_of};

use super::team::{Abandoned, Attempt, from_words, words_in};

/// Marks a word as written. Each has its own mark, which spares the fence that one mark for a whole value would need.
const POSTED: u64 = 1 << 32;

/// The words that a GPU's cache moves as one. Blocks that write the same ones hold each other up.
pub(super) const SECTOR: usize = 4;

/// Asking whether the launch has failed takes a GPU as long as several tries.
const TRIES_BETWEEN_CHECKS: u32 = 256;

/// Slots that start empty, and are each written at most once.
pub(super) struct Board<'a, T> {
    words: &'a [AtomicU64],
    values: PhantomData<T>,
}

impl<'a, T: Copy> Board<'a, T> {
    /// A value without bytes still needs its mark.
    const WORDS: usize = if size_of::<T>() == 0 {
        1
    } else {
        words_in::<T>()
    };
    /// The words of a slot.
    pub const SLOT: usize = Self::WORDS.next_multiple_of(SECTOR);

    /// # Safety
    ///
    /// The words were zero when the launch began, and only this board writes them. They have room for each slot that is
    /// used, and no slot is posted twice.
    #[inline(always)]
    pub unsafe fn new(words: &'a [AtomicU64]) -> Self {
        Self {
            words,
            values: PhantomData,
        }
    }

    #[inline(always)]
    fn word(&self, slot: usize, index: usize) -> &AtomicU64 {
        // SAFETY: the caller of `new` vouches for the room.
        unsafe { self.words.get_unchecked(slot * Self::SLOT + index) }
    }

    #[inline(always)]
    pub fn post(&self, slot: usize, value: T) {
        for index in 0..Self::WORDS {
            self.word(slot, index)
                .store(POSTED | u64::from(word_of(&value, index)), Relaxed);
        }
    }

    #[inline(always)]
    pub fn peek(&self, slot: usize) -> Option<T> {
        let mut marks = if size_of::<T>() == 0 {
            self.word(slot, 0).load(Relaxed)
        } else {
            POSTED
        };
        let value = from_words(|index| {
            let word = self.word(slot, index).load(Relaxed);
            marks &= word;
            word as u32
        });
        // SAFETY: all its words are those of the one value that was posted.
        (marks & POSTED != 0).then(|| unsafe { value.assume_init() })
    }

    /// A block that has started must be about to post it.
    #[inline(always)]
    pub fn wait(&self, slot: usize) -> Attempt<T> {
        let mut patience = Patience::default();
        loop {
            match self.peek(slot) {
                Some(value) => return Ok(value),
                None => patience.try_again()?,
            }
        }
    }
}

/// Ends a wait for a block that has failed.
#[derive(Default)]
pub(super) struct Patience(u32);

impl Patience {
    #[inline(always)]
    pub fn try_again(&mut self) -> Attempt {
        self.0 = self.0.wrapping_add(1);
        if !self.0.is_multiple_of(TRIES_BETWEEN_CHECKS) {
            return Ok(());
        }
        on_cpu(std::thread::yield_now);
        match has_launch_failed() {
            true => Err(Abandoned),
            false => Ok(()),
        }
    }
}
