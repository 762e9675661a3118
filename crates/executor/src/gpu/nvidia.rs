//! All that differs on NVIDIA's GPUs.

use std::mem::offset_of;

use offload_rt_drivers::cuda::{self, Context, Cuda};
use offload_rt_drivers::{CompileError, Facts, PtxJob};
use offload_rt_image::ptx::{ReportLayout, StackSize};
use offload_rt_image::{Format, Image, KernelEntry};
use offload_rt_kernel::abi::REPORT_SYMBOL;
use offload_rt_kernel::report::{OUT_OF_STACK, PanicRecord, PanicReport};
use offload_rt_loader::{CallError, DriverFile, Library, Platform};

use super::vendor::{Call, GpuVendor, NoStack, Quirks};
use crate::config;
use crate::error::{Error, Result};
use crate::seam::{Binary, Capabilities, Events};

const QUIRKS: Quirks = Quirks {
    capabilities: Capabilities {
        shares_host_memory: false,
        // CUDA holds about 1,020 commands before a call waits, and an event after each submission is one too.
        queue_depth: 448,
        events: Events::Polled,
        changes_wait_for_work: true,
        failures_strand_work: false,
        copies_to_peers: true,
        max_threads_along_axis: u64::MAX,
    },
    can_fill: true,
    frees_on_wait: false,
    out_of_memory: cuda::ERROR_OUT_OF_MEMORY,
    no_such_symbol: cuda::ERROR_NOT_FOUND,
};

/// The shared memory that CUDA gives a block without being asked for more.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

const REPORT: ReportLayout = ReportLayout {
    symbol: REPORT_SYMBOL,
    record_offset: offset_of!(PanicReport, record),
    status_offset: offset_of!(PanicRecord, written),
    out_of_stack: OUT_OF_STACK,
};

pub(super) fn open(platform: &'static Platform) -> Result<Box<dyn GpuVendor>, String> {
    let file = platform.driver()?;
    let path = file.path();
    let cuda = Cuda::bind(platform, file).map_err(|name| {
        format!(
            "{} lacks {name}; install a current NVIDIA driver",
            path.display()
        )
    })?;
    Ok(Box::new(Nvidia { cuda, file }))
}

struct Nvidia {
    cuda: Cuda,
    file: &'static DriverFile,
}

impl Nvidia {
    fn within(&self, context: Context, call: Call<'_>) -> Result<(), CallError> {
        let own = self.enter(context)?;
        let result = call();
        own.into_iter().for_each(|own| self.restore(own));
        result
    }
}

impl GpuVendor for Nvidia {
    fn quirks(&self) -> &'static Quirks {
        &QUIRKS
    }

    fn gpus(&self) -> Result<Vec<Facts>, String> {
        let problem = match self.cuda.gpus() {
            Ok(gpus) if !gpus.is_empty() => return Ok(gpus),
            Ok(_) => "sees no GPU; check CUDA_VISIBLE_DEVICES and".into(),
            Err(error) => format!("does not start ({error}); check"),
        };
        Err(format!(
            "the NVIDIA driver {} {problem} what nvidia-smi says",
            self.file.path().display()
        ))
    }

    fn around_start(&self, start: Call<'_>) -> Result<(), CallError> {
        self.within(Context::default(), start)
    }

    fn incompatibility(&self, library: &Library) -> Option<String> {
        Some(format!(
            "liboffload {} {}",
            library.version(),
            library.old_driver()?
        ))
    }

    fn context(&self, gpu: usize) -> Result<Context, CallError> {
        self.cuda.primary_context(gpu)
    }

    /// liboffload sets the context for some calls only. And it never gives the thread its own back, which decides
    /// where its cuBLAS calls go.
    fn enter(&self, context: Context) -> Result<Option<Context>, CallError> {
        let own = self.cuda.current_context()?;
        if own != context {
            self.cuda.set_context(context)?;
        }
        // liboffload sets no other than the GPU's own, except while it starts.
        Ok((own != context || context == Context::default()).then_some(own))
    }

    /// A failure must not hide that the call has queued work.
    fn restore(&self, own: Context) {
        if let Err(error) = self.cuda.set_context(own) {
            log::warn!("cannot restore this thread's CUDA context: {error}");
        }
    }

    fn compile<'a>(&self, gpu: &Facts, device: &str, image: &Image<'a>) -> Result<Binary<'a>> {
        let mut binary = Binary::of(image);
        if image.format() == Format::Cubin {
            // It does not say whether its kernels recurse, so they get only what the user asks for.
            let (bytes, floor) = (config::chosen_stack_bytes()?.unwrap_or(0).into(), None);
            let stack = |kernel: &KernelEntry| (kernel.name.clone(), StackSize { bytes, floor });
            binary.stacks.extend(image.kernels().iter().map(stack));
            return Ok(binary);
        }
        let cache = config::cache();
        let job = PtxJob {
            libcuda: self.file,
            architecture: &gpu.architecture,
            report: REPORT,
            recursion_bytes: config::stack_bytes()?,
            cache: cache.as_deref(),
        };
        let cubin = job.compile(image).map_err(|error| match error {
            CompileError::Image(error) => error.into(),
            CompileError::Compiler(log) => Error::Jit {
                device: device.into(),
                log,
            },
        })?;
        (binary.bytes, binary.kernels, binary.stacks) =
            (cubin.bytes.into(), cubin.kernels, cubin.stacks);
        Ok(binary)
    }

    fn has_stack(&self, _: &Facts, context: Context, bytes: u64) -> Result<bool, CallError> {
        let mut current = 0;
        if bytes > 0 {
            self.within(context, &mut || {
                self.cuda.stack_bytes().map(|it| current = it)
            })?;
        }
        Ok(current as u64 >= bytes)
    }

    fn reserve_stack(&self, _: &Facts, context: Context, bytes: u64) -> Result<(), NoStack> {
        let grown = self.within(context, &mut || self.cuda.grow_stack(bytes as usize));
        grown.map_err(NoStack::Refused)
    }

    fn shared_limit(&self, gpu: &Facts, library: &Library) -> u32 {
        gpu.max_shared_bytes.min(library.max_cuda_shared_bytes())
    }

    /// There has to be room for the request below.
    fn kernel_shared_limit(&self, kernel: &KernelEntry, limit: u32) -> u32 {
        if kernel
            .static_shared_bytes
            .saturating_add(DEFAULT_SHARED_BYTES)
            > limit
        {
            return limit.min(DEFAULT_SHARED_BYTES);
        }
        limit
    }

    /// liboffload asks CUDA for more than the default only when the dynamic part alone reaches it.
    fn shared_bytes_to_request(&self, kernel: &KernelEntry, dynamic_bytes: u32) -> u32 {
        if dynamic_bytes.saturating_add(kernel.static_shared_bytes) > DEFAULT_SHARED_BYTES {
            return dynamic_bytes.max(DEFAULT_SHARED_BYTES);
        }
        dynamic_bytes
    }
}
