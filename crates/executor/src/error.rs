//! What can go wrong.

use std::fmt;

use offload_rt_image::ImageError;
use offload_rt_loader::LoadError;

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The text says what to do about it.
///
/// `Debug` prints the same text as `Display`, so `unwrap` and a `main` that returns an error read well.
///
/// # Errors of any call
///
/// Any call that uses a GPU can give these, so the functions do not list them:
///
/// - [`DeviceLost`](Self::DeviceLost) once that GPU has faulted, for example because a kernel used a bad address.
/// - [`Forked`](Self::Forked) in a process that was forked after the runtime started.
/// - [`Driver`](Self::Driver) if liboffload or the driver refuses a request, and [`Unsupported`](Self::Unsupported) if
///   liboffload does not implement it.
/// - [`OutOfMemory`](Self::OutOfMemory) if the call copies to or from the host, and cannot get the little pinned memory that the
///   copy passes through.
///
/// A drop cannot return an error, so if one fails, the next call on that device returns its error.
///
/// # Failures of kernels
///
/// A running kernel can fail with [`KernelPanic`](Self::KernelPanic) or [`StackOverflow`](Self::StackOverflow), and on the CPU
/// device also with [`SkippedBarrier`](Self::SkippedBarrier), [`Race`](Self::Race) or [`StackTooLarge`](Self::StackTooLarge).
/// The device stays usable. The error comes from the call that waits for the kernel. It also comes from reading a buffer or a
/// `Resident` that the kernel could write, or one that later work computed from those, until that is written again.
///
/// # Sources
///
/// [`source`](std::error::Error::source) gives the underlying cause alone: the `reason` of each variant that has one, the `log` of
/// [`Jit`](Self::Jit), the `fault` of [`DeviceLost`](Self::DeviceLost) and the `message` of [`Driver`](Self::Driver). A source is
/// text, and cannot be downcast to the type that it came from. `Display` includes it, so there is no need to print both.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "each variant's message shows what its fields are"
)]
pub enum Error {
    /// The liboffload that the user has named cannot be used. One that is merely missing gives `NoDevice`.
    NoLibrary { reason: String },

    /// The device that was asked for does not exist or cannot be used.
    NoDevice { request: String, reason: String },

    /// An environment variable holds something that cannot be honoured.
    BadVariable {
        variable: &'static str,
        reason: String,
    },

    /// An allocation failed, even after the memory that was being kept for reuse had been freed.
    OutOfMemory {
        device: String,
        memory: &'static str,
        bytes: usize,
    },

    /// An image, which is a file of compiled device code, is damaged, or is of a kind that cannot be loaded.
    BadImage { reason: String },

    /// The driver could not compile PTX, which is NVIDIA's portable assembly code. `log` is its own output.
    Jit { device: String, log: String },

    /// No image was built for the device.
    WrongArchitecture {
        device: String,
        needed: String,
        available: Vec<String>,
    },

    /// No image has a kernel of that name.
    NoSuchKernel {
        name: String,
        available: Vec<String>,
    },

    /// The program has no global variable of that name.
    NoSuchGlobal { device: String, name: String },

    /// A launch asks for more than the device or the kernel allows.
    BadShape {
        kernel: String,
        device: String,
        what: &'static str,
        requested: u64,
        limit: u64,
    },

    /// A launch has more or fewer arguments than the compiled kernel has parameters.
    WrongArgumentCount {
        kernel: String,
        expected: usize,
        given: usize,
    },

    /// An argument does not fit its parameter. `index` counts from 0.
    WrongArgument {
        kernel: String,
        index: usize,
        expected: String,
        given: String,
    },

    /// A buffer or a kernel belongs to another device than the one that is to use it.
    WrongDevice {
        what: &'static str,
        owner: String,
        device: String,
    },

    /// The two sides of a copy differ in length.
    LengthMismatch { from: usize, to: usize },

    /// A kernel panicked, and the message ends with the block and the thread. The device is still usable; what that launch wrote is unspecified.
    KernelPanic {
        kernel: String,
        file: String,
        line: u32,
        column: u32,
        message: String,
    },

    /// A thread recursed too deeply. The device is still usable; what that launch wrote is unspecified.
    StackOverflow { kernel: String, bytes: u32 },

    /// The device cannot give each thread as much stack as the kernel needs.
    StackTooLarge {
        kernel: String,
        device: String,
        bytes: u64,
        reason: String,
    },

    /// On the CPU device, some threads of a block did not reach a barrier at which others wait.
    SkippedBarrier {
        kernel: String,
        file: String,
        line: u32,
    },

    /// With `OFFLOAD_RT_CHECK=races`, the CPU device found a race in `Shared` memory, or a read of it before any write.
    Race { kernel: String, what: String },

    /// The GPU faulted, and its driver refuses all further work from this process.
    DeviceLost {
        device: String,
        fault: String,
        kernels: Vec<String>,
    },

