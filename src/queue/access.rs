//! The ways in which work uses memory.

use super::Failure;

/// What work does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// It writes without reading the old contents.
    Overwrite,
    /// It changes atomics of this many bytes, which other threads may hold too.
    Atomic(u8),
}

impl Access {
    #[inline]
    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }

    /// Whether memory that `failure` has spoiled fails such an access.
    ///
    /// A write may read too, but a thread that has had the error is taken to be replacing the contents.
    pub(crate) fn suffers(self, failure: &Failure) -> bool {
        match self {
            Self::Read | Self::Atomic(_) => true,
            Self::Write => !failure.is_known_here(),
            Self::Overwrite => false,
        }
    }
}
