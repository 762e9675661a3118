//! Launches on the CPU device.

use std::collections::BTreeSet;
use std::panic::Location;
use std::ptr;
use std::sync::{Mutex, Once};

use offload_rt_cpu::{Checks, Fault, Hazard, Launch, MIN_STACK_BYTES};
use offload_rt_kernel::cpu::{Entry, Slot};

use super::facts::{LABEL, MAX_SHARED_BYTES};
use crate::config::{self, RaceCheck};
use crate::error::{Error, Result, with_thread, write_to_stderr};
use crate::seam::{RawArgument, RawKernel, RawLaunch, RawQueue, Verdict};
use crate::{lock, trace};

/// What every liboffload can give a block on every GPU, besides the report and the floor of the stack.
const PORTABLE_SHARED_BYTES: u32 = MAX_SHARED_BYTES - 32;

pub struct HostKernel {
    pub entry: Entry,
    pub name: String,
}

impl RawKernel for HostKernel {
    /// Its failure shows later, as a GPU's would.
    unsafe fn launch(&self, _: &dyn RawQueue, launch: RawLaunch<'_>) -> Result<Option<Verdict>> {
        let (sizes, shared_bytes) = (
            [launch.shape.grid, launch.shape.block],
            launch.shape.shared_bytes,
        );
        self.warn_once_of(shared_bytes);
        let stack = config::stack_bytes()?.max(MIN_STACK_BYTES);
        let slots: Vec<_> = launch.arguments.iter().map(slot).collect();
        let (check, hazards) = (config::race_check()?, Mutex::new(Vec::new()));
        let report = &|hazard| lock(&hazards).push(hazard);
        let checks = match check {
            RaceCheck::Off => None,
            RaceCheck::Warn => Some(Checks { report, seed: None }),
            RaceCheck::Fail { seed } => Some(Checks {
                report,
                seed: Some(announce(seed)),
            }),
        };
        // SAFETY: the kernel is sound for these arguments, and the shape has been checked.
        let launch = unsafe { Launch::new(self.entry, sizes, shared_bytes, stack, &slots) };
        trace::count_cpu_launch();
        let fault = launch.with_checks(checks).run().err();
        // A race comes first, as it may be why a thread has panicked.
        let race = self.judge(check, &lock(&hazards));
        let error = race.or(fault.map(|fault| self.error(fault, stack)));
        Ok(error.map(|error| Box::new(|| Some(error)) as Verdict))
    }
}

fn announce(seed: u64) -> u64 {
    static TOLD: Once = Once::new();
    TOLD.call_once(|| {
        write_to_stderr(format_args!("threads take their turns in a random order, which OFFLOAD_RT_CHECK=races:{seed} repeats"));
    });
    seed
}

fn slot(argument: &RawArgument<'_>) -> Slot {
    let (address, [len, width]) = match *argument {
        RawArgument::Value(bytes) => (bytes.as_ptr().cast_mut().cast(), [0; 2]),
        RawArgument::Memory(address, extents, _) => (address, extents),
        RawArgument::Shared(offset) => (ptr::null_mut(), [offset, 0]),
    };
    Slot {
        address,
        len,
        width,
    }
}

impl HostKernel {
    /// Gives the error for the first of a launch's hazards, or warns of those that are new.
    fn judge(&self, check: RaceCheck, hazards: &[Hazard]) -> Option<Error> {
        static TOLD: Mutex<BTreeSet<[Option<&Location<'_>>; 2]>> = Mutex::new(BTreeSet::new());
        let error = |hazard: &Hazard| Error::Race {
            kernel: self.name.clone(),
            what: hazard.to_string(),
        };
        if let RaceCheck::Fail { .. } = check {
            return hazards.first().map(error);
        }
        for hazard in hazards.iter().filter(|it| lock(&TOLD).insert(it.places())) {
            write_to_stderr(format_args!(
                "warning: {}\nOFFLOAD_RT_CHECK=races makes this an error",
                error(hazard)
            ));
        }
        None
    }

    fn warn_once_of(&self, shared_bytes: u32) {
        static TOLD: Once = Once::new();
        if shared_bytes > PORTABLE_SHARED_BYTES {
            TOLD.call_once(|| {
                write_to_stderr(format_args!(
                    "`{}` has {shared_bytes} bytes of shared memory; on NVIDIA, more than {PORTABLE_SHARED_BYTES} needs liboffload 22",
                    self.name
                ));
            });
        }
    }

    fn error(&self, fault: Fault, bytes: u32) -> Error {
        let kernel = self.name.clone();
        match fault {
            Fault::Panic {
                file,
                line,
                column,
                message,
                block,
                thread,
            } => Error::KernelPanic {
                kernel,
                file,
                line,
                column,
                message: with_thread(&message, block, thread),
            },
            Fault::SkippedBarrier { file, line } => Error::SkippedBarrier { kernel, file, line },
            Fault::StackOverflow => Error::StackOverflow { kernel, bytes },
            Fault::NoStacks(error) => Error::StackTooLarge {
                kernel,
                device: LABEL.into(),
                bytes: bytes.into(),
                reason: error.to_string(),
            },
        }
    }
}
