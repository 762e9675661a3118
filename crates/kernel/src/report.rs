//! How a panic on a GPU, and what a kernel prints, reach the host.
//!
//! Each launch has its own [`Report`] in device memory. The first thread to panic claims it and fills its
//! [`Record`], which lies in pinned host memory, so the host can look at it after a wait without a copy.

use core::sync::atomic::{AtomicU32, AtomicU64};

/// The bytes of a file's path that a record keeps. A longer path loses its start.
pub const FILE_CAPACITY: usize = 480;

/// The bytes of a message that a record keeps. A longer message loses its end.
pub const MESSAGE_CAPACITY: usize = 512;

/// In [`PanicRecord::written`]: a thread panicked, and the other fields are filled.
pub const PANICKED: u32 = 1;

/// In [`PanicRecord::written`]: a thread ran out of stack.
pub const OUT_OF_STACK: u32 = 2;

/// In [`PanicRecord::written`]: a thread panicked, and the image's notes have the place and the message.
pub const DESCRIBED: u32 = 3;

/// Decides which panicking thread writes the record. Lies in device memory, where atomics work.
#[repr(C)]
#[derive(Debug)]
pub struct PanicReport {
    /// Zero until a thread panics. The host clears it once it has read the record.
    pub claimed: AtomicU32,
    /// Where that thread writes.
    pub record: *mut PanicRecord,
}

/// Where and why a thread panicked. All zero when none has.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PanicRecord {
    /// Zero, [`PANICKED`], [`DESCRIBED`] or [`OUT_OF_STACK`].
    pub written: u32,
    /// The line of the panic, from 1.
    pub line: u32,
    /// The column of the panic, from 1.
    pub column: u32,
    /// The bytes of `file` in use.
    pub file_len: u32,
    /// The bytes of `message` in use.
    pub message_len: u32,
    /// Always zero.
    pub tag: u64,
    /// The path of the source file.
    pub file: [u8; FILE_CAPACITY],
    /// The message.
    pub message: [u8; MESSAGE_CAPACITY],
}

impl PanicRecord {
    /// The record of no panic.
    pub const EMPTY: Self = Self {
        written: 0,
        line: 0,
        column: 0,
        file_len: 0,
        message_len: 0,
        tag: 0,
        file: [0; FILE_CAPACITY],
        message: [0; MESSAGE_CAPACITY],
    };

    /// The path of the source file: UTF-8, unless it was cut inside a character.
    pub fn file(&self) -> &[u8] {
        &self.file[..FILE_CAPACITY.min(self.file_len as usize)]
    }

    /// The message, which may be empty: UTF-8, unless it was cut inside a character.
    pub fn message(&self) -> &[u8] {
        &self.message[..MESSAGE_CAPACITY.min(self.message_len as usize)]
    }
}

/// What a kernel's first parameter points to.
#[repr(C)]
#[derive(Debug)]
pub struct Report {
    /// Its record is the start of a [`Record`].
    pub panic: PanicReport,
    /// In pinned host memory, or null if the kernel does not print.
    pub log: *mut [Piece; LOG_PIECES],
    /// The pieces that threads have asked for, which may be more than there are.
    pub pieces: AtomicU64,
    /// The lines for which there was no room.
    pub lost_lines: AtomicU64,
}

/// All that a thread says of its panic.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// With [`DESCRIBED`], only its first field is filled.
    pub panic: PanicRecord,
    /// With [`DESCRIBED`], the bytes that the message shows.
    pub values: [u8; VALUES_CAPACITY],
    /// The index of the thread's block.
    pub block: [u32; 3],
    /// With [`DESCRIBED`], the number of the message among those in the image's notes.
    pub message: u32,
    /// The thread's index in its block.
    pub thread: [u32; 3],
}

/// The bytes that a record has for the values in a message.
pub const VALUES_CAPACITY: usize = 1024;

/// The pieces in the log of one launch.
pub const LOG_PIECES: usize = 1 << 16;

/// In [`Piece::stream`].
pub const STDOUT: u8 = 1;

/// In [`Piece::stream`].
pub const STDERR: u8 = 2;

/// A part of what one call of `print!` has written. All zero before a launch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The index of the piece that follows, which is a later one, or zero.
    pub next: u32,
    /// The bytes of `text` in use.
    pub len: u8,
    /// [`STDOUT`] or [`STDERR`] in the first piece, once the last is written.
    pub stream: u8,
    /// UTF-8, which may be cut inside a character.
    pub text: [u8; 58],
}
