//! Compiling the kernels from `#[offload_kernel]` that a crate defines, or makes instances of.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use offload_rt_compiler::{Job, may_have_kernels};

use super::shadow::{self, Running};
use super::{Unit, gated, link};
use crate::device::PATTERN_LINT;
use crate::record::{RUNTIME_PACKAGE, Record};
use crate::scan::Findings;
use crate::{backend, files};

/// `findings` are given if the crate names offload-rt, and so may have kernels modules.
///
/// Returns a shadow that is still being compiled, if nothing in this crate needs it.
pub(super) fn embed(unit: &mut Unit, findings: Option<Findings>) -> Result<Option<Running>> {
    let Some(gpus) = unit
        .session
        .gpus
        .as_ref()
        .filter(|_| unit.host_target().contains("linux"))
    else {
        unit.watch_session();
        return Ok(None);
    };
    let findings = findings.filter(|findings| !findings.outline.modules().is_empty());
    let lints = findings.as_ref().map(|_| PATTERN_LINT);
    let (shadow, running) = shadow::start(unit, lints.as_slice())?;
    unit.record.shadow = Some(shadow.clone());
    // It has no kernels, and a first build has little else to do meanwhile.
    if unit.record.package.name == RUNTIME_PACKAGE && unit.rustc.is_library() {
        return Ok(Some(running));
    }
    let printed = running.finish(&mut unit.inputs)?;
    let gated = findings
        .map(|findings| gated::compile(unit, gpus, findings, &shadow))
        .transpose()?
        .flatten();
    let mut images = gated
        .as_ref()
        .map(|gated| gated.images().to_vec())
        .unwrap_or_default();
    if may_have_kernels(&shadow.bitcode)? {
        let job = Job {
            roots: vec![shadow.bitcode.clone()],
            libraries: libraries(unit)?,
            known: unit.record.identities.clone(),
            described: gated
                .iter()
                .flat_map(|gated| gated.symbols())
                .collect::<BTreeSet<_>>(),
            architectures: gpus.names.clone(),
            is_optimised: unit.rustc.is_optimised(),
            has_lines: unit.rustc.has_debug_info(),
            folder: unit.locked_folder()?.join("images"),
            ..Job::default()
        };
        let (output, more) = backend::compile(unit.session, gpus, &unit.rustc.crate_name, job)?;
        gated
            .iter()
            .try_for_each(|gated| gated.compare(&output.kernels, &printed))?;
        images.extend(more);
        unit.record
            .identities
            .extend(output.kernels.iter().map(|kernel| kernel.identity));
        link::keep_statics(unit, output.statics)?;
    }
    if !images.is_empty() {
        let file = shadow.bitcode.with_extension("images");
        files::write(&file, images)?;
        unit.record.images.insert(file);
        unit.watch_session();
    }
    link::add_images(unit).map(|()| None)
}

/// The shadows first, and then the rlibs of the crates that have none.
fn libraries(unit: &Unit) -> Result<Vec<PathBuf>> {
    let (mut shadows, mut rlibs) = (Vec::new(), Vec::new());
    for (rlib, record) in unit.record.closure() {
        match record.shadow {
            Some(shadow) => shadows.push(shadow.bitcode),
            None => {
                Record::wait_for(&rlib)?;
                rlibs.extend(rlib.exists().then_some(rlib));
            }
        }
    }
    let sysroot = unit
        .rustc
        .values("--sysroot")
        .pop()
        .map_or(unit.session.toolchain.sysroot.clone(), PathBuf::from);
    let has_own_std = rlibs.iter().any(|rlib| {
        rlib.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("libcore-"))
    });
    if !has_own_std {
        rlibs.extend(backend::sysroot_libraries(&sysroot, &unit.host_target())?);
    }
    Ok([shadows, rlibs].concat())
}
