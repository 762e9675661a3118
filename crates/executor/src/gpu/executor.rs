//! The executor of one GPU.

use std::sync::{Arc, Once};

use offload_rt_image::{Format, Image};
use offload_rt_kernel::cpu::Entry;

use super::liboffload::Gpu;
use super::program::GpuProgram;
use super::queue::{Flags, GpuQueue};
use super::report::Reports;
use crate::config::{self, RaceCheck};
use crate::error::{Error, Result, write_to_stderr};
use crate::seam::*;
use crate::{Health, Properties};

/// The kernels by which liboffload runs an image's constructors and destructors, unasked.
const LIFECYCLE_KERNELS: [&str; 4] = [
    "nvptx$device$init",
    "nvptx$device$fini",
    "amdgcn.device.init",
    "amdgcn.device.fini",
];

pub(super) struct GpuExecutor {
    gpu: Gpu,
    /// Those without a log, and those with one.
    reports: [Reports; 2],
    flags: Flags,
}

impl GpuExecutor {
    pub(super) fn new(gpu: Gpu) -> Self {
        Self {
            gpu,
            reports: [false, true].map(Reports::new),
            flags: Flags::default(),
        }
    }
}

impl Executor for GpuExecutor {
    fn label(&self) -> &str {
        &self.gpu.label
    }

    fn properties(&self) -> &Properties {
        &self.gpu.properties
    }

    fn health(&self) -> &Health {
        &self.gpu.health
    }

    fn capabilities(&self) -> Capabilities {
        let capabilities = self.gpu.quirks.capabilities;
        match self.gpu.library.vtable().since_22 {
            Some(_) => capabilities,
            None => Capabilities {
                events: Events::None,
                ..capabilities
            },
        }
    }

    fn allocate(&'static self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn RawMemory>> {
        Ok(Box::new(self.gpu.allocate(kind, bytes)?))
    }

    fn create_queue(&'static self) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(GpuQueue::new(&self.gpu, &self.flags)?))
    }

    fn host_kernel(&self, _: Entry, _: String) -> Option<LoadedKernel> {
        None
    }

    fn architecture(&self) -> Result<&str> {
        let known = self.gpu.properties.architecture.as_ref();
        Ok(known.map_or(&self.gpu.pairing.facts.architecture, |known| {
            known.processor()
        }))
    }

    fn compile<'a>(&self, image: &Image<'a>) -> Result<Binary<'a>> {
        check_loadable(image)?;
        let Gpu { pairing, label, .. } = &self.gpu;
        pairing.vendor.compile(pairing.facts, label, image)
    }

    fn load(&'static self, binary: &Binary<'_>) -> Result<Arc<dyn RawProgram>> {
        if let RaceCheck::Fail { .. } = config::race_check()? {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| {
                let label = &self.gpu.label;
                write_to_stderr(format_args!(
                    "OFFLOAD_RT_CHECK finds no races on {label}; set OFFLOAD_RT_DEVICE=cpu"
                ));
            });
        }
        Ok(Arc::new(GpuProgram::load(
            &self.gpu,
            (&self.reports, &self.flags),
            binary,
        )?))
    }
}

fn check_loadable(image: &Image<'_>) -> Result<()> {
    let reason = if LIFECYCLE_KERNELS
        .iter()
        .any(|name| image.kernel(name).is_some())
    {
        "it has global constructors or destructors, which would run unchecked; call that code from a kernel".into()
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
