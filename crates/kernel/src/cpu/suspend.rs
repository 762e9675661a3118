//! Lets a waiting thread change stacks inside the kernel's own code. Behind a call, the processor would mispredict two returns each time.

use core::cell::Cell;
use core::panic::Location;
use core::ptr::NonNull;

use super::block::BALLOT;

/// The `source` of a [`Stop`] that is a barrier.
pub const BARRIER: u32 = BALLOT + 1;

/// A thread that cannot go on without others.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// The call that it has reached.
    pub place: &'static Location<'static>,
    /// What it offers to a shuffle.
    pub value: u64,
    /// The lane whose offer it takes, [`BALLOT`] or [`BARRIER`].
    pub source: u32,
    /// Its number in the block.
    pub thread: u32,
}

/// A coroutine that runs kernel threads. A `Stop` that it yields lasts until it is resumed, with the result of a shuffle.
#[cfg(feature = "coroutines")]
pub type Yielder = corosensei::Yielder<u64, Option<NonNull<Stop>>>;
#[cfg(not(feature = "coroutines"))]
pub(super) enum Yielder {}

std::thread_local! {
    static NEXT: Cell<Option<NonNull<Yielder>>> = const { Cell::new(None) };
}

/// Has the threads of the next [`Entry`](super::Entry) suspend this coroutine, in place of calling [`Block::wait`](super::Block::wait).
///
/// # Safety
///
/// It is the running one, and calls an entry next.
#[cfg(feature = "coroutines")]
#[inline(always)]
pub unsafe fn lend_yielder(yielder: &Yielder) {
    NEXT.set(Some(yielder.into()));
}

/// The result must not outlive the entry that asks for it.
#[inline(always)]
pub(super) fn take_yielder<'a>() -> Option<&'a Yielder> {
    // SAFETY: it is that of the coroutine which has called the entry.
    NEXT.take().map(|yielder| unsafe { yielder.as_ref() })
}

#[inline(always)]
pub(super) fn suspend(yielder: &Yielder, stop: Stop) -> u64 {
    // A destructor's barrier, which a GPU would never reach. No other thread can run during an unwinding.
    if std::thread::panicking() {
        return 0;
    }
    core::cfg_select! {
        feature = "coroutines" => yielder.suspend(Some(NonNull::from(&stop))),
        _ => { let _ = stop; match *yielder {} }
    }
}
