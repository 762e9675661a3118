//! A crate's recipe, from cargo's call of rustc and the package's manifest.

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Unit;
use crate::device::{Recipe, Source};
use crate::files;
use crate::package::Package;
use crate::process::package_variables;
use crate::settings::Metadata;

pub(super) fn of(unit: &Unit, source: Source) -> Result<Recipe> {
    let rustc = &unit.rustc;
    let current_dir = env::current_dir()?;
    let mut remaps: Vec<String> = rustc
        .values("--remap-path-prefix")
        .into_iter()
        .map(Into::into)
        .collect();
    if rustc.source.is_relative() {
        remaps.push(format!("{}=", current_dir.display()));
    }
    Ok(Recipe {
        crate_name: rustc.crate_name.clone(),
        unit: rustc.unit(),
        edition: rustc.values("--edition").pop().unwrap_or("2015").into(),
        cfgs: rustc.cfgs(),
        debug_assertions: rustc.debug_assertions(),
        overflow_checks: rustc.overflow_checks(),
        is_optimised: rustc.is_optimised(),
        has_lines: rustc.has_debug_info(),
        variables: package_variables().collect(),
        remaps,
        source,
        features: BTreeSet::new(),
        dependencies: listed_dependencies(unit)?,
        upstream: BTreeMap::new(),
        runtime_name: unit.runtime_name().map(Into::into),
        is_gated: false,
    })
}

#[derive(Deserialize)]
struct Manifest {
    package: PackageTable,
    #[serde(flatten)]
    tables: DependencyTables,
    #[serde(default)]
    target: BTreeMap<String, DependencyTables>,
}

#[derive(Deserialize)]
struct PackageTable {
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct DependencyTables {
    dependencies: toml::Table,
    dev_dependencies: toml::Table,
}

/// An optional dependency that is turned off is left out, as on the host.
fn listed_dependencies(unit: &Unit) -> Result<BTreeMap<String, Package>> {
    let path = unit.record.package.manifest();
    let manifest: Manifest = files::read_toml(&path)?;
    let tables = manifest.target.values().chain([&manifest.tables]);
    let names = tables.flat_map(|tables| {
        tables
            .dependencies
            .keys()
            .chain(tables.dev_dependencies.keys())
    });
    let as_crate = |name: &str| name.trim().replace('-', "_");
    let declared: BTreeSet<String> = names.map(|name| as_crate(name)).collect();
    let mut listed = BTreeMap::new();
    for entry in &manifest.package.metadata.offload.dependencies {
        let wanted = as_crate(entry);
        ensure!(
            declared.contains(&wanted),
            "[package.metadata.offload] in {} lists `{entry}`, which is not in [dependencies]",
            path.display()
        );
        let by_name = unit.dependencies.get_key_value(&wanted);
        let by_package = || {
            unit.dependencies
                .iter()
                .find(|(_, record)| as_crate(&record.package.name) == wanted)
        };
        if let Some((name, record)) = by_name.or_else(by_package)
            && Some(name.as_str()) != unit.runtime_name()
            && record.kernels.is_none()
        {
            listed.insert(name.clone(), record.package.clone());
        }
    }
    Ok(listed)
}
