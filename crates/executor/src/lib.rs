//! What executes the work of `offload-rt`: liboffload for a GPU, or the host's cores.
//!
//! Both implement [`Executor`], and their own types are private, so the runtime cannot ask which one it has.
//! This crate is a part of the runtime, and may change in any release.

#![deny(unsafe_code)]

pub mod config;
mod cpu;
pub mod error;
pub mod gpu;
mod health;
mod properties;
mod seam;
pub mod trace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cpu::cpu;
pub use health::Health;
pub use offload_rt_loader::Latch;
pub use properties::{Backend, Properties};
pub use seam::*;

/// Locks without poison. Drops must go on working while a thread unwinds.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
