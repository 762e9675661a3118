//! Threads that copy between pageable and pinned memory, since one cannot keep the link busy.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::bytes::Transfer;
use crate::sync::lock;

/// More threads than this gain nothing on the link.
const MAX_WORKERS: usize = 14;
/// With no more than this, the calling thread copies too. With more, it only keeps the GPU busy.
const FEW_WORKERS: usize = 5;
/// How long a worker stays awake for the next job, as a launch's download follows its upload.
const LINGER: Duration = Duration::from_micros(500);

static WORKERS: LazyLock<Vec<Thread>> = LazyLock::new(spawn_workers);
/// The jobs in progress, which share the workers.
static JOBS: Mutex<Vec<Arc<Progress>>> = Mutex::new(Vec::new());
/// Changes whenever `JOBS` does, so that workers need not take its lock to find out.
static REVISION: AtomicUsize = AtomicUsize::new(0);

fn spawn_workers() -> Vec<Thread> {
    // One CPU is for the thread that feeds the driver.
    let wanted = (thread::available_parallelism().map_or(1, NonZero::get) - 1).min(MAX_WORKERS);
    let spawn = |_| {
        thread::Builder::new()
            .name("offload-rt copy".into())
            .spawn(work)
            .ok()
    };
    (0..wanted)
        .map_while(spawn)
        .map(|worker| worker.thread().clone())
        .collect()
}

/// How many there are.
pub(super) fn count() -> usize {
    WORKERS.len()
}

/// Whether the process has so few CPUs that they limit a copy, and the link does not.
pub(super) fn are_few() -> bool {
    count() <= FEW_WORKERS
}

/// What a [`Job`] shares with the workers.
struct Progress {
    is_past_cache: bool,
    /// Each is there from its release until a worker takes it.
    copies: Vec<Mutex<Option<Transfer<'static>>>>,
    released: AtomicUsize,
    taken: AtomicUsize,
    done: Vec<AtomicBool>,
}

impl Progress {
    /// Makes the next released copy, if there is one.
    fn step(&self) -> bool {
        let next = |taken| (taken < self.released.load(Ordering::Acquire)).then_some(taken + 1);
        let Ok(index) = self
            .taken
            .try_update(Ordering::AcqRel, Ordering::Acquire, next)
        else {
            return false;
        };
        let copy = lock(&self.copies[index]).take();
        let Transfer { from, mut to } = copy.expect("it has been released");
        match self.is_past_cache {
            true => to.copy_past_cache(from),
            false => to.copy_from(from),
        }
        self.done[index].store(true, Ordering::Release);
        true
    }
}

fn work() {
    let (mut jobs, mut revision) = (Vec::new(), usize::MAX);
    let mut last_busy = Instant::now();
    loop {
        let current = REVISION.load(Ordering::Acquire);
        if current != revision {
            revision = current;
            jobs.clone_from(&lock(&JOBS));
        }
        if jobs.iter().filter(|job| job.step()).count() > 0 {
            // The workers take nearly every CPU, and another thread's launch should not wait out a time slice.
            thread::yield_now();
            last_busy = Instant::now();
        } else if last_busy.elapsed() < LINGER {
            thread::yield_now();
        } else {
            thread::park();
            last_busy = Instant::now();
        }
    }
}

/// Copies within host memory, which workers make in order as they are released. Once it is dropped, none is under way.
pub(super) struct Job {
    progress: Arc<Progress>,
    finished: usize,
}

impl Job {
    pub(super) fn new(is_past_cache: bool, count: usize) -> Self {
        let progress = Arc::new(Progress {
            is_past_cache,
            copies: (0..count).map(|_| Mutex::new(None)).collect(),
            released: AtomicUsize::new(0),
            taken: AtomicUsize::new(0),
            done: (0..count).map(|_| AtomicBool::new(false)).collect(),
        });
        lock(&JOBS).push(progress.clone());
        REVISION.fetch_add(1, Ordering::Release);
        Self {
            progress,
            finished: 0,
        }
    }

    /// Lets the workers make the first `count` copies. `copy` gives each that is new, by its place.
    pub(super) fn release(&self, count: usize, copy: impl Fn(usize) -> Transfer<'static>) {
        let Progress {
            copies, released, ..
        } = &*self.progress;
        let new = released.load(Ordering::Relaxed)..count.min(copies.len());
        if !new.is_empty() {
            new.clone()
                .for_each(|index| *lock(&copies[index]) = Some(copy(index)));
            released.store(new.end, Ordering::Release);
            WORKERS.iter().for_each(Thread::unpark);
        }
    }

    /// Makes a copy if one is released and the workers are few. Says whether it has.
    pub(super) fn help(&self) -> bool {
        are_few() && self.progress.step()
    }

    /// How many copies from the start have all been made.
    pub(super) fn finished(&mut self) -> usize {
        let rest = &self.progress.done[self.finished..];
        self.finished += rest
            .iter()
            .take_while(|done| done.load(Ordering::Acquire))
            .count();
        self.finished
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        lock(&JOBS).retain(|job| !Arc::ptr_eq(job, &self.progress));
        REVISION.fetch_add(1, Ordering::Release);
        // Takes all that is left, so that only copies already under way remain.
        let under_way = self
            .progress
            .taken
            .swap(self.progress.copies.len(), Ordering::AcqRel);
        while self.finished() < under_way {
            thread::yield_now();
        }
    }
}
