//! A launch, from its checks to its results.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use offload_rt_image::Param;
use smallvec::SmallVec;

use super::binding::{Binding, USUAL_ARGUMENTS};
use super::definition::KernelDef;
use super::operand::Data;
use super::{Operand, Shape, spans};
use crate::device::{CheckedShape, Device, LoadedKernel, RawLaunch, RawQueue, Verdict};
use crate::error::Result;
use crate::memory::{DeviceData, HostData, Mapping, Mirrors, RangeLock, retry_after_trim};
use crate::queue::{self, Access, OnHost, Outcome, Pending, Queue, Stream, Use};
use crate::trace::{self, Activity, Interval, Trace};

/// A kernel may work in pinned host memory only if a thread makes at most this many accesses, as
/// each can take a round trip over the link.
const IN_PLACE_ACCESSES: u32 = 32;
/// Accesses that cost less than setting up a copy, however small the data.
const FREE_ACCESSES: u64 = 4096;

/// A GPU changes a copy of host atomics, so two launches at once would undo each other.
pub(super) static HOST_ATOMICS: RangeLock = RangeLock::new();

/// How a kernel takes its operands.
#[derive(Clone, Copy)]
pub(crate) enum Signature<'a> {
    /// It is from `#[offload_kernel]`.
    Declared(&'static KernelDef),
    /// It is from another compiler. Each operand goes to one of these fields, memory as a pointer. Its program
    /// remembers the launch, unless that lives for ever.
    Fields(&'a [Param], Option<&'a Pending>),
}

/// A launch that is known to be sound.
pub(crate) struct Launch<'a> {
    pub(super) device: Device,
    kernel: &'a LoadedKernel,
    signature: Signature<'a>,
    shape: Shape,
    pub(super) operands: &'a [Operand<'a>],
}

