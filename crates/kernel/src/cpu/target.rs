//! The CPU device's answers to what a GPU keeps in registers.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::panic::Location;
use core::ptr;
use core::sync::atomic::Ordering;

use super::block::{BALLOT, Block, Reason, WARP_SIZE, Wait};
use super::context::{Deed, SharedAccess, context};
use super::suspend::{BARRIER, Stop, Yielder, suspend, take_yielder};
use crate::plain::Plain;
use crate::position::Position;

std::thread_local! {
    /// The kernel thread that this OS thread is running, or null.
    static CURRENT: Cell<*const Running<'static>> = const { Cell::new(ptr::null()) };
}

/// The state of an entry's loop. It is a local of that loop, so the compiler knows that a kernel's stores leave it
/// alone, and drops it from kernels that never ask for it.
pub(super) struct Running<'a> {
    block: &'a Block<'a>,
    pub(super) thread_idx: Cell<[u32; 3]>,
    /// Whether the loop ends after this thread.
    pub(super) is_last: Cell<bool>,
    yielder: Option<&'a Yielder>,
    outer: *const Running<'static>,
}

/// Keeps a [`Running`] current until dropped.
pub(super) struct Current<'a>(&'a Running<'a>);

impl<'a> Running<'a> {
    #[inline(always)]
    pub(super) fn new(block: &'a Block<'a>) -> Self {
        Self {
            block,
            thread_idx: Cell::new([0; 3]),
            is_last: Cell::new(false),
            yielder: take_yielder(),
            outer: CURRENT.get(),
        }
    }

    #[inline(always)]
    pub(super) fn make_current(&'a self) -> Current<'a> {
        CURRENT.set(ptr::from_ref(self).cast());
        Current(self)
    }

    #[inline(always)]
    fn number(&self) -> u32 {
        let ([x, y, z], [width, height, _]) = (self.thread_idx.get(), self.block.threads);
        (z * height + y) * width + x
    }
}

impl Drop for Current<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        CURRENT.set(self.0.outer);
    }
}

/// Calls `resume`, which runs kernel threads. Afterwards none of them is current, even if one ended without unwinding.
#[inline]
pub fn keep_current<T>(resume: impl FnOnce() -> T) -> T {
    let outer = CURRENT.get();
    let result = resume();
    CURRENT.set(outer);
    result
}

/// The block and the thread that this OS thread is running, if it is in a kernel.
pub fn current_thread() -> Option<[[u32; 3]; 2]> {
    let position = (!CURRENT.get().is_null()).then(position)?;
    Some([position.block_idx, position.thread_idx])
}

pub(crate) fn has_launch_failed() -> bool {
    context().is_some_and(|it| it.has_failed.load(Ordering::Relaxed))
}

/// The result must not outlive the kernel function that asks for it.
#[inline(always)]
#[track_caller]
fn running<'a>() -> &'a Running<'a> {
    // SAFETY: a pointer is current only while its loop runs, and the caller is inside that loop.
    let running = unsafe { CURRENT.get().as_ref() };
    running.expect(
        "kernel code was called outside a launch; run the kernel with `offload!` or on a `Queue`",
    )
}

#[inline(always)]
#[track_caller]
fn wait(value: u64, source: u32) -> u64 {
    let running = running();
    running.is_last.set(true);
    CURRENT.set(running.outer);
    let _resumed = Resumed(running);
    let (thread, place) = (running.number(), Location::caller());
    let stop = Stop {
        place,
        value,
        source,
        thread,
    };
    match running.yielder {
        Some(yielder) => suspend(yielder, stop),
        None => wait_through(running.block, stop),
    }
}

/// Makes a waiting thread current again, even if it is unwound, since its destructors may be kernel code.
struct Resumed<'a>(&'a Running<'a>);

impl Drop for Resumed<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        CURRENT.set(ptr::from_ref(self.0).cast());
    }
}

