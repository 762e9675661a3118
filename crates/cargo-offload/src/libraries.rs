//! The shared libraries that liboffload needs, as the system's loader finds them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::files;
use crate::process::output_of;

/// The C and C++ runtime. A process can have only one of each, which must suit the GPU's driver too.
const RUNTIME: [&str; 8] = [
    "libc",
    "libm",
    "libdl",
    "libpthread",
    "librt",
    "libutil",
    "libgcc_s",
    "libstdc++",
];

pub fn is_runtime(name: &str) -> bool {
    name.starts_with("ld-linux")
        || name
            .split_once(".so")
            .is_some_and(|(stem, _)| RUNTIME.contains(&stem))
}

/// Each path ends in the name under which the library is asked for.
pub struct Needed {
    /// With the system's loader.
    pub runtime: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

/// `folders` are searched before the system's.
pub fn needed_by(library: &Path, folders: &[PathBuf]) -> Result<Needed> {
    let folders = env::join_paths(folders)
        .context("the system's loader cannot search a folder with a colon in its name")?;
    let listing = output_of(
        Command::new("ldd")
            .arg(library)
            .env("LD_LIBRARY_PATH", folders)
            .env("LC_ALL", "C")
            .env_remove("LD_PRELOAD"),
    )?;
    let mut all = Vec::new();
    for line in listing.lines().map(str::trim) {
        if let Some(name) = line.strip_suffix(" => not found") {
            bail!(
                "{} needs {name}, which this system lacks",
                library.display()
            );
        }
        let found = line.split_once(" => ").map_or(line, |(_, found)| found);
        all.extend(
            found
                .rsplit_once(" (0x")
                .map(|(path, _)| PathBuf::from(path))
                .filter(|it| it.is_absolute()),
        );
    }
    let (runtime, others) = all.into_iter().partition(|it| is_runtime(&name_of(it)));
    Ok(Needed { runtime, others })
}

impl Needed {
    /// Puts the library, and all these but the runtime, side by side. The search loads them from there.
    pub fn copy_with(&self, library: &Path, folder: &Path) -> Result<()> {
        copy_all(
            self.others.iter().map(PathBuf::as_path).chain([library]),
            folder,
        )
    }
}

pub fn copy_all<'a>(libraries: impl IntoIterator<Item = &'a Path>, folder: &Path) -> Result<()> {
    libraries
        .into_iter()
        .try_for_each(|it| files::copy(it, &folder.join(name_of(it))))
}

pub fn name_of(library: &Path) -> String {
    library
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
