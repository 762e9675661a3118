//! What `doctor` finds. The field names are those of `--json`.
//!
//! Paths are text here, since JSON cannot hold bytes that are not UTF-8.

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    /// Whether programs will run as configured.
    pub ok: bool,
    pub toolchain: Option<Toolchain>,
    pub library: Option<Library>,
    pub candidates: Vec<Candidate>,
    pub drivers: Vec<Driver>,
    pub devices: Vec<Device>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Toolchain {
    pub release: String,
    pub host: String,
    pub llvm: String,
    pub sysroot: String,
    pub rust_src: Option<String>,
}

#[derive(Serialize)]
pub struct Library {
    pub path: String,
    pub llvm: String,
    /// The libLLVM that is mapped for it.
    pub libllvm: Option<String>,
}

#[derive(Serialize)]
pub struct Candidate {
    pub path: String,
    pub place: String,
    pub used: bool,
    pub llvm: Option<String>,
    pub refused: Option<String>,
}

#[derive(Serialize)]
pub struct Driver {
    pub backend: String,
    pub path: Option<String>,
    pub version: Option<String>,
    /// Why it shows no GPU, which is no fault on a machine that has none of this vendor's.
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub struct Device {
    /// What `OFFLOAD_RT_DEVICE` takes.
    pub index: usize,
    pub name: String,
    pub backend: String,
    pub default: bool,
    pub architecture: Option<String>,
    pub memory_bytes: Option<u64>,
    pub compute_units: u32,
    pub warp_size: u32,
    pub max_threads_per_block: u32,
    pub max_block: [u32; 3],
    pub max_grid: [u32; 3],
    pub max_shared_bytes: u32,
}

#[derive(Serialize)]
pub struct Problem {
    pub severity: Severity,
    /// What is wrong, and its fix.
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Programs fail as things are configured.
    Error,
    /// A GPU in this machine goes unused, or code cannot be built for it.
    Warning,
    /// Something is missing that this machine does not need.
    Note,
}