impl<'a> Launch<'a> {
    /// # Safety
    ///
    /// The kernel is loaded on `device`, and the operands fit it in number and size. It is sound for them and for
    /// this shape, and leaves valid elements where it writes.
    #[inline]
    pub(crate) unsafe fn new(
        device: Device,
        kernel: &'a LoadedKernel,
        signature: Signature<'a>,
        shape: Shape,
        operands: &'a [Operand<'a>],
    ) -> Self {
        Self {
            device,
            kernel,
            signature,
            shape,
            operands,
        }
    }

    /// With the same arguments in another form, and after them any buffers that they lead to.
    pub(super) fn with<'b>(&self, operands: &'b [Operand<'b>]) -> Launch<'b>
    where
        'a: 'b,
    {
        Launch { operands, ..*self }
    }

    /// Queues it. With host data it waits for the queue, and then for the launch.
    pub(crate) fn enqueue(&self, queue: &Queue) -> Result<()> {
        queue.device().check_owns("kernel", self.device)?;
        let mut binding = Binding::new(self.shape);
        self.bind(&mut binding)?;
        // SAFETY: that is its binding.
        unsafe { self.enqueue_bound(queue, &mut binding) }
    }

    /// All down to the executor is inlined, as each return from a call that the driver ran inside takes about 10 ns.
    ///
    /// # Safety
    ///
    /// The queue is of its device, and the binding of its operands and its shape.
    #[inline(always)]
    pub(super) unsafe fn enqueue_bound(
        &self,
        queue: &Queue,
        binding: &mut Binding<'_>,
    ) -> Result<()> {
        if binding.has_host_data {
            return queue.stream.tail().wait().and_then(|()| self.run());
        }
        let Some(shape) = self.check_shape(binding)? else {
            return Ok(());
        };
        // So that a queue holds few logs at a time.
        if self.kernel.has_log {
            queue.stream.tail().wait()?;
        }
        match trace::active() {
            None if binding.has_spans || self.kernel.has_log => {
                self.submit(queue, shape, None, None).map(drop)
            }
            None => self.submit_bound(queue, &shape, binding, None),
            Some(trace) => self.submit_traced(queue, shape, trace),
        }
    }

    /// Launches, waits, and copies back what the kernel may have written.
    pub(crate) fn run(&self) -> Result<()> {
        let is_copied = !self.device.capabilities().shares_host_memory;
        let is_output = |data: &HostData<'_>| data.access() == Access::Overwrite;
        if !(is_copied
            || Mirrors::exist()
            || self.host_data().any(is_output)
            || trace::active().is_some())
        {
            return self.run_unmapped();
        }
        let atomics = self
            .host_data()
            .filter(|it| is_copied && matches!(it.access(), Access::Atomic(_)));
        self.device.health().check_alive()?;
        let _turn = HOST_ATOMICS.lock(atomics.map(HostData::addresses).collect());
        // SAFETY: the result is finished within this call.
        let running = unsafe { self.start()? };
        running.map_or(Ok(()), |mapping| mapping.finish(self.host_data()))
    }

    /// For a device that uses the host data where it is, when a mapping would have nothing to do.
    fn run_unmapped(&self) -> Result<()> {
        let Some(shape) = self.check()? else {
            return Ok(());
        };
        let writes = self.host_data().any(|data| data.access().writes());
        let outcome = self.submit(&Queue::new(&self.device)?, shape, None, Some(writes))?;
        let failure = outcome.as_deref().map_or(Ok(None), Outcome::wait)?;
        failure.map_or(Ok(()), |it| Err(it.report()))
    }

    /// Uploads the host data and launches. An empty grid has nothing to finish.
    ///
    /// # Safety
    ///
    /// The host data stays lent while the result lives.
    pub(crate) unsafe fn start(&self) -> Result<Option<Mapping>> {
        let Some(shape) = self.check()? else {
            return Ok(None);
        };
        let data: SmallVec<[_; USUAL_ARGUMENTS]> = self.host_data().collect();
        // SAFETY: the mapping goes into the result.
        let mut mapping = unsafe { Mapping::plan(self.device, &data, self.in_place_bytes(shape))? };
        mapping.upload()?;
        let writes = data.iter().any(|datum| datum.access().writes());
        self.submit_mapped(mapping, shape, writes).map(Some)
    }

    /// Launches behind the uploads.
    pub(super) fn submit_mapped(
        &self,
        mut mapping: Mapping,
        shape: CheckedShape,
        writes_host_data: bool,
    ) -> Result<Mapping> {
        let trace = trace::active().map(|trace| (trace, Instant::now()));
        let (queue, written) = (mapping.queue(), Some(writes_host_data));
        mapping.outcome = self.submit(queue, shape, Some(&mapping), written)?;
        if let Some((trace, start)) = trace {
            let (name, stream) = (&self.kernel.name, mapping.queue().stream);
            stream.tail().wait()?;
            record_kernel(trace, name, stream, start);
            mapping
                .uploads()
                .for_each(|span| trace.note_upload(name, span.start, span.len()));
        }
        Ok(mapping)
    }

    #[inline]
    pub(super) fn host_data(&self) -> impl Iterator<Item = &'a HostData<'a>> + use<'a> {
        self.with_parts().filter_map(Operand::on_host)
    }

    #[inline]
    fn buffers(&self) -> impl Iterator<Item = &'a DeviceData<'a>> + use<'a> {
        self.with_parts().filter_map(Operand::on_device)
    }

    #[inline]
    fn with_parts(&self) -> impl Iterator<Item = &'a Operand<'a>> + use<'a> {
        self.operands.iter().flat_map(Operand::with_parts)
    }

    /// `None` if it has nothing to do.
    pub(super) fn check(&self) -> Result<Option<CheckedShape>> {
        self.device.health().check()?;
        let mut binding = Binding::new(self.shape);
        self.bind(&mut binding)?;
        self.check_shape(&binding)
    }

    /// Fails if an operand does not fit, or is of another device.
    fn bind<'b>(&self, binding: &mut Binding<'b>) -> Result<()>
    where
        'a: 'b,
    {
        let (device, operands) = (self.device, self.operands);
        match self.signature {
            Signature::Declared(def) => binding.add_declared(device, def, operands),
            Signature::Fields(_, program) => {
                let program = program.map(|pending| Use::new(pending, 0..0, Access::Read));
                binding.uses.extend(program);
                binding.add_foreign(device, operands)
            }
        }
    }

    #[inline(always)]
    fn check_shape(&self, binding: &Binding<'_>) -> Result<Option<CheckedShape>> {
        let shape = self.shape.with_shared_bytes(binding.shared_bytes);
        shape.check(self.device, self.kernel)
    }

    /// The amounts of small data that this kernel should use in pinned host memory, with no copy.
    ///
    /// That pays when it touches each word about once, which only code without loops can promise.
    /// Atomics over the link would be slow, and on some systems not atomic.
    pub(super) fn in_place_bytes(&self, shape: CheckedShape) -> Range<usize> {
        let behaviour = self.kernel.entry.behaviour;
        let simple = behaviour.filter(|code| {
            !code.atomics && !code.loops && code.memory_accesses <= IN_PLACE_ACCESSES
        });
        simple.map_or(0..0, |code| {
            let accesses = shape.threads().saturating_mul(code.memory_accesses.into());
            // At most two accesses, a read and a write, for each four bytes.
            let least_bytes = accesses.saturating_sub(FREE_ACCESSES).saturating_mul(2);
            usize::try_from(least_bytes).unwrap_or(usize::MAX)..usize::MAX
        })
    }

    /// `writes_host_data` is `None` unless the caller wants the outcome, which there is if the launch can fail.
    fn submit(
        &self,
        queue: &Queue,
        shape: CheckedShape,
        mapping: Option<&Mapping>,
        writes_host_data: Option<bool>,
    ) -> Result<Option<Arc<Outcome>>> {
        let locate = |operand: &Operand<'_>| match &operand.data {
            Data::Device(data) => data.address(),
            Data::Host(data) => match mapping {
                Some(mapping) => mapping.address_of(&data.addresses()),
                None => ptr::with_exposed_provenance_mut(data.addresses().start),
            },
            Data::Placed(address, _) => ptr::with_exposed_provenance_mut(*address),
            Data::Value(_) => unreachable!("a value is passed itself"),
        };
        let patched = spans::patch(self.operands, locate);
        let mut binding = Binding::new(self.shape);
        self.bind(&mut binding)?;
        binding.complete(self.operands, &patched, locate);
        // Printing can wait for any time, which must not hold up those who want a leased buffer.
        let (is_written, mut outcome) = (
            writes_host_data.or(self.kernel.has_log.then_some(false)),
            None,
        );
        let on_host = is_written.map(|is_written| OnHost {
            is_written,
            outcome: &mut outcome,
        });
        self.submit_bound(queue, &shape, &mut binding, on_host)?;
        Ok(outcome)
    }

    /// Orders the launch after the work on its buffers, launches it, and has the buffers remember it.
    #[inline(always)]
    fn submit_bound(
        &self,
        queue: &Queue,
        shape: &CheckedShape,
        binding: &mut Binding<'_>,
        on_host: Option<OnHost<'_>>,
    ) -> Result<()> {
        let fields = match self.signature {
            Signature::Declared(_) => None,
            Signature::Fields(fields, _) => Some(fields),
        };
        let (stream, launch) = (
            queue.stream,
            RawLaunch {
                shape,
                arguments: &binding.arguments,
                fields,
            },
        );
        // SAFETY: the stream follows the work on the operands. Their owners, the mapping and the program wait for the
        // launch, and the queue asks for the verdict only then.
        queue::enqueue(
            queue,
            &mut binding.uses,
            on_host,
            #[inline(always)]
            || unsafe { self.submit_raw(stream, launch, binding.has_output) },
        )
    }

    /// # Safety
    ///
    /// The stream follows all work on the operands, and the rest is as for `RawKernel::launch`.
    #[inline(always)]
    unsafe fn submit_raw(
        &self,
        stream: &'static Stream,
        launch: RawLaunch<'_>,
        has_output: bool,
    ) -> Result<Option<Verdict>> {
        if has_output {
            for buffer in self.buffers() {
                // SAFETY: the launch's uses are about to be recorded.
                unsafe { buffer.zero_if_overwritten(stream)? };
            }
        }
        // SAFETY: the kernel is sound for these operands.
        let call = |raw: &dyn RawQueue| unsafe { self.kernel.raw.launch(raw, launch) };
        // The launch's report may have to be allocated.
        retry_after_trim(
            self.device,
            #[inline(always)]
            || stream.submit(call),
        )
    }

    /// Has the stream time the launch, so that queues still overlap under a trace.
    #[cold]
    fn submit_traced(
        &self,
        queue: &Queue,
        shape: CheckedShape,
        trace: &'static Trace,
    ) -> Result<()> {
        let (name, stream, started) = (
            self.kernel.name.clone(),
            queue.stream,
            Arc::new(OnceLock::new()),
        );
        let start = started.clone();
        stream.call(move || _ = start.set(Instant::now()))?;
        self.submit(queue, shape, None, None)?;
        stream.call(move || record_kernel(trace, &name, stream, *started.get_or_init(Instant::now)))
    }
}

fn record_kernel(trace: &Trace, name: &str, stream: &Stream, start: Instant) {
    let (activity, device) = (Activity::Kernel(name), stream.device.label());
    trace.record(&Interval {
        activity,
        device,
        stream: stream.number,
        start,
        end: Instant::now(),
    });
}
