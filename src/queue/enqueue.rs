//! Adding a piece of work to a queue.

use std::ptr;
use std::sync::Arc;

use super::work::Work;
use super::{Outcome, Queue, Stream, Use};
use crate::device::Verdict;
use crate::error::{Error, Result};

/// For work that also uses host memory, which no [`Pending`](super::Pending) stands for. It never goes into the backlog.
pub(crate) struct OnHost<'a> {
    pub is_written: bool,
    /// Gets the outcome of the work, unless that cannot fail.
    pub outcome: &'a mut Option<Arc<Outcome>>,
}

/// Has `submit` add work to `queue`, after the work that conflicts with its uses, which then remember it.
#[inline(always)]
pub(crate) fn enqueue(
    queue: &Queue,
    uses: &mut [Use<'_>],
    on_host: Option<OnHost<'_>>,
    submit: impl FnOnce() -> Result<Option<Verdict>>,
) -> Result<()> {
    let Queue { stream, ledger, .. } = *queue;
    stream.begin(footprint(uses))?;
    let mut work = None;
    if on_host.is_some() || !ledger.lease(stream, uses) {
        let writes_more = on_host.as_ref().is_some_and(|it| it.is_written);
        work = Some(follow(stream, uses, writes_more)?);
    }
    let verdict = match submit() {
        Ok(verdict) => verdict,
        Err(error) => return Err(abandon(stream, uses, error)),
    };
    if let Some(work) = work {
        record(queue, uses, on_host, work, verdict);
    } else if let Err(verdict) = ledger.defer(stream, uses, verdict) {
        record_late(queue, uses, verdict);
    }
    Ok(())
}

fn follow(stream: &'static Stream, uses: &mut [Use<'_>], writes_more: bool) -> Result<Work> {
    let work = Work::inspect(stream, uses, writes_more);
    work.conflicts().try_for_each(|it| stream.follow(it))?;
    Ok(work)
}

fn record(
    queue: &Queue,
    uses: &[Use<'_>],
    on_host: Option<OnHost<'_>>,
    work: Work,
    verdict: Option<Verdict>,
) {
    let ticket = queue.stream.tail();
    let outcomes = work.record(ticket, uses, verdict);
    if let Some(on_host) = on_host {
        on_host.outcome.clone_from(&outcomes.own);
    }
    queue.ledger.add_work(ticket, outcomes);
}

/// The leases have ended during the submission. What other threads have done since is no input of the work, nor is it followed.
fn record_late(queue: &Queue, uses: &mut [Use<'_>], verdict: Option<Verdict>) {
    uses.iter_mut().for_each(|it| it.is_ordered = false);
    let work = Work::inspect(queue.stream, uses, false);
    record(queue, uses, None, work, verdict);
}

/// Part of the work may be queued, so its memory has to wait for that, and for all that it waited for before.
#[cold]
fn abandon(stream: &'static Stream, uses: &mut [Use<'_>], error: Error) -> Error {
    for it in uses {
        it.is_ordered = false;
        it.record(stream.tail());
    }
    error
}

#[inline(always)]
fn footprint(uses: &[Use<'_>]) -> u64 {
    let mut sum = 0_u64;
    for it in uses {
        let key = (ptr::from_ref(it.pending).addr() as u64) << 1 | u64::from(it.access.writes());
        let mixed = key.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        if !it.addresses.is_empty() {
            sum = sum.wrapping_add(mixed ^ mixed >> 32);
        }
    }
    sum
}
