//! Finding, checking and starting liboffload.
//!
//! The library is opened once in a process, so nearly every test runs its checks in children.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/stand_in.rs"]
mod stand_in;
#[path = "../support/tools.rs"]
mod tools;

mod c_types;
mod child;
mod fake;

mod drivers;
mod header;
mod life;
mod overrides;
mod search;
mod versions;
