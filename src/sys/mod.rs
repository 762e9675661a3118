//! liboffload's C interface: its types, and its functions in each supported LLVM release.
//!
//! `offload-api.h` states the same interface in C, and the tests hold one against the other.

#![allow(unsafe_code)]

#[macro_use]
mod macros;

mod common;
mod dialect;
pub(crate) mod types;
pub mod v21;
pub mod v22;
pub mod v23;

pub use common::{Common, Since22};
pub(crate) use dialect::{Dialect, Launch, Lookup, Release, Transfer};

/// The supported releases, oldest first.
pub(crate) const RELEASES: [&Release; 3] = [&v21::RELEASE, &v22::RELEASE, &v23::RELEASE];

/// Every function of the open liboffload, each with the signature that it has in that release.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Vtable {
    /// The functions that all releases share.
    pub common: Common,
    /// The functions that came with LLVM 22 and have not changed since.
    pub since_22: Option<Since22>,
    /// The functions whose presence or signature depends on the release.
    pub versioned: Versioned,
}

/// The part of the [`Vtable`] that differs from one release to the next.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Versioned {
    /// LLVM 21.
    V21(v21::Functions),
    /// LLVM 22.
    V22(v22::Functions),
    /// LLVM 23.
    V23(v23::Functions),
}

impl Vtable {
    pub(crate) fn dialect(&self) -> &dyn Dialect {
        match &self.versioned {
            Versioned::V21(functions) => functions,
            Versioned::V22(functions) => functions,
            Versioned::V23(functions) => functions,
        }
    }
}
