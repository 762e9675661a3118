//! All that decides a crate's device code, apart from the GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::package::Package;
use crate::scan::Outline;

#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub crate_name: String,
    /// Tells it from other crates of the same name.
    pub unit: String,
    pub edition: String,
    pub cfgs: Vec<String>,
    pub debug_assertions: bool,
    pub overflow_checks: bool,
    pub has_lines: bool,
    pub is_optimised: bool,
    pub variables: BTreeMap<String, String>,
    /// Values for `--remap-path-prefix`.
    pub remaps: Vec<String>,
    pub source: Source,
    /// Unstable features that the crate's root enables and its outline leaves out.
    pub features: BTreeSet<String>,
    /// Those that cargo builds for the GPU, by their names in the code.
    pub dependencies: BTreeMap<String, Package>,
    /// Other crates whose device code it may use.
    pub upstream: BTreeMap<String, Recipe>,
    /// By which it knows offload-rt.
    pub runtime_name: Option<String>,
    /// Whether its kernels modules, or those that they use, depend on the target.
    pub is_gated: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    Outline(Outline),
    /// The root of a crate that sorts host from device code itself, with `cfg`.
    Whole(PathBuf),
}

impl Recipe {
    /// This one and all that it uses.
    pub(super) fn closure(&self) -> Vec<&Recipe> {
        let upstream = self.upstream.values().flat_map(Self::closure);
        [self].into_iter().chain(upstream).collect()
    }

    pub fn uses(&self, other: &Self) -> bool {
        let all = self.closure();
        all.iter().any(|recipe| recipe.unit == other.unit)
    }
}
