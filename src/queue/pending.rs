//! The queued work that uses a buffer or a program, and the failures that have spoiled its contents.

use std::ops::{DerefMut, Range};
use std::panic::RefUnwindSafe;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::outcome::Inputs;
use super::{Access, Outcome, Stream, Ticket};
use crate::error::Result;
use crate::sync::{AtomicU64, Latch, thread};

/// One operand of a piece of work.
pub(crate) struct Use<'a> {
    pub(super) pending: &'a Pending,
    /// Failures spoil only the addresses that were written. Work is ordered by the whole.
    pub(super) addresses: Range<usize>,
    pub(super) access: Access,
    /// The [`State::clock`] when it was inspected. It has seen all that was recorded before then.
    began: u64,
    /// Whether its work comes after all that it has seen.
    pub(super) is_ordered: bool,
    /// Whether it is made by the one that has leased the memory, which need not wait for the lease to end.
    is_of_lessee: bool,
}

/// One that uses memory without recording that, while nobody else wants it.
pub(super) trait Lessee: Sync + RefUnwindSafe {
    /// Records its uses and ends its leases, unless it is busy. Once those have ended, it may stay busy for any time.
    fn try_give_back(&self) -> bool;
}

/// What inspecting some uses has found.
#[derive(Default)]
pub(super) struct Findings {
    /// The work that they must wait for.
    pub conflicts: Vec<Ticket>,
    /// The work whose failure they would suffer.
    pub inputs: Inputs,
    /// Whether any part of their memory is known to be spoiled. Otherwise no input is.
    pub has_failure: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Pending(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The address of the lessee's stream, or 0. This and its place in the lessee's list change with [`State::lessee`].
    leased_to: AtomicU64,
    place: AtomicUsize,
    state: Latch<State>,
    /// Whether the contents have been found to come from no failed work, since they were last written.
    is_sound: AtomicBool,
}

#[derive(Default)]
pub(super) struct State {
    lessee: Option<&'static dyn Lessee>,
    /// Ticks whenever a use is recorded.
    clock: u64,
    /// More than one only if a write has not followed the one before.
    writers: Vec<Record>,
    /// Each stream's last read since the last write, sorted by the address of the stream.
    readers: Vec<Record>,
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

impl<'a> Use<'a> {
    #[inline]
    pub(crate) fn new(pending: &'a Pending, addresses: Range<usize>, access: Access) -> Self {
        Self {
            pending,
            addresses,
            access,
            began: 0,
            is_ordered: true,
            is_of_lessee: false,
        }
    }

    pub(super) fn of_lessee(pending: &'a Pending, addresses: Range<usize>, access: Access) -> Self {
        Self {
            is_of_lessee: true,
            ..Self::new(pending, addresses, access)
        }
    }

    /// Waits until the host may make this access, and has `access` make it. Fails if it would use spoiled contents.
    pub(crate) fn on_host<T>(mut self, access: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut found = Findings::default();
        self.inspect(None, &mut found);
        found.conflicts.into_iter().try_for_each(Ticket::wait)?;
        let mut failures = found.inputs.iter().filter_map(|input| input.settle());
        if let Some(failure) = failures.find(|failure| self.access.suffers(failure)) {
            return Err(failure.report());
        }
        let result = access()?;
        if self.access.writes() {
            self.state().forget_origins(&self);
        }
        Ok(result)
    }

    /// Looks at the work before it, as work on `stream` or as the host.
    pub(super) fn inspect(&mut self, stream: Option<&'static Stream>, found: &mut Findings) {
        let state = &mut *self.state();
        self.began = state.clock;
        let mut has_success = false;
        for origin in &state.origins {
            let matters = match origin.outcome.peek() {
                None => self.access != Access::Overwrite,
                Some(None) => {
                    has_success = true;
                    false
                }
                Some(Some(failure)) => {
                    found.has_failure = true;
                    self.access.suffers(failure)
                }
            };
            if matters && overlap(&origin.addresses, &self.addresses) {
                found.inputs.push(origin.outcome.clone());
            }
        }
        if has_success {
            state.origins.retain(|it| !it.outcome.has_succeeded());
        }
        let is_elsewhere = |it: &Record| {
            stream.is_none_or(|stream| !it.ticket.is_in(stream)) && !it.ticket.is_done()
        };
        let mut wait_for = |it: &Record| {
            it.ticket.note_wait();
            found.conflicts.push(it.ticket);
        };
        for write in &state.writers {
            if is_elsewhere(write) && stream.is_none_or(|it| !state.has_read_since(it, write)) {
                wait_for(write);
            }
        }
        if self.access.writes() {
            let readers = state.readers.iter();
            readers.filter(|it| is_elsewhere(it)).for_each(wait_for);
        }
    }

    /// Notes that the work up to `ticket` makes this use.
    pub(super) fn record(&self, ticket: Ticket) -> impl DerefMut<Target = State> + use<'a> {
        let mut state = self.state();
        let record = Record {
            ticket,
            began: if self.is_ordered { self.began } else { 0 },
            recorded: state.clock,
        };
        state.clock += 1;
        if self.access.writes() {
            state.add_writer(record);
            self.pending.0.is_sound.store(false, Ordering::Relaxed);
        } else {
            match state.find_reader(ticket.stream) {
                // Threads that share a stream may get here in either order.
                Ok(index) if state.readers[index].ticket.number > ticket.number => {}
                Ok(index) => state.readers[index] = record,
                Err(index) => state.readers.insert(index, record),
            }
        }
        state
    }

