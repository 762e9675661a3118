#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

mod call;
mod distribution;
mod driver;
mod elf;
mod error;
mod identify;
mod latch;
mod library;
mod listing;
mod once;
mod os;
mod places;
mod platform;
mod refusal;
mod search;
mod start;
mod sys;
mod version;

pub use call::{CallError, call, info, lock};
pub use driver::DriverFile;
pub use error::LoadError;
#[doc(hidden)]
pub use latch::Latch;
pub use library::Library;
pub use listing::ListedDevice;
pub use os::{has_forked, variable};
pub use places::{Candidate, Place};
pub use platform::{Platform, platforms};
pub use refusal::Refusal;
pub use search::{candidates, has_override, library, set_library_path};
pub use start::{devices, start};
pub use sys::types::*;
pub use sys::{Common, KernelLaunch, Memcpy, Since22, Versioned, Vtable, v21, v22, v23};
pub use version::Version;

/// What `cargo offload setup` has to agree on with the search. Not part of the public interface.
#[doc(hidden)]
pub mod setup {
    pub use crate::distribution::{Distribution, Family};
    pub use crate::places::{FOLDER_PREFIX, data_folder};
    pub use crate::platform::releases;
}
