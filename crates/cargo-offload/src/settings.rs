//! `[package.metadata.offload]`.

use serde::Deserialize;

/// The `metadata` table of a package or a workspace.
#[derive(Default, Deserialize)]
pub struct Metadata {
    #[serde(default)]
    pub offload: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Architectures to build for, besides those of this machine.
    pub gpus: Vec<String>,
    /// The names in `[dependencies]` that code which is compiled for a GPU's own target may use.
    pub dependencies: Vec<String>,
}
