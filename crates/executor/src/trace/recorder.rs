//! The trace that `OFFLOAD_RT_TRACE` asks for, from its start to the end of the process.

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use super::Interval;
use super::summary::Summary;
use super::timeline::Timeline;
use crate::config::{self, TraceRequest};
use crate::error::{Error, Result, write_to_stderr};
use crate::lock;

enum Sink {
    Summary(Summary),
    Timeline(Timeline, PathBuf),
}

/// The running trace. Its sink is gone once the process has begun to exit.
pub struct Trace {
    sink: Mutex<Option<Sink>>,
    process: u32,
}

static TRACE: LazyLock<Result<Option<Trace>>> = LazyLock::new(start);

/// The trace, if one was asked for.
#[inline(always)]
pub fn active() -> Option<&'static Trace> {
    TRACE.as_ref().ok()?.as_ref()
}

/// Fails if a trace was asked for and cannot be written.
pub fn check() -> Result<()> {
    TRACE.as_ref().map(drop).map_err(Error::clone)
}

impl Trace {
    /// A forked child inherits the trace, but it stays the parent's.
    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Adds to the summary or the timeline.
    pub fn record(&self, interval: &Interval<'_>) {
        if !self.is_ours() {
            return;
        }
        match &mut *lock(&self.sink) {
            Some(Sink::Summary(summary)) => summary.record(interval),
            Some(Sink::Timeline(timeline, _)) => timeline.record(interval),
            None => {}
        }
    }

    /// Notes that a launch of `kernel` sent this host memory to a device.
    pub fn note_upload(&self, kernel: &str, address: usize, bytes: usize) {
        if let Some(Sink::Summary(summary)) = &mut *lock(&self.sink) {
            summary.note_upload(kernel, address, bytes);
        }
    }
}

fn start() -> Result<Option<Trace>> {
    let sink = match config::trace() {
        None => return Ok(None),
        Some(TraceRequest::Summary) => Sink::Summary(Summary::default()),
        Some(TraceRequest::Timeline(path)) => {
            let timeline = Timeline::create(&path).map_err(|error| Error::BadVariable {
                variable: "OFFLOAD_RT_TRACE",
                reason: format!("cannot write {}: {error}", path.display()),
            });
            Sink::Timeline(timeline?, path)
        }
    };
    atexit(finish);
    Ok(Some(Trace {
        sink: Mutex::new(Some(sink)),
        process: std::process::id(),
    }))
}

#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

extern "C" fn finish() {
    let Some(trace) = active().filter(|trace| trace.is_ours()) else {
        return;
    };
    match lock(&trace.sink).take() {
        Some(Sink::Summary(summary)) => write_to_stderr(format_args!("{summary}")),
        Some(Sink::Timeline(timeline, path)) => {
            let path = path.display();
            match timeline.finish() {
                Ok(()) => write_to_stderr(format_args!("wrote the timeline to {path}")),
                Err(error) => write_to_stderr(format_args!(
                    "the timeline in {path} is incomplete: {error}"
                )),
            }
        }
        None => {}
    }
}
