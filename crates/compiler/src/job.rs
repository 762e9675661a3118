//! What the compiler is asked for, and what it answers.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One crate's kernels, to be compiled for some GPUs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    /// Bitcode files or rlibs in which to look for kernels. All inputs are for one target: the host, or a GPU.
    pub roots: Vec<PathBuf>,
    /// Where to look for what those use, in this order. A bitcode file is unoptimised and has full debug information.
    pub libraries: Vec<PathBuf>,
    /// The identities of kernels that have images already.
    pub known: BTreeSet<u64>,
    /// The symbols of kernels that are only to be described.
    pub described: BTreeSet<String>,
    /// Such as `sm_90` and `gfx942`.
    pub architectures: Vec<String>,
    /// Whether the images are to say which line each instruction comes from.
    pub has_lines: bool,
    /// Whether the profile optimises. Only then is a second entry for small kernels worth its time.
    pub is_optimised: bool,
    /// Where the images go. Those of the last job there are kept if its code was the same.
    pub folder: PathBuf,
    /// Changes whenever this compiler does.
    pub tool: String,
    /// For finding which kernel LLVM dies on: the only ones to compile, by their places in the list.
    pub only: Option<Range<usize>>,
}

/// What a job has made.
#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    /// The kernels from `#[offload_kernel]`, but for the known ones.
    pub kernels: Vec<Kernel>,
    /// A file with an offload container for each architecture, unless there was nothing to compile.
    pub images: Vec<PathBuf>,
    /// Those that the kernels in the images may write.
    pub statics: BTreeSet<Static>,
}

/// One kernel, or one instance of a generic kernel.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    /// As Rust spells it.
    pub path: String,
    /// Its name in images.
    pub symbol: String,
    /// Tells it from every other kernel of the program.
    pub identity: u64,
    /// Where it is defined.
    pub place: Option<Place>,
    /// Each parameter as it is written, with a digest of how its type is laid out.
    pub params: Vec<(String, u64)>,
    /// If it is only described: the functions in `impl` blocks that it reaches.
    pub methods: Vec<(String, Place)>,
    /// If it is only described: the statics that it may write.
    pub statics: Vec<String>,
}

/// A static of the host, whose value a launch takes to the device and back.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Static {
    /// By which images know it.
    pub number: u64,
    /// By which the host's linker knows it.
    pub symbol: String,
    /// As Rust spells it.
    pub path: String,
    /// The bitcode file that defines it.
    pub source: PathBuf,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Why a kernel cannot be compiled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// One line.
    pub message: String,
    /// In the user's own code, where that is known.
    pub place: Option<Place>,
    /// The chain of calls or of fields that leads there.
    pub note: String,
    /// What to do.
    pub help: String,
}

/// The error of a job whose kernels are at fault.
#[derive(Debug)]
pub struct Problems(pub Vec<Problem>);

/// What a process is started for.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Compile(Job),
    Disassemble(Listing),
}

/// An AMD code object, to be disassembled.
#[derive(Serialize, Deserialize)]
pub(crate) struct Listing {
    pub code_object: Vec<u8>,
    pub processor: String,
    /// The symbols of the functions to leave out.
    pub skipped: Vec<String>,
}

/// What a job's process says, one on each line.
#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Found(Vec<Kernel>),
    Compiling(String),
    Done(Output),
    Disassembled(String),
    Refused(Vec<Problem>),
    Failed(String),
}

impl Event {
    pub fn send(&self) {
        println!(
            "{}",
            serde_json::to_string(self).expect("an event is plain data")
        );
    }
}

impl Place {
    pub(crate) fn is_std(&self) -> bool {
        ["core/src", "alloc/src", "std/src", "stdarch/crates"]
            .iter()
            .any(|name| self.file.contains(&format!("library/{name}/")))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|problem| writeln!(f, "{}", problem.message))
    }
}

impl std::error::Error for Problems {}
