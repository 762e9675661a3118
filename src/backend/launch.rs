//! Starting a kernel whose shape and arguments have been checked.

use std::mem::MaybeUninit;

#[cfg(feature = "cpu")]
use {
    super::cpu::{self, Fault},
    crate::error::Error,
    offload_rt_kernel::cpu::{Entry, Slot},
    std::fmt::Display,
};

use super::{Backend, Function, Stream};
use crate::error::Result;

/// The shared memory that CUDA gives a block without being asked for more.
const CUDA_DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// A launch's size, within the device's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

impl Geometry {
    #[inline]
    pub(crate) fn threads(&self) -> u64 {
        let product = |[x, y, z]: [u32; 3]| (u64::from(x) * u64::from(y)).saturating_mul(z.into());
        product(self.grid).saturating_mul(product(self.block))
    }
}

impl Stream {
    /// Queues a kernel on a GPU.
    ///
    /// # Safety
    ///
    /// `function` is of this device, and `arguments` is its whole argument block. The memory that
    /// it uses, and its module, stay valid until the stream has passed it.
    #[inline]
    pub(crate) unsafe fn launch(
        &'static self,
        function: &Function,
        geometry: Geometry,
        arguments: &[MaybeUninit<u8>],
    ) -> Result<()> {
        let Geometry { grid, block, .. } = geometry;
        let (params, shared_bytes) = (
            &function.entry.params,
            shared_bytes_to_request(function, geometry),
        );
        let _gate = self.begin_launch(&function.label);
        // SAFETY: the caller vouches for the kernel and its arguments.
        self.submit(|gpu, queue| unsafe {
            gpu.runtime.launch(
                queue,
                gpu.facts,
                function.handle,
                arguments,
                params,
                grid,
                block,
                shared_bytes,
            )
        })
    }

    /// Runs a kernel on the CPU device. Its failure shows at the next wait, as a GPU's would.
    ///
    /// # Safety
    ///
    /// The slots fit the entry's parameters, and the geometry has room for its shared arrays.
    #[cfg(feature = "cpu")]
    pub(crate) unsafe fn run_on_cpu(
        &'static self,
        entry: Entry,
        name: &dyn Display,
        geometry: Geometry,
        slots: &[Slot],
    ) -> Result<()> {
        let Geometry {
            grid,
            block,
            shared_bytes,
        } = geometry;
        // SAFETY: the caller vouches for the slots.
        let outcome = unsafe { cpu::run(entry, grid, block, shared_bytes as usize, slots) };
        let _gate = outcome.err().map(|fault| {
            let kernel = name.to_string();
            self.fail_next(match fault {
                Fault::Panic {
                    file,
                    line,
                    column,
                    message,
                } => Error::KernelPanic {
                    kernel,
                    file,
                    line,
                    column,
                    message,
                },
                Fault::SkippedBarrier { file, line } => {
                    Error::SkippedBarrier { kernel, file, line }
                }
                Fault::NoStacks(error) => Error::Driver {
                    device: self.device.label.clone(),
                    message: format!(
                        "no memory for the stacks of the threads of `{kernel}`: {error}"
                    ),
                },
            })
        });
        self.submit(|_, _| unreachable!("the CPU device has no driver"))
    }
}

/// liboffload asks CUDA for more than the default only when the dynamic part alone reaches it.
#[inline]
fn shared_bytes_to_request(function: &Function, geometry: Geometry) -> u32 {
    let total = geometry
        .shared_bytes
        .saturating_add(function.entry.static_shared_bytes);
    if function.device.properties.backend == Backend::Cuda && total > CUDA_DEFAULT_SHARED_BYTES {
        return geometry.shared_bytes.max(CUDA_DEFAULT_SHARED_BYTES);
    }
    geometry.shared_bytes
}
