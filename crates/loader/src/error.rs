//! What can go wrong in finding and starting liboffload.

use std::fmt::Write;
use std::path::PathBuf;

use thiserror::Error;

use crate::distribution::Distribution;
use crate::version::supported;
use crate::{Candidate, Place};

/// Why there is no liboffload to work with.
#[derive(Clone, Debug, Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The search found nothing usable.
    #[error(
        "no usable liboffload ({}){}\n{}; if you have one elsewhere, set OFFLOAD_RT_LIBRARY",
        supported(),
        list(candidates),
        Distribution::current().advice()
    )]
    NotFound {
        /// Each file that was considered, with the reason against it.
        candidates: Vec<Candidate>,
    },

    /// The user named a library that cannot be used. No other is tried then.
    #[error(
        "{place} names no usable liboffload ({}){}\nname a libLLVMOffload.so file or its folder, \
         or leave it unset to search the usual places; to get one, {}",
        supported(),
        list(candidates),
        Distribution::current().advice()
    )]
    Override {
        /// How it was named.
        place: Place,
        /// Each file that the name led to, with the reason against it.
        candidates: Vec<Candidate>,
    },

    /// The library is sound, but did not start.
    #[error("{} did not start: {reason}", path.display())]
    Start {
        /// The library.
        path: PathBuf,
        /// What failed, and what to do.
        reason: String,
    },

    /// A path was given in code too late to count.
    #[error(
        "the search for liboffload has already run; set its path before the first use of a device"
    )]
    AlreadySearched,

    /// The process is a forked child of the one that started the library.
    #[error(
        "this process was forked after the GPU runtime started, and GPU drivers do not survive a \
         fork; fork before the first use, or start a new program"
    )]
    Forked,

    /// The operating system has no liboffload.
    #[error("GPUs are supported only on Linux with glibc")]
    UnsupportedSystem,
}

fn list(candidates: &[Candidate]) -> String {
    let mut lines = String::new();
    for candidate in candidates {
        if let Err(refusal) = &candidate.verdict {
            let _ = write!(lines, "\n  {}: {refusal}", candidate.path.display());
        }
    }
    lines
}
