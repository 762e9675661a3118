//! Writing files so that an interrupted build, or two at once, leaves none half done.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

/// A name for a value, for use in file names and cache keys.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    toml::from_str(&read(path)?).with_context(|| format!("cannot use {}", path.display()))
}

/// What an earlier run stored. A file that is missing or damaged is simply made again.
pub fn recall<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn store(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write(path, serde_json::to_vec(value)?)
}

/// Replaces a file in one step, unless it holds these bytes already.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let bytes = bytes.as_ref();
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let replace = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Waits until no other process works in `folder`. The lock lasts as long as the file is open.
pub fn lock(folder: &Path) -> Result<File> {
    let acquire = || -> io::Result<File> {
        fs::create_dir_all(folder)?;
        let file = File::create(folder.join(".lock"))?;
        file.lock()?;
        Ok(file)
    };
    acquire().with_context(|| format!("cannot work in {}", folder.display()))
}

pub fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", folder.display())),
    }
}

/// An empty one, whatever an earlier run has left there.
pub fn fresh_folder(folder: &Path) -> Result<PathBuf> {
    remove_folder(folder)?;
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder.to_owned())
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = fs::copy(from, to).map(drop);
    copied.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Has `fill` make a folder's contents out of sight, so that the folder is never there in part. The caller locks its parent.
pub fn replace_folder(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (new, old) = (folder.with_file_name(".new"), folder.with_file_name(".old"));
    fill(&fresh_folder(&new)?).inspect_err(|_| _ = fs::remove_dir_all(&new))?;
    let swap = || {
        if folder.exists() {
            fs::create_dir_all(&old)?;
            fs::rename(folder, tempfile::tempdir_in(&old)?.keep())?;
        }
        fs::rename(&new, folder)
    };
    swap().with_context(|| format!("cannot replace {}", folder.display()))?;
    // Over NFS that fails while a program still uses the old files. The next call tries again.
    let _ = fs::remove_dir_all(&old);
    Ok(())
}

/// Where what does not depend on the project is kept.
pub fn user_cache() -> Result<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let base = named.filter(|path| path.is_absolute());
    let base = base.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(base
        .context("there is no home folder to keep a cache in; set XDG_CACHE_HOME")?
        .join("offload-rt"))
}
