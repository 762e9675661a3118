//! What a piece of work has to follow, and how the memory that it uses remembers it.

use std::sync::Arc;

use super::outcome::Inputs;
use super::pending::Findings;
use super::{Access, Outcome, Stream, Ticket, Use};
use crate::device::Verdict;

/// Work whose uses have been inspected, and not yet recorded.
#[derive(Default)]
pub(super) struct Work {
    found: Findings,
    /// Atomics that are all that it writes stay spoiled, but nothing else is harmed by them.
    apart: Findings,
}

/// Neither is there if it cannot fail.
pub(super) struct Outcomes {
    pub own: Option<Arc<Outcome>>,
    /// That of the data which it writes, where more can spoil that.
    pub of_data: Option<Arc<Outcome>>,
}

impl Work {
    /// `writes_more` says that it writes memory besides these.
    pub(super) fn inspect(
        stream: &'static Stream,
        uses: &mut [Use<'_>],
        writes_more: bool,
    ) -> Self {
        let outputs =
            uses.iter().filter(|it| it.access.writes()).count() + usize::from(writes_more);
        let mut work = Self::default();
        for it in uses {
            let findings = match it.access {
                Access::Atomic(_) if outputs == 1 => &mut work.apart,
                _ => &mut work.found,
            };
            it.inspect(Some(stream), findings);
        }
        work
    }

    /// The work of other streams that has to come first.
    pub(super) fn conflicts(&self) -> impl Iterator<Item = Ticket> {
        self.found
            .conflicts
            .iter()
            .chain(&self.apart.conflicts)
            .copied()
    }

    /// Notes that it has been submitted, and ends at `ticket`.
    pub(super) fn record(
        self,
        ticket: Ticket,
        uses: &[Use<'_>],
        mut verdict: Option<Verdict>,
    ) -> Outcomes {
        let (mut inputs, mut carried) = (self.found.inputs, self.apart.inputs);
        if self.found.has_failure {
            verdict = renew_known_failure(&mut inputs, verdict);
        }
        let can_fail = verdict.is_some() || !inputs.is_empty();
        let own = can_fail.then(|| Outcome::new(ticket, inputs, verdict));
        let of_data = (!carried.is_empty()).then(|| {
            carried.extend(own.clone());
            Outcome::new(ticket, carried, None)
        });
        for it in uses {
            let mut state = it.record(ticket);
            if it.access.writes() {
                state.set_origin(it, of_data.as_ref().or(own.as_ref()));
            }
        }
        Outcomes { own, of_data }
    }
}

/// To use data whose error this thread has had is a new failure, which waits must not pass over as known.
fn renew_known_failure(inputs: &mut Inputs, verdict: Option<Verdict>) -> Option<Verdict> {
    let mut known = None;
    inputs.retain(|input| {
        let failure = input.peek().flatten().filter(|it| it.is_known_here());
        failure.map(|it| known.get_or_insert(it.report())).is_none()
    });
    match known {
        Some(error) => Some(Box::new(|| {
            verdict.and_then(|own| own.give()).or(Some(error))
        })),
        None => verdict,
    }
}
