//! What a trace records.

use std::time::Instant;

/// Which way a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the host to a device.
    Upload,
    /// From a device to the host.
    Download,
}

/// Something that took time.
#[derive(Clone, Copy)]
pub enum Activity<'a> {
    /// A launch of the kernel of this name.
    Kernel(&'a str),
    /// A copy of this many bytes.
    Copy(Direction, usize),
    /// Loading device code.
    Load,
}

/// An activity, and where and when it happened.
#[allow(missing_docs, reason = "the names say what they are")]
pub struct Interval<'a> {
    pub activity: Activity<'a>,
    pub device: &'a str,
    pub stream: usize,
    pub start: Instant,
    pub end: Instant,
}
