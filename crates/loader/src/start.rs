//! Starts liboffload on the drivers that work.

#![allow(unsafe_code)]

use std::sync::OnceLock;

use crate::listing::{self, ListedDevice};
use crate::once::once;
use crate::{
    Backend, CallError, DeviceType, Library, LoadError, Platform, call, library, platforms,
};

/// As [`library`], and starts it on the [drivers that work](platforms). Use this in place of `olInit`. The [crate's page](crate) has an example.
///
/// # Errors
/// Also if it does not start. Every later call gives the same error, where `olInit` would not.
pub fn start() -> Result<&'static Library, LoadError> {
    devices().and_then(|_| library())
}

/// As [`start`], and gives its devices. Those of a platform are in the driver's order, and the host's is always there.
///
/// ```no_run
/// use offload_rt_loader::{DeviceType, devices};
///
/// assert!(devices()?.iter().any(|device| device.kind == DeviceType::HOST));
/// # Ok::<(), offload_rt_loader::LoadError>(())
/// ```
///
/// # Errors
/// As [`start`].
pub fn devices() -> Result<&'static [ListedDevice], LoadError> {
    static DEVICES: OnceLock<Result<Vec<ListedDevice>, LoadError>> = OnceLock::new();
    let devices = once(&DEVICES, || {
        let library = library()?;
        let failed = |reason| LoadError::Start {
            path: library.path().to_owned(),
            reason,
        };
        init(library, platforms()?).map_err(|error| {
            failed(format!("{error}; if one GPU is busy or broken, hide it with CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES"))
        })?;
        let devices = listing::list(library).map_err(|error| failed(error.to_string()))?;
        // The host's comes last, so a start that failed for another caller leaves it out.
        if devices.iter().all(|device| device.kind != DeviceType::HOST) {
            return Err(failed(
                "an earlier olInit in this process failed, and liboffload does not try again"
                    .into(),
            ));
        }
        Ok(devices)
    });
    devices.map(Vec::as_slice)
}

/// Calls `olInit`, in which one plugin's failure stops all. Where it can, it then leaves that one out.
fn init(library: &Library, platforms: &[Platform]) -> Result<(), CallError> {
    let (vtable, can_select) = (library.vtable(), library.release.selects_platforms);
    let works = |platform: &&Platform| platform.wanted().is_some();
    let needs_redirecting = |platform: &&Platform| works(platform) || !can_select;
    platforms
        .iter()
        .filter(needs_redirecting)
        .for_each(Platform::redirect);

    let init_without = |left_out: Option<Backend>| {
        let working = platforms.iter().filter(works).map(Platform::backend);
        let wanted: Vec<_> = working
            .filter(|&backend| Some(backend) != left_out)
            .collect();
        // SAFETY: `olInit` may be called at any time.
        unsafe { call("olInit", || vtable.dialect().init(&wanted)) }
    };
    let Err(error) = init_without(None) else {
        return Ok(());
    };
    if can_select && platforms.iter().all(|platform| works(&platform)) {
        for platform in platforms {
            // A failed start counts as a start, and the next would only report success.
            // SAFETY: this undoes our own `olInit`, from which no handle was taken.
            let _ = unsafe { call("olShutDown", || (vtable.common.olShutDown)()) };
            if init_without(Some(platform.backend())).is_ok() {
                platform.plugin_error.get_or_init(|| error);
                return Ok(());
            }
        }
    }
    Err(error)
}
