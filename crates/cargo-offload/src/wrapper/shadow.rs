//! A crate's shadow: the same compilation once more, without optimisation and with debug information, as bitcode.
//!
//! rustc's optimiser would copy a barrier into both arms of a branch, and the layouts of types are in no other output.
//! So every crate that can reach the kernel crate has a shadow, which is compiled against the shadows under it.

use std::fs;
use std::panic::resume_unwind;
use std::path::{PathBuf, absolute};
use std::process::Output;
use std::thread::{self, JoinHandle};

use anyhow::{Result, ensure};

use super::{Invocation, Unit};
use crate::dep_info::DepInfo;
use crate::process::capture;
use crate::record::{KERNEL_PACKAGE, RUNTIME_PACKAGE, Record, Shadow};

/// Kernels use only generic code of these, which the crates above them describe.
const RUNTIME_PACKAGES: [&str; 3] = [RUNTIME_PACKAGE, "offload-rt-cpu", "offload-rt-executor"];

/// The options that only concern the host's code, or that the shadow sets itself.
const OF_THE_HOST: &[&str] = &[
    "codegen-units",
    "debug-assertions",
    "debuginfo",
    "embed-bitcode",
    "extra-filename",
    "instrument-coverage",
    "link-dead-code",
    "linker-plugin-lto",
    "lto",
    "opt-level",
    "overflow-checks",
    "profile-generate",
    "profile-use",
    "split-debuginfo",
    "strip",
];

/// A rustc that is compiling a shadow.
pub(super) struct Running {
    rustc: JoinHandle<Result<Output>>,
    /// Will name the files that it has read. The host's compilation leaves out those that are only for a GPU.
    dep_info: PathBuf,
}

impl Running {
    /// Adds what rustc has read to `inputs`, and returns what it has printed.
    pub fn finish(self, inputs: &mut DepInfo) -> Result<String> {
        let output = self
            .rustc
            .join()
            .unwrap_or_else(|panic| resume_unwind(panic))?;
        let printed = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(output.status.success(), ShadowError(printed));
        inputs.extend(DepInfo::read(&self.dep_info)?);
        Ok(printed)
    }
}

/// `more` are further options of rustc.
pub(super) fn start(unit: &Unit, more: &[&str]) -> Result<(Shadow, Running)> {
    let mut rustc = invocation(unit)?;
    rustc.add(more.iter().copied());
    for (name, record) in &unit.dependencies {
        if let Some(shadow) = &record.shadow {
            rustc.replace_extern(name, &shadow.metadata);
        }
    }
    for (rlib, record) in unit.record.closure() {
        let Some(shadow) = record.shadow else {
            continue;
        };
        rustc.add([format!(
            "-Ldependency={}",
            shadow.metadata.with_file_name("").display()
        )]);
        // Its shadow is made beside the crate itself, and may be done later.
        if record.package.name == RUNTIME_PACKAGE {
            Record::wait_for(&rlib)?;
        }
    }
    let shadow = Shadow {
        bitcode: absolute(rustc.output("", "bc"))?,
        metadata: absolute(rustc.output("lib", "rmeta"))?,
    };
    let mut command = rustc.command()?;
    unit.session.status.running(&command);
    Ok((
        shadow,
        Running {
            rustc: thread::spawn(move || capture(&mut command)),
            dep_info: rustc.output("", "d"),
        },
    ))
}

fn invocation(unit: &Unit) -> Result<Invocation> {
    let host = &unit.rustc;
    let folder = host.shadow_folder();
    fs::create_dir_all(&folder)?;
    let is_library = host.is_library();
    let mut rustc = host.aside(
        if is_library {
            "dep-info,metadata,llvm-bc"
        } else {
            "dep-info,llvm-bc"
        },
        &folder,
    );
    rustc.bypass_wrappers();
    rustc.remove("-C", |setting| {
        OF_THE_HOST.contains(
            &&*setting
                .split('=')
                .next()
                .unwrap_or(setting)
                .replace('_', "-"),
        )
    });
    rustc.remove("-Z", |option| option.starts_with("sanitizer"));
    rustc.remove("--cap-lints", |_| true);
    if is_library {
        rustc.remove("--crate-type", |_| true);
        rustc.add(["--crate-type=rlib"]);
    }
    let package = &*unit.record.package.name;
    let is_runtime = is_library && RUNTIME_PACKAGES.contains(&package);
    // Each kernel would pay for checks in the code that works out its indices.
    let is_checked = package != KERNEL_PACKAGE || !is_library;
    rustc.add([
        format!(
            "-Cextra-filename={}-shadow",
            host.codegen("extra-filename").unwrap_or_default()
        ),
        format!(
            "-Cdebug-assertions={}",
            is_checked && host.debug_assertions()
        ),
        format!("-Coverflow-checks={}", is_checked && host.overflow_checks()),
    ]);
    rustc.add([
        "-Copt-level=0",
        if is_runtime {
            "-Cdebuginfo=0"
        } else {
            "-Cdebuginfo=2"
        },
        "-Ccodegen-units=1",
        "-Cno-prepopulate-passes",
        "-Cpasses=name-anon-globals",
        "--cap-lints=allow",
    ]);
    if is_library && [KERNEL_PACKAGE, RUNTIME_PACKAGE].contains(&package) {
        rustc.add(["--cfg=offload_device"]);
    }
    if unit.is_launcher {
        // rustc compiles a call of its intrinsic only with this, but does no LTO for bitcode alone.
        rustc.add(["-Clto=fat"]);
    } else if host.codegen("incremental").is_some() && !is_runtime {
        // With both, rustc crashes if nothing has changed.
        rustc.add([format!(
            "-Cincremental={}",
            folder.join("incremental").display()
        )]);
    }
    Ok(rustc)
}

/// rustc rejected a shadow. It usually rejects the crate itself too, and then says more.
#[derive(Debug)]
pub(super) struct ShadowError(String);

impl std::fmt::Display for ShadowError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for ShadowError {}
