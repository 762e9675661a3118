//! Work that its buffers have not been told of yet.
//!
//! Most launches are in loops, where one queue has its buffers to itself and nothing fails. Recording each would be in vain.
//! So a queue leases buffers that are at rest, and only lists its work on them. What succeeds leaves the list without a
//! trace. If something fails, or anyone else wants one of the buffers, the rest is recorded as if it had just been submitted.

use std::mem;
use std::ops::Range;

use super::pending::Lessee;
use super::work::{Outcomes, Work};
use super::{Access, Pending, Stream, Ticket, Use};
use crate::device::Verdict;
use crate::sync::thread::ThreadId;
use crate::sync::thread_id;

#[derive(Default)]
pub(super) struct Backlog {
    /// Each knows its place here.
    leased: Vec<Pending>,
    /// Oldest first.
    entries: Vec<Entry>,
    /// Those of all entries, in their order.
    uses: Vec<ListedUse>,
    /// How many of each have succeeded, and wait to be removed. A `VecDeque` takes twice as long to add to.
    retired: (usize, usize),
}

struct Entry {
    ticket: Ticket,
    verdict: Option<Verdict>,
    launcher: ThreadId,
    uses: usize,
}

struct ListedUse {
    place: usize,
    addresses: Range<usize>,
    access: Access,
}

impl Backlog {
    /// Leases what `lessee`, whose backlog this is, does not hold yet. Says whether it now holds all.
    pub(super) fn lease(
        &mut self,
        lessee: &'static dyn Lessee,
        stream: &Stream,
        uses: &[Use<'_>],
    ) -> bool {
        uses.iter()
            .filter(|it| !it.pending.is_leased_to(stream))
            .all(|it| {
                let is_granted = it.pending.lease(lessee, stream, self.leased.len());
                self.leased.extend(is_granted.then(|| it.pending.clone()));
                is_granted
            })
    }

    /// Lists work of this thread, all of whose memory is leased.
    pub(super) fn push(&mut self, ticket: Ticket, uses: &[Use<'_>], verdict: Option<Verdict>) {
        for it in uses {
            self.uses.push(ListedUse {
                place: it.pending.place(),
                addresses: it.addresses.clone(),
                access: it.access,
            });
        }
        let launcher = thread_id();
        self.entries.push(Entry {
            ticket,
            verdict,
            launcher,
            uses: uses.len(),
        });
    }

    #[inline]
    pub(super) fn has_passed(&self, done: u64) -> bool {
        self.entries
            .get(self.retired.0)
            .is_some_and(|it| it.ticket.number <= done)
    }

    /// Forgets the work up to the number `done`, which is over. Stops at a failure, and gives `false` then.
    pub(super) fn retire(&mut self, done: u64) -> bool {
        while self.has_passed(done) {
            let entry = &mut self.entries[self.retired.0];
            if let Some(error) = entry.verdict.take().and_then(|verdict| verdict.give()) {
                entry.verdict = Some(Box::new(move || Some(error)));
                return false;
            }
            self.retired = (self.retired.0 + 1, self.retired.1 + entry.uses);
        }
        if self.retired.0 > self.entries.len() / 2 {
            self.remove_retired();
        }
        true
    }

    fn remove_retired(&mut self) {
        let (entries, uses) = mem::take(&mut self.retired);
        self.entries.drain(..entries);
        self.uses.drain(..uses);
    }

    /// Records all the work, gives its outcomes to `add`, and ends the leases.
    pub(super) fn flush(&mut self, mut add: impl FnMut(Ticket, Outcomes, ThreadId)) {
        if self.entries.is_empty() && self.leased.is_empty() {
            return;
        }
        self.remove_retired();
        let (mut listed, mut uses) = (self.uses.drain(..), Vec::new());
        for entry in self.entries.drain(..) {
            uses.clear();
            uses.extend(
                listed
                    .by_ref()
                    .take(entry.uses)
                    .map(|it| Use::of_lessee(&self.leased[it.place], it.addresses, it.access)),
            );
            // It has no conflicts, as no other stream has touched these.
            let work = Work::inspect(entry.ticket.stream, &mut uses, false);
            add(
                entry.ticket,
                work.record(entry.ticket, &uses, entry.verdict),
                entry.launcher,
            );
        }
        self.leased.drain(..).for_each(|it| it.end_lease());
    }
}