/// For whoever calls an entry with a block of their own.
#[cold]
fn wait_through(block: &Block<'_>, stop: Stop) -> u64 {
    let Stop {
        place: location,
        value,
        source,
        thread,
    } = stop;
    let reason = match source {
        BARRIER => Reason::Barrier,
        _ => Reason::Shuffle {
            value: value as u32,
            source,
        },
    };
    (block.wait)(Wait {
        thread,
        location,
        reason,
    })
    .into()
}

#[inline(always)]
#[track_caller]
pub(crate) fn position() -> Position {
    let running = running();
    running.block.position(running.thread_idx.get())
}

#[inline(always)]
#[track_caller]
pub(crate) fn shared_memory() -> *mut u8 {
    running().block.shared
}

#[inline(always)]
#[track_caller]
pub(crate) fn barrier() {
    wait(0, BARRIER);
}

#[inline(always)]
pub(crate) fn warp_size() -> u32 {
    WARP_SIZE
}

#[inline(always)]
#[track_caller]
pub(crate) fn lane_id() -> u32 {
    running().number() % WARP_SIZE
}

#[inline(always)]
#[track_caller]
pub(crate) fn shuffle(value: u32, source: u32) -> u32 {
    wait(value.into(), source) as u32
}

/// In one wait, as each costs a change of stacks.
#[inline(always)]
#[track_caller]
pub(crate) fn shuffle_wide(value: u64, source: u32) -> u64 {
    if running().yielder.is_some() {
        return wait(value, source);
    }
    let low = shuffle(value as u32, source);
    u64::from(shuffle((value >> 32) as u32, source)) << 32 | u64::from(low)
}

#[inline(always)]
#[track_caller]
pub(crate) fn ballot(vote: bool) -> u64 {
    shuffle(vote.into(), BALLOT).into()
}

#[inline(always)]
pub(crate) fn freeze(mut word: MaybeUninit<u32>) -> u32 {
    // SAFETY: for all that the compiler knows, the assembly writes every byte that has no value.
    unsafe {
        core::arch::asm!("/* {} */", in(reg) word.as_mut_ptr(), options(nostack, preserves_flags));
        word.assume_init()
    }
}

/// # Safety
///
/// The array is one of the block's, and has the element.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn load_shared<T: Plain>(array: *mut T, index: usize) -> T {
    observe(array, index, || Deed::Read);
    // SAFETY: a block's threads take turns, and a `Shared` cannot be sent elsewhere.
    unsafe { array.add(index).read() }
}

/// # Safety
///
/// As for [`load_shared`].
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn store_shared<T: Plain>(array: *mut T, index: usize, value: T) {
    // SAFETY: as above. A scalar has no padding, and the memory starts initialised.
    unsafe {
        let bytes = |of: *const T| core::slice::from_raw_parts(of.cast::<u8>(), size_of::<T>());
        let is_same = move || T::SCALAR && bytes(array.add(index)) == bytes(&raw const value);
        observe(array, index, || {
            if is_same() {
                Deed::Rewrite
            } else {
                Deed::Write
            }
        });
        array.add(index).write(value);
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn expose_shared<T>(array: *mut T) {
    observe(array, 0, || Deed::Expose);
}

/// Runs out of stack here, if at all. In the observer that would leave its records borrowed, or the allocator locked.
#[inline(never)]
fn touch_stack() {
    core::hint::black_box(&core::mem::MaybeUninit::<[u8; 16 << 10]>::uninit());
}

#[inline(always)]
#[track_caller]
fn observe<T>(array: *mut T, index: usize, deed: impl FnOnce() -> Deed) {
    #[cold]
    #[track_caller]
    fn tell(observer: &dyn Fn(&SharedAccess), array: usize, index: usize, size: usize, deed: Deed) {
        touch_stack();
        let running = running();
        let array = array.wrapping_sub(running.block.shared.addr());
        let (offset, thread, place) = (array + index * size, running.number(), Location::caller());
        observer(&SharedAccess {
            array,
            offset,
            index,
            thread,
            place,
            deed,
        });
    }
    if let Some(context) = context()
        && let Some(observer) = context.observer
        && size_of::<T>() > 0
    {
        tell(observer, array.addr(), index, size_of::<T>(), deed());
    }
}
