//! Turns unpacked packages into one folder with liboffload and all that it needs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::process::output_of;
use crate::{files, libraries};

/// The command by which this program tries a library in a new process. One process can open only one.
pub const TRY_TO_LOAD: &str = "__try-to-load";

pub fn try_to_load() -> Result<()> {
    Ok(offload_rt::raw::library().map(drop)?)
}

/// What is installed on this system is copied too, as the other nodes of a cluster may lack it.
pub(super) fn install(unpacked: &Path, major: u32, target: &Path) -> Result<()> {
    let flat = files::fresh_folder(&unpacked.with_file_name("libraries"))?;
    let liboffload = gather(unpacked, &flat)?
        .into_iter()
        .find(|name| name.starts_with(&format!("libLLVMOffload.so.{major}.")))
        .with_context(|| format!("the packages hold no liboffload {major}"))?;
    let liboffload = flat.join(liboffload);
    let needed = libraries::needed_by(&liboffload, &[flat])?;
    files::replace_folder(target, |new| {
        needed.copy_with(&liboffload, new)?;
        let mut trial = Command::new(env::current_exe()?);
        trial.arg(TRY_TO_LOAD).env("OFFLOAD_RT_LIBRARY", new);
        output_of(&mut trial).context("the liboffload that was downloaded does not load here")?;
        Ok(())
    })
}

/// Links each library into `flat` under all its names, and returns those.
fn gather(unpacked: &Path, flat: &Path) -> Result<Vec<String>> {
    let (root, mut names) = (unpacked.canonicalize()?, Vec::new());
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // A link may lead to a package that is installed, and so was not downloaded.
        let file = entry.path().canonicalize().ok();
        let file: Option<PathBuf> = file.filter(|it| it.starts_with(&root) && it.is_file());
        let is_wanted =
            name.contains(".so") && !libraries::is_runtime(&name) && !names.contains(&name);
        if let Some(file) = file.filter(|_| is_wanted) {
            fs::hard_link(file, flat.join(&name))?;
            names.push(name);
        }
    }
    Ok(names)
}
