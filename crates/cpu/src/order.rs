//! The order in which a block's threads take their turns.

use std::ops::Range;

use fastrand::Rng;

/// By their numbers, unless it has a generator.
pub(super) struct Order(Option<Rng>);

impl Order {
    /// The same for a block and a seed, whichever core runs the block.
    pub(super) fn of(block: [u32; 3], seed: Option<u64>) -> Self {
        let mix = |seed, index: u32| Rng::with_seed(seed).u64(..) ^ u64::from(index);
        Self(seed.map(|seed| Rng::with_seed(block.into_iter().fold(seed, mix))))
    }

    #[inline]
    pub(super) fn turns(&mut self, numbers: Range<usize>) -> Turns {
        let shuffled = self.0.as_mut().map(|random| {
            let mut all = Vec::from_iter(numbers.clone());
            random.shuffle(&mut all);
            all
        });
        Turns { numbers, shuffled }
    }
}

pub(super) struct Turns {
    numbers: Range<usize>,
    shuffled: Option<Vec<usize>>,
}

impl Iterator for Turns {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        match &mut self.shuffled {
            Some(shuffled) => shuffled.pop(),
            None => self.numbers.next(),
        }
    }
}
