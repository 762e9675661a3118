//! The order of work on a device: queues, what each piece of work waits for, and how it ended.

mod access;
mod backlog;
mod enqueue;
mod event;
mod footprint;
mod handle;
mod ledger;
mod outcome;
mod pending;
mod stream;
mod streams;
mod wait;
mod work;

pub(crate) use access::Access;
pub(crate) use enqueue::{OnHost, enqueue};
pub use event::{Event, Timestamp};
pub use handle::Queue;
pub(crate) use outcome::{Failure, Outcome};
pub(crate) use pending::{Pending, Use, overlap};
pub(crate) use stream::{Stream, Ticket};
pub(crate) use streams::{drain, is_idle};
