//! Adding a piece of work to a queue.

use std::ptr;
use std::sync::Arc;

use super::work::Work;
use super::{Outcome, Queue, Stream, Use};
use crate::device::Verdict;
use crate::error::{Error, Result};

/// For work that also uses host data, which no [`Pending`](super::Pending) stands for.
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
    match work {
        Some(work) => record(queue, uses, on_host, Some(work), verdict),
        None => ledger
            .defer(stream, uses, verdict)
            .or_else(|verdict| record(queue, uses, None, None, verdict)),
    }
}

fn record(
    queue: &Queue,
    uses: &mut [Use<'_>],
    on_host: Option<OnHost<'_>>,
    work: Option<Work>,
    verdict: Option<Verdict>,
) -> Result<()> {
    let Queue { stream, ledger, .. } = *queue;
    let work = match work {
        Some(work) => work,
        // Another thread has ended a lease meanwhile. Its work is no input of this, which need only end after it.
        None => follow(stream, uses, false).map_err(|error| abandon(stream, uses, error))?,
    };
    let ticket = stream.tail();
    let outcomes = work.record(ticket, uses, verdict);
    if let Some(on_host) = on_host {
        on_host.outcome.clone_from(&outcomes.own);
    }
    ledger.add_work(ticket, outcomes);
    Ok(())
}

fn follow(stream: &'static Stream, uses: &mut [Use<'_>], writes_more: bool) -> Result<Work> {
    let work = Work::inspect(stream, uses, writes_more);
    work.conflicts().try_for_each(|it| stream.follow(it))?;
    Ok(work)
}

/// Part of the work may be queued, so its memory has to wait for that, and for all that it waited for before.
#[cold]
fn abandon(stream: &'static Stream, uses: &mut [Use<'_>], error: Error) -> Error {
    uses.iter_mut()
        .for_each(|it| it.record_unordered(stream.tail()));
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
