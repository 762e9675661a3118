//! Runs the runtime's own code for order and outcomes under shuttle, which tries thousands of interleavings.
//!
//! The modules of `queue` are the real ones. What they import is replaced by the models here.

mod device;
mod scenarios;

#[allow(
    dead_code,
    unused_imports,
    reason = "the rest of the runtime uses the rest"
)]
#[allow(noop_method_call, reason = "the real error is not a reference")]
#[path = "../../../src/queue"]
mod queue {
    mod access;
    mod backlog;
    mod enqueue;
    mod footprint;
    mod ledger;
    mod outcome;
    mod pending;
    mod stream;
    mod wait;
    mod work;

    pub(crate) use access::Access;
    pub(crate) use enqueue::{OnHost, enqueue};
    pub(crate) use outcome::{Failure, Outcome};
    pub(crate) use pending::{Pending, Use};
    pub(crate) use stream::{Stream, Ticket};

    use crate::device::{Device, Worker};
    use crate::error::Result;

    /// The real one, without the statics that would outlive a run.
    #[derive(Clone, Copy)]
    pub struct Queue {
        stream: &'static Stream,
        ledger: &'static ledger::Ledger,
    }

    impl Queue {
        pub fn open(device: Device) -> Self {
            let stream = Stream::new(device, 0, Box::new(Worker::spawn()));
            Self {
                stream: Box::leak(Box::new(stream)),
                ledger: Box::leak(Box::default()),
            }
        }

        pub fn run(self, work: impl FnOnce() + Send + 'static) -> Result<()> {
            self.stream.submit(|raw| raw.call_host(Box::new(work)))
        }

        pub fn record(self) -> ledger::Checkpoint {
            self.ledger.checkpoint(self.stream.mark().unwrap())
        }

        pub fn wait(self) -> Result<()> {
            self.ledger.wait(self.stream.tail())
        }

        pub fn close(self) {
            self.stream.tail().wait().unwrap();
            self.ledger.close(self.stream);
            self.stream.raw.stop();
        }
    }
}

mod sync {
    pub use shuttle::sync::Mutex;
    pub use shuttle::sync::atomic::AtomicU64;
    pub use shuttle::thread;

    #[derive(Default)]
    pub struct Latch<T>(Mutex<T>);

    impl<T> Latch<T> {
        pub fn new(value: T) -> Self {
            Self(Mutex::new(value))
        }

        pub fn try_lock(&self) -> Option<shuttle::sync::MutexGuard<'_, T>> {
            self.0.try_lock().ok()
        }

        pub fn lock(&self) -> shuttle::sync::MutexGuard<'_, T> {
            lock(&self.0)
        }
    }

    pub fn thread_id() -> thread::ThreadId {
        thread::current().id()
    }

    pub fn lock<T>(mutex: &Mutex<T>) -> shuttle::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }
}

mod error {
    use std::cell::RefCell;

    /// The name of the launch that failed.
    pub type Error = &'static str;
    pub type Result<T, E = Error> = std::result::Result<T, E>;

    thread_local! {
        /// shuttle runs all the threads of a test on one of the system's.
        pub static PRINTED: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    }

    pub fn write_to_stderr(message: std::fmt::Arguments<'_>) {
        PRINTED.with_borrow_mut(|lines| lines.push(message.to_string()));
    }
}
