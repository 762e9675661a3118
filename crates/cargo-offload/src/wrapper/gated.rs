//! Kernels modules whose code depends on the target. Those are compiled again, for each GPU's own.
//!
//! The GPU then gets another program than the host, so each way in which the two could differ unasked is an error.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use offload_rt_compiler::{Kernel, Place, Problem, Problems};

use super::{Unit, bundle, diagnostic, recipe};
use crate::dep_info::DepInfo;
use crate::device::{Compiled, Recipe, Source};
use crate::package::Package;
use crate::record::{KERNEL_PACKAGE, Shadow};
use crate::scan::{self, Findings, Outline};
use crate::session::Gpus;

const MACROS_PACKAGE: &str = "offload-rt-macros";

const WHY: &str =
    "this crate's #[kernels] modules depend on the target, so only they are compiled for the GPU";

pub(super) struct Gated {
    compiled: Compiled,
    outline: Outline,
    /// Of the crate, as the host has compiled it.
    files: BTreeSet<PathBuf>,
}

/// Notes how to compile the crate's modules, and does so if they depend on the target.
pub(super) fn compile(
    unit: &mut Unit,
    gpus: &Gpus,
    findings: Findings,
    shadow: &Shadow,
) -> Result<Option<Gated>> {
    let outline = findings.outline.clone();
    let mut recipe = recipe::of(unit, Source::Outline(findings.outline))?;
    recipe.features = findings.features;
    recipe.upstream = upstream_recipes(unit, &outline);
    unit.inputs.files.insert(unit.record.package.manifest());

    let inputs = DepInfo::read(&shadow.bitcode.with_extension("d"))?;
    // Its build script may have set these, which a crate above it could not know.
    (recipe.variables).extend(
        inputs
            .variables
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let modules = outline.modules();
    let may_include = modules
        .iter()
        .any(|(_, module)| module.text.contains("include!"));
    let included = inputs
        .files
        .iter()
        .filter(|file| may_include && !findings.files.contains(*file));
    let mut texts = modules
        .iter()
        .map(|(_, module)| module.text.clone())
        .chain(included.filter_map(|file| fs::read_to_string(file).ok()));
    recipe.is_gated = texts.any(|text| scan::depends_on_target(&text))
        || recipe.upstream.values().any(|upstream| upstream.is_gated)
        || recipe
            .dependencies
            .keys()
            .any(|name| names_gpu(&unit.record.libraries[name]));

    let compiled = match facade(unit).filter(|_| recipe.is_gated) {
        Some(facade) => Some(bundle::own(unit, gpus, &mut recipe, Some(facade), None)?),
        None => None,
    };
    unit.record.kernels = Some(recipe);
    let files = inputs
        .files
        .iter()
        .map(|file| unit.rustc.remap(file))
        .collect();
    Ok(compiled.map(|compiled| Gated {
        compiled,
        outline,
        files,
    }))
}

/// Whether a file of a library has code for a GPU's target.
fn names_gpu(library: &Path) -> bool {
    let name = library.file_stem().unwrap_or_default().to_string_lossy();
    let inputs = DepInfo::read(
        &library.with_file_name(format!("{}.d", name.strip_prefix("lib").unwrap_or(&name))),
    )
    .unwrap_or_default();
    inputs
        .files
        .iter()
        .filter_map(|file| fs::read_to_string(file).ok())
        .any(|text| scan::names_gpu(&text))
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

impl Gated {
    pub fn images(&self) -> &[u8] {
        &self.compiled.bytes
    }

    pub fn symbols(&self) -> impl Iterator<Item = String> {
        self.compiled
            .kernels
            .iter()
            .map(|kernel| kernel.symbol.clone())
    }

    /// Holds the GPUs' kernels against the host's. `printed` is what rustc said of the shadow.
    pub fn compare(&self, on_host: &[Kernel], printed: &str) -> Result<()> {
        let mut problems = Vec::new();
        let mut report = |message, place, help: &str| {
            let problem = Problem {
                message,
                place,
                note: WHY.into(),
                help: help.into(),
            };
            problems.extend((!problems.contains(&problem)).then_some(problem));
        };
        let intended = diagnostic::capitalised_variables(printed);
        for (name, place) in diagnostic::capitalised_variables(&self.compiled.printed) {
            if !intended.iter().any(|(known, at)| {
                *known == name && (&at.file, at.line) == (&place.file, place.line)
            }) {
                let message = format!(
                    "`{name}` is not in scope on the GPU, where this pattern would match everything"
                );
                report(
                    message,
                    Some(place),
                    "move its definition into a #[kernels] module, and import it from there",
                );
            }
        }
        for device in &self.compiled.kernels {
            let Some(host) = on_host.iter().find(|host| host.symbol == device.symbol) else {
                continue;
            };
            let Kernel { path, place, .. } = host;
            if host.params != device.params {
                let differing = host
                    .params
                    .iter()
                    .find(|param| !device.params.contains(param))
                    .map_or("a parameter", |(param, _)| param);
                let message = format!(
                    "{differing} of the kernel `{path}` has another type or layout on the GPU than on the host"
                );
                report(
                    message,
                    place.clone(),
                    "no `cfg` may change a parameter's type; put 128-bit fields first, and add `#[repr(C, align(16))]`",
                );
            }
            for name in &host.statics {
                let message = format!(
                    "the kernel `{path}` uses the static `{name}`, of which the GPU would have its own copy"
                );
                report(
                    message,
                    place.clone(),
                    "pass a reference to it as an argument",
                );
            }
            for (name, place) in host
                .methods
                .iter()
                .filter(|(_, place)| self.is_left_out(place))
            {
                let message = format!(
                    "the kernel `{path}` calls `{name}` on the host, which the GPU would not have"
                );
                report(
                    message,
                    Some(place.clone()),
                    "move the `impl` into a #[kernels] module",
                );
            }
        }
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Problems(problems).into())
        }
    }

    /// Whether it is in this crate, but not in what the GPU gets of it.
    fn is_left_out(&self, Place { file, line, .. }: &Place) -> bool {
        let (file, line) = (Path::new(file), *line as usize);
        let holds = |(own, module): &(&Path, &scan::Module)| {
            *own == file
                && (module.first_line..=module.first_line + module.text.matches('\n').count())
                    .contains(&line)
        };
        let is_included = self
            .compiled
            .inputs
            .files
            .iter()
            .any(|included| included.ends_with(file));
        self.files.contains(file) && !is_included && !self.outline.modules().iter().any(holds)
    }
}
