//! Locking without poison, and the types that the model checker replaces in `queue`.

use std::cell::OnceCell;
pub(crate) use std::sync::Mutex;
pub(crate) use std::sync::atomic::AtomicU64;
pub(crate) use std::thread;

pub(crate) use offload_rt_executor::{Latch, lock};

/// Quicker than asking `thread::current`, which counts references.
#[inline]
pub(crate) fn thread_id() -> thread::ThreadId {
    thread_local!(static ID: OnceCell<thread::ThreadId> = const { OnceCell::new() });
    ID.with(|id| *id.get_or_init(|| thread::current().id()))
}
