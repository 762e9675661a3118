//! NVIDIA, from sm_70.

use offload_rt_kernel::abi::REPORT_SYMBOL;

use crate::llvm::{Builder, Module, Opcode, Ordering, Value};
use crate::names;

/// LLVM's `ptx_kernel`.
pub(super) const KERNEL: u32 = 71;

/// Returns the IR of the primitives.
pub(super) fn adapt(module: Module) -> &'static str {
    module
        .instructions()
        .filter(|it| it.opcode() == Opcode::ATOMIC_UPDATE)
        .for_each(order_by_fences);
    include_str!("nvidia.ll")
}

/// An entry that calls nothing which could want the report need not leave its address in shared memory.
pub(super) fn keep_report_in_register(entry: Value) {
    let calls: Vec<_> = entry
        .instructions()
        .into_iter()
        .filter(|it| it.is_call())
        .collect();
    let needs_none = |call: &Value| {
        let name = call.callee().name();
        call.callee().assembly().is_some()
            || name.starts_with("llvm.")
            || name.starts_with(&names::ours("note_position"))
    };
    if !calls.iter().all(needs_none) {
        return;
    }
    for call in calls {
        if call
            .callee()
            .assembly()
            .is_some_and(|text| text.contains(REPORT_SYMBOL))
        {
            if !call.ty().is_void() {
                call.replace_uses(entry.param(0));
            }
            call.erase();
        }
    }
}

/// LLVM's back end drops the ordering of a read-modify-write.
fn order_by_fences(update: Value) {
    let (before, after) = match update.ordering() {
        Ordering::ACQUIRE => (None, Some(Ordering::ACQUIRE)),
        Ordering::RELEASE => (Some(Ordering::RELEASE), None),
        Ordering::ACQUIRE_RELEASE => (Some(Ordering::RELEASE), Some(Ordering::ACQUIRE)),
        Ordering::SEQUENTIAL => (Some(Ordering::SEQUENTIAL), Some(Ordering::ACQUIRE)),
        _ => return,
    };
    update.set_ordering(Ordering::RELAXED);
    for (place, ordering) in [(Some(update), before), (update.next(), after)] {
        if let Some((place, ordering)) = place.zip(ordering) {
            Builder::before(place).fence(ordering);
        }
    }
}

#[cfg(test)]
mod tests {
    use offload_rt_kernel::abi::{REPORT_SYMBOL, SHARED_ALIGN};

    #[test]
    fn the_primitives_follow_the_abi() {
        let text = include_str!("nvidia.ll");
        assert!(text.contains(&format!(".b8 {REPORT_SYMBOL}[")));
        assert!(text.contains(&format!("[0 x i8], align {SHARED_ALIGN}\n")));
    }
}
