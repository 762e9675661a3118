//! Locking without poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user code runs under the runtime's locks, and drops must go on working while a thread unwinds.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
