//! Calls of liboffload about one GPU, and what their failures mean.
//!
//! Every call holds the process-wide lock, so none may wait for work. Only GPUs have handles here, since calls on
//! liboffload's host device crash.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;

use offload_rt_drivers::Facts;
use offload_rt_loader::*;
use once_cell::sync::OnceCell;

use super::in_flight::Kernels;
use super::vendor::{Context, GpuVendor, Quirks};
use crate::Properties;
use crate::error::{Error, Result};
use crate::health::Health;
use crate::seam::{ALIGN, MemoryKind, RawMemory};

/// Calls a function of `Vtable::common` about a GPU.
macro_rules! ol {
    ($gpu:ident.$name:ident($($argument:expr),*)) => {
        $gpu.call(stringify!($name), |ol| (ol.common.$name)($($argument),*))
    };
}

pub(super) use ol;

/// A GPU as its driver and liboffload each know it.
pub(super) struct Pairing {
    pub platform: &'static Platform,
    pub backend: crate::Backend,
    pub vendor: &'static dyn GpuVendor,
    pub facts: &'static Facts,
    pub context: Context,
    pub handle: DeviceHandle,
}

pub(super) struct Gpu {
    pub index: usize,
    pub label: String,
    pub properties: Properties,
    pub health: Health,
    pub(super) library: &'static Library,
    pub(super) pairing: Pairing,
    pub(super) quirks: &'static Quirks,
    pub(super) kernels: Kernels,
    /// Of every GPU, by its index.
    all: Arc<[DeviceHandle]>,
    /// Names the host's side of a copy, and is good for nothing else.
    host: DeviceHandle,
    /// A queue that never has work, so that asking it tells only whether the GPU has faulted.
    idle_queue: OnceCell<QueueHandle>,
}

impl Gpu {
    pub(super) fn new(
        library: &'static Library,
        pairing: Pairing,
        index: usize,
        all: Arc<[DeviceHandle]>,
        host: DeviceHandle,
    ) -> Self {
        let Pairing { vendor, facts, .. } = pairing;
        Self {
            index,
            label: format!("GPU {index} ({})", facts.name),
            properties: Properties {
                name: facts.name.clone(),
                backend: pairing.backend,
                architecture: facts.architecture.parse().ok(),
                memory_bytes: Some(facts.memory_bytes),
                compute_units: facts.compute_units,
                warp_size: facts.warp_size,
                max_threads_per_block: facts.max_threads_per_block,
                max_block: facts.max_block,
                max_grid: facts.max_grid,
                max_shared_bytes: vendor.shared_limit(facts, library),
            },
            health: Health::default(),
            library,
            pairing,
            quirks: vendor.quirks(),
            kernels: Kernels::default(),
            all,
            host,
            idle_queue: OnceCell::new(),
        }
    }

    /// # Safety
    ///
    /// `make` returns what a function of liboffload does.
    #[inline(always)]
    pub(super) unsafe fn call(
        &self,
        function: &'static str,
        make: impl FnOnce(&Vtable) -> Status,
    ) -> Result<(), CallError> {
        let Pairing {
            vendor, context, ..
        } = self.pairing;
        // After a fork the call is refused, and the driver must not be called either.
        let own = match has_forked() {
            true => None,
            false => vendor.enter(context)?,
        };
        // SAFETY: the status is liboffload's.
        let result = unsafe { call(function, || make(self.library.vtable())) };
        own.into_iter().for_each(|own| vendor.restore(own));
        result
    }

    pub(super) fn for_vendor(&self) -> (&dyn GpuVendor, &Facts, Context) {
        let pairing = &self.pairing;
        (pairing.vendor, pairing.facts, pairing.context)
    }

    /// The device that has an [`Address`](crate::Address).
    pub(super) fn handle_of(&self, gpu: Option<usize>) -> DeviceHandle {
        gpu.map_or(self.host, |index| self.all[index])
    }

    pub(super) fn allocate(&'static self, kind: MemoryKind, bytes: usize) -> Result<Memory> {
        let alloc_type = match kind {
            MemoryKind::Device => AllocType::DEVICE,
            MemoryKind::Pinned => AllocType::HOST,
            MemoryKind::Managed => AllocType::MANAGED,
        };
        let (device, mut address) = (self.pairing.handle, ptr::null_mut());
        if (1..=isize::MAX as usize - ALIGN).contains(&bytes) {
            // SAFETY: the device is a GPU, and the size is not 0.
            unsafe { ol!(self.olMemAlloc(device, alloc_type, bytes, &mut address)) }
                .map_err(|error| self.explain_allocation(error, kind, bytes))?;
        }
        match address.expose_provenance() {
            0 => Err(kind.exhausted(&self.label, bytes)),
            address => Ok(Memory { gpu: self, address }),
        }
    }

