//! The queued work that uses a buffer or a program.

use std::sync::Mutex;

use crate::backend::{Stream, Ticket};
use crate::error::Result;
use crate::lock::lock;

/// For each stream, its last work that reads the resource and its last that writes it.
#[derive(Default)]
pub(crate) struct Uses(Mutex<Vec<Use>>);

#[derive(Clone, Copy)]
struct Use {
    ticket: Ticket,
    writes: bool,
}

impl Uses {
    /// Makes `stream` wait for the work on other streams that conflicts with a new use.
    #[inline]
    pub(crate) fn order(&self, stream: &'static Stream, writes: bool) -> Result<()> {
        let foreign = self.conflicting(writes, |ticket| !ticket.is_in(stream));
        foreign
            .into_iter()
            .try_for_each(|ticket| stream.follow(ticket))
    }

    /// Notes that what `stream` holds so far uses the resource.
    #[inline]
    pub(crate) fn record(&self, stream: &'static Stream, writes: bool) {
        let mut uses = lock(&self.0);
        let is_superseded = |old: &Use| old.ticket.is_in(stream) && old.writes == writes;
        uses.retain(|old| !old.ticket.is_checked() && !is_superseded(old));
        uses.push(Use {
            ticket: stream.tail(),
            writes,
        });
    }

    /// Waits until the host may read the resource, or write it.
    pub(crate) fn wait(&self, writes: bool) -> Result<()> {
        self.conflicting(writes, |_| true)
            .into_iter()
            .try_for_each(Ticket::wait)
    }

    /// Waits for all uses before a drop. A kernel's panic stays with its queue.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.conflicting(true, |_| true)
            .into_iter()
            .try_for_each(Ticket::finish)
    }

    #[inline]
    fn conflicting(&self, writes: bool, is_wanted: impl Fn(Ticket) -> bool) -> Vec<Ticket> {
        let uses = lock(&self.0);
        let tickets = uses
            .iter()
            .filter(|old| writes || old.writes)
            .map(|old| old.ticket);
        tickets
            .filter(|ticket| is_wanted(*ticket) && !ticket.is_checked())
            .collect()
    }
}