    fn state(&self) -> impl DerefMut<Target = State> + use<'a> {
        self.pending.state(self.is_of_lessee)
    }
}

impl Pending {
    /// With all uses recorded in it, unless the lessee asks.
    fn state(&self, is_for_lessee: bool) -> impl DerefMut<Target = State> {
        loop {
            let state = self.0.state.lock();
            let Some(lessee) = state.lessee.filter(|_| !is_for_lessee) else {
                return state;
            };
            drop(state);
            if !lessee.try_give_back() {
                thread::yield_now();
            }
        }
    }

    /// Grants a lease if the memory is at rest: no other stream has work on it, and its contents are known to be sound.
    pub(super) fn lease(&self, lessee: &'static dyn Lessee, stream: &Stream, place: usize) -> bool {
        let state = &mut *self.0.state.lock();
        let is_ordered = |it: &Record| it.ticket.is_in(stream) || it.ticket.is_done();
        let is_at_rest = state.lessee.is_none()
            && state.writers.iter().chain(&state.readers).all(is_ordered)
            && state.origins.iter().all(|it| it.outcome.has_succeeded());
        if is_at_rest {
            state.origins.clear();
            state.readers.retain(|it| !it.ticket.is_done());
            state.lessee = Some(lessee);
            self.0.place.store(place, Ordering::Relaxed);
            self.0.leased_to.store(key(stream), Ordering::Relaxed);
        }
        is_at_rest
    }

    pub(super) fn end_lease(&self) {
        let mut state = self.0.state.lock();
        self.0.leased_to.store(0, Ordering::Relaxed);
        state.lessee = None;
    }

    #[inline]
    pub(super) fn is_leased_to(&self, stream: &Stream) -> bool {
        self.0.leased_to.load(Ordering::Relaxed) == key(stream)
    }

    /// The one that it was given with its lease.
    #[inline]
    pub(super) fn place(&self) -> usize {
        self.0.place.load(Ordering::Relaxed)
    }

    /// One load, which gives `false` until [`check_if_sound`](Self::check_if_sound) has found otherwise.
    #[cfg(not(offload_device))]
    #[inline]
    pub(crate) fn is_sound(&self) -> bool {
        self.0.is_sound.load(Ordering::Relaxed)
    }

    /// For a device that does its work inside each call. It gives a failure to nobody, so waits still return that.
    #[cfg(not(offload_device))]
    pub(crate) fn check_if_sound(&self) {
        let origins = self.state(false).origins.clone();
        origins.iter().for_each(|it| _ = it.outcome.settle());
        let state = self.state(false);
        let is_sound = (state.origins.iter()).all(|it| it.outcome.has_succeeded());
        self.0.is_sound.store(is_sound, Ordering::Relaxed);
    }

    /// For memory whose contents no longer matter.
    pub(crate) fn forget_failures(&self) {
        // They are printed when dropped, which should not happen under the lock.
        let origins = std::mem::take(&mut self.state(false).origins);
        drop(origins);
    }

    /// Waits for all of it.
    pub(crate) fn wait(&self) -> Result<()> {
        Use::new(self, 0..0, Access::Overwrite).on_host(|| Ok(()))
    }
}

impl State {
    /// Notes where the addresses of the write that has just been recorded have their contents from.
    #[inline]
    pub(super) fn set_origin(&mut self, write: &Use<'_>, outcome: Option<&Arc<Outcome>>) {
        self.forget_origins(write);
        if let Some(outcome) = outcome {
            self.origins.push(Origin {
                addresses: write.addresses.clone(),
                outcome: outcome.clone(),
                recorded: self.clock - 1,
            });
        }
    }

    /// Forgets where the addresses of a write had their contents from when it began.
    #[inline]
    fn forget_origins(&mut self, write: &Use<'_>) {
        let new = &write.addresses;
        let is_replaced = |old: &Origin| old.recorded < write.began && overlap(&old.addresses, new);
        // Most writes are of the same range as the one before.
        self.origins
            .pop_if(|old| old.addresses == *new && is_replaced(old));
        if !self.origins.iter().any(is_replaced) {
            return;
        }
        let replaced: Vec<_> = self.origins.extract_if(.., |it| is_replaced(it)).collect();
        for old in replaced {
            let sides = [old.addresses.start..new.start, new.end..old.addresses.end];
            let sides = sides.into_iter().filter(|side| !side.is_empty());
            self.origins.extend(sides.map(|addresses| Origin {
                addresses,
                ..old.clone()
            }));
        }
    }

    /// Whoever waits for a write waits for all that it followed, so that is forgotten.
    #[inline]
    fn add_writer(&mut self, write: Record) {
        let is_unseen = |old: &Record| match old.ticket.is_in(write.ticket.stream) {
            true => old.ticket.number > write.ticket.number,
            false => old.recorded >= write.began,
        };
        self.writers.retain(is_unseen);
        self.readers.retain(is_unseen);
        self.writers.push(write);
    }

    /// Such a stream is behind the write already.
    fn has_read_since(&self, stream: &Stream, write: &Record) -> bool {
        let index = self.find_reader(stream);
        index.is_ok_and(|index| self.readers[index].began > write.recorded)
    }

    #[inline]
    fn find_reader(&self, stream: &Stream) -> Result<usize, usize> {
        self.readers
            .binary_search_by_key(&key(stream), |it| key(it.ticket.stream))
    }
}

#[inline]
fn key(stream: &Stream) -> u64 {
    ptr::from_ref(stream).addr() as u64
}

#[inline]
pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
