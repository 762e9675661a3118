//! The vendors' drivers, tried before liboffload tries them.
//!
//! It cannot say why it sees no GPU, and one driver that is broken can keep it from starting at all.

#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::once::once;
use crate::sys::{RELEASES, Release};
use crate::{Backend, CallError, DriverFile, ErrorCode, LoadError, Refusal, os, places};

/// The names for which liboffload asks.
const CUDA: &str = "libcuda.so";
const HSA: &str = "libhsa-runtime64.so";

/// Where containers, WSL and NixOS keep NVIDIA's driver, not always with the loader's knowledge.
const CUDA_FOLDERS: [&str; 3] = [
    "/usr/local/nvidia/lib64",
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
];

const CUDA_ERROR_STUB_LIBRARY: c_int = 34;
const CUDA_ERROR_NO_DEVICE: c_int = 100;

/// One vendor's driver, for which liboffload has a plugin.
pub struct Platform {
    backend: Backend,
    path: Option<PathBuf>,
    driver: Result<DriverFile, String>,
    is_left_out: AtomicBool,
    pub(crate) plugin_error: OnceLock<CallError>,
}

/// NVIDIA's driver and AMD's, which the first call starts. Where none is installed this costs a few failed lookups.
///
/// ```
/// for platform in offload_rt_loader::platforms()? {
///     match platform.driver() {
///         Ok(driver) => println!("{} has started", driver.path().display()),
///         Err(reason) => assert!(!reason.is_empty()),
///     }
/// }
/// # Ok::<(), offload_rt_loader::LoadError>(())
/// ```
///
/// # Errors
/// [`LoadError::Forked`].
pub fn platforms() -> Result<&'static [Platform; 2], LoadError> {
    static PLATFORMS: OnceLock<Result<[Platform; 2], LoadError>> = OnceLock::new();
    once(&PLATFORMS, || {
        Ok([
            Platform::new(Backend::CUDA, open_cuda(), start_cuda),
            Platform::new(Backend::AMDGPU, open_hsa(), start_hsa),
        ])
    })
}

impl Platform {
    /// [`Backend::CUDA`] or [`Backend::AMDGPU`].
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The driver's library, if one loads.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The driver, which has started. Otherwise why it has not, and what to do.
    pub fn driver(&self) -> Result<&DriverFile, &str> {
        self.driver.as_ref().map_err(String::as_str)
    }

    /// Keeps [`start`](crate::start) from using it, for a caller who has found the driver broken in some other way.
    pub fn leave_out(&self) {
        self.is_left_out.store(true, Ordering::Release);
    }

    /// The driver, if liboffload is to use it.
    pub(crate) fn wanted(&self) -> Option<&DriverFile> {
        self.driver()
            .ok()
            .filter(|_| !self.is_left_out.load(Ordering::Acquire))
    }

    /// Why [`start`](crate::start) had to leave it out, although its driver works.
    pub fn plugin_error(&self) -> Option<&CallError> {
        self.plugin_error.get()
    }

    /// The driver's words for a status of its own. liboffload passes these on, and not the number.
    pub fn words_for(&self, status: c_int) -> Option<String> {
        words_for(self.driver().ok()?, status)
    }

    /// The error of a function of the driver that gave this status.
    pub fn error(&self, function: &'static str, status: c_int) -> CallError {
        error(function, status, self.words_for(status))
    }

    /// Makes the name for which liboffload asks lead to the driver, or to nothing if that is broken.
    pub(crate) fn redirect(&self) {
        let name = if self.backend == Backend::CUDA {
            CUDA
        } else {
            HSA
        };
        let target = self.wanted().map(|file| file.opened_as.as_path());
        if self.path.is_none() || target == Some(Path::new(name)) {
            return;
        }
        // liboffload may still find the right file by itself.
        if let Err(error) = os::alias(name, target) {
            log::warn!("cannot redirect {name}: {error}");
        }
    }

    fn new(
        backend: Backend,
        file: Result<DriverFile, String>,
        start: fn(&DriverFile) -> Result<(), String>,
    ) -> Self {
        let path = file.as_ref().ok().map(|file| file.path.clone());
        let driver = file.and_then(|file| match start(&file) {
            Ok(()) => Ok(file),
            // Loaded under the plain name, a stub could not be hidden from liboffload.
            Err(problem) if backend == Backend::CUDA && file.has_plain_name() => Err(problem),
            Err(problem) => {
                // It may have started threads.
                file.object.keep();
                Err(problem)
            }
        });
        Self {
            backend,
            path,
            driver,
            is_left_out: AtomicBool::new(false),
            plugin_error: OnceLock::new(),
        }
    }
}

/// Why this release would see none of NVIDIA's GPUs, if the driver's age is the reason. This starts no driver.
pub(crate) fn old_driver(release: &Release) -> Option<Refusal> {
    let ((function, version), file) = (release.newest_cuda_function?, open_cuda().ok()?);
    let is_lacking = file.symbol(function).is_none();
    // It is about to be opened again, unless it may be a stub, which has to be hidden.
    if !file.has_plain_name() {
        file.object.keep();
    }
    is_lacking.then_some(Refusal::OldDriver {
        driver: file.path,
        function,
        version,
    })
}

