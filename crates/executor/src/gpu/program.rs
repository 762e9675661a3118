//! Device code that a GPU has loaded, and launches of its kernels.

#![allow(unsafe_code)]

use std::any::Any;
use std::collections::HashMap;
use std::ffi::CString;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock};

use offload_rt_image::KernelEntry;
use offload_rt_image::notes::KernelNote;
use offload_rt_image::ptx::StackSize;
use offload_rt_loader::{
    CallError, KernelLaunch, LaunchSize, ProgramHandle, SymbolHandle, SymbolInfo, SymbolKind, info,
};

use super::in_flight::{InFlight, Tracker};
use super::liboffload::{Gpu, ol};
use super::packing::{ArgumentSpace, Packer};
use super::queue::{Flags, GpuQueue};
use super::report::Reports;
use super::vendor::NoStack;
use crate::error::{Error, Result};
use crate::seam::*;
use crate::{lock, trace};

pub(super) struct GpuProgram {
    gpu: &'static Gpu,
    reports: (&'static [Reports; 2], &'static Flags),
    handle: ProgramHandle,
    kernels: Vec<KernelEntry>,
    stacks: HashMap<String, StackSize>,
    notes: HashMap<String, Arc<KernelNote>>,
    /// LLVM 21 keeps a new object for each lookup.
    globals: Mutex<HashMap<String, SymbolHandle>>,
}

impl GpuProgram {
    pub fn load(
        gpu: &'static Gpu,
        reports: (&'static [Reports; 2], &'static Flags),
        binary: &Binary<'_>,
    ) -> Result<Self> {
        let (image, len, mut handle) = (
            binary.bytes.as_ptr().cast(),
            binary.bytes.len(),
            ProgramHandle::NULL,
        );
        // SAFETY: the binary was made for this GPU, and loading it runs none of its code. It is copied.
        unsafe { ol!(gpu.olCreateProgram(gpu.pairing.handle, image, len, &mut handle)) }
            .map_err(|error| gpu.explain_allocation(error, MemoryKind::Device, len))?;
        Ok(Self {
            gpu,
            reports,
            handle,
            kernels: binary.kernels.clone(),
            stacks: binary.stacks.clone(),
            notes: binary.notes.clone(),
            globals: Mutex::default(),
        })
    }

    fn symbol(&self, name: &CString, kind: SymbolKind) -> Result<SymbolHandle, CallError> {
        let (gpu, mut symbol) = (self.gpu, SymbolHandle::NULL);
        // SAFETY: the program is loaded.
        unsafe { ol!(gpu.olGetSymbol(self.handle, name.as_ptr(), kind, &mut symbol))? };
        Ok(symbol)
    }
}

impl RawProgram for GpuProgram {
    fn kernels(&self) -> &[KernelEntry] {
        &self.kernels
    }

    fn kernel(self: Arc<Self>, symbol: &str, name: String) -> Result<LoadedKernel> {
        let gpu = self.gpu;
        let entry = self.kernels.iter().find(|kernel| kernel.name == symbol);
        let Some((entry, symbol)) = entry.cloned().zip(CString::new(symbol).ok()) else {
            let available = self
                .kernels
                .iter()
                .map(|kernel| kernel.name.clone())
                .collect();
            return Err(Error::NoSuchKernel { name, available });
        };
        let stack = self.stacks.get(&entry.name).copied().unwrap_or_default();
        let note = self.notes.get(&entry.name).cloned();
        let has_log = note.as_ref().is_some_and(|note| note.prints);
        let tracker = Tracker::new(name.clone(), stack.floor.is_some(), note);
        let raw = Box::new(GpuKernel {
            handle: self
                .symbol(&symbol, SymbolKind::KERNEL)
                .map_err(|error| gpu.explain(error))?,
            params: entry
                .params
                .iter()
                .map(|param| param.offset..param.offset + param.size)
                .collect(),
            entry: entry.clone(),
            tracker: gpu.kernels.register(tracker),
            lasting_tracker: OnceLock::new(),
            stack,
            has_log,
            program: self,
        });
        let max_shared_bytes = gpu
            .pairing
            .vendor
            .kernel_shared_limit(&entry, gpu.properties.max_shared_bytes);
        Ok(LoadedKernel {
            name,
            entry,
            max_shared_bytes,
            has_log,
            raw,
        })
    }

    fn global(&self, name: &str) -> Result<(*mut u8, usize)> {
        let gpu = self.gpu;
        let missing = || Error::NoSuchGlobal {
            device: gpu.label.clone(),
            name: name.into(),
        };
        let text = CString::new(name).map_err(|_| missing())?;
        let known = lock(&self.globals).get(name).copied();
        let symbol = known.map_or_else(|| self.symbol(&text, SymbolKind::GLOBAL_VARIABLE), Ok);
        let symbol = symbol.inspect(|&it| _ = lock(&self.globals).insert(name.into(), it));
        // SAFETY: the symbol lives as long as the program, and each property is read as its type.
        let found = symbol.and_then(|symbol| unsafe {
            let get = gpu.library.vtable().common.olGetSymbolInfo;
            let property = |property| move |size, value| get(symbol, property, size, value);
            let address = info(
                "olGetSymbolInfo",
                ptr::null_mut(),
                property(SymbolInfo::GLOBAL_VARIABLE_ADDRESS),
            )?;
            Ok((
                address,
                info(
                    "olGetSymbolInfo",
                    0,
                    property(SymbolInfo::GLOBAL_VARIABLE_SIZE),
                )?,
            ))
        });
        found.map_err(
            |error| match gpu.reports(&error, gpu.quirks.no_such_symbol) {
                true => missing(),
                false => gpu.explain(error),
            },
        )
    }
}

