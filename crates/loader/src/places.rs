//! The places where liboffload gets installed, and the files in each.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use crate::sys::RELEASES;
use crate::{Refusal, Version, os};

/// How the name of every liboffload begins.
pub(super) const FILE_NAME: &str = "libLLVMOffload.so";

/// How the name of each folder that `cargo offload setup` makes begins.
pub const FOLDER_PREFIX: &str = "liboffload-";

/// The size of a folder with a few hundred entries.
const LARGE_FOLDER_BYTES: u64 = 8 << 10;

/// A file that the search considers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The file.
    pub path: PathBuf,
    /// Where it was found.
    pub place: Place,
    /// Its version, or why it is not used.
    pub verdict: Result<Version, Refusal>,
}

/// Where a candidate was found. The search goes in this order, but for the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The path given to [`set_library_path`](crate::set_library_path).
    Code,
    /// `OFFLOAD_RT_LIBRARY`.
    Variable,
    /// The executable's folder.
    Executable,
    /// `LD_LIBRARY_PATH` and the executable's run path.
    LibraryPath,
    /// The system loader's cache and its default folders.
    System,
    /// The `offload` component of the Rust toolchain that cargo or rustup started the program with.
    ActiveToolchain,
    /// The `offload` component of any toolchain that rustup has installed.
    Rustup,
    /// The LLVM folders of Linux distributions, and `/usr/local`.
    Distribution,
    /// `ROCM_PATH` and `/opt/rocm*`.
    Rocm,
    /// What `cargo offload setup` has brought into the user's data folder. It comes before [`System`](Self::System).
    Setup,
}

impl Place {
    /// The places that are searched when the user has named none.
    pub(super) const USUAL: [Self; 8] = [
        Self::Executable,
        Self::LibraryPath,
        Self::Setup,
        Self::System,
        Self::ActiveToolchain,
        Self::Rustup,
        Self::Distribution,
        Self::Rocm,
    ];

    pub(super) fn files(self) -> Vec<PathBuf> {
        let folders = match self {
            Self::Code | Self::Variable => Vec::new(),
            Self::Executable => return likely_files(executable_folder()),
            Self::LibraryPath => return likely_files(loader_folders(false)),
            Self::System => return [cached_files(), likely_files(loader_folders(true))].concat(),
            Self::Setup => data_folder().map_or(Vec::new(), |it| entries(it, FOLDER_PREFIX)),
            Self::ActiveToolchain => active_sysroots().map(component_folder).collect(),
            Self::Rustup => rustup_sysroots()
                .into_iter()
                .map(component_folder)
                .collect(),
            Self::Distribution => distribution_folders(),
            Self::Rocm => below_each(rocm_roots(), &["lib/llvm/lib", "llvm/lib"]),
        };
        folders.iter().flat_map(|folder| files_in(folder)).collect()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Code => "raw::set_library_path",
            Self::Variable => "OFFLOAD_RT_LIBRARY",
            Self::Executable => "beside the executable",
            Self::LibraryPath => "library path",
            Self::System => "system loader",
            Self::ActiveToolchain => "active Rust toolchain",
            Self::Rustup => "rustup",
            Self::Distribution => "distribution",
            Self::Rocm => "ROCm",
            Self::Setup => "cargo offload setup",
        })
    }
}

/// Every file in `folder` that is named like a liboffload.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder, FILE_NAME)
}

/// As [`files_in`], but a large folder, such as `/usr/lib` or cargo's `deps`, takes milliseconds to
/// list and is only asked for the usual names.
fn likely_files(folders: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let versioned: Vec<_> = RELEASES
        .iter()
        .map(|release| format!("{FILE_NAME}.{}.1", release.major))
        .collect();
    let usual_names = || {
        [FILE_NAME]
            .into_iter()
            .chain(versioned.iter().map(String::as_str))
    };
    let look_in = |folder: PathBuf| match fs::metadata(&folder) {
        Ok(metadata) if metadata.len() > LARGE_FOLDER_BYTES => usual_names()
            .map(|name| folder.join(name))
            .filter(|file| file.exists())
            .collect(),
        _ => files_in(&folder),
    };
    folders.into_iter().flat_map(look_in).collect()
}

pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    os::variable(variable).map(PathBuf::from)
}

/// Where this user's liboffloads are kept.
pub fn data_folder() -> Option<PathBuf> {
    let named = path_in("XDG_DATA_HOME").filter(|path| path.is_absolute());
    let base = named.or_else(|| Some(path_in("HOME")?.join(".local/share")));
    base.map(|base| base.join("offload-rt"))
}

pub(super) fn rocm_roots() -> Vec<PathBuf> {
    path_in("ROCM_PATH")
        .into_iter()
        .chain(entries("/opt", "rocm"))
        .collect()
}

fn entries(folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = all
        .filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(prefix.as_bytes())
        })
        .map(|entry| entry.path())
        .collect();
    found.sort();
    found
}

fn below_each(roots: Vec<PathBuf>, folders: &[&str]) -> Vec<PathBuf> {
    roots
        .iter()
        .flat_map(|root| folders.iter().map(|folder| root.join(folder)))
        .collect()
}

fn executable_folder() -> Option<PathBuf> {
    // Anyone may be able to link a set-uid program into a folder of their own.
    let executable = env::current_exe().ok().filter(|_| !os::is_privileged())?;
    executable.parent().map(Path::to_owned)
}

/// The system loader's default folders, or the ones that come before them.
fn loader_folders(defaults: bool) -> Vec<PathBuf> {
    let is_default = |folder: &Path| {
        let multiarch = format!("lib/{ARCH}-linux-gnu");
        let below = folder.strip_prefix("/usr").or(folder.strip_prefix("/"));
        below.is_ok_and(|below| {
            ["lib", "lib64", &multiarch]
                .iter()
                .any(|name| below == *name)
        })
    };
    let mut folders = os::loader_folders();
    // An empty entry of `LD_LIBRARY_PATH` arrives as ".".
    folders.retain(|folder| folder != Path::new(".") && is_default(folder) == defaults);
    folders
}

fn cached_files() -> Vec<PathBuf> {
    let cache = fs::read("/etc/ld.so.cache").unwrap_or_default();
    cache
        .split(|&byte| byte == 0)
        .filter(|text| text.starts_with(b"/"))
        .filter_map(|text| str::from_utf8(text).ok())
        .filter(|path| {
            path.rsplit('/')
                .next()
                .is_some_and(|name| name.starts_with(FILE_NAME))
        })
        .map(PathBuf::from)
        .filter(|path| path.exists())
        .collect()
}

fn component_folder(sysroot: PathBuf) -> PathBuf {
    sysroot.join(format!("lib/rustlib/{ARCH}-unknown-linux-gnu/lib"))
}

fn active_sysroots() -> impl Iterator<Item = PathBuf> {
    let of_rustup = rustup_toolchains().zip(path_in("RUSTUP_TOOLCHAIN"));
    let of_tool = |name| {
        let tool = path_in(name).filter(|tool| tool.is_absolute())?;
        Some(tool.parent()?.parent()?.to_owned())
    };
    let of_rustup = of_rustup.map(|(toolchains, name)| toolchains.join(name));
    [of_rustup, of_tool("RUSTC"), of_tool("CARGO")]
        .into_iter()
        .flatten()
}

fn rustup_sysroots() -> Vec<PathBuf> {
    rustup_toolchains()
        .map(|folder| entries(folder, ""))
        .unwrap_or_default()
}

fn rustup_toolchains() -> Option<PathBuf> {
    let home = path_in("RUSTUP_HOME").or_else(|| Some(path_in("HOME")?.join(".rustup")));
    home.map(|home| home.join("toolchains"))
}

fn distribution_folders() -> Vec<PathBuf> {
    let per_target = format!("lib/{ARCH}-unknown-linux-gnu");
    let prefixes = [
        entries("/usr/lib", "llvm"),
        entries("/usr/lib64", "llvm"),
        vec!["/usr/local".into()],
    ];
    below_each(prefixes.concat(), &["lib", "lib64", &per_target])
}
