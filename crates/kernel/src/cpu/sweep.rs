//! The loop over a block's threads.

use super::block::Block;
#[cfg(not(offload_device))]
use super::{context::context, target::Running};
use crate::position::Position;

#[cfg(offload_device)]
impl Block<'_> {
    /// Runs the calling thread, which knows its own position.
    ///
    /// # Safety
    ///
    /// It is called once in each thread of a launch.
    #[inline(always)]
    pub unsafe fn run(&self, _: u32, _: impl FnOnce() -> bool, body: impl Fn(&Position, bool)) {
        body(&crate::target::position(), crate::target::is_single_pass());
    }
}

#[cfg(not(offload_device))]
impl Block<'_> {
    /// The loop of an [`Entry`](super::Entry). `body` gets the thread's position and what `single` said, as a constant.
    ///
    /// # Safety
    ///
    /// The block describes a launch in progress.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        first_thread: u32,
        single: impl FnOnce() -> bool,
        body: impl Fn(&Position, bool),
    ) {
        let running = Running::new(self);
        let _current = running.make_current();
        let is_one_at_a_time = context().is_some_and(|it| it.is_one_at_a_time);
        if !is_one_at_a_time && single() {
            self.sweep(&running, first_thread, true, &body);
        } else {
            running.is_last.set(is_one_at_a_time);
            self.sweep(&running, first_thread, false, &body);
        }
    }

    #[inline(always)]
    fn sweep(
        &self,
        running: &Running<'_>,
        first: u32,
        single: bool,
        body: &impl Fn(&Position, bool),
    ) {
        let [width, height, depth] = self.threads;
        let mut position = self.position([0; 3]);
        let [mut first_x, mut first_y, first_z] = match first {
            0 => [0; 3],
            _ => [
                first % width,
                first / width % height,
                first / width / height,
            ],
        };
        for z in first_z..depth {
            for y in first_y..height {
                for x in first_x..width {
                    position.thread_idx = [x, y, z];
                    running.thread_idx.set([x, y, z]);
                    body(&position, single);
                    if running.is_last.get() {
                        return;
                    }
                }
                first_x = 0;
            }
            first_y = 0;
        }
    }
}
