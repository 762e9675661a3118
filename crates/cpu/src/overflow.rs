//! Turns a thread that runs into the guard page of its stack into a failed launch.
//!
//! A handler for `SIGSEGV` is put before the program's, and passes every other fault on.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr, thread};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::trap::{CoroutineTrapHandler, TrapHandlerRegs};

/// Enough for the largest register files that the kernel saves there.
const SIGNAL_STACK_BYTES: usize = 128 << 10;

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

thread_local! {
    static RUNNING: Cell<Option<CoroutineTrapHandler<()>>> = const { Cell::new(None) };
    static SIGNAL_STACK: Option<SignalStack> = SignalStack::unless_there_is_one();
}

/// Prepares this thread for [`watch`].
pub(super) fn prepare() {
    // A thread that is exiting keeps what it has.
    let _ = SIGNAL_STACK.try_with(|_| ());
    PREVIOUS.get_or_init(|| {
        // SAFETY: zeros are a valid action, and the handler has the signature that its flags name.
        unsafe {
            let (mut action, mut previous) = mem::zeroed::<(libc::sigaction, libc::sigaction)>();
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &action, &mut previous);
            previous
        }
    });
}

/// Calls `resume`, in which `coroutine` returns at once if it overflows.
#[inline]
pub(super) fn watch<T>(coroutine: CoroutineTrapHandler<()>, resume: impl FnOnce() -> T) -> T {
    struct Restore(Option<CoroutineTrapHandler<()>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            RUNNING.set(self.0);
        }
    }
    let _outer = Restore(RUNNING.replace(Some(coroutine)));
    resume()
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid description and context.
    let (address, registers) = unsafe {
        let context = &mut *context.cast::<libc::ucontext_t>();
        ((*info).si_addr().addr(), &mut context.uc_mcontext)
    };
    // Of a stack's addresses only those of its guard page can fault. A panic cannot be left half done.
    let overflowed = RUNNING.get().filter(|it| it.stack_ptr_in_bounds(address));
    if let Some(coroutine) = overflowed.filter(|_| !thread::panicking()) {
        // SAFETY: it is the coroutine that is running. Kernel code is written for threads that may end at any
        // call without running destructors, as on a GPU, and what it has written is unspecified from then on.
        return resume_with(registers, unsafe { coroutine.setup_trap_handler(|| ()) });
    }
    // Until `prepare` has stored it, the fault only comes again.
    let Some(previous) = PREVIOUS.get() else {
        return;
    };
    // SAFETY: the flags say which signature the handler has. Without one, the signal comes again and takes its course.
    unsafe {
        if previous.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(
                    handler,
                )(signal, info, context)
            }
            handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn resume_with(context: &mut libc::mcontext_t, new: TrapHandlerRegs) {
    use libc::{REG_RBP, REG_RDI, REG_RIP, REG_RSI, REG_RSP};
    let TrapHandlerRegs {
        rip,
        rsp,
        rbp,
        rdi,
        rsi,
    } = new;
    for (register, value) in [
        (REG_RIP, rip),
        (REG_RSP, rsp),
        (REG_RBP, rbp),
        (REG_RDI, rdi),
        (REG_RSI, rsi),
    ] {
        context.gregs[register as usize] = value as i64;
    }
}

#[cfg(target_arch = "aarch64")]
fn resume_with(context: &mut libc::mcontext_t, new: TrapHandlerRegs) {
    let TrapHandlerRegs {
        pc,
        sp,
        x0,
        x1,
        x29,
        lr,
    } = new;
    (context.pc, context.sp) = (pc, sp);
    for (register, value) in [(0, x0), (1, x1), (29, x29), (30, lr)] {
        context.regs[register] = value;
    }
}

/// Where the handler runs, since the thread's stack is full. `std` gives one only to the threads of a Rust program.
struct SignalStack(#[expect(dead_code, reason = "it is only kept mapped")] DefaultStack);

impl SignalStack {
    fn unless_there_is_one() -> Option<Self> {
        // SAFETY: zeros are a valid description, and the new stack stays mapped until the drop withdraws it.
        unsafe {
            let mut current: libc::stack_t = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut current);
            if current.ss_flags & libc::SS_DISABLE == 0 {
                return None;
            }
            let stack = DefaultStack::new(SIGNAL_STACK_BYTES).ok()?;
            current.ss_sp =
                ptr::with_exposed_provenance_mut(stack.base().get() - SIGNAL_STACK_BYTES);
            (current.ss_size, current.ss_flags) = (SIGNAL_STACK_BYTES, 0);
            libc::sigaltstack(&current, ptr::null_mut());
            Some(Self(stack))
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // SAFETY: zeros are a valid description, and this only withdraws the stack.
        unsafe {
            let mut none: libc::stack_t = mem::zeroed();
            none.ss_flags = libc::SS_DISABLE;
            libc::sigaltstack(&none, ptr::null_mut());
        }
    }
}
