//! Ordered streams of work, and tickets that name a point in one.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::device::Gpu;
use super::fault::Faults;
use super::{Backend, Device, Marker};
use crate::error::{Error, Result};
use crate::loader::{CallError, QueueHandle};
use crate::lock::lock;

/// Work that runs in the order of its submission. The CPU device runs it inside each call.
///
/// Streams are reused and never destroyed, so a [`Ticket`] or an event needs no owner.
pub(crate) struct Stream {
    pub device: &'static Device,
    /// Tells the streams of one device apart in a trace.
    pub number: usize,
    pub(super) queue: Option<QueueHandle>,
    submitted: AtomicU64,
    completed: AtomicU64,
    pub(super) faults: Faults,
}

/// The work submitted to a stream up to some moment.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub stream: &'static Stream,
    pub(super) number: u64,
}

/// A stream that has one user for now. Dropping it waits for the stream.
pub(crate) struct Lease(&'static Stream);

#[derive(Default)]
pub(super) struct Streams {
    all: Mutex<Vec<&'static Stream>>,
    free: Mutex<Vec<&'static Stream>>,
}

impl Streams {
    pub(super) fn all(&self) -> Vec<&'static Stream> {
        lock(&self.all).clone()
    }
}

impl Device {
    /// An idle stream.
    pub(crate) fn lease_stream(&'static self) -> Result<Lease> {
        self.check()?;
        if let Some(stream) = lock(&self.streams.free).pop() {
            return Ok(Lease(stream));
        }
        // SAFETY: the device is a GPU.
        let queue = self
            .gpu
            .map(|gpu| unsafe { gpu.runtime.create_queue(gpu.facts) });
        let queue = queue.transpose().map_err(|error| self.explain(error))?;
        let mut all = lock(&self.streams.all);
        let stream = Box::leak(Box::new(Stream {
            device: self,
            number: all.len(),
            queue,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            faults: Faults::default(),
        }));
        all.push(stream);
        Ok(Lease(stream))
    }
}

impl Deref for Lease {
    type Target = &'static Stream;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let device = self.0.device;
        if device.check_alive().is_ok() {
            device.defer(self.0.tail().wait());
            lock(&device.streams.free).push(self.0);
        }
    }
}

impl Stream {
    /// All that has been submitted so far.
    #[inline]
    pub(crate) fn tail(&'static self) -> Ticket {
        Ticket {
            stream: self,
            number: self.submitted.load(Ordering::Acquire),
        }
    }

    /// Makes a call that adds work to a GPU's queue.
    #[inline]
    pub(super) fn submit(
        &self,
        enqueue: impl FnOnce(Gpu, QueueHandle) -> Result<(), CallError>,
    ) -> Result<()> {
        let result = self
            .driver()
            .map_or(Ok(()), |(gpu, queue)| enqueue(gpu, queue));
        // After the call, so that an idle queue has passed every number drawn before it was asked.
        // A failed call counts too, since part of its work may be queued.
        self.submitted.fetch_add(1, Ordering::AcqRel);
        result.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: CallError) -> Error {
        match self.device.properties.backend {
            // A failed call leaves a signal in the stream that never completes.
            Backend::Amdgpu if !error.is_unsupported() => self.device.lose(error),
            _ => self.device.explain(error),
        }
    }

    #[inline]
    pub(super) fn driver(&self) -> Option<(Gpu, QueueHandle)> {
        self.device.gpu.zip(self.queue)
    }

    /// Makes the work submitted from now on wait for `ticket`.
    pub(crate) fn follow(&'static self, ticket: Ticket) -> Result<()> {
        if ticket.is_in(self) || ticket.is_checked() || self.faults.follows(ticket) {
            return Ok(());
        }
        self.follow_marker(&Marker::new(ticket.stream)?)
    }

    /// Makes the work submitted from now on wait for `marker`.
    pub(crate) fn follow_marker(&'static self, marker: &Marker) -> Result<()> {
        if marker.ticket.is_in(self) {
            return Ok(());
        }
        // liboffload would take another vendor's event for one of its own.
        if marker.ticket.stream.device != self.device {
            return marker.wait();
        }
        let pending = marker.event.filter(|_| !marker.ticket.is_done());
        self.submit(|gpu, queue| match pending {
            // SAFETY: the event is alive, and of this device.
            Some(event) => unsafe { gpu.runtime.wait_event(queue, event) },
            None => Ok(()),
        })?;
        self.faults.note_upstream(self.tail(), marker.ticket);
        Ok(())
    }

    /// Calls `function` once the work submitted so far is done, unless the device faults first.
    /// It may run on a driver's thread, where it must neither panic nor use a device.
    pub(crate) fn call(&'static self, function: impl FnOnce() + Send + 'static) -> Result<()> {
        self.notify(function)?;
        self.submit(|_, _| Ok(()))
    }

    /// Like [`call`](Self::call), but later tickets need not wait for `function` itself.
    pub(super) fn notify<F: FnOnce() + Send + 'static>(&'static self, function: F) -> Result<()> {
        unsafe extern "C" fn trampoline<F: FnOnce()>(function: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls once.
            unsafe { Box::from_raw(function.cast::<F>())() }
        }
        let Some((gpu, queue)) = self.driver().filter(|(gpu, _)| gpu.runtime.can_call_host())
        else {
            return self.tail().finish().map(|()| function());
        };
        let function = Box::into_raw(Box::new(function)).cast();
        // SAFETY: the trampoline gets the box of its own type.
        unsafe { gpu.runtime.call_host(queue, trampoline::<F>, function) }
            .map_err(|error| self.explain(error))
    }
}

impl Ticket {
    #[inline]
    pub(crate) fn is_in(self, stream: &Stream) -> bool {
        ptr::eq(self.stream, stream)
    }

    /// Whether the work is known to be done, without asking the driver.
    #[inline]
    pub(crate) fn is_done(self) -> bool {
        self.stream.completed.load(Ordering::Acquire) >= self.number
    }

    pub(super) fn mark_done(self) {
        self.stream
            .completed
            .fetch_max(self.number, Ordering::AcqRel);
    }
}
