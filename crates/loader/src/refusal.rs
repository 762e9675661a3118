//! The reasons against a file.

use std::path::PathBuf;

use thiserror::Error;

use crate::Version;

/// Why one file is not used as liboffload.
#[derive(Clone, Debug, Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It cannot be read. Holds the system's words.
    #[error("cannot be read: {0}")]
    Unreadable(String),

    /// It is a folder with no liboffload in it.
    #[error("the folder holds no libLLVMOffload.so*")]
    EmptyFolder,

    /// It is not a shared library that this process could load. Holds what it is instead.
    #[error("{0}")]
    WrongFormat(&'static str),

    /// It is a shared library, but another one.
    #[error("is some other library: it exports no olInit")]
    Unrelated,

    /// It is from before liboffload could run kernels.
    #[error("LLVM {0} is too old: its liboffload cannot run kernels")]
    TooOld(Version),

    /// It is from after the last release whose interface is known.
    #[error("LLVM {0} is newer than this offload-rt knows, and signatures change in every release")]
    TooNew(Version),

    /// It has the contexts that came after LLVM 23, whatever it is called.
    #[error("has olCreateContext, so it is LLVM 24 or later, whose signatures are not settled")]
    Contexts,

    /// It was built from LLVM's main branch, as ROCm's copy is.
    #[error("LLVM {0} is a development snapshot, whose signatures cannot be established")]
    Snapshot(Version),

    /// Two signs of its version differ. Each is a description and the version that it gives.
    #[error("{} says LLVM {}, but {} says LLVM {}", .0.0, .0.1, .1.0, .1.1)]
    Disagreement((&'static str, Version), (&'static str, Version)),

    /// Its functions are not exactly those of a supported release.
    #[error(
        "its functions are not those of the LLVM {major} release{}{}",
        names("it lacks", missing),
        names("it adds", extra)
    )]
    UnknownFunctions {
        /// The release that it claims to be, or else the nearest.
        major: u32,
        /// All that the release has and the file lacks.
        missing: Vec<&'static str>,
        /// All that the file has and the release lacks.
        extra: Vec<String>,
    },

    /// It would see none of NVIDIA's GPUs, because it needs a function that the installed driver lacks.
    #[error(
        "needs NVIDIA driver {version} or later, and {} lacks {function}; update the driver, or install liboffload 21 or 23, as `cargo offload setup` does",
        driver.display()
    )]
    OldDriver {
        /// The driver's library.
        driver: PathBuf,
        /// What it lacks.
        function: &'static str,
        /// The first driver that has it.
        version: u32,
    },

    /// The system's loader refused it. Holds the loader's words.
    #[error("cannot be loaded: {0}")]
    Unloadable(String),
}

fn names(heading: &str, names: &[impl std::borrow::Borrow<str>]) -> String {
    match names {
        [] => String::new(),
        _ => format!("; {heading} {}", names.join(", ")),
    }
}