    /// Queues are never destroyed: LLVM 21 would leak their streams, and an event needs its queue.
    pub(super) fn create_queue(&self) -> Result<QueueHandle> {
        let create = || {
            let mut queue = QueueHandle::NULL;
            // SAFETY: the device is a GPU.
            unsafe { ol!(self.olCreateQueue(self.pairing.handle, &mut queue)) }
                .map_err(|error| self.explain(error))
                .map(|()| queue)
        };
        // It comes before the first work, since no queue can be made after a fault.
        self.idle_queue.get_or_try_init(create)?;
        create()
    }

    /// Whether one of its queues is idle. LLVM 21 cannot tell, and waits until the answer is yes.
    pub(super) fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        let ol = self.library.vtable();
        // SAFETY: queues live for ever, and the property is a bool.
        let answer = unsafe {
            match ol.since_22 {
                None => self
                    .call("olWaitQueue", |ol| ol.sync_queue(queue))
                    .map(|()| true),
                Some(_) => info("olGetQueueInfo", false, |size, value| {
                    (ol.common.olGetQueueInfo)(queue, QueueInfo::EMPTY, size, value)
                }),
            }
        };
        answer.map_err(|error| self.lose(error))
    }

    /// Fails if a kernel has faulted.
    pub(super) fn check_for_fault(&self) -> Result<()> {
        self.idle_queue
            .get()
            .map_or(Ok(()), |&queue| self.is_idle(queue).map(drop))
    }

    /// Turns the failure of a call into an error. It may be the echo of an earlier kernel's fault.
    #[cold]
    pub(super) fn explain(&self, error: CallError) -> Error {
        if has_forked() {
            return Error::Forked;
        }
        if is_unsupported(&error) {
            return Error::Unsupported {
                what: error.to_string(),
            };
        }
        self.check_for_fault()
            .err()
            .unwrap_or_else(|| Error::Driver {
                device: self.label.clone(),
                message: error.to_string(),
            })
    }

    /// As [`explain`](Self::explain), for a call that was to add work to a queue.
    #[cold]
    pub(super) fn explain_enqueue(&self, error: CallError) -> Error {
        if self.quirks.capabilities.failures_strand_work && !is_unsupported(&error) {
            return self.lose(error);
        }
        self.explain(error)
    }

    /// As [`explain`](Self::explain), for a call that needs memory.
    #[cold]
    pub(super) fn explain_allocation(
        &self,
        error: CallError,
        kind: MemoryKind,
        bytes: usize,
    ) -> Error {
        if self.is_out_of_memory(&error) {
            return kind.exhausted(&self.label, bytes);
        }
        self.explain(error)
    }

    pub(super) fn is_out_of_memory(&self, error: &CallError) -> bool {
        error.code == ErrorCode::OUT_OF_RESOURCES || self.reports(error, self.quirks.out_of_memory)
    }

    /// Whether the driver gave this status. liboffload passes on only its words for it.
    pub(super) fn reports(&self, error: &CallError, status: c_int) -> bool {
        let words = (!has_forked()).then(|| self.pairing.platform.words_for(status));
        words
            .flatten()
            .is_some_and(|words| error.details.contains(&words))
    }

    /// Records a failure after which no wait can be trusted. What the device has done is unknown from then on.
    #[cold]
    pub(super) fn lose(&self, error: CallError) -> Error {
        if has_forked() {
            return Error::Forked;
        }
        self.health
            .lose(|| self.kernels.blame(&self.label, error.details))
    }
}

fn is_unsupported(error: &CallError) -> bool {
    [ErrorCode::UNSUPPORTED, ErrorCode::UNIMPLEMENTED].contains(&error.code)
}

pub(super) struct Memory {
    gpu: &'static Gpu,
    address: usize,
}

impl RawMemory for Memory {
    fn address(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    fn free(self: Box<Self>) -> Result<()> {
        let gpu = self.gpu;
        // SAFETY: it is a live allocation. Whoever queued work on it has kept it until that was done.
        unsafe { ol!(gpu.olMemFree(self.address().cast())) }.map_err(|error| gpu.explain(error))
    }
}
