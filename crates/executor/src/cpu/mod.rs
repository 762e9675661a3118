//! The executor of the CPU device, which does all work inside the call that submits it.

#![allow(unsafe_code)]

mod facts;
#[cfg(feature = "cpu")]
mod kernel;

use std::alloc::{self, Layout};
use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::{ptr, thread};

use offload_rt_image::Image;
use offload_rt_kernel::cpu::{Entry, WARP_SIZE};

use self::facts::{LABEL, MAX_SHARED_BYTES};
use crate::error::{Error, Result};
use crate::seam::*;
use crate::{Backend, Health, Properties};

/// The executor of the CPU device.
pub fn cpu() -> &'static dyn Executor {
    static CPU: LazyLock<Cpu> = LazyLock::new(Cpu::new);
    &*CPU
}

struct Cpu {
    properties: Properties,
    health: Health,
}

impl Cpu {
    /// It has the limits that all current GPUs meet, so that what passes here passes there.
    fn new() -> Self {
        let properties = Properties {
            name: "CPU".into(),
            backend: Backend::Cpu,
            architecture: None,
            memory_bytes: None,
            compute_units: thread::available_parallelism().map_or(1, NonZero::get) as u32,
            warp_size: WARP_SIZE,
            max_threads_per_block: 1024,
            max_block: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65535, 65535],
            max_shared_bytes: MAX_SHARED_BYTES,
        };
        let health = Health::surviving_fork();
        Self { properties, health }
    }
}

impl Executor for Cpu {
    fn label(&self) -> &str {
        LABEL
    }

    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn health(&self) -> &Health {
        &self.health
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            shares_host_memory: true,
            queue_depth: 0,
            events: Events::None,
            changes_wait_for_work: false,
            failures_strand_work: false,
            copies_to_peers: false,
            max_threads_along_axis: u64::MAX,
        }
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn RawMemory>> {
        let layout = Layout::from_size_align(bytes, ALIGN)
            .ok()
            .filter(|_| bytes > 0);
        // SAFETY: the layout is not empty.
        let allocate = |layout| Memory(unsafe { alloc::alloc(layout) }.expose_provenance(), layout);
        match layout.map(allocate) {
            Some(memory @ Memory(1.., _)) => Ok(Box::new(memory)),
            _ => Err(kind.exhausted(LABEL, bytes)),
        }
    }

    fn create_queue(&self) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(Immediate))
    }

    #[cfg(feature = "cpu")]
    fn host_kernel(&self, entry: Entry, name: String) -> Option<LoadedKernel> {
        Some(LoadedKernel {
            raw: Box::new(kernel::HostKernel {
                entry,
                name: name.clone(),
            }),
            name,
            entry: Default::default(),
            has_log: false,
            max_shared_bytes: MAX_SHARED_BYTES,
        })
    }

    #[cfg(not(feature = "cpu"))]
    fn host_kernel(&self, _: Entry, _: String) -> Option<LoadedKernel> {
        None
    }

    fn architecture(&self) -> Result<&str> {
        Err(takes_no_images())
    }

    fn compile<'a>(&self, _: &Image<'a>) -> Result<Binary<'a>> {
        Err(takes_no_images())
    }

    fn load(&self, _: &Binary<'_>) -> Result<Arc<dyn RawProgram>> {
        Err(takes_no_images())
    }
}

fn takes_no_images() -> Error {
    let what =
        "the CPU device runs only kernels from `#[offload_kernel]`; load images on `Device::gpu()`"
            .into();
    Error::Unsupported { what }
}

struct Memory(usize, Layout);

impl RawMemory for Memory {
    fn address(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0)
    }

    fn free(self: Box<Self>) -> Result<()> {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.address(), self.1) };
        Ok(())
    }
}

/// All earlier work is always done, so every event is complete.
struct Immediate;

impl RawQueue for Immediate {
    fn progress(&self, submitted: u64) -> Result<u64> {
        Ok(submitted)
    }

    unsafe fn copy(&self, from: Address, to: Address, bytes: usize) -> Result<()> {
        // SAFETY: the ranges are valid and disjoint, and on this device they are host memory.
        unsafe { ptr::copy_nonoverlapping(from.pointer, to.pointer, bytes) };
        Ok(())
    }

    unsafe fn zero_start(&self, address: *mut u8, bytes: usize) -> Result<usize> {
        // SAFETY: as above.
        unsafe { address.write_bytes(0, bytes) };
        Ok(bytes)
    }

    fn record(&self) -> Result<Arc<dyn RawEvent>> {
        Ok(Arc::new(Self))
    }

    fn wait_for(&self, _: &dyn RawEvent) -> Result<()> {
        Ok(())
    }

    fn call_host(&self, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        function();
        Ok(())
    }
}

impl RawEvent for Immediate {
    fn is_complete(&self) -> Result<bool> {
        Ok(true)
    }
}
