//! What the CPU device gives the kernels on one OS thread, besides their blocks.

use core::cell::Cell;
use core::panic::Location;
use core::sync::atomic::AtomicBool;
use core::{fmt, ptr};

std::thread_local! {
    static CONTEXT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

/// The same for all the blocks of a launch that one OS thread runs.
pub struct Context<'a> {
    /// Whether the launch has failed.
    pub has_failed: &'a AtomicBool,
    /// Is told of each use of a `Shared` array.
    pub observer: Option<&'a dyn Fn(&SharedAccess)>,
    /// Whether an [`Entry`](super::Entry) is to stop after its first thread.
    pub is_one_at_a_time: bool,
}

/// One thread's use of a `Shared` array.
#[derive(Clone, Copy, Debug)]
pub struct SharedAccess {
    /// Where the array starts in the block's shared memory.
    pub array: usize,
    /// Where the element does.
    pub offset: usize,
    /// Of the element in its array.
    pub index: usize,
    /// The thread's number in its block.
    pub thread: u32,
    /// The call.
    pub place: &'static Location<'static>,
    /// What it does.
    pub deed: Deed,
}

/// What a thread does with a `Shared` array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    /// It reads an element.
    Read,
    /// It writes one.
    Write,
    /// It writes the number that is there already.
    Rewrite,
    /// It takes a raw pointer to the whole.
    Expose,
}

impl Context<'_> {
    /// Calls `run`, whose kernel threads have this context.
    pub fn enter<T>(&self, run: impl FnOnce() -> T) -> T {
        struct Restore(*const Context<'static>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CONTEXT.set(self.0);
            }
        }
        let _outer = Restore(CONTEXT.replace(ptr::from_ref(self).cast()));
        run()
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// The result must not outlive the kernel function that asks for it.
#[inline(always)]
pub(super) fn context<'a>() -> Option<&'a Context<'a>> {
    // SAFETY: one is set only while it is borrowed, and the caller is inside that call.
    unsafe { CONTEXT.get().cast::<Context<'a>>().as_ref() }
}
