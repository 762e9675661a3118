//! The queued work that uses a buffer or a program, and the failures that have spoiled its contents.

use std::collections::BTreeMap;
use std::ops::{DerefMut, Range};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::ledger::Item;
use super::outcome::Inputs;
use super::{Failure, Outcome, Queue, Stream, Ticket};
use crate::device::Verdict;
use crate::error::Result;
use crate::sync::{Mutex, lock, thread_id};

/// Ticks whenever work is recorded. Work that began later than a record has seen it, and waits for it.
static CLOCK: AtomicU64 = AtomicU64::new(0);

/// What work does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// It writes without reading the old contents.
    Overwrite,
    /// It changes atomics of this many bytes, which other threads may hold too.
    Atomic(usize),
}

impl Access {
    #[inline]
    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }

    /// Whether memory that `failure` has spoiled fails such an access.
    ///
    /// A write may read too, but a thread that has had the error is taken to be replacing the contents.
    pub(crate) fn suffers(self, failure: &Failure) -> bool {
        match self {
            Self::Read | Self::Atomic(_) => true,
            Self::Write => !failure.is_known_here(),
            Self::Overwrite => false,
        }
    }
}

/// One operand of a piece of work.
pub(crate) struct Use<'a> {
    pub pending: &'a Pending,
    /// Failures spoil only the addresses that were written. Work is ordered by the whole.
    pub addresses: Range<usize>,
    pub access: Access,
}

#[derive(Default)]
pub(crate) struct Pending {
    state: Mutex<State>,
    /// Whether the contents have been found to come from no failed work, since they were last written.
    is_sound: AtomicBool,
}

#[derive(Default)]
struct State {
    /// More than one only if threads have written atomics at once.
    writers: Vec<Record>,
    /// Since the last write, by the address of their stream.
    readers: BTreeMap<usize, Record>,
    /// The work that the contents come from, unless it is known to have succeeded.
    origins: Vec<Origin>,
}

#[derive(Clone, Copy)]
struct Record {
    ticket: Ticket,
    began: u64,
    recorded: u64,
}

#[derive(Clone)]
struct Origin {
    addresses: Range<usize>,
    outcome: Arc<Outcome>,
    recorded: u64,
}

