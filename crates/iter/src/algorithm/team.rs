//! 32 lanes that exchange values of any type. A warp of 64 is two teams, so that floats round alike on every GPU.

use std::mem::MaybeUninit;

use offload_rt::kernel::{ballot, lane_id, shuffle, thread_idx_x, warp_size, word_of};

pub(super) const LANES: usize = 32;

/// Another thread has failed in the user's code, so what it was to give this one is not a value. This one then only returns.
///
/// It must not panic or wait instead: on AMD the lanes that failed may get to report that only once the others are done.
pub(super) struct Abandoned;

pub(super) type Attempt<T = ()> = Result<T, Abandoned>;

/// All its lanes must make each call together.
#[derive(Clone, Copy)]
pub(super) struct Team {
    /// Its place in the block.
    pub number: usize,
    /// This thread's place in it.
    pub lane: usize,
    /// Its first lane's place in the warp.
    first: u32,
}

impl Team {
    #[inline(always)]
    pub fn of_thread() -> Self {
        let thread = thread_idx_x() as usize;
        Self {
            number: thread / LANES,
            lane: thread % LANES,
            first: lane_id() % warp_size() / 32 * 32,
        }
    }

    /// A bit for each lane that passes `true`.
    #[inline(always)]
    pub fn vote(self, vote: bool) -> u32 {
        (ballot(vote) >> self.first) as u32
    }

    /// How many of the lanes in the mask come before this one.
    #[inline(always)]
    pub fn rank_in(self, mask: u32) -> u32 {
        (mask & !(u32::MAX << self.lane)).count_ones()
    }

    /// What a lane, taken modulo 32, passes. Any bits are a number, so a lane that is gone does no harm.
    #[inline(always)]
    pub fn read_number(self, number: u32, lane: usize) -> u32 {
        shuffle(number, self.first | (lane % LANES) as u32)
    }

    /// Fails if a lane is gone.
    #[inline(always)]
    pub fn check(self) -> Attempt {
        match self.vote(true) {
            u32::MAX => Ok(()),
            _ => Err(Abandoned),
        }
    }

    /// The bytes that a lane, taken modulo 32, passes. They are its value if a later [`check`](Self::check) succeeds.
    #[inline(always)]
    pub fn read_bytes<T: Copy>(self, value: MaybeUninit<T>, lane: usize) -> MaybeUninit<T> {
        from_words(|index| self.read_number(word_of(&value, index), lane))
    }

    /// What a lane, taken modulo 32, passes.
    #[inline(always)]
    pub fn read<T: Copy>(self, value: T, lane: usize) -> Attempt<T> {
        let other = self.read_bytes(MaybeUninit::new(value), lane);
        // SAFETY: the lane is still running.
        self.check().map(|()| unsafe { other.assume_init() })
    }

    /// Joins the values of neighbouring lanes, then pairs of those, and so on. The first lane gets the result.
    #[inline(always)]
    pub fn reduce<T: Copy>(self, value: Option<T>, op: impl Fn(T, T) -> T) -> Attempt<Option<T>> {
        // A bit for this lane and each after it.
        let (present, mut value) = (self.vote(value.is_some()) >> self.lane, untagged(value));
        for width in (0..LANES.ilog2()).map(|level| 1 << level) {
            let (other, half) = (self.read(value, self.lane + width)?, (1 << width) - 1);
            if self.lane.is_multiple_of(2 * width) && present >> width & half != 0 {
                value = match present & half {
                    0 => other,
                    // SAFETY: each half has a lane with a value, and so its first lane has one by now.
                    _ => unsafe { MaybeUninit::new(op(value.assume_init(), other.assume_init())) },
                };
            }
        }
        // SAFETY: as above.
        Ok((self.is_leader() && present != 0).then(|| unsafe { value.assume_init() }))
    }
}

/// Those who do a step together: a team, or the one thread of a block on the CPU device.
pub(super) trait Crew: Copy {
    /// Whether this thread gets the results.
    fn is_leader(self) -> bool;

    /// Whether the leader passes `true`.
    fn follow(self, decision: bool) -> bool;

    /// Combines the values of up to 32 indices in the order of [`Team::reduce`].
    fn gather<T: Copy>(
        self,
        count: usize,
        get: impl Fn(usize) -> Attempt<Option<T>>,
        op: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>>;
}

impl Crew for Team {
    #[inline(always)]
    fn is_leader(self) -> bool {
        self.lane == 0
    }

    #[inline(always)]
    fn follow(self, decision: bool) -> bool {
        self.vote(decision) & 1 == 1
    }

    #[inline(always)]
    fn gather<T: Copy>(
        self,
        count: usize,
        get: impl Fn(usize) -> Attempt<Option<T>>,
        op: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>> {
        let value = if self.lane < count {
            get(self.lane)?
        } else {
            None
        };
        self.reduce(value, op)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Alone;

impl Crew for Alone {
    fn is_leader(self) -> bool {
        true
    }

    fn follow(self, decision: bool) -> bool {
        decision
    }

    fn gather<T: Copy>(
        self,
        count: usize,
        get: impl Fn(usize) -> Attempt<Option<T>>,
        op: impl Fn(T, T) -> T,
    ) -> Attempt<Option<T>> {
        let mut values = [None; LANES];
        for (index, value) in values[..count].iter_mut().enumerate() {
            *value = get(index)?;
        }
        Ok(pairwise(&mut values[..count.next_power_of_two()], op))
    }
}

#[inline(always)]
pub(super) fn join<T>(left: Option<T>, right: Option<T>, op: impl Fn(T, T) -> T) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(op(left, right)),
        (Some(only), None) | (None, Some(only)) => Some(only),
        (None, None) => None,
    }
}

/// Joins neighbours, then pairs of those, and so on. The number of values is a power of two.
#[inline(always)]
pub(super) fn pairwise<T: Copy>(values: &mut [Option<T>], op: impl Fn(T, T) -> T) -> Option<T> {
    // One loop, which the optimiser unrolls. It takes the values as a queue, whose room it reuses.
    let last = values.len() - 1;
    for step in 0..last {
        values[step] = join(
            values[(2 * step) & last],
            values[(2 * step + 1) & last],
            &op,
        );
    }
    values[last.saturating_sub(1)]
}

/// For a value whose presence is known by other means, which spares a register and a shuffle.
#[inline(always)]
pub(super) fn untagged<T>(value: Option<T>) -> MaybeUninit<T> {
    value.map_or(MaybeUninit::uninit(), MaybeUninit::new)
}

/// The number of [words](word_of) in a value.
pub(super) const fn words_in<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// The reverse of [`word_of`].
#[inline(always)]
pub(super) fn from_words<T>(mut word: impl FnMut(usize) -> u32) -> MaybeUninit<T> {
    let mut value = MaybeUninit::<T>::uninit();
    for index in 0..words_in::<T>() {
        let bytes = word(index).to_ne_bytes();
        // SAFETY: as many bytes are copied as are left in the value.
        unsafe {
            let to = value.as_mut_ptr().cast::<u8>().add(4 * index);
            to.copy_from_nonoverlapping(bytes.as_ptr(), (size_of::<T>() - 4 * index).min(4));
        }
    }
    value
}
