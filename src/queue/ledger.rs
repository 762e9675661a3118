//! The outcomes of a queue's work, and the failures among them that its waits have yet to report.

use std::collections::VecDeque;
use std::sync::Arc;

use super::backlog::Backlog;
use super::pending::Lessee;
use super::work::Outcomes;
use super::{Access, Failure, Outcome, Stream, Ticket, Use};
use crate::device::Verdict;
use crate::error::Result;
use crate::sync::thread::ThreadId;
use crate::sync::{Latch, Mutex, lock, thread_id};

/// A queue that nobody waits for lets go of all but this many failures.
const MAX_FAILURES: usize = 256;

#[derive(Default)]
pub(crate) struct Ledger(Latch<Books>);

#[derive(Default)]
struct Books {
    /// It has neither work nor leases while anything is open.
    backlog: Backlog,
    open: Open,
    failed: Vec<Failed>,
}

/// What has been recorded and is not known to be over, oldest first.
#[derive(Default)]
struct Open(VecDeque<(Ticket, Item)>);

enum Item {
    /// With the thread that submitted it.
    Work(Arc<Outcome>, ThreadId),
    /// The outcome of data, which no wait reports on.
    Data(Arc<Outcome>),
    Checkpoint(Arc<Failures>),
}

struct Failed {
    number: u64,
    failure: Arc<Failure>,
    /// It stays until this thread has waited, whoever else does.
    launcher: ThreadId,
    /// Whether another thread's wait has covered it.
    is_passed: bool,
}

type Failures = Mutex<Vec<Arc<Failure>>>;

/// The failures that a queue had yet to report when it reached some point.
pub(crate) struct Checkpoint {
    pub ticket: Ticket,
    ledger: &'static Ledger,
    failures: Arc<Failures>,
}

impl Ledger {
    /// Whether work with these uses can be [deferred](Self::defer), for which it leases their memory if it can.
    #[inline(always)]
    pub(super) fn lease(&'static self, stream: &Stream, uses: &[Use<'_>]) -> bool {
        can_defer(stream, uses) || self.lease_more(stream, uses)
    }

    fn lease_more(&'static self, stream: &Stream, uses: &[Use<'_>]) -> bool {
        // Such a device's work has to be recorded before its buffers are asked whether they are sound.
        if stream.device.capabilities().queue_depth == 0 || uses.iter().any(is_atomic) {
            return false;
        }
        let mut books = self.0.lock();
        books.settle(stream);
        books.open.0.is_empty() && books.backlog.lease(self, stream, uses)
    }

    /// Puts the work that has just been submitted into the backlog. Gives its verdict back if the leases have ended.
    #[inline(always)]
    pub(super) fn defer(
        &self,
        stream: &'static Stream,
        uses: &[Use<'_>],
        verdict: Option<Verdict>,
    ) -> Result<(), Option<Verdict>> {
        let mut books = self.0.lock();
        if !books.open.0.is_empty() || !uses.iter().all(|it| it.pending.is_leased_to(stream)) {
            return Err(verdict);
        }
        books.backlog.push(stream.tail(), uses, verdict);
        if books.backlog.has_passed(stream.done()) {
            books.settle(stream);
        }
        Ok(())
    }

    /// Keeps the outcomes of this thread's work until that is over.
    pub(super) fn add_work(&self, ticket: Ticket, outcomes: Outcomes) {
        let mut books = self.0.lock();
        books.flush();
        books.open.add_work(ticket, outcomes, thread_id());
        books.settle(ticket.stream);
    }

    /// Waits for the work. Fails with the first failure in it that is this thread's, or that no wait has covered.
    pub(crate) fn wait(&self, ticket: Ticket) -> Result<()> {
        ticket.wait()?;
        let mut books = self.0.lock();
        books.settle(ticket.stream);
        if books.failed.is_empty() {
            return Ok(());
        }
        let (thread, mut due) = (thread_id(), Vec::new());
        books.failed.retain_mut(|it| {
            let (is_covered, is_own) = (it.number <= ticket.number, it.launcher == thread);
            if is_covered && (is_own || !it.is_passed) {
                it.is_passed = true;
                due.push(it.failure.clone());
            }
            !(is_covered && is_own)
        });
        report_first(&due)
    }

    pub(crate) fn checkpoint(&'static self, ticket: Ticket) -> Checkpoint {
        let failures = Arc::<Failures>::default();
        let mut books = self.0.lock();
        books.flush();
        books.open.add(ticket, Item::Checkpoint(failures.clone()));
        books.settle(ticket.stream);
        Checkpoint {
            ticket,
            ledger: self,
            failures,
        }
    }

    /// Ends a queue whose work is over. A failure that no event or buffer holds is dropped.
    pub(super) fn close(&self, stream: &Stream) {
        let mut books = self.0.lock();
        books.settle(stream);
        books.flush();
        books.failed.clear();
    }
}

