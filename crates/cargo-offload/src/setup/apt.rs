//! Debian, Ubuntu and their kin. apt runs with the system's settings, but with lists and a cache of its own.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use url::Url;

use super::options::{Repository, either};
use crate::files;
use crate::process::{capture, output_of, watch};
use crate::status::Status;

/// The system's hooks expect root, and its own lists. Only a file can clear them.
const SETTINGS: &str = r#"
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear AptCli::Hooks;
Debug::NoLocking "true";
APT::Sandbox::User "";
APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
Acquire::Languages "none";
Acquire::Retries "3";
"#;

/// Unpacks the first of the `wanted` releases that can be had, and what it needs that is not installed. Returns that release.
pub(super) fn fetch(
    work: &Path,
    unpacked: &Path,
    codename: &str,
    wanted: &[u32],
    repository: &Repository,
    status: &Status,
) -> Result<u32> {
    let apt = Apt::new(work)?;
    status.progress("Updating", "a copy of the system's package lists");
    // Some other vendor's source may be broken.
    watch(apt.command("apt-get").arg("update"))?;
    let major = match apt.first_known(wanted)? {
        Some(major) => major,
        None => {
            let url = &repository.url;
            status.progress(
                "Trying",
                format_args!(
                    "{url}, as those lists have no liboffload {}",
                    either(wanted)
                ),
            );
            apt.add_llvm(repository, codename, wanted)?
        }
    };

    status.progress(
        "Downloading",
        package(major) + " (apt will speak of installing, but only downloads)",
    );
    ensure!(
        watch(&mut apt.download(major))?,
        "apt could not download {}, for the reason above; run this again to go on from there",
        package(major)
    );
    for archive in apt.archives(major)? {
        status.progress(
            "Unpacking",
            archive.file_name().unwrap_or_default().display(),
        );
        output_of(
            Command::new("dpkg-deb")
                .arg("--extract")
                .args([&archive, unpacked]),
        )?;
    }
    Ok(major)
}

fn package(major: u32) -> String {
    format!("liboffload-{major}")
}

struct Apt<'a> {
    work: &'a Path,
}

impl<'a> Apt<'a> {
    fn new(work: &'a Path) -> Result<Self> {
        for folder in ["lists/partial", "archives/partial", "empty/partial"] {
            fs::create_dir_all(work.join(folder))?;
        }
        files::write(&work.join("apt.conf"), SETTINGS)?;
        let apt = Self { work };
        apt.add_to_system_sources("")?;
        Ok(apt)
    }

    /// The rest of the system's are in `sources.list.d`, which stays in use.
    fn add_to_system_sources(&self, line: &str) -> Result<()> {
        let system = fs::read("/etc/apt/sources.list").unwrap_or_default();
        files::write(
            &self.work.join("sources.list"),
            [&system, &b"\n"[..], line.as_bytes()].concat(),
        )
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .arg("--config-file")
            .arg(self.work.join("apt.conf"))
            .args([
                self.place("Dir::State::Lists", "lists"),
                self.place("Dir::Cache", ""),
                self.place("Dir::Cache::Archives", "archives"),
                self.place("Dir::Etc::SourceList", "sources.list"),
            ]);
        command
    }

    /// The option that points a setting at a path, which may be relative to the work folder.
    fn place(&self, setting: &str, name: impl AsRef<Path>) -> OsString {
        let mut option = OsString::from(format!("-o{setting}="));
        option.push(self.work.join(name));
        option
    }

    fn download(&self, major: u32) -> Command {
        let mut command = self.command("apt-get");
        command.args([
            "install",
            "--download-only",
            "--reinstall",
            "--no-install-recommends",
            "--assume-yes",
        ]);
        command.arg(package(major));
        command
    }

    /// Exactly those that the download has checked. apt leaves the packages of a `file:` source where they are.
    fn archives(&self, major: u32) -> Result<Vec<PathBuf>> {
        let mut list = self.download(major);
        list.args([
            "--print-uris".into(),
            self.place("Dir::Cache::Archives", "empty"),
        ]);
        let archive = |line: &str| {
            let (url, rest) = line.strip_prefix('\'')?.split_once("' ")?;
            match url.starts_with("file:") {
                true => Url::parse(url).ok()?.to_file_path().ok(),
                false => Some(self.work.join("archives").join(rest.split(' ').next()?)),
            }
        };
        Ok(output_of(&mut list)?.lines().filter_map(archive).collect())
    }

    fn first_known(&self, wanted: &[u32]) -> Result<Option<u32>> {
        for &major in wanted {
            let shown = capture(self.command("apt-cache").args(["show", &package(major)]))?;
            // One that is only installed has no file to download.
            if String::from_utf8_lossy(&shown.stdout).contains("\nFilename: ") {
                return Ok(Some(major));
            }
        }
        Ok(None)
    }

    /// Adds the suite of the first release that LLVM's repository has for this system.
    fn add_llvm(&self, repository: &Repository, codename: &str, wanted: &[u32]) -> Result<u32> {
        let Repository { url, fingerprint } = repository;
        ensure!(
            !codename.is_empty() && codename.bytes().all(|it| it.is_ascii_alphanumeric()),
            "/etc/os-release does not name this release (VERSION_CODENAME), by which {url} knows it"
        );
        // Not under the home folder, where apt would trip over a space in the path.
        let keys = tempfile::tempdir()?;
        let key = keys.path().join("llvm.asc");
        let mut download = self.command("/usr/lib/apt/apt-helper");
        download.args(["download-file", &format!("{url}/llvm-snapshot.gpg.key")]);
        ensure!(
            watch(download.arg(key))?,
            "{url} cannot be reached; if this machine needs a proxy, set https_proxy, or name a mirror with `--mirror`"
        );
        for &major in wanted {
            let line = format!(
                "deb [signed-by={fingerprint}] {url}/{codename}/ llvm-toolchain-{codename}-{major} main\n"
            );
            files::write(&self.work.join("llvm.list"), &line)?;
            // By itself, so that the file of keys counts for no other source.
            let mut update = self.command("apt-get");
            update.args(["update", "--no-list-cleanup"]).args([
                self.place("Dir::Etc::SourceList", "llvm.list"),
                self.place("Dir::Etc::SourceParts", "empty"),
                self.place("Dir::Etc::TrustedParts", keys.path()),
            ]);
            if watch(&mut update)? {
                self.add_to_system_sources(&line)?;
                if self.first_known(&[major])?.is_some() {
                    return Ok(major);
                }
            }
        }
        bail!(
            "{url} has no liboffload {} for {codename} that is signed by the key {fingerprint}; apt's reasons are above",
            either(wanted)
        )
    }
}
