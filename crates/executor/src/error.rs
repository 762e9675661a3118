//! What can go wrong.

use std::fmt;

use offload_rt_image::ImageError;
use offload_rt_loader::LoadError;

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The text says what to do about it.
///
/// `Debug` prints the same text as `Display`, so `unwrap` and a `main` that returns an error read well.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "each variant's message shows what its fields are"
)]
pub enum Error {
    /// liboffload could not be found, was refused, or failed to start.
    #[error("{reason}")]
    NoLibrary { reason: String },

    /// The device that was asked for does not exist or cannot be used.
    #[error("no device for {request}: {reason}")]
    NoDevice { request: String, reason: String },

    /// An environment variable holds something that cannot be honoured.
    #[error("{variable}: {reason}")]
    BadVariable {
        variable: &'static str,
        reason: String,
    },

    /// An allocation failed, even after the pools gave their memory back.
    #[error("{device} is out of {memory} memory: {bytes} more bytes were needed")]
    OutOfMemory {
        device: String,
        memory: &'static str,
        bytes: usize,
    },

    /// An image is damaged, or is of a kind that cannot be loaded.
    #[error("bad device image: {reason}")]
    BadImage { reason: String },

    /// The driver could not compile PTX. `log` is its own output.
    #[error("the driver could not compile the PTX for {device}: {log}")]
    Jit { device: String, log: String },

    /// No image was built for the device.
    #[error(
        "{device} is {needed}, but the device code is for {}; build it with `cargo offload build --gpu {needed}`",
        List(available, "no GPU")
    )]
    WrongArchitecture {
        device: String,
        needed: String,
        available: Vec<String>,
    },

    /// No image has a kernel of that name.
    #[error(
        "no kernel `{name}` in the device code, which has {}",
        List(available, "none: build with `cargo offload`")
    )]
    NoSuchKernel {
        name: String,
        available: Vec<String>,
    },

    /// The program has no global variable of that name.
    #[error("no global variable `{name}` in the program on {device}")]
    NoSuchGlobal { device: String, name: String },

    /// A launch asks for more than the device or the kernel allows.
    #[error("cannot launch `{kernel}` with {requested} {what}: the limit on {device} is {limit}")]
    BadShape {
        kernel: String,
        device: String,
        what: &'static str,
        requested: u64,
        limit: u64,
    },

    /// A launch has more or fewer arguments than the compiled kernel has parameters.
    #[error("`{kernel}` takes {expected} arguments, but {given} were given")]
    WrongArgumentCount {
        kernel: String,
        expected: usize,
        given: usize,
    },

    /// An argument does not fit its parameter. `index` counts from 0.
    #[error(
        "argument {index} of `{kernel}` (counting from 0) should be {expected}, but is {given}"
    )]
    WrongArgument {
        kernel: String,
        index: usize,
        expected: String,
        given: String,
    },

    /// A buffer or a kernel belongs to another device than the one that is to use it.
    #[error("the {what} belongs to {owner}, but the work is for {device}")]
    WrongDevice {
        what: &'static str,
        owner: String,
        device: String,
    },

    /// The two sides of a copy differ in length.
    #[error("cannot copy {from} elements into {to}")]
    LengthMismatch { from: usize, to: usize },

    /// A kernel panicked, and the message ends with the block and the thread. The device is still usable; what that launch wrote is unspecified.
    #[error("kernel `{kernel}` panicked at {file}:{line}:{column}{}{message}", if message.is_empty() { "" } else { ": " })]
    KernelPanic {
        kernel: String,
        file: String,
        line: u32,
        column: u32,
        message: String,
    },

    /// A thread recursed too deeply. The device is still usable; what that launch wrote is unspecified.
    #[error(
        "a thread of kernel `{kernel}` used up its {bytes} bytes of stack; recurse less deeply, or set OFFLOAD_RT_STACK to more"
    )]
    StackOverflow { kernel: String, bytes: u32 },

    /// The device cannot give each thread as much stack as the kernel needs.
    #[error(
        "cannot launch `{kernel}`: {device} cannot give each thread {bytes} bytes of stack ({reason}); move large \
         local arrays into a buffer, or if the kernel recurses, set OFFLOAD_RT_STACK to less"
    )]
    StackTooLarge {
        kernel: String,
        device: String,
        bytes: u64,
        reason: String,
    },

    /// On the CPU device, some threads of a block did not reach a barrier at which others wait.
    #[error(
        "in kernel `{kernel}`, only some threads of a block reached the barrier at {file}:{line}; every thread must, so move it out of conditions and before early returns"
    )]
    SkippedBarrier {
        kernel: String,
        file: String,
        line: u32,
    },

    /// With `OFFLOAD_RT_CHECK=races`, the CPU device found a race in `Shared` memory, or a read of it before any write.
    #[error("in kernel `{kernel}`, {what}")]
    Race { kernel: String, what: String },

    /// The GPU faulted, and its driver refuses all further work from this process.
    #[error(
        "{device} is lost until the process restarts. The first fault: {fault}. Kernels in flight: {}",
        List(kernels, "none")
    )]
    DeviceLost {
        device: String,
        fault: String,
        kernels: Vec<String>,
    },

    /// The process was forked after the runtime started.
    #[error(
        "GPU drivers do not survive `fork`: fork before the first use of offload-rt, or start the child with `exec`"
    )]
    Forked,

    /// The device, this release of liboffload or this build of the crate cannot do it.
    #[error("{what}")]
    Unsupported { what: String },

    /// liboffload or the driver refused a call for another reason.
    #[error("{device}: {message}")]
    Driver { device: String, message: String },
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        Self::BadImage {
            reason: error.to_string(),
        }
    }
}

/// Not `From`, which would be public.
pub fn from_load_error(error: LoadError) -> Error {
    match error {
        LoadError::Forked => Error::Forked,
        error => Error::NoLibrary {
            reason: error.to_string(),
        },
    }
}

/// A panic's message, with the thread that it comes from.
pub(crate) fn with_thread(message: &str, block: [u32; 3], thread: [u32; 3]) -> String {
    let space = if message.is_empty() { "" } else { " " };
    format!("{message}{space}(block {block:?}, thread {thread:?})")
}

/// Names with commas between them, or a text in place of none.
struct List<'a>(&'a [String], &'a str);

impl fmt::Display for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        match self.0.split_at_checked(SHOWN) {
            _ if self.0.is_empty() => f.write_str(self.1),
            Some((first, rest @ [_, ..])) => {
                write!(f, "{} and {} more", first.join(", "), rest.len())
            }
            _ => f.write_str(&self.0.join(", ")),
        }
    }
}

/// Writes past the test harness, which swallows `eprintln!`.
pub fn write_to_stderr(message: fmt::Arguments<'_>) {
    use std::io::Write;
    // There is nowhere left to report a closed standard error.
    let _ = std::io::stderr().write_all(format!("offload-rt: {message}\n").as_bytes());
}
