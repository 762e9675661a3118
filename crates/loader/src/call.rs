//! Calling liboffload, one thread at a time.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, PoisonError, TryLockError};

use crate::{ErrorCode, LoadError, Status, os};

/// A failed call of liboffload or of a driver.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{function}: {details}")]
pub struct CallError {
    /// The function's name.
    pub function: &'static str,
    /// The kind of error. Nearly all that come from a driver are `UNKNOWN`.
    pub code: ErrorCode,
    /// What the library or the driver says.
    pub details: String,
}

/// Keeps all other calls out until the guard is dropped. Hold it for every call that does not go through [`call`].
///
/// liboffload locks neither its list of images nor its error tables, so two calls that fail at the same time corrupt
/// its heap. Using the rest of this crate, or offload-rt, on the thread that holds the guard deadlocks.
#[must_use = "the lock is released when the guard is dropped"]
pub fn lock() -> impl Sized {
    static LOCK: Mutex<()> = Mutex::new(());
    // Most calls take a few microseconds, and waking a sleeper takes ten times that.
    const TRIES: u32 = 200;
    for _ in 0..TRIES {
        match LOCK.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::yield_now(),
            Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
            Ok(guard) => return guard,
        }
    }
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `make` call the function of this name under the [`lock`], and reads its status. The [crate's page](crate) has an example, and
/// `examples/launch.rs` is a whole program that also uses the methods of the vtable.
///
/// # Errors
/// If the function fails. In a forked child it is not called at all.
///
/// # Safety
/// `make` must return what a function of liboffload returned.
#[inline]
pub unsafe fn call(function: &'static str, make: impl FnOnce() -> Status) -> Result<(), CallError> {
    let error = |code, details| CallError {
        function,
        code,
        details,
    };
    // Before the lock, which a thread of the parent may have held at the fork.
    if os::has_forked() {
        return Err(error(
            ErrorCode::UNINITIALIZED,
            LoadError::Forked.to_string(),
        ));
    }
    let _lock = lock();
    // SAFETY: liboffload keeps its errors until the process ends.
    let Some(record) = (unsafe { make().as_ref() }) else {
        return Ok(());
    };
    if record.details.is_null() {
        return Err(error(record.code, format!("error {}", record.code.0)));
    }
    // SAFETY: it keeps their texts too, and ends them with NUL.
    let details = unsafe { CStr::from_ptr(record.details) };
    Err(error(record.code, details.to_string_lossy().into_owned()))
}

/// Calls one of the `olGet*Info` functions, which `get` gives the size and address of the value.
///
/// # Errors
/// As for [`call`].
///
/// # Safety
/// `get` returns what that function does.
pub unsafe fn info<T>(
    function: &'static str,
    mut value: T,
    get: impl FnOnce(usize, *mut c_void) -> Status,
) -> Result<T, CallError> {
    // SAFETY: the status is liboffload's.
    unsafe { call(function, || get(size_of::<T>(), (&raw mut value).cast()))? };
    Ok(value)
}
