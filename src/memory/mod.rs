//! Memory on devices, and moving data there and back.

mod buffer;
mod bytes;
#[cfg(not(offload_device))]
mod cold;
mod commands;
mod copier;
mod data;
mod device_copy;
mod foreign;
mod mapping;
mod mirror;
mod pinned;
mod pool;
mod queued;
mod range_lock;
mod ranges;
mod reach;
mod region;
mod resident;
mod scratch;
mod snapshot;
mod span;
mod staging;
mod storage;
mod view;
mod workers;
mod zeros;

pub use buffer::{Buffer, DeviceMemory, HostMemory};
pub(crate) use bytes::{Bytes, BytesMut, value_bytes};
pub(crate) use data::{DeviceData, HostData};
pub(crate) use mapping::Mapping;
pub(crate) use mirror::Mirrors;
pub(crate) use pool::{let_work_end, retry_after_trim};
pub(crate) use range_lock::RangeLock;
pub(crate) use reach::Reach;
pub use resident::Resident;
pub(crate) use snapshot::Snapshot;
pub(crate) use span::Lent;
pub use span::Span;
pub(crate) use view::check_lengths;
pub use view::{View, ViewMut};