impl Lessee for Ledger {
    fn try_give_back(&self) -> bool {
        self.0.try_lock().map(|mut books| books.flush()).is_some()
    }
}

/// Threads may change atomics at once, so work on those cannot tell afterwards what its inputs were.
#[inline]
fn is_atomic(it: &Use<'_>) -> bool {
    matches!(it.access, Access::Atomic(_))
}

#[inline(always)]
fn can_defer(stream: &Stream, uses: &[Use<'_>]) -> bool {
    uses.iter()
        .all(|it| it.pending.is_leased_to(stream) && !is_atomic(it))
}

impl Open {
    fn add_work(&mut self, ticket: Ticket, outcomes: Outcomes, launcher: ThreadId) {
        if let Some(outcome) = outcomes.own {
            self.add(ticket, Item::Work(outcome, launcher));
        }
        if let Some(outcome) = outcomes.of_data {
            self.add(ticket, Item::Data(outcome));
        }
    }

    fn add(&mut self, ticket: Ticket, item: Item) {
        // Another thread's later work may have come first. That is rare, and `insert` is slow even at the end.
        let is_earlier = |(open, _): &(Ticket, Item)| open.number <= ticket.number;
        if self.0.back().is_none_or(is_earlier) {
            self.0.push_back((ticket, item));
        } else {
            self.0
                .insert(self.0.partition_point(is_earlier), (ticket, item));
        }
    }
}

impl Books {
    fn flush(&mut self) {
        self.backlog
            .flush(|ticket, outcomes, launcher| self.open.add_work(ticket, outcomes, launcher));
    }

    /// Takes out all that is known to be over, in its order.
    fn settle(&mut self, stream: &Stream) {
        let done = stream.done();
        if !self.backlog.retire(done) {
            self.flush();
        }
        while let Some((ticket, item)) = self.open.0.pop_front_if(|(it, _)| it.number <= done) {
            match item {
                Item::Work(outcome, launcher) => {
                    if let Some(failure) = outcome.settle() {
                        self.note(ticket.number, failure.clone(), launcher);
                    }
                }
                Item::Data(outcome) => _ = outcome.settle(),
                Item::Checkpoint(failures) => {
                    let before = self.failed.iter().filter(|it| it.number <= ticket.number);
                    lock(&failures).extend(before.map(|it| it.failure.clone()));
                }
            }
        }
    }

    #[cold]
    fn note(&mut self, number: u64, failure: Arc<Failure>, launcher: ThreadId) {
        self.failed
            .retain(|it| !it.failure.is_known_to(it.launcher));
        // A loop that goes on with spoiled data passes one failure on from launch to launch.
        let is_repeat = |last: &Failed| {
            Arc::ptr_eq(&last.failure, &failure) && last.launcher == launcher && !last.is_passed
        };
        if self.failed.last().is_some_and(is_repeat) {
            return;
        }
        self.failed.truncate(MAX_FAILURES - 1);
        self.failed.push(Failed {
            number,
            failure,
            launcher,
            is_passed: false,
        });
    }
}

impl Checkpoint {
    /// Waits for the work, and fails with the first failure that is news to this thread.
    pub(crate) fn wait(&self) -> Result<()> {
        self.ticket.wait()?;
        self.ledger.0.lock().settle(self.ticket.stream);
        report_first(&lock(&self.failures))
    }
}

/// Passes over those that this thread has had. Any that read like the first count as reported with it.
fn report_first(failures: &[Arc<Failure>]) -> Result<()> {
    let mut first = None;
    for failure in failures.iter().filter(|it| !it.is_known_here()) {
        if first.as_ref().is_none_or(|first| *first == failure.error) {
            first = Some(failure.report());
        }
    }
    first.map_or(Ok(()), Err)
}
