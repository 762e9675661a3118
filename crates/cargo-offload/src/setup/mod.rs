//! `cargo offload setup`: brings liboffload into the user's data folder.
//!
//! The system's own package tools do the downloading, so their mirrors, proxies and signature checks all hold.

mod apt;
mod dnf;
mod folder;
mod options;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use offload_rt::raw::setup::{Distribution, FOLDER_PREFIX, Family, data_folder, releases};

pub use self::folder::{TRY_TO_LOAD, try_to_load};
use self::options::{Options, USAGE, either};
use crate::files;
use crate::status::Status;

/// Runs the command line that follows `setup`.
pub fn command(args: &[OsString]) -> Result<ExitCode> {
    match Options::parse(args).map_err(|error| anyhow!("{error:#}\n\n{USAGE}"))? {
        None => println!("{USAGE}"),
        Some(options) => run(&options, &Status::new(false, false, None))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn run(options: &Options, status: &Status) -> Result<()> {
    let wanted = wanted_releases(options, status)?;
    match offload_rt::raw::library() {
        Ok(found) if !options.force && wanted.contains(&found.version().major) => {
            let (path, version) = (found.path().display(), found.version());
            status.progress(
                "Found",
                format_args!("{path} (LLVM {version}), so there is nothing to do"),
            );
            return Ok(());
        }
        Err(error @ offload_rt::raw::LoadError::UnsupportedSystem) => bail!(error),
        _ => {}
    }

    let system = Distribution::current();
    let name = format!(
        "{}-{}-{}",
        system.id,
        system.version,
        std::env::consts::ARCH
    )
    .replace('/', "-");
    let data = data_folder()
        .context("there is no home folder to keep liboffload in; set XDG_DATA_HOME")?;
    let cache = files::user_cache()?.join("setup");
    let _locks = (files::lock(&cache)?, files::lock(&data)?);
    // It lasts until the end, so that a run which is interrupted loses nothing that it has downloaded.
    let work = cache.join(&name).join(files::digest(&options.repository));
    let unpacked = files::fresh_folder(&work.join("unpacked"))?;
    let major = match &system.family {
        Family::Debian(codename) | Family::Ubuntu(codename) => apt::fetch(
            &work,
            &unpacked,
            codename,
            &wanted,
            &options.repository,
            status,
        )?,
        Family::RedHat => dnf::fetch(&work, &unpacked, &wanted, status)?,
        Family::Other => bail!(
            "no package of liboffload is known for {}; {}",
            system.id,
            system.advice()
        ),
    };

    let target = data.join(format!("{FOLDER_PREFIX}{name}"));
    folder::install(&unpacked, major, &target)?;
    files::remove_folder(&cache.join(name))?;
    status.progress(
        "Installed",
        format_args!("liboffload {major} in {}", target.display()),
    );
    if offload_rt::raw::has_override() {
        status.warning(
            "OFFLOAD_RT_LIBRARY is set, and programs will not look for this one until it is unset",
        );
    }
    Ok(())
}

/// In the order in which to try them.
fn wanted_releases(options: &Options, status: &Status) -> Result<Vec<u32>> {
    let all = releases();
    let Some(chosen) = options.llvm else {
        let suitable = all.iter().filter(|(_, refusal)| refusal.is_none());
        return Ok(suitable.map(|&(major, _)| major).collect());
    };
    let Some((_, refusal)) = all.iter().find(|&&(major, _)| major == chosen) else {
        let known = Vec::from_iter(all.iter().map(|&(major, _)| major));
        bail!(
            "LLVM {chosen} is not supported; `--llvm` takes {}",
            either(&known)
        );
    };
    if let Some(refusal) = refusal {
        status.warning(format_args!("liboffload {chosen} {refusal}"));
    }
    Ok(vec![chosen])
}
