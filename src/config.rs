//! Every environment variable that the runtime reads.
//!
//! An empty value counts as unset, and a set-uid program sees no variable at all.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::image::Vendor;

/// `OFFLOAD_RT_LIBRARY`: a liboffload file, or a folder that holds one.
pub(crate) fn library() -> Option<PathBuf> {
    path("OFFLOAD_RT_LIBRARY")
}

/// What `OFFLOAD_RT_DEVICE` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeviceRequest {
    Cpu,
    Gpu(Option<Vendor>),
    Index(usize),
}

/// `OFFLOAD_RT_DEVICE`, and its text for messages.
pub(crate) fn device() -> Result<Option<(DeviceRequest, String)>> {
    const NAME: &str = "OFFLOAD_RT_DEVICE";
    let Some(value) = word(NAME) else {
        return Ok(None);
    };
    let request = match value.as_str() {
        "cpu" => DeviceRequest::Cpu,
        "gpu" => DeviceRequest::Gpu(None),
        "cuda" => DeviceRequest::Gpu(Some(Vendor::Nvidia)),
        "amdgpu" => DeviceRequest::Gpu(Some(Vendor::Amd)),
        index => DeviceRequest::Index(index.parse().map_err(|_| Error::BadVariable {
            variable: NAME,
            reason: format!(
                "{value:?} is not cpu, gpu, cuda, amdgpu, or an index from `cargo offload doctor`"
            ),
        })?),
    };
    Ok(Some((request, format!("{NAME}={value}"))))
}

/// `OFFLOAD_RT_IMAGE`: files of device code to use besides the embedded images.
pub(crate) fn images() -> Vec<PathBuf> {
    let list = variable("OFFLOAD_RT_IMAGE").unwrap_or_default();
    env::split_paths(&list)
        .filter(|path| !path.as_os_str().is_empty())
        .collect()
}

/// What `OFFLOAD_RT_TRACE` asks for.
pub(crate) enum TraceRequest {
    Summary,
    Timeline(PathBuf),
}

/// `OFFLOAD_RT_TRACE`.
pub(crate) fn trace() -> Option<TraceRequest> {
    const NAME: &str = "OFFLOAD_RT_TRACE";
    match word(NAME)?.as_str() {
        "0" | "false" | "no" | "off" => None,
        "1" | "true" | "yes" | "on" => Some(TraceRequest::Summary),
        _ => path(NAME).map(TraceRequest::Timeline),
    }
}

/// This process's rank among those that `mpirun` or `srun` started on the same machine.
pub(crate) fn local_rank() -> Option<usize> {
    // Slurm comes last: the ranks of an `mpirun` inside a batch job all inherit the job's own number.
    [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "PALS_LOCAL_RANKID",
        "SLURM_LOCALID",
    ]
    .into_iter()
    .find_map(|name| word(name)?.parse().ok())
}

/// A variable that names a file or a folder.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

fn word(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().trim().to_ascii_lowercase())
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name)
        .filter(|value| !is_privileged() && !value.as_encoded_bytes().trim_ascii().is_empty())
}

/// Whether the process has privileges that the owner of its environment lacks.
#[allow(unsafe_code)]
pub(crate) fn is_privileged() -> bool {
    cfg_if::cfg_if! {
        if #[cfg(target_os = "linux")] {
            // SAFETY: `getauxval` only reads the vector that the kernel gave the process.
            unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
        } else if #[cfg(unix)] {
            // SAFETY: these calls take nothing and cannot fail.
            unsafe { libc::getuid() != libc::geteuid() || libc::getgid() != libc::getegid() }
        } else {
            false
        }
    }
}
