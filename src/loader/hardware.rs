//! Which GPUs the kernel knows of, whether or not they can be used.

use std::fs;
use std::path::Path;

use crate::image::Vendor;

/// The vendors whose kernel driver has a GPU. Opens no library.
pub(crate) fn installed_gpus() -> Vec<Vendor> {
    let found = [(Vendor::Nvidia, has_nvidia()), (Vendor::Amd, has_amd())];
    found
        .into_iter()
        .filter_map(|(vendor, is_there)| is_there.then_some(vendor))
        .collect()
}

fn has_nvidia() -> bool {
    let exists = |path| Path::new(path).exists();
    // Under WSL every GPU is /dev/dxg, and only the driver's library tells whose it is.
    exists("/dev/nvidiactl")
        || fs::read_dir("/proc/driver/nvidia/gpus").is_ok_and(|mut gpus| gpus.next().is_some())
        || (exists("/dev/dxg") && exists("/usr/lib/wsl/lib/libcuda.so.1"))
}

fn has_amd() -> bool {
    let nodes = fs::read_dir("/sys/class/kfd/kfd/topology/nodes");
    // CPUs are nodes too, with the id 0.
    let mut ids = nodes
        .into_iter()
        .flatten()
        .flatten()
        .map(|node| fs::read_to_string(node.path().join("gpu_id")));
    ids.any(|id| id.is_ok_and(|id| id.trim() != "0"))
}
