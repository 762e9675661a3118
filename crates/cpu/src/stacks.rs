//! Stacks for the threads of blocks, kept between launches because each costs system calls and page faults.

#![allow(unsafe_code)]

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use corosensei::stack::{DefaultStack, StackPointer};

/// A stack and its guard page are two mappings, of which Linux gives a process 65,530. Blocks of 1,024 threads on
/// many cores would exceed that, so workers past this many stacks wait their turn.
const MAX_RESERVED: usize = 16 * 1024;

/// Idle stacks keep the pages that they have touched. So only this many stay for each core, which suits blocks of the usual size.
const IDLE_PER_CORE: usize = 256;
/// Enough for the largest block.
const LEAST_IDLE: usize = 1024;

struct Pool {
    idle: Vec<Stack>,
    reserved: usize,
}

/// Its base lies some bytes short of its memory's end. At the ends of their pages, all threads' frames would fight for a few sets of the cache.
pub(super) struct Stack(DefaultStack, usize);

impl Stack {
    fn new(bytes: usize) -> io::Result<Self> {
        const PAGE: usize = 4096;
        /// An odd number of cache lines, and about as many as a waiting thread uses.
        const STEP: usize = 9 * 64;
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        // Windows keeps its own record of the base.
        let step = if cfg!(windows) { 0 } else { STEP };
        let gap = COUNT.fetch_add(step, Ordering::Relaxed) % PAGE;
        // With the guard page that is an odd number of pages, which spreads them over the cache of addresses too.
        let bytes = (bytes + PAGE).next_multiple_of(2 * PAGE);
        Ok(Self(DefaultStack::new(bytes)?, gap))
    }
}

// SAFETY: it is the inner stack with a lower base, which is as well aligned.
unsafe impl corosensei::stack::Stack for Stack {
    #[inline]
    fn base(&self) -> StackPointer {
        StackPointer::new(self.0.base().get() - self.1).expect("the gap lies within the stack")
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        self.0.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.0.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.0
            .update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}

// SAFETY: an idle stack is only memory.
unsafe impl Send for Stack {}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: Vec::new(),
    reserved: 0,
});
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One worker's stacks. They go back to the pool when it is dropped.
#[derive(Default)]
pub(super) struct Stacks {
    idle: Vec<Stack>,
    reserved: usize,
}

impl Stacks {
    /// Waits until this worker may hold `count` stacks. One needs no reservation.
    pub(super) fn reserve(&mut self, count: usize) {
        if self.reserved > 0 {
            return;
        }
        let is_full = |pool: &mut Pool| pool.reserved + count > MAX_RESERVED;
        let mut pool = RETURNED
            .wait_while(pool(), is_full)
            .unwrap_or_else(PoisonError::into_inner);
        pool.reserved += count;
        self.reserved = count;
        let kept = pool.idle.len().saturating_sub(count - 1);
        self.idle.extend(pool.idle.drain(kept..));
    }

    /// `bytes` is the same in every call.
    pub(super) fn take(&mut self, bytes: usize) -> io::Result<Stack> {
        let idle = self.idle.pop().or_else(|| pool().idle.pop());
        idle.map_or_else(|| Stack::new(bytes), Ok)
    }

    pub(super) fn put(&mut self, stack: Stack) {
        self.idle.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        static MAX_IDLE: LazyLock<usize> = LazyLock::new(|| {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            LEAST_IDLE.max(cores * IDLE_PER_CORE)
        });
        // The rest are unmapped once the lock is free.
        let mut pool = pool();
        let room = MAX_IDLE.saturating_sub(pool.idle.len());
        pool.idle
            .extend(self.idle.drain(self.idle.len().saturating_sub(room)..));
        if self.reserved > 0 {
            pool.reserved -= self.reserved;
            RETURNED.notify_all();
        }
    }
}