/// The supported releases, from the most capable, and for each why it would not work with NVIDIA's driver here.
pub fn releases() -> Vec<(u32, Option<Refusal>)> {
    let mut all = Vec::from_iter(RELEASES.iter());
    all.sort_by_key(|it| Reverse((it.max_cuda_shared_bytes, it.major)));
    Vec::from_iter(all.into_iter().map(|it| (it.major, old_driver(it))))
}

/// This does not start it.
pub(crate) fn has_amd_runtime() -> bool {
    open_hsa().is_ok()
}

fn open_cuda() -> Result<DriverFile, String> {
    // SAFETY: it is a driver.
    unsafe { DriverFile::open(CUDA, "cuInit", &CUDA_FOLDERS.map(PathBuf::from)) }.map_err(|error| {
        format!("no NVIDIA driver loads ({error}); install it, or start the container with access to the GPUs")
    })
}

fn open_hsa() -> Result<DriverFile, String> {
    let folders: Vec<_> = places::rocm_roots()
        .iter()
        .map(|root| root.join("lib"))
        .collect();
    // SAFETY: it is a driver.
    unsafe { DriverFile::open(HSA, "hsa_init", &folders) }.map_err(|error| {
        format!(
            "no HSA runtime for AMD GPUs loads ({error}); install it (Debian and Ubuntu: apt \
             install libhsa-runtime64-1) or set ROCM_PATH"
        )
    })
}

fn start_cuda(file: &DriverFile) -> Result<(), String> {
    let path = file.path.display();
    // SAFETY: this is the function's signature, and it takes only flags.
    let status = unsafe {
        file.object
            .function::<unsafe extern "C" fn(c_uint) -> c_int>("cuInit")
            .map(|init| init(0))
    };
    Err(match status {
        Some(0) => return Ok(()),
        None => format!("{path} lacks cuInit; install a current NVIDIA driver"),
        Some(CUDA_ERROR_STUB_LIBRARY) => format!(
            "{path} is the CUDA toolkit's stub, which is only for linking; take its folder off \
             LD_LIBRARY_PATH, and install the NVIDIA driver if it is missing"
        ),
        Some(CUDA_ERROR_NO_DEVICE) => format!(
            "the NVIDIA driver {path} sees no GPU; check CUDA_VISIBLE_DEVICES and what nvidia-smi says"
        ),
        Some(status) => format!(
            "the NVIDIA driver {path} does not start ({}); check what nvidia-smi says, and \
             reboot if the driver was just updated",
            error("cuInit", status, words_for(file, status))
        ),
    })
}

fn start_hsa(file: &DriverFile) -> Result<(), String> {
    let path = file.path.display();
    // SAFETY: this is the function's signature. It counts its callers, so liboffload may call it again.
    let status = unsafe {
        file.object
            .function::<unsafe extern "C" fn() -> c_int>("hsa_init")
            .map(|init| init())
    };
    Err(match status {
        Some(0) => return Ok(()),
        None => format!("{path} lacks hsa_init; install a current ROCm"),
        Some(status) => format!(
            "the HSA runtime {path} does not start ({}); {}",
            error("hsa_init", status, words_for(file, status)),
            kernel_driver_advice(File::options().read(true).write(true).open("/dev/kfd"))
        ),
    })
}

fn kernel_driver_advice(device: io::Result<File>) -> &'static str {
    match device.map_err(|error| error.kind()) {
        Err(ErrorKind::NotFound) => {
            "there is no /dev/kfd: load the amdgpu kernel module, or start the container with \
             --device /dev/kfd --device /dev/dri"
        }
        Err(ErrorKind::PermissionDenied) => {
            "you have no access to /dev/kfd: join its group (sudo usermod -aG render,video $USER) and log in again"
        }
        _ => "check what rocminfo says",
    }
}

fn error(function: &'static str, status: c_int, words: Option<String>) -> CallError {
    let details = match words {
        Some(words) => format!("{words} (error {status})"),
        None => format!("error {status}"),
    };
    CallError {
        function,
        code: ErrorCode::BACKEND_FAILURE,
        details,
    }
}

fn words_for(file: &DriverFile, status: c_int) -> Option<String> {
    type Describe = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
    let mut text = std::ptr::null();
    // SAFETY: both functions have this signature, and on success point `text` at a static C string.
    unsafe {
        let find = |name| file.object.function::<Describe>(name);
        let describe = find("cuGetErrorString").or_else(|| find("hsa_status_string"))?;
        (describe(status, &mut text) == 0 && !text.is_null())
            .then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Tests often run as root, who is never denied.
    #[test]
    fn a_user_who_is_denied_the_device_is_told_which_group_to_join() {
        let advice = kernel_driver_advice(Err(io::Error::from_raw_os_error(libc::EACCES)));
        assert!(advice.contains("no access to /dev/kfd") && advice.contains("usermod -aG render"));
    }
}
