//! Turns a kernel's panic into a [`Fault`]. Only the panic hook learns the location, so one is put before the program's.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use offload_rt_kernel::cpu::current_thread;

use super::Fault;

// Neither has a destructor, so both work while the thread exits.
thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    static SITE: Cell<Option<ManuallyDrop<Site>>> = const { Cell::new(None) };
}

#[derive(Default)]
struct Site {
    file: String,
    line: u32,
    column: u32,
    /// The indices of the block and of the thread.
    who: [[u32; 3]; 2],
}

pub(super) fn install_hook() {
    static INSTALL: Once = Once::new();
    // A panic that aborts has to be printed.
    if cfg!(panic = "unwind") {
        INSTALL.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if IN_KERNEL.get() && can_unwind(info) {
                    record(info)
                } else {
                    print_recorded();
                    previous(info)
                }
            }));
        });
    }
}

/// The method of this name is unstable.
fn can_unwind(info: &PanicHookInfo<'_>) -> bool {
    !format!("{info:?}").contains("can_unwind: false")
}

/// Names the panic, if any, whose unwinding has led to one that ends the process.
fn print_recorded() {
    if let Some(Site {
        file, line, column, ..
    }) = replace_site(None).filter(|_| IN_KERNEL.get())
    {
        eprintln!("a kernel panicked at {file}:{line}:{column}");
    }
}

fn record(info: &PanicHookInfo<'_>) {
    replace_site(info.location().map(|at| Site {
        file: at.file().to_owned(),
        line: at.line(),
        column: at.column(),
        who: current_thread().unwrap_or_default(),
    }));
}

fn replace_site(site: Option<Site>) -> Option<Site> {
    SITE.replace(site.map(ManuallyDrop::new))
        .map(ManuallyDrop::into_inner)
}

/// Runs kernel code, without printing its panic. The location is empty if the program has since replaced the hook.
pub(super) fn catch(kernel_code: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
    let outer = IN_KERNEL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(kernel_code));
    IN_KERNEL.set(outer);
    outcome.unwrap_or_else(|payload| {
        let Site {
            file,
            line,
            column,
            who: [block, thread],
        } = replace_site(None).unwrap_or_default();
        let text = payload.downcast_ref::<&str>().copied();
        let message = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Err(Fault::Panic {
            file,
            line,
            column,
            message: message.unwrap_or_default().to_owned(),
            block,
            thread,
        })
    })
}
