//! Shares the blocks of a launch between the calling thread and rayon's.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::worker::Worker;
use crate::{Fault, Launch, helpers, panics};

/// Less work than this is done sooner by the calling thread than by waking the pool.
const WORTH_WAKING: Duration = Duration::from_micros(30);

/// The shares of a launch for each core: enough to even out blocks that differ in cost.
const SHARES_PER_CORE: u64 = 32;

thread_local! {
    /// The seconds that a block of each kernel took when this thread last launched it.
    static BLOCK_SECONDS: RefCell<BTreeMap<usize, f64>> = RefCell::default();
}

impl Launch<'_> {
    /// Runs the kernel to its end.
    pub fn run(self) -> Result<(), Fault> {
        if self.grid.contains(&0) || self.threads.contains(&0) {
            return Ok(());
        }
        if !thread::panicking() {
            return self.schedule();
        }
        // A kernel's own panic could not be told from the one that this thread is unwinding from.
        thread::scope(|scope| {
            let helper = thread::Builder::new().spawn_scoped(scope, || self.schedule());
            let outcome = helper.map_err(Fault::NoStacks)?.join();
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn schedule(&self) -> Result<(), Fault> {
        panics::install_hook();
        let blocks: u64 = self.grid.into_iter().map(u64::from).product();
        let kernel = self.entry as usize;
        let history = BLOCK_SECONDS.try_with(|seconds| seconds.borrow().get(&kernel).copied());
        let is_small = |seconds| seconds * (blocks as f64) < WORTH_WAKING.as_secs_f64();

        let started = Instant::now();
        let done = if blocks == 1 || history.ok().flatten().is_some_and(is_small) {
            self.start_here(blocks, started)?
        } else {
            0
        };
        let busy = started.elapsed() + self.spread(done..blocks)?;
        // A launch from a thread-local's destructor only goes unremembered.
        let _ = BLOCK_SECONDS.try_with(|seconds| {
            seconds
                .borrow_mut()
                .insert(kernel, busy.as_secs_f64() / blocks as f64)
        });
        Ok(())
    }

    /// Runs blocks on this thread until the launch ends or turns out not to be small. Returns how many it ran.
    fn start_here(&self, blocks: u64, started: Instant) -> Result<u64, Fault> {
        let mut worker = Worker::new(self);
        let mut done = 0;
        while done < blocks && (done == 0 || started.elapsed() < 2 * WORTH_WAKING) {
            let end = blocks.min(2 * done + 1);
            worker.run(done..end)?;
            done = end;
        }
        Ok(done)
    }

    /// Runs blocks on all cores, and returns the time that they took between them.
    fn spread(&self, blocks: Range<u64>) -> Result<Duration, Fault> {
        if blocks.is_empty() {
            return Ok(Duration::ZERO);
        }
        let cores = if pool_is_ours() {
            rayon::current_num_threads() as u64
        } else {
            1
        };
        let count = blocks.end - blocks.start;
        let share = count.div_ceil(cores * SHARES_PER_CORE);
        let next = AtomicU64::new(blocks.start);
        let take_shares = || {
            let (mut worker, mut busy) = (Worker::new(self), Duration::ZERO);
            loop {
                let (first, started) = (next.fetch_add(share, Ordering::Relaxed), Instant::now());
                if first >= blocks.end {
                    return Ok(busy);
                }
                let outcome = worker.run(first..blocks.end.min(first + share));
                outcome.inspect_err(|_| next.store(blocks.end, Ordering::Relaxed))?;
                busy += started.elapsed();
            }
        };
        let (sender, outcomes) = mpsc::channel();
        helpers::run(cores.min(count) - 1, &|| {
            let outcome = take_shares();
            let has_failed = outcome.is_err();
            _ = sender.send(outcome);
            // Only now, so that the first failure comes before those that it causes.
            self.has_failed.fetch_or(has_failed, Ordering::Release);
        });
        outcomes.try_iter().sum()
    }
}

/// False in a child forked after the first launch, which has none of the pool's threads.
fn pool_is_ours() -> bool {
    static OWNER: OnceLock<u32> = OnceLock::new();
    *OWNER.get_or_init(std::process::id) == std::process::id()
}
