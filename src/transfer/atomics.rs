//! Copying atomics, which other threads may use meanwhile.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Copies `bytes` as atomics of `width` bytes each.
///
/// # Safety
///
/// Both ranges are valid and aligned to `width`, and other threads use them only as such atomics.
pub(super) unsafe fn copy(from: *mut u8, to: *mut u8, bytes: usize, width: usize) {
    macro_rules! copy_as {
        ($atomic:ty) => {
            for offset in (0..bytes).step_by(width) {
                // SAFETY: the caller vouches for both words.
                unsafe {
                    let value = <$atomic>::from_ptr(from.add(offset).cast()).load(Relaxed);
                    <$atomic>::from_ptr(to.add(offset).cast()).store(value, Relaxed);
                }
            }
        };
    }
    match width {
        1 => copy_as!(AtomicU8),
        2 => copy_as!(AtomicU16),
        4 => copy_as!(AtomicU32),
        _ => copy_as!(AtomicU64),
    }
}

/// The atomics' values, in memory that no other thread uses.
///
/// # Safety
///
/// As for the source of [`copy`].
pub(super) unsafe fn snapshot(from: *mut u8, bytes: usize, width: usize) -> Vec<u64> {
    let mut values = vec![0; bytes.div_ceil(size_of::<u64>())];
    // SAFETY: the caller vouches for the source, and the vector is long and aligned enough.
    unsafe { copy(from, values.as_mut_ptr().cast(), bytes, width) };
    values
}
