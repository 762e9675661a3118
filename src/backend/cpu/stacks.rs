//! Stacks for the threads of blocks, kept between launches because each costs system calls and page faults.

use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use corosensei::stack::DefaultStack;

/// Twice the local memory that NVIDIA allows a thread, to leave room for unoptimised code. Untouched pages cost nothing.
const STACK_BYTES: usize = 1 << 20;

/// A stack and its guard page are two mappings, of which Linux gives a process 65,530. Blocks of 1,024 threads on
/// many cores would exceed that, so workers past this many stacks wait their turn.
const MAX_RESERVED: usize = 16 * 1024;

struct Pool {
    idle: Vec<Stack>,
    reserved: usize,
}

struct Stack(DefaultStack);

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

    pub(super) fn take(&mut self) -> io::Result<DefaultStack> {
        match self.idle.pop().or_else(|| pool().idle.pop()) {
            Some(Stack(stack)) => Ok(stack),
            None => DefaultStack::new(STACK_BYTES),
        }
    }

    pub(super) fn put(&mut self, stack: DefaultStack) {
        self.idle.push(Stack(stack));
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.idle.append(&mut self.idle);
        if self.reserved > 0 {
            pool.reserved -= self.reserved;
            RETURNED.notify_all();
        }
    }
}
