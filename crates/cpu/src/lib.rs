//! Runs a kernel on the host: its blocks spread over rayon's pool, and each block's threads taking turns on one core.
//!
//! Programs reach this crate through offload-rt's CPU device.

#![deny(unsafe_code)]

mod blocks;
mod helpers;
mod launch;
mod order;
mod panics;
mod races;
mod schedule;
mod stacks;
mod threads;
mod worker;

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))] {
        mod overflow;
    } else {
        /// Here a stack overflow ends the process.
        mod overflow {
            pub fn prepare() {}

            pub fn watch<C, T>(_coroutine: C, resume: impl FnOnce() -> T) -> T {
                resume()
            }
        }
    }
}

pub use launch::{Checks, Fault, Launch, MIN_STACK_BYTES};
pub use races::Hazard;