/// Has `submit` add work to `queue`, after the work that conflicts with its uses, which then remember it.
///
/// Gives its outcome, unless it cannot fail. `writes_more` says that it writes memory besides these.
#[inline]
pub(crate) fn enqueue(
    queue: &Queue,
    uses: &[Use<'_>],
    writes_more: bool,
    submit: impl FnOnce() -> Result<Option<Verdict>>,
) -> Result<Option<Arc<Outcome>>> {
    let Queue { stream, ledger, .. } = *queue;
    stream.begin(footprint(uses))?;
    let began = CLOCK.load(Ordering::Acquire);
    let outputs = uses.iter().filter(|it| it.access.writes()).count() + usize::from(writes_more);
    let (mut inputs, mut carried) = (Inputs::new(), Inputs::new());
    for it in uses {
        // Atomics that are all that it writes stay spoiled, but nothing else is harmed by them.
        let is_apart = outputs == 1 && matches!(it.access, Access::Atomic(_));
        let origins = if is_apart { &mut carried } else { &mut inputs };
        for ticket in it.inspect(Some(stream), origins) {
            stream.follow(ticket)?;
        }
    }

    let verdict = submit().inspect_err(|_| {
        // Part of it may be queued.
        uses.iter().for_each(|it| drop(it.record(stream, began)));
    })?;
    let verdict = renew_known_failure(&mut inputs, verdict);
    let (tail, can_fail) = (stream.tail(), verdict.is_some() || !inputs.is_empty());
    let outcome = can_fail.then(|| Outcome::new(tail, inputs, verdict));
    if let Some(outcome) = outcome.clone() {
        ledger.add(tail, Item::Work(outcome, thread_id()));
    }
    let mut origin = outcome.clone();
    if !carried.is_empty() {
        carried.extend(origin);
        let data = Outcome::new(tail, carried, None);
        ledger.add(tail, Item::Data(data.clone()));
        origin = Some(data);
    }
    for it in uses {
        let (mut state, recorded) = it.record(stream, began);
        if it.access.writes() {
            state.forget_origins(&it.addresses, began);
            state.origins.extend(origin.clone().map(|outcome| Origin {
                addresses: it.addresses.clone(),
                outcome,
                recorded,
            }));
        }
    }
    Ok(outcome)
}

/// To use data whose error this thread has had is a new failure, which waits must not pass over as known.
#[inline]
fn renew_known_failure(inputs: &mut Inputs, verdict: Option<Verdict>) -> Option<Verdict> {
    let mut known = None;
    inputs.retain(|input| {
        let failure = input.peek().flatten().filter(|it| it.is_known_here());
        failure.map(|it| known.get_or_insert(it.report())).is_none()
    });
    match known {
        Some(error) => Some(Box::new(|| verdict.and_then(|own| own()).or(Some(error)))),
        None => verdict,
    }
}

#[inline]
fn footprint(uses: &[Use<'_>]) -> u64 {
    let hash = |it: &Use<'_>| {
        let key = (ptr::from_ref(it.pending).addr() as u64) << 1 | u64::from(it.access.writes());
        let mixed = key.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mixed ^ mixed >> 32
    };
    let memory = uses.iter().filter(|it| !it.addresses.is_empty());
    memory.map(hash).fold(0, u64::wrapping_add)
}

impl<'a> Use<'a> {
    /// Waits until the host may make this access, and has `access` make it. Fails if it would use spoiled contents.
    pub(crate) fn on_host<T>(&self, access: impl FnOnce() -> Result<T>) -> Result<T> {
        let (began, mut origins) = (CLOCK.load(Ordering::Acquire), Inputs::new());
        let conflicts = self.inspect(None, &mut origins);
        conflicts.into_iter().try_for_each(Ticket::wait)?;
        let mut failures = origins.iter().filter_map(Outcome::settle);
        if let Some(failure) = failures.find(|failure| self.access.suffers(failure)) {
            return Err(failure.report());
        }
        let result = access()?;
        if self.access.writes() {
            lock(&self.pending.state).forget_origins(&self.addresses, began);
        }
        Ok(result)
    }

    /// The work that it must wait for, as work on `stream` or as the host. Adds that whose failure it would suffer.
    #[inline]
    fn inspect(&self, stream: Option<&'static Stream>, origins: &mut Inputs) -> Vec<Ticket> {
        let mut state = lock(&self.pending.state);
        state.origins.retain(|origin| {
            let failure = origin.outcome.peek();
            let matters = match &failure {
                Some(Some(failure)) => self.access.suffers(failure),
                Some(None) => return false,
                None => self.access != Access::Overwrite,
            };
            if matters && overlap(&origin.addresses, &self.addresses) {
                origins.push(origin.outcome.clone());
            }
            true
        });
        // A stream that has read since a write is behind that write already.
        let last_read = stream.and_then(|stream| state.readers.get(&key(stream)));
        let seen = last_read.map_or(0, |read| read.began);
        let mut conflicts = Vec::new();
        let mut consider = |&Record { ticket, .. }| {
            if stream.is_none_or(|stream| !ticket.is_in(stream)) && !ticket.is_done() {
                ticket.note_wait();
                conflicts.push(ticket);
            }
        };
        let writers = state.writers.iter().filter(|write| write.recorded >= seen);
        writers.for_each(&mut consider);
        if self.access.writes() {
            state.readers.values().for_each(consider);
        }
        conflicts
    }

    /// Notes that what `stream` holds so far makes this use. Gives the time of that.
    #[inline]
    fn record(
        &self,
        stream: &'static Stream,
        began: u64,
    ) -> (impl DerefMut<Target = State> + use<'a>, u64) {
        let mut state = lock(&self.pending.state);
        let record = Record {
            ticket: stream.tail(),
            began,
            recorded: CLOCK.fetch_add(1, Ordering::AcqRel),
        };
        if self.access.writes() {
            // Whoever waits for this write waits for all that it followed.
            let is_unseen = |old: &Record| old.recorded >= began && !old.ticket.is_in(stream);
            state.writers.retain(is_unseen);
            state.readers.retain(|_, old| is_unseen(old));
            state.writers.push(record);
            self.pending.is_sound.store(false, Ordering::Relaxed);
        } else {
            state.readers.insert(key(stream), record);
        }
        (state, record.recorded)
    }
}

impl Pending {
    /// One load, which gives `false` until [`check_if_sound`](Self::check_if_sound) has found otherwise.
    #[cfg(not(offload_device))]
    #[inline]
    pub(crate) fn is_sound(&self) -> bool {
        self.is_sound.load(Ordering::Relaxed)
    }

    /// For a device that does its work inside each call. It gives a failure to nobody, so waits still return that.
    #[cfg(not(offload_device))]
    pub(crate) fn check_if_sound(&self) {
        let origins = lock(&self.state).origins.clone();
        origins.iter().for_each(|it| drop(it.outcome.settle()));
        let state = lock(&self.state);
        let is_sound = (state.origins.iter()).all(|it| matches!(it.outcome.peek(), Some(None)));
        self.is_sound.store(is_sound, Ordering::Relaxed);
    }

    /// For memory whose contents no longer matter.
    pub(crate) fn forget_failures(&self) {
        // They are printed when dropped, which should not happen under the lock.
        let origins = std::mem::take(&mut lock(&self.state).origins);
        drop(origins);
    }

    /// Waits for all of it.
    pub(crate) fn wait(&self) -> Result<()> {
        let all = Use {
            pending: self,
            addresses: 0..0,
            access: Access::Overwrite,
        };
        all.on_host(|| Ok(()))
    }
}

impl State {
    /// Forgets where these addresses had their contents from at the time `began`.
    #[inline]
    fn forget_origins(&mut self, addresses: &Range<usize>, began: u64) {
        let mut remains = Vec::new();
        self.origins.retain(|origin| {
            let old = &origin.addresses;
            if origin.recorded >= began || !overlap(old, addresses) {
                return true;
            }
            let sides = [old.start..addresses.start, addresses.end..old.end];
            let sides = sides.into_iter().filter(|side| !side.is_empty());
            remains.extend(sides.map(|addresses| Origin {
                addresses,
                ..origin.clone()
            }));
            false
        });
        self.origins.append(&mut remains);
    }
}

fn key(stream: &Stream) -> usize {
    ptr::from_ref(stream).addr()
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
