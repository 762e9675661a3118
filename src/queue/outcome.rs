//! How a piece of work ended.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::Ticket;
use crate::device::Verdict;
use crate::error::{Error, Result, write_to_stderr};
use crate::sync::thread::ThreadId;
use crate::sync::{Latch, Mutex, lock, thread_id};

/// The error of one launch, shared by all the work and data that depend on that launch.
pub(crate) struct Failure {
    pub(super) error: Error,
    /// The threads that have been given the error.
    told: Mutex<Vec<ThreadId>>,
}

impl Failure {
    /// The error, for the calling thread to return.
    pub(crate) fn report(&self) -> Error {
        let (mut told, thread) = (lock(&self.told), thread_id());
        if !told.contains(&thread) {
            told.push(thread);
        }
        self.error.clone()
    }

    pub(crate) fn is_known_here(&self) -> bool {
        self.is_known_to(thread_id())
    }

    pub(super) fn is_known_to(&self, thread: ThreadId) -> bool {
        lock(&self.told).contains(&thread)
    }

    pub(super) fn is_unknown(&self) -> bool {
        lock(&self.told).is_empty()
    }
}

impl Drop for Failure {
    fn drop(&mut self) {
        if self.is_unknown() {
            write_to_stderr(format_args!(
                "nothing waited for this error: {}",
                self.error
            ));
        }
    }
}

/// The outcomes of the work whose results some work used. It waits for all of these, so they are over when it is.
pub(super) type Inputs = SmallVec<[Arc<Outcome>; 2]>;

/// Work fails if one of its inputs has, or else by its own verdict.
pub(crate) struct Outcome {
    ticket: Ticket,
    /// Empty once it is settled.
    open: Latch<(Inputs, Option<Verdict>)>,
    is_settled: AtomicBool,
    /// Set before `is_settled`, if ever.
    failure: OnceLock<Arc<Failure>>,
}

impl Outcome {
    #[inline]
    pub(super) fn new(ticket: Ticket, inputs: Inputs, verdict: Option<Verdict>) -> Arc<Self> {
        Arc::new(Self {
            ticket,
            open: Latch::new((inputs, verdict)),
            is_settled: AtomicBool::new(false),
            failure: OnceLock::new(),
        })
    }

    /// Waits for the work, and gives its failure.
    pub(crate) fn wait(&self) -> Result<Option<Arc<Failure>>> {
        self.ticket.wait()?;
        Ok(self.settle().cloned())
    }

    /// The failure or the success, if the work is known to be over.
    #[inline]
    pub(super) fn peek(&self) -> Option<Option<&Arc<Failure>>> {
        self.settled()
            .or_else(|| self.ticket.is_done().then(|| self.settle()))
    }

    pub(super) fn has_succeeded(&self) -> bool {
        matches!(self.peek(), Some(None))
    }

    /// The work must be over, although its ticket may not know. A chain of inputs can be too long for recursion.
    pub(super) fn settle(&self) -> Option<&Arc<Failure>> {
        let mut open = Vec::<Arc<Self>>::new();
        while self.settled().is_none() {
            match open.last().map_or(self, Arc::as_ref).try_settle() {
                Err(input) => open.push(input),
                Ok(()) => drop(open.pop()),
            }
        }
        self.failure.get()
    }

    #[inline]
    fn settled(&self) -> Option<Option<&Arc<Failure>>> {
        let is_settled = self.is_settled.load(Ordering::Acquire);
        is_settled.then(|| self.failure.get())
    }

    /// Fails with an input that has to be settled first.
    fn try_settle(&self) -> Result<(), Arc<Self>> {
        let (inputs, verdict) = &mut *self.open.lock();
        if self.settled().is_some() {
            return Ok(());
        }
        let mut inherited = None;
        for input in &*inputs {
            inherited = inherited.or(input.settled().ok_or_else(|| input.clone())?);
        }
        // Its own failure would most likely be an echo of that one.
        let own = verdict.take().and_then(|verdict| verdict.give());
        let failure = inherited.cloned().or_else(|| {
            let told = Mutex::default();
            own.map(|error| Arc::new(Failure { error, told }))
        });
        if let Some(failure) = failure {
            self.failure.get_or_init(|| failure);
        }
        self.is_settled.store(true, Ordering::Release);
        inputs.clear();
        Ok(())
    }
}
