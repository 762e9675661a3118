//! Choosing a device.

use std::fmt;

use crate::backend::{self, Properties};
use crate::error::Result;
use crate::launch::select;
use crate::transfer;

/// A GPU, or the CPU device. Handles are free to copy, and compare equal for the same device.
///
/// ```
/// for device in offload_rt::Device::all()? {
///     println!("{device}: warps of {}", device.properties().warp_size);
/// }
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(pub(crate) &'static backend::Device);

impl Device {
    /// The device that launches use when they name none. It is chosen once.
    ///
    /// `OFFLOAD_RT_DEVICE` decides if it is set. Otherwise this is a GPU that the program has code
    /// for, a different one for each local rank under `mpirun` or `srun`, or else the CPU device.
    /// Passing over a GPU is explained once on standard error.
    pub fn current() -> Result<Self> {
        select::default_device().map(Self)
    }

    /// The usable GPUs, then the CPU device. A device's place here is its index in `offload!`, in
    /// `OFFLOAD_RT_DEVICE` and in `cargo offload doctor`.
    pub fn all() -> Result<Vec<Self>> {
        Ok(select::all()?.into_iter().map(Self).collect())
    }

    /// A GPU, or an error that says why there is none. It is [`current`](Self::current) if that is a GPU.
    pub fn gpu() -> Result<Self> {
        match select::selection()?.device {
            device if device.is_cpu() => select::gpu(None, "GPU work").map(Self),
            device => Ok(Self(device)),
        }
    }

    /// The device that runs kernels on the host's cores. It needs no liboffload.
    pub fn cpu() -> Result<Self> {
        select::cpu().map(Self)
    }

    /// The product's name, or `CPU`.
    pub fn name(&self) -> &'static str {
        &self.properties().name
    }

    /// What the device is, and its limits.
    pub fn properties(&self) -> &'static Properties {
        &self.0.properties
    }

    /// Gives the driver the memory that is being kept for reuse, so that other libraries can have
    /// it. Allocations of this crate do so by themselves before they fail.
    pub fn trim(&self) -> Result<()> {
        self.0.check()?;
        transfer::trim(self.0)
    }
}

/// As messages name it, such as `GPU 0 (NVIDIA H100 80GB HBM3)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.label)
    }
}