impl Drop for GpuProgram {
    fn drop(&mut self) {
        let gpu = self.gpu;
        if gpu.health.check_alive().is_ok() {
            // SAFETY: whoever launched its kernels has kept it until they were done.
            let result = unsafe { ol!(gpu.olDestroyProgram(self.handle)) };
            gpu.health.defer(result.map_err(|error| gpu.explain(error)));
        }
    }
}

struct GpuKernel {
    program: Arc<GpuProgram>,
    handle: SymbolHandle,
    entry: KernelEntry,
    params: Vec<Range<usize>>,
    stack: StackSize,
    has_log: bool,
    tracker: Arc<Tracker>,
    /// For reports. The kernels that have those are never unloaded.
    lasting_tracker: OnceLock<&'static Tracker>,
}

impl RawKernel for GpuKernel {
    fn has_stack(&self) -> Result<bool> {
        let gpu = self.program.gpu;
        let (vendor, facts, context) = gpu.for_vendor();
        vendor
            .has_stack(facts, context, self.stack.bytes)
            .map_err(|error| gpu.explain(error))
    }

    fn reserve_stack(&self) -> Result<()> {
        let (gpu, bytes) = (self.program.gpu, self.stack.bytes);
        let (vendor, facts, context) = gpu.for_vendor();
        let reason = match vendor.reserve_stack(facts, context, bytes) {
            Ok(()) => return Ok(()),
            Err(NoStack::OverLimit(limit)) => format!("its limit is {limit}"),
            Err(NoStack::Refused(error)) if gpu.is_out_of_memory(&error) => {
                "it has too little free memory for all the threads that it can hold".into()
            }
            Err(NoStack::Refused(error)) => gpu.check_for_fault().map(|()| error.to_string())?,
        };
        Err(Error::StackTooLarge {
            kernel: self.tracker.name.clone(),
            device: gpu.label.clone(),
            bytes,
            reason,
        })
    }

    unsafe fn launch(
        &self,
        queue: &dyn RawQueue,
        launch: RawLaunch<'_>,
    ) -> Result<Option<Verdict>> {
        let GpuProgram {
            gpu,
            reports: (reports, flags),
            ..
        } = *self.program;
        let queue = (queue as &dyn Any)
            .downcast_ref::<GpuQueue>()
            .expect("the queue is of this GPU");
        let (mut space, params) = (ArgumentSpace::new(), &self.entry.params);
        let mut packer = Packer::new(&mut space, params, launch.fields.unwrap_or(params))?;
        let is_ours = launch.fields.is_none();
        let verdict: Verdict = if is_ours {
            let tracker = self
                .lasting_tracker
                .get_or_init(|| &**Box::leak(Box::new(self.tracker.clone())));
            // SAFETY: a verdict is asked for only when its launch is over.
            let report = unsafe { reports[usize::from(self.has_log)].take(gpu, flags, tracker)? };
            packer.push_address(report.address());
            packer.push_u64(self.stack.floor.unwrap_or(0));
            report
        } else {
            Box::new(InFlight::new(&self.tracker))
        };
        for argument in launch.arguments {
            packer.push_argument(argument, is_ours);
        }

        let CheckedShape {
            grid,
            block,
            shared_bytes,
        } = *launch.shape;
        let shared_bytes = gpu
            .pairing
            .vendor
            .shared_bytes_to_request(&self.entry, shared_bytes);
        let launch = KernelLaunch {
            queue: queue.handle,
            device: gpu.pairing.handle,
            backend: gpu.pairing.platform.backend(),
            kernel: self.handle,
            arguments: packer.finish(),
            params: &self.params,
            size: LaunchSize {
                dimensions: 3,
                num_groups: grid.into(),
                group_size: block.into(),
                dyn_shared_memory: shared_bytes as usize,
            },
        };
        // SAFETY: the block is laid out as this kernel's, and what it points to outlasts the launch.
        let queued = unsafe {
            queue.enqueue("olLaunchKernel", |ol| {
                trace::count_gpu_launch();
                ol.launch_kernel(&launch)
            })
        };
        match queued {
            Ok(()) => Ok(Some(verdict)),
            // A launch that was refused has not been queued, unless the device is lost.
            Err(error) if gpu.health.check_alive().is_ok() => Err(verdict.give().unwrap_or(error)),
            Err(error) => Err(error),
        }
    }
}