    /// The process was forked after the runtime started.
    Forked,

    /// The device, this release of liboffload or this build of the crate cannot do it.
    Unsupported { what: String },

    /// liboffload or the driver refused a call for another reason.
    Driver { device: String, message: String },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoLibrary { reason } => write!(f, "{reason}"),
            Self::NoDevice { request, reason } => write!(f, "no device for {request}: {reason}"),
            Self::BadVariable { variable, reason } => write!(f, "{variable}: {reason}"),
            Self::OutOfMemory {
                device,
                memory,
                bytes,
            } => write!(
                f,
                "{device} is out of {memory} memory: {bytes} more bytes were needed"
            ),
            Self::BadImage { reason } => write!(f, "bad device image: {reason}"),
            Self::Jit { device, log } => write!(
                f,
                "the driver could not compile the PTX for {device}: {log}"
            ),
            Self::WrongArchitecture {
                device,
                needed,
                available,
            } => write!(
                f,
                "{device} is {needed}, but the device code is for {}; build it with `cargo offload build --gpu {needed}`",
                List(available, "no GPU")
            ),
            Self::NoSuchKernel { name, available } => write!(
                f,
                "no kernel `{name}` in the device code, which has {}",
                List(available, "none: build with `cargo offload`")
            ),
            Self::NoSuchGlobal { device, name } => {
                write!(f, "no global variable `{name}` in the program on {device}")
            }
            Self::BadShape {
                kernel,
                device,
                what,
                requested,
                limit,
            } => write!(
                f,
                "cannot launch `{kernel}` with {requested} {what}: the limit on {device} is {limit}"
            ),
            Self::WrongArgumentCount {
                kernel,
                expected,
                given,
            } => write!(
                f,
                "`{kernel}` takes {expected} arguments, but {given} were given"
            ),
            Self::WrongArgument {
                kernel,
                index,
                expected,
                given,
            } => write!(
                f,
                "argument {index} of `{kernel}` (counting from 0) should be {expected}, but is {given}"
            ),
            Self::WrongDevice {
                what,
                owner,
                device,
            } => write!(
                f,
                "the {what} belongs to {owner}, but the work is for {device}"
            ),
            Self::LengthMismatch { from, to } => write!(f, "cannot copy {from} elements into {to}"),
            Self::KernelPanic {
                kernel,
                file,
                line,
                column,
                message,
            } => write!(
                f,
                "kernel `{kernel}` panicked at {file}:{line}:{column}{}{message}",
                if message.is_empty() { "" } else { ": " }
            ),
            Self::StackOverflow { kernel, bytes } => write!(
                f,
                "a thread of kernel `{kernel}` used up its {bytes} bytes of stack; recurse less deeply, or set OFFLOAD_RT_STACK to more"
            ),
            Self::StackTooLarge {
                kernel,
                device,
                bytes,
                reason,
            } => write!(
                f,
                "cannot launch `{kernel}`: {device} cannot give each thread {bytes} bytes of stack ({reason}); move large \
                 local arrays into a buffer, or if the kernel recurses, set OFFLOAD_RT_STACK to less"
            ),
            Self::SkippedBarrier { kernel, file, line } => write!(
                f,
                "in kernel `{kernel}`, only some threads of a block reached the barrier at {file}:{line}; every thread must, so move it out of conditions and before early returns"
            ),
            Self::Race { kernel, what } => write!(f, "in kernel `{kernel}`, {what}"),
            Self::DeviceLost {
                device,
                fault,
                kernels,
            } => write!(
                f,
                "{device} is lost until the process restarts. The first fault: {fault}. Kernels in flight: {}",
                List(kernels, "none")
            ),
            Self::Forked => write!(
                f,
                "GPU drivers do not survive `fork`: fork before the first use of offload-rt, or start the child with `exec`"
            ),
            Self::Unsupported { what } => write!(f, "{what}"),
            Self::Driver { device, message } => write!(f, "{device}: {message}"),
        }
    }
}

// Written by hand, because a derived `source` needs a field that is an error, and users' patterns rely on these being strings.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::NoLibrary { reason: cause }
            | Self::NoDevice { reason: cause, .. }
            | Self::BadVariable { reason: cause, .. }
            | Self::BadImage { reason: cause }
            | Self::StackTooLarge { reason: cause, .. }
            | Self::Jit { log: cause, .. }
            | Self::DeviceLost { fault: cause, .. }
            | Self::Driver { message: cause, .. } => Some(Cause::of(cause)),
            _ => None,
        }
    }
}

/// The text of an underlying error, as an error.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[repr(transparent)]
struct Cause(String);

impl Cause {
    #[allow(unsafe_code)]
    fn of(text: &String) -> &Self {
        // SAFETY: `Cause` is a transparent wrapper of a `String`, and the result has the lifetime of `text`.
        unsafe { &*std::ptr::from_ref(text).cast::<Self>() }
    }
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
