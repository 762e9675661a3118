//! Turning a crate's device code into a bundle of images, and handing that to `#[kernels]`.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs::File;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{Unit, diagnostic};
use crate::device::{self, Compiled, Job, Recipe, Source};
use crate::files;
use crate::process::package_variables;
use crate::record::Package;
use crate::scan::{Findings, Outline};
use crate::session::Gpus;
use crate::settings::Metadata;

const KERNEL_PACKAGE: &str = "offload-rt-kernel";
const MACROS_PACKAGE: &str = "offload-rt-macros";

pub(super) fn embed(unit: &mut Unit, findings: Findings) -> Result<()> {
    let modules = findings.outline.modules();
    let list: String = (modules.iter())
        .map(|(file, module)| format!("{} {} {}\n", module.name, module.name_line, file.display()))
        .collect();
    if !modules.is_empty() {
        unit.watch_session();
    }
    let (Some(gpus), Some(facade)) = (&unit.session.gpus, facade(unit)) else {
        return Ok(());
    };
    // Even an empty list is passed on, for the macro to notice a module that the scan cannot see.
    let bundle = if modules.is_empty() {
        PathBuf::new()
    } else {
        let upstream = upstream_recipes(unit, &findings.outline);
        let mut recipe = recipe(unit, Source::Outline(findings.outline))?;
        recipe.features = findings.features;
        recipe.upstream = upstream;
        let bundle = bundle(unit, gpus, &mut recipe, Some(facade))?;
        unit.record.kernels = Some(recipe);
        bundle
    };
    let symbol = format!(
        "__offload_rt_bundle_{}",
        files::digest((unit.rustc.unit(), &unit.record.package.version))
    );
    unit.rustc.set_variable("OFFLOAD_RT_BUNDLE", bundle);
    unit.rustc.set_variable("OFFLOAD_RT_BUNDLE_SYMBOL", symbol);
    unit.rustc.set_variable("OFFLOAD_RT_MODULES", list);
    Ok(())
}

/// Builds the images and returns the file that holds them. The recipe learns which variables its code reads.
pub(super) fn bundle(
    unit: &mut Unit,
    gpus: &Gpus,
    recipe: &mut Recipe,
    facade: Option<[Package; 2]>,
) -> Result<PathBuf> {
    if unit.lock.is_none() {
        unit.lock = Some(files::lock(&unit.folder())?);
    }
    let job = Job {
        session: unit.session,
        gpus,
        recipe,
        facade,
        folder: unit.folder(),
        json_options: unit.rustc.values("--json").join(","),
    };
    let Compiled {
        bytes,
        inputs,
        has_inexact_remainder,
    } = device::build(&job)?;
    if has_inexact_remainder && job.facade.is_some() {
        diagnostic::emit(
            "warning",
            "a float `%` in a macro call, an included file or a dependency of these kernels is inexact on NVIDIA \
             GPUs when the quotient is large; `x.fmod(y)` is exact",
        );
    }
    let path = job.folder.join("bundle");
    files::write(&path, bytes)?;
    // Cargo would take an input written during the build for an edit, and build again.
    File::options()
        .write(true)
        .open(&path)?
        .set_modified(UNIX_EPOCH)?;
    let read = inputs.variables.iter();
    (recipe.variables)
        .extend(read.filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
    unit.inputs.extend(inputs);
    unit.inputs.files.insert(unit.record.package.manifest());
    Ok(path)
}

pub(super) fn recipe(unit: &Unit, source: Source) -> Result<Recipe> {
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
        variables: package_variables().collect(),
        remaps,
        source,
        features: BTreeSet::new(),
        dependencies: listed_dependencies(unit)?,
        upstream: BTreeMap::new(),
    })
}

/// The kernel and macro crates that this crate's offload-rt was built with.
fn facade(unit: &Unit) -> Option<[Package; 2]> {
    let under_runtime = unit.dependencies[unit.runtime_name()?].dependencies();
    let find = |name| {
        let mut packages = under_runtime.values().map(|record| &record.package);
        packages.find(|package| package.name == name).cloned()
    };
    Some([find(KERNEL_PACKAGE)?, find(MACROS_PACKAGE)?])
}

/// The libraries with kernels modules whose names occur in this crate's.
fn upstream_recipes(unit: &Unit, outline: &Outline) -> BTreeMap<String, Recipe> {
    let modules = outline.modules();
    let may_use = |name: &str| {
        let mut texts = modules.iter().map(|(_, module)| &module.text);
        texts.any(|text| text.contains(name) || text.contains("include!"))
    };
    let used = unit.dependencies.iter().filter(|(name, _)| may_use(name));
    used.filter_map(|(name, record)| Some((name.clone(), record.kernels.clone()?)))
        .collect()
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
