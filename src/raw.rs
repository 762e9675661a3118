//! liboffload itself: which one is in use, why, and its functions for those who want raw calls.
//!
//! This is [`offload_rt_loader`], whose page has an example, with what the runtime knows about the drivers.

use offload_rt_executor::gpu;
#[doc(inline)]
pub use offload_rt_executor::gpu::Driver;
use offload_rt_image::Vendor;
pub use offload_rt_loader::*;

/// Opens liboffload as [`library`] does, and starts it as the runtime needs it, on the drivers that work. Use this in place of
/// `olInit`.
///
/// ```no_run
/// use offload_rt::raw;
///
/// println!("liboffload {} has {} devices", raw::start()?.version(), raw::devices()?.len());
/// raw::problems()?.iter().for_each(|problem| println!("{problem}"));
/// assert!(!raw::devices()?.is_empty()); // The host is always among them.
/// # Ok::<(), raw::LoadError>(())
/// ```
///
/// # Errors
///
/// - [`LoadError::NotFound`] or [`LoadError::Override`] if the search, or the path that the user named, gives no usable library.
/// - [`LoadError::Start`] if it does not start. Every later call gives the same error, where `olInit` would not.
/// - [`LoadError::UnsupportedSystem`] on any system but Linux with glibc.
/// - [`LoadError::Forked`] in a process that was forked after the first use.
pub fn start() -> Result<&'static Library, LoadError> {
    gpu::start().map(|started| started.library)
}

/// Starts liboffload, and lists its devices. [`start`] has an example.
///
/// # Errors
///
/// Those of [`start`].
pub fn devices() -> Result<&'static [ListedDevice], LoadError> {
    gpu::start().and_then(|_| offload_rt_loader::devices())
}

/// NVIDIA's driver and AMD's, which the first call starts. This needs no liboffload.
///
/// ```
/// for driver in offload_rt::raw::drivers()? {
///     println!("{:?}: {}", driver.vendor(), driver.problem().unwrap_or("it works"));
/// }
/// assert!(offload_rt::raw::installed_gpus().len() <= 2); // Each vendor is listed at most once.
/// # Ok::<(), offload_rt::raw::LoadError>(())
/// ```
///
/// # Errors
///
/// [`LoadError::Forked`] in a process that was forked after the first use. A missing or broken driver is not an error: see
/// [`Driver::problem`].
pub fn drivers() -> Result<&'static [Driver], LoadError> {
    gpu::drivers()
}

/// Starts liboffload, and says for each vendor of which it has no GPU why that is, and what to do. [`start`] has an example.
///
/// # Errors
///
/// Those of [`start`].
pub fn problems() -> Result<&'static [String], LoadError> {
    gpu::start().map(|started| &started.problems[..])
}

/// The vendors whose driver in the operating system has a GPU in this machine, usable or not. This opens no library. [`drivers`]
/// has an example.
pub fn installed_gpus() -> Vec<Vendor> {
    gpu::installed_gpus()
}
