//! Every environment variable that the runtime reads.
//!
//! An empty value counts as unset, and a set-uid program sees no variable at all.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// `OFFLOAD_RT_LIBRARY`: a liboffload file, or a folder that holds one.
pub(crate) fn library() -> Option<PathBuf> {
    path("OFFLOAD_RT_LIBRARY")
}

/// A variable that names a file or a folder.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name)
        .filter(|value| !is_privileged() && !value.as_encoded_bytes().trim_ascii().is_empty())
}

/// Whether the process has privileges that the owner of its environment lacks.
#[allow(unsafe_code)]
pub(crate) fn is_privileged() -> bool {
    cfg_if::cfg_if! {
        if #[cfg(target_os = "linux")] {
            // SAFETY: `getauxval` only reads the vector that the kernel gave the process.
            unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
        } else if #[cfg(unix)] {
            // SAFETY: these calls take nothing and cannot fail.
            unsafe { libc::getuid() != libc::geteuid() || libc::getgid() != libc::getegid() }
        } else {
            false
        }
    }
}
