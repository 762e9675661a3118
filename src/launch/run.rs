//! A launch, from its checks to its results.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use offload_rt_image::Param;
use smallvec::SmallVec;

use super::definition::KernelDef;
use super::operand::Data;
use super::{Operand, Shape, spans};
use crate::device::{CheckedShape, Device, LoadedKernel, RawArgument, RawLaunch};
use crate::error::Result;
use crate::memory::{DeviceData, HostData, Mapping, RangeLock, retry_after_trim};
use crate::queue::{self, Access, Outcome, Pending, Queue, Stream, Use};
use crate::trace::{self, Activity, Interval, Trace};

/// A kernel may work in pinned host memory only if a thread makes at most this many accesses, as
/// each can take a round trip over the link.
const IN_PLACE_ACCESSES: u32 = 32;
/// Accesses that cost less than setting up a copy, however small the data.
const FREE_ACCESSES: u64 = 4096;

/// Launches with up to this many arguments allocate no lists for them.
pub(super) const USUAL_ARGUMENTS: usize = 8;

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
#[derive(Clone, Copy)]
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
    pub(super) fn with<'b>(self, operands: &'b [Operand<'b>]) -> Launch<'b>
    where
        'a: 'b,
    {
        Launch { operands, ..self }
    }

    /// Queues it. With host data it waits for the queue, and then for the launch.
    #[inline]
    pub(crate) fn enqueue(self, queue: &Queue) -> Result<()> {
        queue.device().check_owns("kernel", self.device)?;
        if self.host_data().next().is_some() {
            return queue.stream.tail().wait().and_then(|()| self.run());
        }
        let Some(shape) = self.check()? else {
            return Ok(());
        };
        // So that a queue holds few logs at a time.
        if self.kernel.has_log {
            queue.stream.tail().wait()?;
        }
        match trace::active() {
            None => self.submit(queue, shape, None).map(drop),
            Some(trace) => self.submit_traced(queue, shape, trace),
        }
    }

    /// Launches, waits, and copies back what the kernel may have written.
    pub(crate) fn run(self) -> Result<()> {
        let is_copied = !self.device.capabilities().shares_host_memory;
        let atomics = self
            .host_data()
            .filter(|it| is_copied && matches!(it.access(), Access::Atomic(_)));
        self.device.health().check_alive()?;
        let _turn = HOST_ATOMICS.lock(atomics.map(HostData::addresses).collect());
        // SAFETY: the result is finished within this call.
        let running = unsafe { self.start()? };
        running.map_or(Ok(()), |mapping| mapping.finish(self.host_data()))
    }

    /// Uploads the host data and launches. An empty grid has nothing to finish.
    ///
    /// # Safety
    ///
    /// The host data stays lent while the result lives.
    pub(crate) unsafe fn start(self) -> Result<Option<Mapping>> {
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
        self,
        mut mapping: Mapping,
        shape: CheckedShape,
        writes_host_data: bool,
    ) -> Result<Mapping> {
        let trace = trace::active().map(|trace| (trace, Instant::now()));
        mapping.outcome =
            self.submit(mapping.queue(), shape, Some((&mapping, writes_host_data)))?;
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
    pub(super) fn host_data(self) -> impl Iterator<Item = &'a HostData<'a>> {
        self.with_parts().filter_map(Operand::on_host)
    }

    #[inline]
    fn buffers(self) -> impl Iterator<Item = &'a DeviceData<'a>> {
        self.with_parts().filter_map(Operand::on_device)
    }

    #[inline]
    fn with_parts(self) -> impl Iterator<Item = &'a Operand<'a>> {
        self.operands.iter().flat_map(Operand::with_parts)
    }

    /// `None` if it has nothing to do.
    #[inline]
    pub(super) fn check(self) -> Result<Option<CheckedShape>> {
        self.device.health().check()?;
        for buffer in self.buffers() {
            self.device.check_owns("buffer", buffer.device)?;
        }
        let mut shape = self.shape;
        if let Signature::Declared(def) = self.signature {
            def.check(self.operands)?;
            shape = shape.with_shared_bytes(def.shared_bytes(shape.shared_bytes()));
        }
        shape.check(self.device, self.kernel)
    }

    /// The amounts of small data that this kernel should use in pinned host memory, with no copy.
    ///
    /// That pays when it touches each word about once, which only code without loops can promise.
    /// Atomics over the link would be slow, and on some systems not atomic.
    pub(super) fn in_place_bytes(self, shape: CheckedShape) -> Range<usize> {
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

    /// Orders the launch after the work on its buffers, launches it, and has the buffers remember it.
    #[inline]
    fn submit(
        self,
        queue: &Queue,
        shape: CheckedShape,
        mapping: Option<(&Mapping, bool)>,
    ) -> Result<Option<Arc<Outcome>>> {
        let (mapping, writes_host_data) = (mapping.map(|it| it.0), mapping.is_some_and(|it| it.1));
        let locate = |operand: &Operand<'_>| match &operand.data {
            Data::Device(data) => data.address(),
            Data::Host(data) => mapping
                .expect("host data has a mapping")
                .address_of(&data.addresses()),
            Data::Placed(address, _) => std::ptr::with_exposed_provenance_mut(*address),
            Data::Value(_) => unreachable!("a value is passed itself"),
        };
        // `collect` and `extend` would take twice as long.
        let mut uses = SmallVec::<[_; USUAL_ARGUMENTS]>::new();
        self.buffers().for_each(|buffer| uses.push(buffer.as_use()));
        let patched = spans::patch(self.operands, locate);
        let mut arguments = SmallVec::<[_; USUAL_ARGUMENTS]>::new();
        let fields = match self.signature {
            Signature::Declared(def) => {
                def.bind(self.operands, &patched, self.shape.shared_bytes(), locate)
                    .for_each(|argument| arguments.push(argument));
                None
            }
            Signature::Fields(fields, program) => {
                let pointer = |operand| RawArgument::Memory(locate(operand), [0; 2], 0);
                arguments.extend(self.operands.iter().map(|it| {
                    it.as_value()
                        .map_or_else(|| pointer(it), RawArgument::Value)
                }));
                uses.extend(program.map(|pending| Use {
                    pending,
                    addresses: 0..0,
                    access: Access::Read,
                }));
                Some(fields)
            }
        };
        let (stream, launch) = (
            queue.stream,
            RawLaunch {
                shape,
                arguments: &arguments,
                fields,
            },
        );
        // SAFETY: the kernel is sound for these operands, and the stream follows the work on them. Their owners, the
        // mapping and the program wait for it, and its outcome asks for the verdict only then.
        queue::enqueue(queue, &uses, writes_host_data, || unsafe {
            // Few launches have such a buffer, and the list is quicker to search than the operands.
            if uses.iter().any(|it| it.access == Access::Overwrite) {
                self.buffers()
                    .try_for_each(|buffer| buffer.zero_if_overwritten(stream))?;
            }
            trace::count_launch();
            // The launch's report may have to be allocated.
            retry_after_trim(self.device, || {
                stream.submit(|raw| self.kernel.raw.launch(raw, launch))
            })
        })
    }

    /// Has the stream time the launch, so that queues still overlap under a trace.
    #[cold]
    fn submit_traced(
        self,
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
        self.submit(queue, shape, None)?;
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
