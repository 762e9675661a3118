//! What the stand-in drivers share: memory, deferred work, kernel twins and the tests' controls.
//!
//! Each driver links a copy of its own, so two of them in one process share no state.

#![cfg(target_os = "linux")]

pub mod abi;
pub mod control;
pub mod launch;
pub mod memory;
mod saxpy;
pub mod schedule;

use std::ffi::c_void;
use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering};

/// A driver's result code; zero is success for both vendors.
pub type Status = u32;

/// Names a stream, a signal, a piece of work or any other object of the driver.
pub type Handle = u64;

/// A C out-parameter.
pub type Out<'a, T> = &'a mut MaybeUninit<T>;

/// A handle that is not zero and was never given out before, so stale ones are recognised.
pub fn new_handle() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(0x1_0000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

/// Writes a line to standard error.
pub fn say(message: std::fmt::Arguments<'_>) {
    let _ = std::io::stderr().write_all(format!("stand-in driver: {message}\n").as_bytes());
}

/// Ends the process over a mistake that real hardware would punish silently.
#[macro_export]
macro_rules! misuse {
    ($($message:tt)*) => {{
        $crate::say(format_args!($($message)*));
        std::process::abort()
    }};
}

/// Exports C functions that are counted, can be made to fail, and may use `?` on a [`Status`].
///
/// The crate's root supplies `call(name, body) -> Status`.
#[macro_export]
macro_rules! entry_points {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> $crate::Status {
            call(stringify!($name), || {
                $body;
                Ok(())
            })
        }
    )*};
}

/// Exports functions that a plugin requires to exist but that no test reaches.
#[macro_export]
macro_rules! not_modelled {
    ($($name:ident),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            $crate::misuse!("{} is not modelled", stringify!($name))
        }
    )*};
}

/// An out-parameter whose type depends on what was asked.
#[repr(transparent)]
pub struct Answer(*mut c_void);

impl Answer {
    /// Stores `value`, which must have the type that the vendor documents for the question.
    pub fn put<T>(self, value: T) {
        // SAFETY: only a C caller can make an `Answer`, and it gives room for the documented type.
        unsafe { self.0.cast::<T>().write_unaligned(value) }
    }

    /// Stores as much of `text` as fits in `room` bytes, and a NUL.
    pub fn put_text(self, text: &str, room: usize) {
        let Some(room) = room.checked_sub(1) else {
            return;
        };
        let length = text.len().min(room);
        // SAFETY: as in `put`; at most `room` bytes are written.
        unsafe {
            self.0.cast::<u8>().copy_from(text.as_ptr(), length);
            self.0.cast::<u8>().add(length).write(0);
        }
    }
}

/// A string parameter.
#[repr(transparent)]
pub struct Text(*const std::ffi::c_char);

impl Text {
    /// The string's contents.
    pub fn read(&self) -> String {
        // SAFETY: only a C caller can make a `Text`, and it passes a NUL-terminated string.
        let text = unsafe { std::ffi::CStr::from_ptr(self.0) };
        text.to_string_lossy().into_owned()
    }
}
