//! A driver whose every queue is a thread of its own.

use std::sync::Arc;

use shuttle::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use shuttle::sync::mpsc;
use shuttle::thread;

use crate::error::{Error, Result};

/// It is known by what its events are good for.
#[derive(Clone, Copy, PartialEq)]
pub struct Device(pub Events);

pub struct Capabilities {
    pub queue_depth: u64,
    pub events: Events,
}

impl Device {
    pub fn health(self) -> Self {
        self
    }

    pub fn check_alive(self) -> Result<()> {
        Ok(())
    }

    pub fn capabilities(self) -> Capabilities {
        // Small, so that queues fill up.
        Capabilities {
            queue_depth: 3,
            events: self.0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Events {
    /// As NVIDIA's.
    Polled,
    /// As AMD's.
    ForQueues,
    /// As on LLVM 21.
    None,
}

pub type Verdict = Box<dyn RawVerdict>;

pub trait RawVerdict: Send {
    fn give(self: Box<Self>) -> Option<Error>;
}

impl<F: FnOnce() -> Option<Error> + Send> RawVerdict for F {
    fn give(self: Box<Self>) -> Option<Error> {
        self()
    }
}

pub trait RawQueue: Send + Sync {
    fn progress(&self, submitted: u64) -> Result<u64>;
    fn record(&self) -> Result<Arc<dyn RawEvent>>;
    fn wait_for(&self, event: &dyn RawEvent) -> Result<()>;
    fn call_host(&self, function: Command) -> Result<()>;
    /// Ends its thread.
    fn stop(&self);
}

pub trait RawEvent: Send + Sync {
    fn is_complete(&self) -> Result<bool>;
    fn flag(&self) -> Arc<AtomicBool>;
}

type Command = Box<dyn FnOnce() + Send>;

pub struct Worker {
    commands: mpsc::Sender<Option<Command>>,
    unfinished: Arc<AtomicU64>,
}

struct Flag(Arc<AtomicBool>);

impl Worker {
    pub fn spawn() -> Self {
        let (commands, inbox) = mpsc::channel::<Option<Command>>();
        let unfinished = Arc::new(AtomicU64::new(0));
        let count = unfinished.clone();
        thread::spawn(move || {
            while let Ok(Some(command)) = inbox.recv() {
                command();
                count.fetch_sub(1, SeqCst);
            }
        });
        Self {
            commands,
            unfinished,
        }
    }
}

impl RawQueue for Worker {
    fn stop(&self) {
        self.commands.send(None).unwrap();
    }

    fn progress(&self, submitted: u64) -> Result<u64> {
        Ok(if self.unfinished.load(SeqCst) == 0 {
            submitted
        } else {
            0
        })
    }

    fn record(&self) -> Result<Arc<dyn RawEvent>> {
        let flag = Arc::new(AtomicBool::new(false));
        let event = Arc::new(Flag(flag.clone()));
        self.call_host(Box::new(move || flag.store(true, SeqCst)))?;
        Ok(event)
    }

    fn wait_for(&self, event: &dyn RawEvent) -> Result<()> {
        let flag = event.flag();
        self.call_host(Box::new(move || {
            while !flag.load(SeqCst) {
                thread::yield_now();
            }
        }))
    }

    fn call_host(&self, function: Command) -> Result<()> {
        self.unfinished.fetch_add(1, SeqCst);
        self.commands.send(Some(function)).unwrap();
        Ok(())
    }
}

impl RawEvent for Flag {
    fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }

    fn is_complete(&self) -> Result<bool> {
        Ok(self.0.load(SeqCst))
    }
}
