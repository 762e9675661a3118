//! Queues, events and host calls.

use std::ffi::c_void;

use super::{CallError, Gpu, Runtime, call, call_for, info};
use crate::image::Vendor;
use crate::sys::Versioned;
use crate::sys::types::{self, EventInfo, HostCallback, QueueHandle, QueueInfo};

/// A point in a queue. The queue must outlive it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventHandle {
    /// `None` if the work before it was already done when it was recorded.
    pending: Option<types::EventHandle>,
    queue: QueueHandle,
    vendor: Vendor,
}

impl Runtime {
    /// Queues are never destroyed: LLVM 21 would leak their streams.
    pub unsafe fn create_queue(&self, gpu: &Gpu) -> Result<QueueHandle, CallError> {
        // SAFETY: the device is a GPU, never the host's.
        call_for("olCreateQueue", QueueHandle::NULL, |queue| unsafe {
            (self.common().olCreateQueue)(gpu.handle, queue)
        })
    }

    /// LLVM 21 cannot tell, and waits until the answer is yes.
    pub unsafe fn queue_is_idle(&self, queue: QueueHandle) -> Result<bool, CallError> {
        if let Versioned::V21(ol) = &self.library.vtable().versioned {
            // SAFETY: the caller vouches for the queue.
            return call("olWaitQueue", || unsafe { (ol.olWaitQueue)(queue) }).map(|()| true);
        }
        // SAFETY: as above, and the property is a bool.
        info("olGetQueueInfo", false, |size, value| unsafe {
            (self.common().olGetQueueInfo)(queue, QueueInfo::EMPTY, size, value)
        })
    }

    /// On LLVM 21 this waits for the queue.
    pub unsafe fn record_event(
        &self,
        gpu: &Gpu,
        queue: QueueHandle,
    ) -> Result<EventHandle, CallError> {
        let mut event = types::EventHandle::NULL;
        // SAFETY: the caller vouches for the queue.
        call("olCreateEvent", || unsafe {
            self.dialect().record_event(queue, &mut event)
        })?;
        Ok(EventHandle {
            pending: (event != types::EventHandle::NULL).then_some(event),
            queue,
            vendor: gpu.vendor,
        })
    }

    pub unsafe fn destroy_event(&self, event: EventHandle) -> Result<(), CallError> {
        let Some(event) = event.pending else {
            return Ok(());
        };
        // SAFETY: the caller has finished with the event.
        call("olDestroyEvent", || unsafe {
            (self.common().olDestroyEvent)(event)
        })
    }

    /// On AMD this is only true once the work after the event is done too.
    pub unsafe fn event_is_complete(&self, event: EventHandle) -> Result<bool, CallError> {
        let Some(pending) = event.pending else {
            return Ok(true);
        };
        // The AMD plugin says yes whenever the queue has a stream, and no whenever it has none.
        if event.vendor == Vendor::Amd {
            // SAFETY: the caller keeps the event's queue alive.
            return unsafe { self.queue_is_idle(event.queue) };
        }
        // SAFETY: the caller vouches for the event and its queue, and the property is a bool.
        info("olGetEventInfo", false, |size, value| unsafe {
            (self.common().olGetEventInfo)(pending, EventInfo::IS_COMPLETE, size, value)
        })
    }

    /// Makes later work in `queue` wait for `event`, which must be of the same vendor.
    pub unsafe fn wait_event(
        &self,
        queue: QueueHandle,
        event: EventHandle,
    ) -> Result<(), CallError> {
        let Some(mut event) = event.pending else {
            return Ok(());
        };
        let wait = self.since_22("olWaitEvents")?.olWaitEvents;
        // SAFETY: the caller vouches for the queue and the event.
        call("olWaitEvents", || unsafe { wait(queue, &mut event, 1) })
    }

    /// Unsupported on LLVM 21. `callback` runs on a driver's thread and must not call the runtime.
    pub unsafe fn call_host(
        &self,
        queue: QueueHandle,
        callback: HostCallback,
        data: *mut c_void,
    ) -> Result<(), CallError> {
        let enqueue = self.since_22("olLaunchHostFunction")?.olLaunchHostFunction;
        // SAFETY: the caller vouches for the queue, and for the callback with its data.
        call("olLaunchHostFunction", || unsafe {
            enqueue(queue, callback, data)
        })
    }
}
