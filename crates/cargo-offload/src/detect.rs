//! The architectures of this machine's GPUs, asked of the vendors' drivers: a build needs no liboffload.

use std::collections::BTreeSet;
use std::ffi::{c_int, c_uint};
use std::path::Path;
use std::{env, fs};

use libloading::Library;
use offload_rt::image::Architecture;

const KFD_NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// Each architecture once, NVIDIA's first.
pub fn architectures() -> BTreeSet<Architecture> {
    let overridden = env::var("HSA_OVERRIDE_GFX_VERSION").ok();
    let amd = amd_processors(Path::new(KFD_NODES), overridden.as_deref());
    let names = nvidia_processors()
        .unwrap_or_default()
        .into_iter()
        .chain(amd);
    names.filter_map(|name| name.parse().ok()).collect()
}

/// `None` where there is no working driver.
fn nvidia_processors() -> Option<Vec<String>> {
    const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
    const COMPUTE_CAPABILITY_MINOR: c_int = 76;
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type Count = unsafe extern "C" fn(&mut c_int) -> c_int;
    type Get = unsafe extern "C" fn(&mut c_int, c_int) -> c_int;
    type Attribute = unsafe extern "C" fn(&mut c_int, c_int, c_int) -> c_int;

    fn query(call: impl FnOnce(&mut c_int) -> c_int) -> Option<c_int> {
        let mut value = 0;
        (call(&mut value) == 0).then_some(value)
    }

    // SAFETY: the types are those of `cuda.h`, and the driver, which starts threads, is never closed.
    unsafe {
        let driver: &Library = Box::leak(Box::new(Library::new("libcuda.so.1").ok()?));
        let init = driver.get::<Init>("cuInit").ok()?;
        let count = driver.get::<Count>("cuDeviceGetCount").ok()?;
        let get = driver.get::<Get>("cuDeviceGet").ok()?;
        let attribute = driver.get::<Attribute>("cuDeviceGetAttribute").ok()?;
        query(|_| init(0))?;
        (0..query(|out| count(out))?)
            .map(|ordinal| {
                let device = query(|out| get(out, ordinal))?;
                let major = query(|out| attribute(out, COMPUTE_CAPABILITY_MAJOR, device))?;
                let minor = query(|out| attribute(out, COMPUTE_CAPABILITY_MINOR, device))?;
                Some(format!("sm_{major}{minor}"))
            })
            .collect()
    }
}

/// `overridden` is `HSA_OVERRIDE_GFX_VERSION`, with which the HSA runtime presents every GPU as another model.
fn amd_processors(nodes: &Path, overridden: Option<&str>) -> Vec<String> {
    let overridden = overridden.and_then(dotted_version);
    let nodes = fs::read_dir(nodes).into_iter().flatten().flatten();
    nodes
        .filter_map(|node| fs::read_to_string(node.path().join("properties")).ok())
        .filter_map(|properties| target_version(&properties))
        .map(|version| {
            let [major, minor, stepping] = overridden.unwrap_or(version);
            format!("gfx{major}{minor:x}{stepping:x}")
        })
        .collect()
}

/// The kernel driver writes gfx90a as 90010, and a CPU as 0.
fn target_version(properties: &str) -> Option<[u32; 3]> {
    let value = properties
        .lines()
        .find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = value.trim().parse().ok()?;
    (version != 0).then_some([version / 10_000, version / 100 % 100, version % 100])
}

fn dotted_version(text: &str) -> Option<[u32; 3]> {
    let parts: Option<Vec<u32>> = text.split('.').map(|n| n.trim().parse().ok()).collect();
    parts?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn processors(versions: &[u32], overridden: Option<&str>) -> Vec<String> {
        let nodes = tempfile::tempdir().unwrap();
        for (index, version) in versions.iter().enumerate() {
            let node = nodes.path().join(index.to_string());
            fs::create_dir(&node).unwrap();
            let text = format!("simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n");
            fs::write(node.join("properties"), text).unwrap();
        }
        // A container sees the nodes of GPUs that it may not use, but cannot read them.
        fs::create_dir(nodes.path().join("99")).unwrap();
        let mut found = amd_processors(nodes.path(), overridden);
        found.sort();
        found
    }

    #[test]
    fn the_topology_names_gpus_and_not_cpus() {
        let found = processors(&[0, 90010, 90402, 110000, 90012], None);
        assert_eq!(found, ["gfx1100", "gfx90a", "gfx90c", "gfx942"]);
    }

    #[test]
    fn the_hsa_override_renames_gpus_but_adds_none() {
        assert_eq!(processors(&[0, 100301], Some(" 10.3.0\n")), ["gfx1030"]);
        assert_eq!(processors(&[100301], Some("")), ["gfx1031"]);
        assert!(processors(&[0], Some("10.3.0")).is_empty());
    }
}
