//! The order of work on a device: queues, what each piece of work waits for, and how it ended.

mod event;
mod footprint;
mod handle;
mod ledger;
mod outcome;
mod pending;
mod stream;
mod streams;
mod wait;

pub use event::{Event, Timestamp};
pub use handle::Queue;
pub(crate) use outcome::{Failure, Outcome};
pub(crate) use pending::{Access, Pending, Use, enqueue, overlap};
pub(crate) use stream::{Stream, Ticket};
pub(crate) use streams::{drain, is_idle};
