//! [`Device`]. `launch::selection` has the ways to get one.

use std::fmt;
use std::ptr;

use offload_rt_executor::{Capabilities, Executor, Health, Properties};

use crate::error::{Error, Result};

/// A GPU, or the CPU device, which runs kernels on the host's cores.
///
/// Handles are free to copy, and compare equal for the same device. Most programs start with [`Device::current`].
///
/// ```
/// use offload_rt::Device;
///
/// for device in Device::all()? {
///     println!("{} has {} compute units", device.name(), device.properties().compute_units);
/// }
/// assert_eq!(Device::cpu()?.name(), "CPU");
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Device(&'static Parts);

/// What every operation asks of the executor, kept so that it costs no call. They live until the process ends.
struct Parts {
    executor: &'static dyn Executor,
    /// The place among the GPUs, and their number.
    index: Option<(usize, usize)>,
    properties: &'static Properties,
    health: &'static Health,
    capabilities: Capabilities,
}

impl Device {
    /// The product's name, or `CPU`. [`Device`] has an example.
    pub fn name(&self) -> &'static str {
        &self.properties().name
    }

    /// What the device is, and the limits of a launch on it. [`Device`] has an example.
    pub fn properties(&self) -> &'static Properties {
        self.0.properties
    }

    pub(super) fn new(executor: &'static dyn Executor, index: Option<(usize, usize)>) -> Self {
        Self(Box::leak(Box::new(Parts {
            executor,
            index,
            properties: executor.properties(),
            health: executor.health(),
            capabilities: executor.capabilities(),
        })))
    }

    #[inline]
    pub(crate) fn executor(self) -> &'static dyn Executor {
        self.0.executor
    }

    #[inline]
    pub(crate) fn capabilities(self) -> &'static Capabilities {
        &self.0.capabilities
    }

    #[inline]
    pub(crate) fn health(self) -> &'static Health {
        self.0.health
    }

    /// How messages name it.
    pub(crate) fn label(self) -> &'static str {
        self.0.executor.label()
    }

    /// Its place among the GPUs, and their number.
    #[inline]
    pub(crate) fn gpu_index(self) -> Option<(usize, usize)> {
        self.0.index
    }

    /// Whether its queues can copy straight into the other's memory.
    pub(crate) fn reaches(self, other: Self) -> bool {
        self == other
            || self.capabilities().copies_to_peers
                && self.properties().backend == other.properties().backend
    }

    /// Fails unless `owner`, which holds the `what`, is this device.
    #[inline]
    pub(crate) fn check_owns(self, what: &'static str, owner: Self) -> Result<()> {
        if self == owner {
            return Ok(());
        }
        Err(self.wrong_owner(what, owner))
    }

    #[cold]
    fn wrong_owner(self, what: &'static str, owner: Self) -> Error {
        Error::WrongDevice {
            what,
            owner: owner.to_string(),
            device: self.to_string(),
        }
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

/// As messages name it, such as `GPU 0 (NVIDIA H100 80GB HBM3)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
