//! What the CPU device and its launches both say of it.

pub const MAX_SHARED_BYTES: u32 = 48 << 10;
pub const LABEL: &str = "the CPU device";
