//! liboffload's queues and events.

#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicU8;
use std::sync::{Arc, Mutex};

use offload_rt_loader::{
    EventHandle, EventInfo, Memcpy, QueueHandle, Since22, Status, Vtable, call, info,
};

use super::beacon::{Beacon, Signals};
use super::liboffload::Gpu;
use crate::error::Result;
use crate::lock;
use crate::seam::{Address, MemoryKind, RawEvent, RawMemory, RawQueue};

/// Pinning takes a page at least.
const PAGE: usize = 4096;

pub(super) struct GpuQueue {
    gpu: &'static Gpu,
    pub handle: QueueHandle,
    /// On LLVM 21, with the address of a 1 on the device.
    beacon: Option<(Mutex<Beacon>, usize)>,
}

/// Bytes for beacons, which are never freed.
#[derive(Default)]
pub(super) struct Flags(Mutex<Vec<Flag>>);

struct Flag {
    flag: &'static AtomicU8,
    /// A 1 in pinned memory, and the byte on the device that it is to be copied to.
    one: (&'static AtomicU8, usize),
}

impl Flags {
    fn take(&self, gpu: &'static Gpu) -> Result<Flag> {
        if let Some(flag) = lock(&self.0).pop() {
            return Ok(flag);
        }
        let pinned = gpu.allocate(MemoryKind::Pinned, PAGE)?.address();
        let on_device = gpu
            .allocate(MemoryKind::Device, 1)?
            .address()
            .expose_provenance();
        // SAFETY: the memory is new, is never freed, and is reached only as atomics from here on.
        let [one, flags @ ..] = unsafe {
            pinned.write_bytes(1, PAGE);
            &*pinned.cast::<[AtomicU8; PAGE]>()
        };
        lock(&self.0).extend(flags.iter().map(|flag| Flag {
            flag,
            one: (one, on_device),
        }));
        self.take(gpu)
    }
}

impl GpuQueue {
    pub fn new(gpu: &'static Gpu, flags: &Flags) -> Result<Self> {
        let needs_beacon = gpu.library.vtable().since_22.is_none();
        let flag = needs_beacon.then(|| flags.take(gpu)).transpose()?;
        let mut queue = Self {
            gpu,
            handle: gpu.create_queue()?,
            beacon: None,
        };
        if let Some(Flag {
            flag,
            one: (one, on_device),
        }) = flag
        {
            // SAFETY: both bytes live for ever, and every copy writes a 1.
            unsafe {
                queue.copy(
                    on_host(one.as_ptr()),
                    queue.here(ptr::with_exposed_provenance_mut(on_device)),
                    1,
                )?
            };
            queue.beacon = Some((Mutex::new(Beacon::new(flag)), on_device));
        }
        Ok(queue)
    }

    /// An address on its own GPU.
    pub fn here(&self, pointer: *mut u8) -> Address {
        Address {
            pointer,
            gpu: Some(self.gpu.index),
        }
    }

    /// Makes a call that adds work to it.
    ///
    /// # Safety
    ///
    /// As for [`Gpu::call`].
    #[inline(always)]
    pub unsafe fn enqueue(
        &self,
        function: &'static str,
        make: impl FnOnce(&Vtable) -> Status,
    ) -> Result<()> {
        let mut beacon = self.beacon.as_ref().map(|(beacon, _)| lock(beacon));
        beacon.iter_mut().for_each(|beacon| beacon.note_work());
        // SAFETY: the status is liboffload's.
        unsafe { self.gpu.call(function, make) }.map_err(|error| self.gpu.explain_enqueue(error))
    }

    fn memcpy(&self, from: Address, to: Address, bytes: usize) -> Memcpy {
        Memcpy {
            queue: self.handle,
            to: (to.pointer.cast(), self.gpu.handle_of(to.gpu)),
            from: (from.pointer.cast(), self.gpu.handle_of(from.gpu)),
            bytes,
        }
    }
}

pub(super) fn on_host(pointer: *mut u8) -> Address {
    Address { pointer, gpu: None }
}

fn since_22(ol: &Vtable) -> &Since22 {
    ol.since_22.as_ref().expect("the queue has events")
}

impl RawQueue for GpuQueue {
    fn progress(&self, submitted: u64) -> Result<u64> {
        match &self.beacon {
            Some((beacon, _)) => lock(beacon).progress(self, submitted),
            None => Ok(if self.gpu.is_idle(self.handle)? {
                submitted
            } else {
                0
            }),
        }
    }

