//! `cargo offload bundle`: a folder with a program and its liboffload, to copy to other machines.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use offload_rt::raw::Library;

use super::Build;
use super::options::Options;
use super::workspace::Workspace;
use crate::files;
use crate::libraries::{self, Needed, name_of};
use crate::process::{capture, exit_code};
use crate::project::artifacts;

pub(super) const USAGE: &str = "\
Builds a program, and puts it into target/bundle/NAME with this machine's liboffload and all that it needs

Usage: cargo offload bundle [--gpu <ARCHITECTURES>] [cargo's options]

The profile is `release` unless you name another. Name the GPUs of the machines that will run it with `--gpu`.
";

/// The folder of the C and C++ runtime, which only the script uses.
const RUNTIME_FOLDER: &str = "c-runtime.d";

/// glibc has merged these into libc, but drivers still ask for them.
const MERGED_INTO_LIBC: [&str; 4] = [
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
];

/// It takes the program's name from its own, so no name has to be quoted.
const SCRIPT: &str = r#"#!/bin/sh
# Starts the program on the C library that it was built with, for a machine whose own is older.
script=$(readlink -f "$0")
folder=${script%/*}
exec "$folder"/c-runtime.d/ld-linux* --library-path "$folder/c-runtime.d:$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "${script%.sh}" "$@"
"#;

pub(super) fn run(build: &Build, workspace: &Workspace, options: &Options) -> Result<ExitCode> {
    // Before the build, which may be long.
    let library = offload_rt::raw::library()?;
    let needed = needed_by(library)?;

    let mut cargo = build.cargo("build", options)?;
    cargo.args((!options.has_profile).then_some("--release"));
    let output = capture(
        cargo
            .arg("--message-format=json-render-diagnostics")
            .stderr(Stdio::inherit()),
    )?;
    if !output.status.success() {
        return Ok(exit_code(output.status));
    }
    let built = artifacts(&String::from_utf8_lossy(&output.stdout));
    let programs = Vec::from_iter(built.into_iter().filter_map(|it| it.0.executable));
    ensure!(
        !programs.is_empty(),
        "there is no program to bundle; name one with `--bin` or `--example`"
    );

    let bundles = workspace
        .metadata
        .target_directory
        .as_std_path()
        .join("bundle");
    let _lock = files::lock(&bundles)?;
    for program in programs.iter().map(|it| it.as_std_path()) {
        ensure!(
            processor_of(program)? == processor_of(library.path())?,
            "{} is for another processor than this machine's liboffload; bundle it on a machine of its own kind",
            program.display()
        );
        let folder = bundles.join(name_of(program));
        files::replace_folder(&folder, |new| fill(new, program, library, &needed))?;
        let devices = devices_of(program)?;
        (build.session.status).progress(
            "Bundled",
            format_args!("{}, for {devices}", folder.display()),
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// As this process has found them.
fn needed_by(library: &Library) -> Result<Needed> {
    let own = [library.llvm_path(), Some(library.path().to_owned())];
    let mut folders = Vec::from_iter(
        own.iter()
            .flatten()
            .filter_map(|it| it.parent().map(PathBuf::from)),
    );
    folders.extend(
        env::var_os("LD_LIBRARY_PATH")
            .iter()
            .flat_map(env::split_paths)
            .filter(|it| it.is_absolute()),
    );
    libraries::needed_by(library.path(), &folders)
}

fn fill(folder: &Path, program: &Path, library: &Library, needed: &Needed) -> Result<()> {
    let name = name_of(program);
    files::copy(program, &folder.join(&name))?;
    needed.copy_with(library.path(), folder)?;

    let libc = needed
        .runtime
        .iter()
        .filter(|it| name_of(it).starts_with("libc."));
    let merged = libc.flat_map(|libc| MERGED_INTO_LIBC.map(|name| libc.with_file_name(name)));
    let runtime = BTreeSet::from_iter(
        merged
            .filter(|it| it.exists())
            .chain(needed.runtime.clone()),
    );
    libraries::copy_all(
        runtime.iter().map(PathBuf::as_path),
        &files::fresh_folder(&folder.join(RUNTIME_FOLDER))?,
    )?;
    let script = folder.join(format!("{name}.sh"));
    fs::write(&script, SCRIPT)?;
    Ok(fs::set_permissions(
        script,
        fs::metadata(program)?.permissions(),
    )?)
}

/// An ELF file's `e_machine`.
fn processor_of(file: &Path) -> Result<[u8; 2]> {
    let mut header = [0; 20];
    let read = fs::File::open(file).and_then(|mut it| it.read_exact(&mut header));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    Ok([header[18], header[19]])
}

fn devices_of(program: &Path) -> Result<String> {
    let bytes = fs::read(program)?;
    let images = offload_rt_image::list(&bytes)?;
    let names = BTreeSet::from_iter(
        images
            .iter()
            .flatten()
            .map(|it| it.architecture().to_string()),
    );
    Ok(match names.is_empty() {
        true => "the CPU alone, as it has no kernel for a GPU".into(),
        false => Vec::from_iter(names).join(", "),
    })
}
