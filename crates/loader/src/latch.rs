//! A lock for what every launch needs, at half the cost of a `Mutex`.
//!
//! A `Mutex` is released with an atomic swap, so that it cannot miss a thread that is falling asleep. A latch is released with a
//! plain store and may miss one, which therefore wakes by itself after a while.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

/// The tries before each sleep. Most holds take a few microseconds at most, and waking a sleeper takes ten times that.
const TRIES: u32 = 200;
const LONGEST_SLEEP: Duration = Duration::from_millis(2);

/// A lock without poison.
#[derive(Default)]
pub struct Latch<T> {
    state: State,
    value: UnsafeCell<T>,
}

#[derive(Default)]
struct State {
    is_held: AtomicBool,
    has_sleepers: AtomicBool,
    /// Held from a sleeper's last try until it sleeps.
    falling_asleep: Mutex<()>,
    released: Condvar,
}

/// Holds a [`Latch`] until it is dropped.
pub struct Latched<'a, T>(&'a Latch<T>, PhantomData<&'a mut T>);

// SAFETY: one thread at a time has the value.
unsafe impl<T: Send> Sync for Latch<T> {}

impl<T> UnwindSafe for Latch<T> {}
impl<T> RefUnwindSafe for Latch<T> {}

impl<T> Latch<T> {
    /// One that nobody holds.
    #[inline]
    pub const fn new(value: T) -> Self {
        Self {
            state: State {
                is_held: AtomicBool::new(false),
                has_sleepers: AtomicBool::new(false),
                falling_asleep: Mutex::new(()),
                released: Condvar::new(),
            },
            value: UnsafeCell::new(value),
        }
    }

    /// Waits until no other thread holds it.
    #[inline]
    pub fn lock(&self) -> Latched<'_, T> {
        if self.state.is_held.swap(true, Ordering::Acquire) {
            self.state.wait();
        }
        Latched(self, PhantomData)
    }

    /// `None` if another thread holds it.
    pub fn try_lock(&self) -> Option<Latched<'_, T>> {
        let was_held = self.state.is_held.swap(true, Ordering::Acquire);
        (!was_held).then(|| Latched(self, PhantomData))
    }
}

impl State {
    /// Returns with the latch held.
    #[cold]
    fn wait(&self) {
        let try_lock =
            || !self.is_held.load(Ordering::SeqCst) && !self.is_held.swap(true, Ordering::Acquire);
        loop {
            for _ in 0..TRIES {
                if try_lock() {
                    return;
                }
                thread::yield_now();
            }
            let guard = self
                .falling_asleep
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            self.has_sleepers.store(true, Ordering::SeqCst);
            if try_lock() {
                return;
            }
            drop(self.released.wait_timeout(guard, LONGEST_SLEEP));
        }
    }

    #[cold]
    fn wake(&self) {
        let _guard = self.falling_asleep.lock();
        self.has_sleepers.store(false, Ordering::Relaxed);
        self.released.notify_all();
    }
}

impl<T> Deref for Latched<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: it holds the latch.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Latched<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: it holds the latch, and is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Latched<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let state = &self.0.state;
        state.is_held.store(false, Ordering::Release);
        if state.has_sleepers.load(Ordering::Relaxed) {
            state.wake();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_change_is_lost_even_if_holders_sleep_or_panic() {
        let total = Latch::<u32>::default();
        let add = |pause| {
            let mut total = total.lock();
            let old = *total;
            thread::sleep(pause);
            *total = old + 1;
        };
        let _ = std::panic::catch_unwind(|| {
            let _held = total.lock();
            std::panic::resume_unwind(Box::new(()));
        });
        thread::scope(|scope| {
            scope.spawn(|| (0..5).for_each(|_| add(2 * LONGEST_SLEEP)));
            for _ in 0..3 {
                scope.spawn(|| (0..100_000).for_each(|_| add(Duration::ZERO)));
            }
        });
        assert_eq!(*total.lock(), 300_005);
    }
}
