//! [`Program`].

use std::fmt;
use std::sync::Arc;

use offload_rt_image::{self as image, KernelEntry};

use crate::device::{Device, RawProgram};
use crate::error::Result;
use crate::launch::{images, load};
use crate::memory;
use crate::queue::Pending;

/// Device code from any compiler, loaded on a GPU. A file of such code is called an image.
///
/// It stays loaded while a clone, a [`Kernel`](super::Kernel), a [`Global`](super::Global) or queued work needs it.
/// [`Queue::launch_kernel`](crate::Queue::launch_kernel) shows how to run one of its kernels.
///
/// ```no_run
/// use offload_rt::{Device, Program};
///
/// let program = Program::load(&Device::gpu()?, &std::fs::read("scale.ptx")?)?;
/// for entry in program.kernels() {
///     println!("{} on {} takes {} arguments", entry.name, program.device(), entry.params.len());
/// }
/// assert_eq!(program.kernel("scale")?.entry().name, "scale");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Program(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    device: Device,
    pub raw: Arc<dyn RawProgram>,
    pub launches: Pending,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let health = self.device.health();
        if health.check_alive().is_ok() {
            health.defer(
                self.launches
                    .wait()
                    .and_then(|()| memory::let_work_end(self.device)),
            );
        }
    }
}

impl Program {
    /// Loads NVIDIA's PTX text, an NVIDIA cubin or an AMD code object. From LLVM offload containers, it loads the image that
    /// suits the device best. The driver compiles PTX, so no toolkit is needed. [`Program`] has an example.
    ///
    /// # Errors
    ///
    /// - [`Error::BadImage`](crate::Error::BadImage) if the bytes are damaged, or are code of a kind that cannot be loaded.
    /// - [`Error::WrongArchitecture`](crate::Error::WrongArchitecture) if none of the code is for this GPU.
    /// - [`Error::Jit`](crate::Error::Jit) if the driver cannot compile the PTX.
    /// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the GPU has no room for the code and its variables.
    /// - [`Error::BadVariable`](crate::Error::BadVariable) if `OFFLOAD_RT_CHECK` or `OFFLOAD_RT_STACK` cannot be honoured.
    /// - [`Error::Unsupported`](crate::Error::Unsupported) on the CPU device, which loads no images.
    pub fn load(device: &Device, bytes: &[u8]) -> Result<Self> {
        let images = image::read(bytes)?;
        let raw = load::program(*device, images::best_for(*device, images.iter())?)?;
        Ok(Self(Arc::new(Loaded {
            device: *device,
            raw,
            launches: Pending::default(),
        })))
    }

    /// The GPU that it is loaded on. [`Program`] has an example.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The names and parameters of its kernels. [`Program`] has an example.
    pub fn kernels(&self) -> &[KernelEntry] {
        self.0.raw.kernels()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("device", &format_args!("{}", self.device()))
            .finish_non_exhaustive()
    }
}
