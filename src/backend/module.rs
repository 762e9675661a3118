//! Device code that a GPU has loaded.

use std::borrow::Cow;
use std::ffi::CString;
use std::sync::Arc;
use std::time::Instant;

use super::device::Gpu;
use super::{Device, Label};
use crate::error::{Error, Result};
use crate::image::{self, Format, Image, KernelEntry};
use crate::loader::{KernelHandle, ProgramHandle};
use crate::trace::{self, Activity, Span};

/// The kernels by which liboffload runs an image's constructors and destructors, unasked.
const LIFECYCLE_KERNELS: [&str; 4] = [
    "nvptx$device$init",
    "nvptx$device$fini",
    "amdgcn.device.init",
    "amdgcn.device.fini",
];

/// A loaded image. Dropping it unloads the code, so its launches must be over by then.
pub(crate) struct Module {
    pub device: &'static Device,
    pub kernels: Vec<KernelEntry>,
    gpu: Gpu,
    program: ProgramHandle,
    moved: String,
}

/// A kernel of a [`Module`], valid while that is.
pub(crate) struct Function {
    pub device: &'static Device,
    pub entry: KernelEntry,
    pub label: Arc<Label>,
    pub(super) handle: KernelHandle,
}

impl Module {
    /// `image` must have been chosen for the device's architecture.
    pub(crate) fn load(device: &'static Device, image: &Image<'_>) -> Result<Self> {
        device.check()?;
        let gpu = device.gpu.expect("no image suits the CPU");
        check_loadable(image)?;
        let start = Instant::now();
        let mut kernels = image.kernels().to_vec();
        let code = match image.format() {
            Format::Ptx => Cow::Owned(compile(device, gpu, image, &mut kernels)?),
            Format::Cubin | Format::CodeObject => Cow::Borrowed(image.bytes()),
        };
        // SAFETY: the image suits the device, and loading it runs none of its code.
        let program = unsafe { gpu.runtime.create_program(gpu.facts, &code) }
            .map_err(|error| device.explain(error))?;
        log::debug!(
            "loaded {} for {} on {}",
            image.format(),
            image.architecture(),
            device.label
        );
        if let Some(trace) = trace::active() {
            trace.record(&Span {
                activity: Activity::Load,
                device: &device.label,
                stream: 0,
                start,
                end: Instant::now(),
            });
        }
        Ok(Self {
            device,
            kernels,
            gpu,
            program,
            moved: image.note("moved").unwrap_or_default().into(),
        })
    }

    /// The kernel `symbol`, which messages will call `name`.
    pub(crate) fn function(&self, symbol: &str, name: String) -> Result<Function> {
        self.device.check()?;
        let entry = self.kernels.iter().find(|kernel| kernel.name == symbol);
        let Some((entry, symbol)) = entry.zip(CString::new(symbol).ok()) else {
            let available = self
                .kernels
                .iter()
                .map(|kernel| kernel.name.clone())
                .collect();
            return Err(Error::NoSuchKernel { name, available });
        };
        // SAFETY: the program is loaded.
        let handle = unsafe { self.gpu.runtime.kernel(self.program, &symbol) };
        Ok(Function {
            device: self.device,
            entry: entry.clone(),
            handle: handle.map_err(|error| self.device.explain(error))?,
            label: Arc::new(Label::new(name, self.moved.clone())),
        })
    }

    /// The device address and the size of a global variable.
    pub(crate) fn global(&self, name: &str) -> Result<(*mut u8, usize)> {
        self.device.check()?;
        let missing = || Error::NoSuchGlobal {
            device: self.device.label.clone(),
            name: name.into(),
        };
        let symbol = CString::new(name).map_err(|_| missing())?;
        // SAFETY: the program is loaded.
        let found = unsafe { self.gpu.runtime.global(self.program, &symbol) };
        // AMD's plugin has no code of its own for a missing symbol.
        found.map_err(|error| match self.device.explain(error) {
            Error::Driver { .. } => missing(),
            error => error,
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.device.check_alive().is_ok() {
            // SAFETY: the module's owner has waited for its launches.
            let result = unsafe { self.gpu.runtime.destroy_program(self.program) };
            self.device
                .defer(result.map_err(|error| self.device.explain(error)));
        }
    }
}

fn check_loadable(image: &Image<'_>) -> Result<()> {
    let reason = if LIFECYCLE_KERNELS
        .iter()
        .any(|name| image.kernel(name).is_some())
    {
        "it has global constructors or destructors, which would run unchecked; call that code from a kernel".into()
    } else if image.format() == Format::CodeObject && image.version().0 < 5 {
        "liboffload runs only code objects of version 5 or 6; compile with -mcode-object-version=5"
            .into()
    } else if image.format() != Format::Ptx && !image.undefined_symbols().is_empty() {
        format!(
            "nothing defines {}; link the image first",
            image.undefined_symbols().join(", ")
        )
    } else {
        return Ok(());
    };
    Err(Error::BadImage { reason })
}

/// Has the driver compile PTX, and takes from the cubin what only it knows of the kernels.
fn compile(
    device: &Device,
    gpu: Gpu,
    ptx: &Image<'_>,
    kernels: &mut [KernelEntry],
) -> Result<Vec<u8>> {
    let cubin = gpu.runtime.compile_ptx(gpu.facts, ptx.bytes());
    let cubin = cubin.map_err(|error| Error::Jit {
        device: device.label.clone(),
        log: error.to_string(),
    })?;
    for kernel in kernels.iter_mut().filter(|kernel| kernel.offsets_vary) {
        let compiled = image::read(&cubin)?;
        let placed = compiled
            .iter()
            .find_map(|image| image.kernel(&kernel.name))
            .ok_or_else(|| Error::BadImage {
                reason: format!(
                    "the driver does not say where the over-aligned parameters of `{}` lie",
                    kernel.name
                ),
            })?;
        kernel.params.clone_from(&placed.params);
    }
    Ok(cubin)
}

impl From<image::ImageError> for Error {
    fn from(error: image::ImageError) -> Self {
        Self::BadImage {
            reason: error.to_string(),
        }
    }
}
