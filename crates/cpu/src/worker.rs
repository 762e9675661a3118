//! Runs blocks, one after another, on one OS thread, and decides whose turn it is in each.

use std::ops::Range;
use std::rc::Rc;

use offload_rt_kernel::cpu::{BALLOT, BARRIER, Context, SharedAccess, Stop, WARP_SIZE};

use super::blocks::{Blocks, UNSPECIFIED};
use super::order::Order;
use super::threads::Threads;
use super::{Fault, Launch, panics};

const LANES: usize = WARP_SIZE as usize;

pub(super) struct Worker<'a> {
    launch: &'a Launch<'a>,
    blocks: Rc<Blocks>,
    threads: Threads<'a>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(launch: &'a Launch<'a>) -> Self {
        let blocks = Rc::new(Blocks::new(launch));
        let threads = Threads::new(launch, Rc::clone(&blocks));
        Self {
            launch,
            blocks,
            threads,
        }
    }

    /// Runs at least one block. After an error the worker is only fit to be dropped.
    pub(super) fn run(&mut self, range: Range<u64>) -> Result<(), Fault> {
        let (launch, blocks) = (self.launch, Rc::clone(&self.blocks));
        let (seed, races) = (launch.checks.and_then(|it| it.seed), blocks.races.as_ref());
        blocks.start(range);
        let observer =
            races.map(|races| |access: &SharedAccess| races.borrow_mut().observe(access));
        let context = Context {
            has_failed: &launch.has_failed,
            observer: observer.as_ref().map(|it| it as _),
            is_one_at_a_time: seed.is_some(),
        };
        let run_all = || loop {
            self.run_through_first_waiting_block(seed)?;
            if !blocks.advance() {
                return Ok(());
            }
        };
        let outcome = context.enter(|| panics::catch(run_all));
        if let Some((races, checks)) = races.zip(launch.checks) {
            races
                .borrow_mut()
                .finish()
                .into_iter()
                .for_each(checks.report);
        }
        outcome
    }

    fn run_through_first_waiting_block(&mut self, seed: Option<u64>) -> Result<(), Fault> {
        let (count, mut order) = (
            self.launch.block_size(),
            Order::of(self.blocks.current(), seed),
        );
        self.blocks.is_one_run.set(seed.is_none());
        if seed.is_some() {
            for thread in order.turns(0..count) {
                self.threads.start(thread)?;
            }
            return self.finish(order);
        }
        let mut next = 0;
        while next < count
            && let Some(thread) = self.threads.start(next)?
        {
            next = thread + 1;
            // While the warp's stacks are still in the cache.
            if next.is_multiple_of(LANES) {
                self.shuffle_until_barrier(next - LANES..next, &mut order)?;
            }
        }
        if next > 0 { self.finish(order) } else { Ok(()) }
    }

    /// Takes the waiting threads from barrier to barrier until all have ended.
    fn finish(&mut self, mut order: Order) -> Result<(), Fault> {
        let count = self.launch.block_size();
        loop {
            let (mut first, mut waiting) = (None, 0);
            for warp in order.turns(0..count.div_ceil(LANES)) {
                let threads = warp * LANES..count.min((warp + 1) * LANES);
                if let Some((barrier, lanes)) = self.shuffle_until_barrier(threads, &mut order)? {
                    check_same_call(first.get_or_insert(barrier), &barrier)?;
                    waiting += lanes;
                }
            }
            match first {
                None => return Ok(()),
                Some(barrier) if waiting < count => return Err(skipped(&barrier)),
                Some(_) => {}
            }
            if let Some(races) = &self.blocks.races {
                races.borrow_mut().pass_barrier();
            }
            for thread in order.turns(0..count) {
                self.threads.release(thread, 0)?;
            }
        }
    }

    /// Gives that barrier and the number of lanes there, unless all have ended.
    fn shuffle_until_barrier(
        &mut self,
        warp: Range<usize>,
        order: &mut Order,
    ) -> Result<Option<(Stop, usize)>, Fault> {
        loop {
            // The last is the result of a ballot.
            let mut offers = [u64::from_ne_bytes([UNSPECIFIED; 8]); BALLOT as usize + 1];
            let (mut first, mut lanes, mut votes) = (None, 0, 0);
            for thread in warp.clone() {
                if let Some(stop) = self.threads.stop(thread) {
                    check_same_call(first.get_or_insert(stop), stop)?;
                    offers[thread % LANES] = stop.value;
                    votes |= u64::from(stop.value != 0) << (thread % LANES);
                    lanes += 1;
                }
            }
            if first.is_none_or(|it| it.source == BARRIER) {
                return Ok(first.map(|&barrier| (barrier, lanes)));
            }
            offers[BALLOT as usize] = votes;
            for thread in order.turns(warp.clone()) {
                if let Some(stop) = self.threads.stop(thread) {
                    self.threads.release(thread, offers[stop.source as usize])?;
                }
            }
        }
    }
}

#[inline(always)]
fn check_same_call(first: &Stop, other: &Stop) -> Result<(), Fault> {
    let is_same = (first.source == BARRIER) == (other.source == BARRIER)
        && (std::ptr::eq(first.place, other.place) || first.place == other.place);
    if is_same { Ok(()) } else { Err(skipped(first)) }
}

#[cold]
fn skipped(stop: &Stop) -> Fault {
    Fault::SkippedBarrier {
        file: stop.place.file().to_owned(),
        line: stop.place.line(),
    }
}
