//! A stretch of host memory that a launch moves as one: an argument, with all that overlap it.

use super::HostData;
use super::device_copy::DeviceCopy;
use super::pool::Allocation;
use super::ranges::{Addresses, contains};
use crate::device::ALIGN;
use crate::queue::Access;

pub(super) struct Region {
    pub span: Addresses,
    /// `Read`, `Write` or `Overwrite`.
    pub access: Access,
    /// The size of each atomic, if it holds atomics.
    pub atomic_width: Option<usize>,
    /// The distance from an aligned address at which the region starts on the device.
    pub misalignment: usize,
    pub route: Route,
    /// Its atomics as they were at the launch, and the copy of those that travels.
    pub snapshots: Option<[Vec<u8>; 2]>,
}

/// Where the kernel finds a region.
pub(super) enum Route {
    Host,
    Mirrored(DeviceCopy),
    Packed { offset: usize },
    Own(Allocation),
}

impl Region {
    /// The region of those of `data` that lie in `span`.
    pub(super) fn new(span: Addresses, data: &[&HostData<'_>]) -> Self {
        let is_member = |datum: &&&HostData<'_>| {
            !datum.addresses().is_empty() && contains(&span, &datum.addresses())
        };
        let accesses = || data.iter().filter(is_member).map(|datum| datum.access());
        // An argument that starts inside another may need more alignment than the region's start has.
        let is_nested = data
            .iter()
            .filter(is_member)
            .any(|datum| datum.addresses().start != span.start);
        Self {
            access: match accesses().any(Access::writes) {
                false => Access::Read,
                true if accesses().all(|access| access == Access::Overwrite) => Access::Overwrite,
                true => Access::Write,
            },
            atomic_width: accesses().find_map(|access| match access {
                Access::Atomic(width) => Some(width.into()),
                _ => None,
            }),
            misalignment: if is_nested { span.start % ALIGN } else { 0 },
            route: Route::Host,
            snapshots: None,
            span,
        }
    }

    /// Whether it has memory on the device for this launch alone.
    pub(super) fn is_moved(&self) -> bool {
        matches!(self.route, Route::Packed { .. } | Route::Own(_))
    }
}
