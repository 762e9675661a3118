//! `print!` and `eprint!`. They format on the GPU, so that a type's own `Display` and `Debug` give what they do on the host.

use core::fmt::{self, Arguments, Write};
use core::sync::atomic::Ordering::Relaxed;

use super::target;
use crate::report::{LOG_PIECES, Piece, STDERR, STDOUT};

#[unsafe(export_name = concat!(symbol_prefix!(), "same.std::io::stdio::_print"))]
fn to_stdout(arguments: Arguments<'_>) {
    print(arguments, STDOUT);
}

#[unsafe(export_name = concat!(symbol_prefix!(), "same.std::io::stdio::_eprint"))]
fn to_stderr(arguments: Arguments<'_>) {
    print(arguments, STDERR);
}

/// The compiler knows a kernel that prints by this function.
#[unsafe(export_name = concat!(symbol_prefix!(), "print"))]
#[inline(never)]
fn print(arguments: Arguments<'_>, stream: u8) {
    let written = new_piece().and_then(|(_, first)| {
        let mut line = Line {
            piece: first,
            len: 0,
        };
        line.write_fmt(arguments)?;
        // SAFETY: both pieces are this thread's.
        unsafe { ((*line.piece).len, (*first).stream) = (line.len as u8, stream) };
        Ok(())
    });
    if written.is_err() {
        target::launch_report().lost_lines.fetch_add(1, Relaxed);
    }
}

/// One that no other thread has, with its index.
fn new_piece() -> Result<(u32, *mut Piece), fmt::Error> {
    let report = target::launch_report();
    match report.pieces.fetch_add(1, Relaxed) as usize {
        index @ ..LOG_PIECES if !report.log.is_null() => {
            Ok((index as u32, report.log.cast::<Piece>().wrapping_add(index)))
        }
        _ => Err(fmt::Error),
    }
}

struct Line {
    /// Its last one so far.
    piece: *mut Piece,
    len: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for &byte in text.as_bytes() {
            target::keep_loop_rolled();
            // SAFETY: it is this thread's.
            let mut piece = unsafe { &mut *self.piece };
            if self.len >= piece.text.len() {
                piece.len = self.len as u8;
                (piece.next, self.piece) = new_piece()?;
                // SAFETY: so is the new one.
                (piece, self.len) = (unsafe { &mut *self.piece }, 0);
            }
            piece.text[self.len] = byte;
            self.len += 1;
        }
        Ok(())
    }
}