    unsafe fn copy(&self, from: Address, to: Address, bytes: usize) -> Result<()> {
        // SAFETY: the ranges outlast the copy, and the queue lives for ever.
        unsafe { self.enqueue("olMemcpy", |ol| ol.memcpy(self.memcpy(from, to, bytes))) }
    }

    unsafe fn zero_start(&self, address: *mut u8, bytes: usize) -> Result<usize> {
        // A plugin may read a pattern or a source after the call has returned, so it is a static.
        static ZEROS: [u8; 4096] = [0; 4096];
        let (zeros, seed) = (ZEROS.as_ptr().cast_mut(), bytes.min(ZEROS.len()));
        let can_fill = self.gpu.quirks.can_fill && self.gpu.library.vtable().since_22.is_some();
        // SAFETY: the range outlasts the work, and the seed is no longer than it or `ZEROS`, which is only read.
        unsafe {
            if !can_fill {
                return self
                    .copy(on_host(zeros), self.here(address), seed)
                    .map(|()| seed);
            }
            self.enqueue("olMemFill", |ol| {
                (since_22(ol).olMemFill)(self.handle, address.cast(), 1, zeros.cast(), bytes)
            })?;
        }
        Ok(bytes)
    }

    fn record(&self) -> Result<Arc<dyn RawEvent>> {
        let (gpu, mut handle) = (self.gpu, EventHandle::NULL);
        // SAFETY: the queue lives for ever.
        unsafe {
            gpu.call("olCreateEvent", |ol| {
                ol.create_event(self.handle, &mut handle)
            })
        }
        .map_err(|error| gpu.explain(error))?;
        Ok(Arc::new(GpuEvent { gpu, handle }))
    }

    fn wait_for(&self, event: &dyn RawEvent) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<GpuEvent>();
        let own = event.filter(|event| ptr::eq(event.gpu, self.gpu));
        let mut handle = own.expect("only the host waits for other devices").handle;
        // SAFETY: the event is alive, and of this GPU.
        unsafe {
            self.enqueue("olWaitEvents", |ol| {
                (since_22(ol).olWaitEvents)(self.handle, &mut handle, 1)
            })
        }
    }

    fn call_host(&self, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        unsafe extern "C" fn trampoline(function: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls once.
            unsafe { Box::from_raw(function.cast::<Box<dyn FnOnce()>>())() }
        }
        let function: Box<Box<dyn FnOnce()>> = Box::new(function);
        let function = Box::into_raw(function).cast();
        // SAFETY: the trampoline gets the box of its own type.
        unsafe {
            self.enqueue("olLaunchHostFunction", |ol| {
                (since_22(ol).olLaunchHostFunction)(self.handle, trampoline, function)
            })
        }
    }
}

impl Signals for GpuQueue {
    fn send(&self, flag: &'static AtomicU8) -> Result<()> {
        let (_, one) = self.beacon.as_ref().expect("its beacon is asking");
        let copy = self.memcpy(
            self.here(ptr::with_exposed_provenance_mut(*one)),
            on_host(flag.as_ptr()),
            1,
        );
        // SAFETY: both bytes live for ever, and the host reads the flag as an atomic.
        let sent = unsafe { self.gpu.call("olMemcpy", |ol| ol.memcpy(copy)) };
        // With no way to wait, nothing can be said of the work before it.
        sent.map_err(|error| self.gpu.lose(error))
    }

    fn check_for_fault(&self) -> Result<()> {
        self.gpu.check_for_fault()
    }

    fn on_idle(&self) -> Result<()> {
        // There is nothing left to wait for, so this returns at once.
        if self.gpu.quirks.frees_on_wait {
            self.gpu.is_idle(self.handle)?;
        }
        Ok(())
    }
}

struct GpuEvent {
    gpu: &'static Gpu,
    handle: EventHandle,
}

impl RawEvent for GpuEvent {
    fn is_complete(&self) -> Result<bool> {
        let get = self.gpu.library.vtable().common.olGetEventInfo;
        // SAFETY: the event is alive, its queue lives for ever, and the property is a bool.
        unsafe {
            info("olGetEventInfo", false, |size, value| {
                get(self.handle, EventInfo::IS_COMPLETE, size, value)
            })
        }
        .map_err(|error| self.gpu.lose(error))
    }
}

impl Drop for GpuEvent {
    fn drop(&mut self) {
        let Self { gpu, handle } = *self;
        if gpu.health.check_alive().is_ok() {
            // SAFETY: only this has the handle. Drivers keep an event that a queue waits for.
            let result = unsafe {
                call("olDestroyEvent", || {
                    (gpu.library.vtable().common.olDestroyEvent)(handle)
                })
            };
            gpu.health.defer(result.map_err(|error| gpu.explain(error)));
        }
    }
}
