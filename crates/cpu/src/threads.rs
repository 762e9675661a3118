//! The coroutines on which one worker runs its blocks' threads.
//!
//! One coroutine loops over blocks and their threads. Only when a thread waits for others does it keep
//! that coroutine to itself, and the next thread take another.

#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::rc::Rc;

use corosensei::{Coroutine, CoroutineResult};
use offload_rt_kernel::cpu::{Block, Stop, keep_current, lend_yielder};

use super::blocks::Blocks;
use super::stacks::{Stack, Stacks};
use super::{Fault, Launch, overflow};

/// It is resumed with the result of a shuffle, or when it is idle with the thread to start at. It yields `None` to become idle.
type Runner = Coroutine<u64, Option<NonNull<Stop>>, (), Stack>;

/// Ends an idle runner.
const QUIT: u64 = u64::MAX;

#[derive(Clone, Copy)]
struct Waiting {
    runner: usize,
    stop: NonNull<Stop>,
}

pub(super) struct Threads<'a> {
    launch: &'a Launch<'a>,
    blocks: Rc<Blocks>,
    runners: Vec<Runner>,
    idle: Vec<usize>,
    /// Indexed by thread, once one has waited.
    waiting: Vec<Option<Waiting>>,
    stacks: Stacks,
}

impl<'a> Threads<'a> {
    pub(super) fn new(launch: &'a Launch<'a>, blocks: Rc<Blocks>) -> Self {
        overflow::prepare();
        // Such a block may begin work that other blocks wait for, so it must not have to wait for stacks after that.
        let mut stacks = Stacks::default();
        if launch.shared_bytes > 0 && launch.block_size() > 1 {
            stacks.reserve(launch.block_size());
        }
        Self {
            launch,
            blocks,
            runners: Vec::new(),
            idle: Vec::new(),
            waiting: Vec::new(),
            stacks,
        }
    }

    /// Where a thread waits, if it does.
    #[inline(always)]
    pub(super) fn stop(&self, thread: usize) -> Option<&Stop> {
        match self.waiting.get(thread) {
            // SAFETY: it lies in a runner that is suspended, and to resume that takes `&mut self`.
            Some(Some(waiting)) => Some(unsafe { waiting.stop.as_ref() }),
            _ => None,
        }
    }

    /// Runs threads from `first` on, and gives the one that waits, if one does.
    #[inline(always)]
    pub(super) fn start(&mut self, first: usize) -> Result<Option<usize>, Fault> {
        let runner = match self.idle.pop() {
            Some(runner) => runner,
            None => self.spawn()?,
        };
        let Some(waiting) = self.resume(runner, first as u64)? else {
            return Ok(None);
        };
        self.blocks.is_one_run.set(false);
        if self.waiting.is_empty() {
            self.stacks.reserve(self.launch.block_size());
            self.waiting.resize(self.launch.block_size(), None);
        }
        // SAFETY: its runner has just been suspended.
        let thread = unsafe { waiting.stop.as_ref() }.thread as usize;
        self.waiting[thread] = Some(waiting);
        Ok(Some(thread))
    }

    /// Lets a thread go on, if it waits.
    #[inline(always)]
    pub(super) fn release(&mut self, thread: usize, result: u64) -> Result<(), Fault> {
        if let Some(Waiting { runner, .. }) = self.waiting[thread].take() {
            self.waiting[thread] = self.resume(runner, result)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn resume(&mut self, number: usize, input: u64) -> Result<Option<Waiting>, Fault> {
        let runner = &mut self.runners[number];
        match keep_current(|| overflow::watch(runner.trap_handler(), || runner.resume(input))) {
            CoroutineResult::Yield(Some(stop)) => Ok(Some(Waiting {
                runner: number,
                stop,
            })),
            CoroutineResult::Yield(None) => {
                self.idle.push(number);
                Ok(None)
            }
            // It returns by itself only when it is told to quit.
            CoroutineResult::Return(()) => Err(Fault::StackOverflow),
        }
    }

    /// Adds one that runs the current block's threads from the one that it is given. If it runs them all, it goes on to later blocks.
    fn spawn(&mut self) -> Result<usize, Fault> {
        let Launch {
            entry,
            grid,
            threads,
            slots,
            stack_bytes,
            ..
        } = *self.launch;
        let (blocks, slots) = (Rc::clone(&self.blocks), std::ptr::from_ref(slots));
        let stack = self.stacks.take(stack_bytes).map_err(Fault::NoStacks)?;
        self.runners
            .push(Coroutine::with_stack(stack, move |yielder, mut first| {
                while first != QUIT {
                    let block = Block {
                        grid,
                        threads,
                        index: blocks.current(),
                        shared: blocks.shared(),
                        wait: &|_| unreachable!("the threads have a yielder"),
                    };
                    // SAFETY: the caller of `run` vouches for the slots, which outlive the worker and so its coroutines.
                    // The entry stops after a thread that waits, and the next runner starts just past that thread.
                    unsafe {
                        lend_yielder(yielder);
                        entry(&block, first as u32, &*slots);
                    }
                    if !(blocks.is_one_run.get() && blocks.advance()) {
                        first = yielder.suspend(None);
                    }
                }
            }));
        Ok(self.runners.len() - 1)
    }
}

impl Drop for Threads<'_> {
    fn drop(&mut self) {
        for &runner in &self.idle {
            self.runners[runner].resume(QUIT);
        }
        for mut runner in self.runners.drain(..) {
            if cfg!(panic = "unwind") || runner.done() {
                runner.force_unwind();
                self.stacks.put(runner.into_stack());
            } else {
                // Its frames have run no destructors, so something may still point into them.
                std::mem::forget(runner);
            }
        }
    }
}
