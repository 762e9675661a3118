//! The kernels that may be running, and what messages need to know about each.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use offload_rt_image::notes::KernelNote;
use offload_rt_kernel::report::{DESCRIBED, OUT_OF_STACK, Record};

use crate::config;
use crate::error::{Error, with_thread};
use crate::lock;
use crate::seam::RawVerdict;

/// The kernels that one GPU has loaded.
#[derive(Default)]
pub(super) struct Kernels(Mutex<Vec<Weak<Tracker>>>);

impl Kernels {
    pub(super) fn register(&self, kernel: Tracker) -> Arc<Tracker> {
        let (mut kernels, kernel) = (lock(&self.0), Arc::new(kernel));
        if kernels.len() == kernels.capacity() {
            kernels.retain(|kernel| kernel.strong_count() > 0);
        }
        kernels.push(Arc::downgrade(&kernel));
        kernel
    }

    /// The error for a fault, which any kernel in flight may have caused.
    pub(super) fn blame(&self, device: &str, mut fault: String) -> Error {
        let mut in_flight: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        in_flight.retain(|kernel| kernel.in_flight.load(Ordering::Relaxed) > 0);
        // Only kernels from `#[offload_kernel]` check their stacks.
        if in_flight.iter().any(|kernel| kernel.recurses) {
            fault += " (if a kernel recursed too deeply, set OFFLOAD_RT_STACK to more)";
        }
        let mut kernels: Vec<_> = in_flight.iter().map(|kernel| kernel.name.clone()).collect();
        kernels.sort();
        kernels.dedup();
        Error::DeviceLost {
            device: device.into(),
            fault,
            kernels,
        }
    }
}

/// Counts a kernel's launches.
pub(super) struct Tracker {
    pub name: String,
    recurses: bool,
    note: Option<Arc<KernelNote>>,
    in_flight: AtomicUsize,
}

/// A launch without a report that is not known to be over.
pub(super) struct InFlight(Arc<Tracker>);

impl Tracker {
    pub(super) fn new(name: String, recurses: bool, note: Option<Arc<KernelNote>>) -> Self {
        Self {
            name,
            recurses,
            note,
            in_flight: AtomicUsize::new(0),
        }
    }

    /// For a kernel whose launches have reports. They all hold one lock for this, which spares them an atomic addition.
    #[inline]
    pub(super) fn count(&self, change: isize) {
        let count = self.in_flight.load(Ordering::Relaxed);
        self.in_flight
            .store(count.wrapping_add_signed(change), Ordering::Relaxed);
    }

    /// The error that a thread of a launch has written.
    pub(super) fn error(&self, record: &Record) -> Error {
        let (kernel, panic) = (self.name.clone(), &record.panic);
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (file, [line, column], message) = match panic.written {
            OUT_OF_STACK => {
                let overflow = |bytes| Error::StackOverflow { kernel, bytes };
                return config::stack_bytes().map_or_else(|error| error, overflow);
            }
            DESCRIBED => match self.note.as_ref().and_then(|it| it.message(record.message)) {
                Some(message) => {
                    let [file, line, column, message] = message.show(&record.values);
                    (
                        file,
                        [line, column].map(|it| it.parse().unwrap_or(0)),
                        message,
                    )
                }
                None => (String::new(), [0; 2], WITHOUT_NOTES.into()),
            },
            _ => (
                text(panic.file()),
                [panic.line, panic.column],
                text(panic.message()),
            ),
        };
        let message = with_thread(&message, record.block, record.thread);
        Error::KernelPanic {
            kernel,
            file,
            line,
            column,
            message,
        }
    }
}

const WITHOUT_NOTES: &str =
    "the place and the message are in the container that this code was taken out of";

impl InFlight {
    #[inline]
    pub(super) fn new(tracker: &Arc<Tracker>) -> Self {
        tracker.in_flight.fetch_add(1, Ordering::Relaxed);
        Self(tracker.clone())
    }
}

/// It can only fault.
impl RawVerdict for InFlight {
    fn give(self: Box<Self>) -> Option<Error> {
        None
    }
}

impl Drop for InFlight {
    #[inline]
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, Ordering::Relaxed);
    }
}
