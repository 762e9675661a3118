//! The runtime's environment variables. The loader reads those of its search, and the executors those of stacks, races, the cache, the trace and the rank.
//!
//! An empty value counts as unset, and a set-uid program sees no variable at all.

use std::env;
use std::path::PathBuf;

use offload_rt_executor::config::word;
pub(crate) use offload_rt_executor::config::{local_rank, stack_bytes};
use offload_rt_image::Vendor;
use offload_rt_loader::variable;

use crate::error::{Error, Result};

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
