//! Lets the stand-in drivers run this program's kernels.
//!
//! A kernel's twin is its own CPU body. It gets its arguments from the bytes that reached the
//! driver, and works on the driver's device memory, so a fault in packing or transfers gives a
//! wrong result.

#![allow(dead_code, reason = "each test binary uses a part")]

#[path = "stand_in.rs"]
pub mod stand_in;

use std::ptr;
use std::sync::Once;
use std::sync::atomic::Ordering;

use offload_rt::__private::cpu::Slot;
use offload_rt::__private::{KernelDef, ParamDef, Passing, defined_kernels};
use offload_rt_cpu as cpu;
use offload_rt_kernel::report::{OUT_OF_STACK, PANICKED, PanicRecord, PanicReport, Record};
use offload_rt_kernel::single_pass;
use stand_in::Driver;
use stand_in::abi::{Launch, Outcome};

/// Call before the first launch. It does nothing without a stand-in.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let loaded = Driver::ALL.into_iter().filter_map(Driver::in_this_process);
        loaded.for_each(|driver| driver.set_twin(run_defined));
    });
}

/// The twin of every `#[offload_kernel]`.
pub unsafe extern "C" fn run_defined(launch: &Launch) -> Outcome {
    // SAFETY: a driver calls this with its own launch.
    let (name, parameters) = unsafe { (launch.name(), launch.parameters()) };
    let name = name.strip_suffix(single_pass::SUFFIX).unwrap_or(name);
    let Some(def) = defined_kernels().find(|def| def.symbol() == name) else {
        return Outcome::Unknown;
    };
    let report = ptr::with_exposed_provenance::<PanicReport>(number(parameters[0]));
    let (slots, _values) = decode(def, &parameters[2..]);
    // SAFETY: the runtime checked the launch, and the driver checked its pointers.
    let outcome = unsafe {
        cpu::Launch::new(
            def.definition.entry,
            [launch.grid, launch.block],
            launch.shared_bytes,
            cpu::MIN_STACK_BYTES,
            &slots,
        )
        .run()
    };
    let (mut record, mut who) = (PanicRecord::EMPTY, [[0; 3]; 2]);
    match outcome {
        Ok(()) => return Outcome::Handled,
        Err(cpu::Fault::Panic {
            file,
            line,
            column,
            message,
            block,
            thread,
        }) => {
            who = [block, thread];
            record.file_len = fill(&mut record.file, &file);
            record.message_len = fill(&mut record.message, &message);
            (record.line, record.column, record.written) = (line, column, PANICKED);
        }
        Err(cpu::Fault::StackOverflow) => record.written = OUT_OF_STACK,
        Err(_) => return Outcome::Fault,
    }
    // SAFETY: the first parameter is the launch's report, and the claim gives this thread its record.
    unsafe {
        if (*report).claimed.swap(1, Ordering::AcqRel) == 0 {
            let whole = &mut *(*report).record.cast::<Record>();
            (whole.panic, [whole.block, whole.thread]) = (record, who);
        }
    }
    Outcome::Handled
}

/// The slots, and the values that they point to.
fn decode(def: &KernelDef, parameters: &[&[u8]]) -> (Vec<Slot>, Vec<Vec<u8>>) {
    let (mut parameters, mut values) = (parameters.iter().copied(), Vec::new());
    let mut slot = |param: &ParamDef| {
        let mut next = || parameters.next().expect("a parameter is missing");
        let mut slot = Slot {
            address: ptr::null_mut(),
            len: 0,
            width: 0,
        };
        match param.passing {
            Passing::Shared => slot.len = number(next()),
            Passing::Scalar | Passing::Aggregate => {
                let mut value = Vec::new();
                while value.len() < param.size {
                    value.extend(next());
                }
                slot.address = value.as_mut_ptr();
                values.push(value);
            }
            Passing::Ref | Passing::RefMut => {
                slot.address = ptr::with_exposed_provenance_mut(number(next()))
            }
            _ => {
                slot.address = ptr::with_exposed_provenance_mut(number(next()));
                slot.len = number(next());
                slot.width = if param.passing.extents() == 2 {
                    number(next())
                } else {
                    slot.len
                };
            }
        }
        slot
    };
    let slots = def.definition.params.iter().map(&mut slot).collect();
    assert_eq!(parameters.count(), 0, "`{def}` got too many parameters");
    (slots, values)
}

/// A little-endian integer of any width.
pub fn number(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .rev()
        .fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn fill(field: &mut [u8], text: &str) -> u32 {
    let len = text.len().min(field.len());
    field[..len].copy_from_slice(&text.as_bytes()[..len]);
    len as u32
}
