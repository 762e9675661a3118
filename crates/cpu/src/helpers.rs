//! Gets help from those of rayon's threads that are free.
//!
//! rayon's own ways to wait need the pool to make progress, and run its other jobs meanwhile. Either would hang a
//! launch that is made under a lock which those jobs want.

#![allow(unsafe_code)]

use std::sync::{Arc, PoisonError, RwLock};
use std::thread;

type Work<'a> = &'a (dyn Fn() + Sync);

/// Helpers hold the read lock while they work. Dropping the offer waits for them, and turns later ones away.
struct Offer(Arc<RwLock<Option<Work<'static>>>>);

impl Drop for Offer {
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Runs `work` on this thread, and on up to `helpers` others that come before it has returned here.
pub(super) fn run(helpers: u64, work: Work<'_>) {
    // A test captures what its own threads print, and the pool's are not its own. A debug build hardly notices the cost.
    if cfg!(debug_assertions) && rayon::current_thread_index().is_none() {
        return thread::scope(|scope| {
            // Without a thread the work only takes longer.
            (0..helpers).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
            work();
        });
    }
    // SAFETY: helpers reach the work only through the offer, which is withdrawn before this returns or unwinds.
    let offered = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    let offer = Offer(Arc::new(RwLock::new(Some(offered))));
    for _ in 0..helpers {
        let offer = Arc::clone(&offer.0);
        rayon::spawn(move || {
            if let Ok(Some(work)) = offer.try_read().as_deref() {
                work();
            }
        });
    }
    work();
}
