//! The panic handler: records where and why, then ends the thread.
//!
//! It formats nothing, since `core::fmt` would add a stack and dozens of registers to every kernel that can panic.

use core::fmt::Arguments;
use core::panic::{Location, PanicInfo, PanicMessage};
use core::sync::atomic::Ordering;

use super::target;
use crate::report::{FILE_CAPACITY, MESSAGE_CAPACITY, PanicRecord};

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    let message = info.message();
    let (text, len) = match message.as_str() {
        Some(text) => (text.as_ptr(), text.len()),
        None => (template(message), TEMPLATE),
    };
    if let Some(location) = info.location() {
        offload_rt_record_panic(location, text, len);
    }
    target::exit_thread()
}

const TEMPLATE: usize = usize::MAX;

#[inline(always)]
fn template(message: PanicMessage<'_>) -> *const u8 {
    unsafe { *core::mem::transmute::<PanicMessage<'_>, &Arguments<'_>>(message).as_ptr_hack() }
}
trait H { fn as_ptr_hack(&self) -> *const *const u8; }
impl H for Arguments<'_> { #[inline(always)] fn as_ptr_hack(&self) -> *const *const u8 { (self as *const Self).cast() } }

#[inline(never)]
#[cold]
fn offload_rt_record_panic(location: &Location<'_>, text: *const u8, len: usize) {
    let (report, tag) = target::report();
    let report = unsafe { &*report };
    if report.claimed.swap(1, Ordering::Relaxed) != 0 { return; }
    let record: &mut PanicRecord = unsafe { &mut *report.record };
    let file = location.file().as_bytes();
    let file = &file[file.len().saturating_sub(FILE_CAPACITY)..];
    for (to, from) in record.file.iter_mut().zip(file) { unsafe { (to as *mut u8).write_volatile(*from) } }
    record.file_len = file.len() as u32;
    let len = if len == TEMPLATE { 0 } else { len.min(MESSAGE_CAPACITY) };
    for i in 0..len { unsafe { record.message.as_mut_ptr().add(i).write_volatile(*text.add(i)) } }
    record.message_len = len as u32;
    record.line = location.line();
    record.column = location.column();
    record.tag = tag;
    record.written = 1;
}
