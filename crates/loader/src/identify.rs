//! Establishes which release a file is, before any of its code runs.
//!
//! liboffload changes signatures under the same names and always calls itself 0.0.1. So every
//! witness to its version must agree, and its functions must be exactly one release's.

use std::path::{Path, PathBuf};

use super::elf;
use super::refusal::Refusal;
use super::version::Version;
use crate::sys::{RELEASES, Release};

/// Where a version was seen, and the version.
type Witness = (&'static str, Version);

const FUNCTIONS: &str = "its set of functions";

/// A file that every witness calls a supported liboffload.
pub(super) struct Identity {
    pub release: &'static Release,
    pub version: Version,
    /// Its path with links resolved.
    pub real_path: PathBuf,
    /// The name under which it asks for libLLVM.
    pub llvm: Option<String>,
}

impl Identity {
    /// Adds the last witness, which can only be asked once the library is open.
    pub fn confirm(&self, reported: Version) -> Result<Version, Refusal> {
        let witness = ("LLVMGetVersion", reported);
        agree((FUNCTIONS, Version::of_major(self.release.major)), witness)?;
        reported.release().map(|_| reported)
    }
}

impl Version {
    /// The supported release that this is a version of.
    fn release(self) -> Result<&'static Release, Refusal> {
        if self.major < RELEASES[0].major {
            return Err(Refusal::TooOld(self));
        }
        if self.minor == Some(0) {
            return Err(Refusal::Snapshot(self));
        }
        let known = RELEASES
            .iter()
            .copied()
            .find(|release| release.major == self.major);
        known.ok_or(Refusal::TooNew(self))
    }
}

pub(super) fn identify(path: &Path) -> Result<Identity, Refusal> {
    let real_path = path
        .canonicalize()
        .map_err(|error| Refusal::Unreadable(error.to_string()))?;
    let names = [
        ("its name", path),
        ("the name of the file it links to", &real_path),
    ];
    let mut witnesses: Vec<Witness> = names
        .into_iter()
        .filter_map(|(source, path)| Some((source, version_of_offload(path)?)))
        .collect();
    supported(&witnesses)?;

    let summary = elf::read(&real_path)?;
    if !summary.functions.iter().any(|name| name == "olInit") {
        return Err(Refusal::Unrelated);
    }
    let recorded = [
        ("its SONAME", &summary.soname),
        ("the libLLVM it needs", &summary.llvm().cloned()),
    ];
    for (source, name) in recorded {
        witnesses.extend(
            name.as_deref()
                .and_then(Version::in_file_name)
                .map(|seen| (source, seen)),
        );
    }
    let claimed = supported(&witnesses)?;
    let release = release_with(&summary.functions, claimed)?;
    let by_functions = Version::of_major(release.major);
    witnesses
        .iter()
        .try_for_each(|&witness| agree(witness, (FUNCTIONS, by_functions)))?;

    let version = witnesses
        .iter()
        .map(|witness| witness.1)
        .max()
        .unwrap_or(by_functions);
    Ok(Identity {
        release,
        version,
        real_path,
        llvm: summary.llvm().cloned(),
    })
}

/// The number in another library's name, such as `libz.so.1`, says nothing about LLVM.
fn version_of_offload(path: &Path) -> Option<Version> {
    let name = path.file_name()?.to_string_lossy();
    name.starts_with(super::places::FILE_NAME)
        .then(|| Version::in_file_name(&name))?
}

/// Checks that each witness names a supported release, and gives the first one's.
fn supported(witnesses: &[Witness]) -> Result<Option<&'static Release>, Refusal> {
    witnesses.iter().try_fold(None, |first, (_, version)| {
        Ok(first.or(Some(version.release()?)))
    })
}

fn agree(one: Witness, other: Witness) -> Result<(), Refusal> {
    if one.1.major != other.1.major {
        return Err(Refusal::Disagreement(one, other));
    }
    Ok(())
}

/// The release that has exactly these functions.
fn release_with(
    functions: &[String],
    claimed: Option<&'static Release>,
) -> Result<&'static Release, Refusal> {
    let has = |wanted: &str| functions.iter().any(|name| name == wanted);
    if has("olGetPlatformCount") {
        return Err(Refusal::TooOld(Version::of_major(20)));
    }
    if has("olCreateContext") {
        return Err(Refusal::Contexts);
    }
    let missing = |release: &Release| {
        release
            .symbols()
            .filter(|name| !has(name))
            .collect::<Vec<_>>()
    };
    let extra = |release: &Release| {
        let is_extra = |name: &&String| !release.symbols().any(|known| known == *name);
        functions
            .iter()
            .filter(is_extra)
            .cloned()
            .collect::<Vec<_>>()
    };
    let distance = |release: &&Release| missing(release).len() + extra(release).len();
    let nearest = RELEASES
        .iter()
        .copied()
        .min_by_key(distance)
        .expect("there are releases");
    if distance(&nearest) == 0 {
        return Ok(nearest);
    }
    let release = claimed.unwrap_or(nearest);
    let mut extra = extra(release);
    extra.sort();
    Err(Refusal::UnknownFunctions {
        major: release.major,
        missing: missing(release),
        extra,
    })
}
