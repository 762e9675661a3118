//! Fedora, RHEL and its rebuilds.

use std::env::consts::ARCH;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::options::either;
use crate::files;
use crate::process::{capture, output_of, watch};
use crate::status::Status;

/// Where a distribution keeps the keys that sign its packages.
const KEYS: &str = "/etc/pki/rpm-gpg";

/// Unpacks the first of the `wanted` releases that can be had, and what it needs that is not installed. Returns that release.
pub(super) fn fetch(work: &Path, unpacked: &Path, wanted: &[u32], status: &Status) -> Result<u32> {
    status.progress("Updating", "the system's package lists");
    let (major, package) = find(wanted)?;

    status.progress("Downloading", &package);
    let archives = work.join("archives");
    let mut download = dnf("download");
    download.args([
        "--resolve",
        "--setopt=install_weak_deps=False",
        &package,
        "--destdir",
    ]);
    ensure!(
        watch(download.arg(&archives))?,
        "dnf could not download {package}, for the reason above; run this again to go on from there. \
         If dnf has no command `download`, the system lacks dnf-plugins-core"
    );

    let database = import_keys(&work.join("keys"))?;
    for archive in packages_in(&archives)? {
        let name = archive.file_name().unwrap_or_default().display();
        status.progress("Unpacking", &name);
        // dnf checks signatures only when it installs. Without the setting, a package that has none would pass.
        let mut check = rpmkeys(&database);
        check.args(["--define", "_pkgverify_level all", "--checksig"]);
        if !capture(check.arg(&archive))?.status.success() {
            fs::remove_file(&archive)?;
            bail!("{name} is not signed by any key in {KEYS}, so it has been deleted");
        }
        unpack(&archive, unpacked)?;
    }
    Ok(major)
}

fn dnf(subcommand: &str) -> Command {
    let mut command = Command::new("dnf");
    command.args(["--assumeyes", subcommand]);
    command
}

/// By the library's name, as the package's depends on the release: `libomp`, or such as `libomp21`.
fn find(wanted: &[u32]) -> Result<(u32, String)> {
    for &major in wanted {
        let mut query = dnf("repoquery");
        query.args([
            "--quiet",
            "--latest-limit=1",
            "--queryformat=%{name}-%{evr}.%{arch}\n",
        ]);
        query.args([
            format!("--arch={ARCH}"),
            format!("--whatprovides=libLLVMOffload.so.{major}.*"),
        ]);
        if let Some(package) = output_of(&mut query)?.split_whitespace().next() {
            return Ok((major, package.into()));
        }
    }
    bail!(
        "this system's repositories have no liboffload {}; a later release of the system may have it in `libomp`. \
         Or bring a folder that `cargo offload bundle` has made elsewhere",
        either(wanted)
    )
}

/// From the oldest, so that one which an earlier run has left is overwritten.
fn packages_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::from_iter(fs::read_dir(folder)?.flatten().map(|it| it.path()));
    files.retain(|file| file.extension().is_some_and(|it| it == "rpm"));
    files.sort_by_cached_key(|file| fs::metadata(file).and_then(|it| it.modified()).ok());
    Ok(files)
}

fn rpmkeys(database: &Path) -> Command {
    let mut command = Command::new("rpmkeys");
    command.arg("--dbpath").arg(database);
    command
}

/// Into a database of our own, as the system's has only the keys that root has used so far.
fn import_keys(folder: &Path) -> Result<PathBuf> {
    let database = files::fresh_folder(folder)?;
    let keys =
        fs::read_dir(KEYS).with_context(|| format!("cannot read the system's keys in {KEYS}"))?;
    // It refuses keys that are too weak by now, and still takes the others.
    capture(
        rpmkeys(&database)
            .arg("--import")
            .args(keys.flatten().map(|it| it.path())),
    )?;
    Ok(database)
}

fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let mut convert = Command::new("rpm2archive");
    convert
        .arg("-")
        .stdin(File::open(archive)?)
        .stdout(Stdio::piped());
    let mut convert = convert.spawn().context("cannot run rpm2archive")?;
    let tarball = convert.stdout.take().expect("it is piped");
    let unpacked = output_of(
        Command::new("tar")
            .args(["-xzf", "-"])
            .current_dir(folder)
            .stdin(tarball),
    );
    let converted = convert.wait()?;
    unpacked?;
    ensure!(
        converted.success(),
        "rpm2archive cannot read {}",
        archive.display()
    );
    Ok(())
}
