//! The queued work that uses a buffer or a program.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::backend::{Stream, Ticket};
use crate::error::Result;
use crate::lock::lock;

/// For each stream, its last work that reads the resource and its last that writes it.
#[derive(Default)]
pub(crate) struct Uses {
    list: Mutex<Vec<Use>>,
    /// The stream of every use in the list, if they have one. Its launches need no ordering.
    only_stream: AtomicPtr<Stream>,
}

#[derive(Clone, Copy)]
struct Use {
    ticket: Ticket,
    writes: bool,
}

impl Uses {
    /// Makes `stream` wait for the work on other streams that conflicts with a new use.
    #[inline]
    pub(crate) fn order(&self, stream: &'static Stream, writes: bool) -> Result<()> {
        if ptr::eq(self.only_stream.load(Ordering::Acquire), stream) {
            return Ok(());
        }
        self.conflicting(writes)
            .into_iter()
            .try_for_each(|ticket| stream.follow(ticket))
    }

    /// Notes that what `stream` holds so far uses the resource.
    #[inline]
    pub(crate) fn record(&self, stream: &'static Stream, writes: bool) {
        let mut uses = lock(&self.list);
        let new = Use {
            ticket: stream.tail(),
            writes,
        };
        match &mut uses[..] {
            [old] if old.ticket.is_in(stream) && old.writes == writes => *old = new,
            _ => self.add(&mut uses, new),
        }
    }

    fn add(&self, uses: &mut Vec<Use>, new: Use) {
        let stream = new.ticket.stream;
        let is_superseded = |old: &Use| old.ticket.is_in(stream) && old.writes == new.writes;
        uses.retain(|old| !old.ticket.is_checked() && !is_superseded(old));
        let is_alone = uses.iter().all(|old| old.ticket.is_in(stream));
        let only_stream = if is_alone {
            ptr::from_ref(stream)
        } else {
            ptr::null()
        };
        self.only_stream
            .store(only_stream.cast_mut(), Ordering::Release);
        uses.push(new);
    }

    /// Waits until the host may read the resource, or write it.
    pub(crate) fn wait(&self, writes: bool) -> Result<()> {
        self.conflicting(writes)
            .into_iter()
            .try_for_each(Ticket::wait)
    }

    /// Waits for all uses before a drop. A kernel's panic stays with its queue.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.conflicting(true)
            .into_iter()
            .try_for_each(Ticket::finish)
    }

    fn conflicting(&self, writes: bool) -> Vec<Ticket> {
        let uses = lock(&self.list);
        let tickets = uses
            .iter()
            .filter(|old| writes || old.writes)
            .map(|old| old.ticket);
        tickets.filter(|ticket| !ticket.is_checked()).collect()
    }
}
