//! liboffload itself: which one is in use, why, and its functions for those who want raw calls.
//!
//! ```no_run
//! use offload_rt::raw::{self, DeviceHandle};
//! use std::ffi::c_void;
//!
//! unsafe extern "C" fn count(_: DeviceHandle, total: *mut c_void) -> bool {
//!     unsafe { *total.cast::<u32>() += 1 };
//!     true
//! }
//!
//! let library = raw::start()?;
//! let mut devices = 0u32;
//! let lock = raw::lock();
//! let status = unsafe { (library.vtable().common.olIterateDevices)(count, (&raw mut devices).cast()) };
//! drop(lock);
//! assert!(status.is_null());
//! println!("LLVM {} has {devices} devices", library.version());
//! # Ok::<(), raw::LoadError>(())
//! ```

use std::path::PathBuf;

pub use super::driver::Driver;
pub use super::error::{LoadError, Refusal};
pub use super::library::Library;
pub use super::places::Place;
use super::search;
pub use super::search::Candidate;
pub use super::version::Version;
use crate::image::Vendor;
pub use crate::sys::types::*;
pub use crate::sys::{Common, Since22, Versioned, Vtable, v21, v22, v23};

/// Names the liboffload to use, or a folder that holds one, ahead of `OFFLOAD_RT_LIBRARY`.
///
/// If it turns out unusable, that is an error at the first use, and no other library is tried.
///
/// # Errors
/// [`LoadError::AlreadySearched`] after the first use of a device, or on a second call.
pub fn set_library_path(path: impl Into<PathBuf>) -> Result<(), LoadError> {
    search::set_path_in_code(path.into())
}

/// Finds, checks and opens liboffload, without calling any `ol*` function or starting a driver.
///
/// # Errors
/// If there is no usable library. The first call's result stands for the life of the process.
pub fn library() -> Result<&'static Library, LoadError> {
    super::library()
}

/// As [`library`], and starts it on the drivers that work. Use this in place of `olInit`.
///
/// # Errors
/// Also if it does not start. Every later call gives the same error, where `olInit` would not.
pub fn start() -> Result<&'static Library, LoadError> {
    super::runtime().map(|runtime| runtime.library())
}

/// Keeps the runtime's own calls out until the guard is dropped. Hold it for every raw call.
///
/// Two calls that fail at the same time corrupt liboffload's heap. Using the rest of this crate
/// on the thread that holds the guard deadlocks.
#[must_use = "the lock is released when the guard is dropped"]
pub fn lock() -> impl Sized {
    super::lock()
}

/// Every file that the search could come to, in its order, judged without loading any.
///
/// After [`library`], those that passed inspection and then failed to load show that.
pub fn candidates() -> Vec<Candidate> {
    search::candidates()
}

/// NVIDIA's driver and AMD's, which the first call starts. Needs no liboffload.
///
/// # Errors
/// [`LoadError::Forked`].
pub fn drivers() -> Result<&'static [Driver], LoadError> {
    super::drivers().map(|drivers| drivers.all())
}

/// For each vendor of whom the started library has no GPU, why, and what to do.
///
/// # Errors
/// As [`start`].
pub fn problems() -> Result<&'static [String], LoadError> {
    super::runtime().map(|runtime| runtime.problems())
}

/// The vendors whose kernel driver has a GPU in this machine, usable or not. Opens no library.
pub fn installed_gpus() -> Vec<Vendor> {
    super::installed_gpus()
}
