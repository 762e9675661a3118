//! The outcomes of a queue's work, and the failures among them that its waits have yet to report.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Failure, Outcome, Ticket};
use crate::error::Result;
use crate::sync::thread::ThreadId;
use crate::sync::{Mutex, lock, thread_id};

/// A queue that nobody waits for lets go of all but this many failures.
const MAX_FAILURES: usize = 256;

#[derive(Default)]
pub(crate) struct Ledger(Mutex<Books>);

#[derive(Default)]
struct Books {
    /// What is not known to be over, oldest first.
    open: VecDeque<(Ticket, Item)>,
    failed: Vec<Failed>,
}

pub(super) enum Item {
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
    /// Keeps an item until the work up to `ticket` is over.
    #[inline]
    pub(super) fn add(&self, ticket: Ticket, item: Item) {
        let mut books = lock(&self.0);
        // Another thread's later work may have come first. That is rare, and `insert` is slow even at the end.
        let is_earlier = |(open, _): &(Ticket, Item)| open.number <= ticket.number;
        if books.open.back().is_none_or(is_earlier) {
            books.open.push_back((ticket, item));
        } else {
            let place = books.open.partition_point(is_earlier);
            books.open.insert(place, (ticket, item));
        }
        books.settle();
    }

    /// Waits for the work. Fails with the first failure in it that is this thread's, or that no wait has covered.
    pub(crate) fn wait(&self, ticket: Ticket) -> Result<()> {
        ticket.wait()?;
        let mut books = lock(&self.0);
        books.settle();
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
        self.add(ticket, Item::Checkpoint(failures.clone()));
        Checkpoint {
            ticket,
            ledger: self,
            failures,
        }
    }

    /// Ends a queue whose work is over. A failure that no event or buffer holds is dropped.
    pub(super) fn close(&self) {
        let mut books = lock(&self.0);
        books.settle();
        books.failed.clear();
    }
}

impl Books {
    #[inline]
    fn settle(&mut self) {
        while let Some((ticket, item)) = self.open.pop_front_if(|(ticket, _)| ticket.is_done()) {
            match item {
                Item::Work(outcome, launcher) => {
                    if let Some(failure) = outcome.settle() {
                        self.note(ticket.number, failure, launcher);
                    }
                }
                Item::Data(outcome) => drop(outcome.settle()),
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
        lock(&self.ledger.0).settle();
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
