//! Calling liboffload, one thread at a time.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};

use crate::latch::Latch;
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
#[inline]
pub fn lock() -> impl Sized {
    static LOCK: Latch<()> = Latch::new(());
    LOCK.lock()
}

/// Has `make` call the function of this name under the [`lock`], and reads its status. The [crate's page](crate) has an example, and
/// `examples/launch.rs` is a whole program that also uses the methods of the vtable.
///
/// # Errors
/// If the function fails. In a forked child it is not called at all.
///
/// # Safety
/// `make` must return what a function of liboffload returned.
#[inline(always)]
pub unsafe fn call(function: &'static str, make: impl FnOnce() -> Status) -> Result<(), CallError> {
    // Before the lock, which a thread of the parent may have held at the fork.
    if os::has_forked() {
        return Err(CallError::forked(function));
    }
    let _lock = lock();
    let status = make();
    if status.is_null() {
        return Ok(());
    }
    // SAFETY: the status is a failure of liboffload's.
    Err(unsafe { CallError::read(function, status) })
}

impl CallError {
    #[cold]
    fn forked(function: &'static str) -> Self {
        Self {
            function,
            code: ErrorCode::UNINITIALIZED,
            details: LoadError::Forked.to_string(),
        }
    }

    /// # Safety
    /// A function of liboffload has failed with this status.
    #[cold]
    unsafe fn read(function: &'static str, status: Status) -> Self {
        // SAFETY: liboffload keeps its errors until the process ends.
        let record = unsafe { &*status };
        let details = match record.details.is_null() {
            true => format!("error {}", record.code.0),
            // SAFETY: it keeps their texts too, and ends them with NUL.
            false => unsafe { CStr::from_ptr(record.details) }
                .to_string_lossy()
                .into_owned(),
        };
        Self {
            function,
            code: record.code,
            details,
        }
    }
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
