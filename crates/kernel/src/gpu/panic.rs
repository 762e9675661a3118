//! The panic handler: records where and why, then ends the thread.
//!
//! It formats nothing, since `core::fmt` would add a stack and dozens of registers to every kernel that can panic. The compiler
//! inlines it at each panic, and there has it copy only the values of that message.

use core::fmt::{self, Arguments};
use core::mem::transmute;
use core::panic::{PanicInfo, PanicMessage};
use core::ptr::null_mut;
use core::slice::from_raw_parts;
use core::sync::atomic::Ordering;

use super::target;
use crate::report::{DESCRIBED, FILE_CAPACITY, PANICKED, Record};

#[cfg_attr(any(target_arch = "nvptx64", target_arch = "amdgpu"), panic_handler)]
fn panic(info: &PanicInfo<'_>) -> ! {
    // SAFETY: a `PanicMessage` is a reference to its arguments.
    let message = unsafe { transmute::<PanicMessage<'_>, &Arguments<'_>>(info.message()) };
    // The lanes that lose must not exit apart from the one that wins. On AMD that would end it too.
    if let Some(at) = info.location()
        && let record = claim()
        && !record.is_null()
    {
        // SAFETY: only the thread that has claimed the report reaches its record, and the message is a valid one.
        unsafe {
            let (values, [template, arguments]) =
                ((&raw mut (*record).values).cast(), words(message));
            let (file, file_len) = (at.file().as_ptr(), at.file().len());
            let (line, column) = (at.line(), at.column());
            (*record).message = match message.as_str() {
                None if is_encoding_known() => target::capture_template(
                    values, file, file_len, line, column, template, arguments,
                ),
                Some(text) => target::capture_text(
                    values,
                    file,
                    file_len,
                    line,
                    column,
                    text.as_ptr(),
                    text.len(),
                ),
                None => target::capture_text(values, file, file_len, line, column, file, 0),
            };
            finish(record, DESCRIBED);
        }
    }
    target::exit_thread()
}

substitutes! {
    "__rustc::rust_begin_unwind" => |info: &PanicInfo<'_>| -> () { panic(info) }

    // A trap would leave the device unusable.
    "llvm.trap" => | | -> () { fail(b"", [0, 0], b"the kernel aborted") }

    // Takes the place of code that a GPU cannot run, and need not.
    "panic_at" => |file: *const u8, file_len: usize, line: u32, column: u32, message: *const u8, message_len: usize| -> () {
        // SAFETY: the compiler passes constants.
        let [file, message] = unsafe { [from_raw_parts(file, file_len), from_raw_parts(message, message_len)] };
        fail(file, [line, column], message)
    }
}

/// The launch's record, or null if another thread has it. The compiler inlines this once it has found the values.
#[unsafe(export_name = concat!(symbol_prefix!(), "claim"))]
#[inline(never)]
extern "C" fn claim() -> *mut Record {
    let report = &target::launch_report().panic;
    match report.claimed.swap(1, Ordering::Relaxed) {
        0 => report.record.cast(),
        _ => null_mut(),
    }
}

/// # Safety
///
/// This thread has claimed the record.
#[inline(always)]
unsafe fn finish(record: *mut Record, status: u32) {
    // SAFETY: the caller vouches for it.
    let record = unsafe { &mut *record };
    target::note_position(&mut record.block, &mut record.thread);
    record.panic.written = status;
}

/// Panics with a text that the image's notes do not have.
#[inline(always)]
fn fail(file: &[u8], [line, column]: [u32; 2], message: &[u8]) -> ! {
    // SAFETY: only the thread that has claimed the report reaches its record.
    if let Some(record) = unsafe { claim().as_mut() } {
        let (to, file) = (
            &mut record.panic,
            &file[file.len().saturating_sub(FILE_CAPACITY)..],
        );
        (to.file_len, to.message_len) = (fill(&mut to.file, file), fill(&mut to.message, message));
        (to.line, to.column) = (line, column);
        // SAFETY: as above.
        unsafe { finish(record, PANICKED) };
    }
    target::exit_thread()
}

/// Copies what fits and returns how much that was.
#[inline(always)]
fn fill(buffer: &mut [u8], bytes: &[u8]) -> u32 {
    for (place, &byte) in buffer.iter_mut().zip(bytes) {
        target::keep_loop_rolled();
        *place = byte;
    }
    buffer.len().min(bytes.len()) as u32
}

#[inline(always)]
fn words(arguments: &Arguments<'_>) -> [*const u8; 2] {
    // SAFETY: it has had at least two pointers in every version of Rust.
    unsafe { *(&raw const *arguments).cast() }
}

/// `core` documents how a template is encoded, but does not promise it. If that has changed, messages with values are empty.
/// The optimiser works this out.
#[inline(always)]
fn is_encoding_known() -> bool {
    struct Nothing;
    impl fmt::Debug for Nothing {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Ok(())
        }
    }
    let probe = format_args!("a{:*^+#05.3x?}", Nothing);
    // SAFETY: whichever of its fields comes first points at the text, or at pieces or arguments of 16 bytes each.
    size_of::<Arguments<'_>>() == 16
        && unsafe { words(&probe)[0].cast::<u64>().read_unaligned() }
            == u64::from_le_bytes([1, b'a', 0xC7, b'*', 0, 0xA0, 0x5B, 5])
}
