//! Keeps the entry for a [single pass](offload_rt_kernel::single_pass) where the kernel is small enough for its loop to matter.

use std::collections::HashMap;

use anyhow::Result;
use offload_rt_kernel::single_pass::SUFFIX;

use crate::definition::Found;
use crate::graph::calls_of;
use crate::inline;
use crate::llvm::{Module, Value};

/// Of LLVM's, with every call inlined.
const MOST_INSTRUCTIONS: usize = 3000;

/// Of that entry, if the kernel may have one.
pub(crate) fn symbol(kernel: &str, found: &Found) -> Option<String> {
    let has_loop = found.params.iter().any(|it| it.is_disjoint);
    has_loop.then(|| format!("{kernel}{SUFFIX}"))
}

pub(crate) fn is_entry(symbol: &str) -> bool {
    symbol.ends_with(SUFFIX)
}

/// Deletes that entry, or gives each of the two its own copy of the kernel. `simplify` inlines what is small, and threads jumps.
pub(crate) fn separate(
    module: Module,
    entries: &[Value],
    simplify: impl Fn() -> Result<()>,
) -> Result<()> {
    if entries.iter().any(|it| is_entry(&it.name())) {
        simplify()?;
    }
    for call in calls_of(module, "is_single_pass") {
        let answer = is_entry(&call.block().function().name());
        call.replace_uses(call.ty().constant(answer.into()));
        call.erase();
    }
    let pair = |&general: &Value| {
        Some([
            general,
            module.global(&format!("{}{SUFFIX}", general.name()))?,
        ])
    };
    let mut sizes = HashMap::new();
    let (small, large): (Vec<_>, Vec<_>) = entries
        .iter()
        .filter_map(pair)
        .partition(|&[general, _]| inlined_size(general, &mut sizes) <= MOST_INSTRUCTIONS);
    large.iter().for_each(|[_, single]| single.delete());
    inline::all_into(module, small.as_flattened())?;
    simplify()
}

/// What remains of the loop is an `Option` that is tested right after it is made.
pub(crate) fn straighten(entries: &[Value]) {
    for entry in entries.iter().filter(|it| is_entry(&it.name())) {
        entry.run("jump-threading", None);
    }
}

fn inlined_size(function: Value, known: &mut HashMap<Value, usize>) -> usize {
    if let Some(&size) = known.get(&function) {
        return size;
    }
    // What a recursive call finds.
    known.insert(function, usize::MAX);
    let size_of = |instruction: Value| {
        let callee = instruction
            .is_call()
            .then(|| instruction.callee().as_function())
            .flatten();
        callee
            .filter(|&it| inline::may_inline(it))
            .map_or(1, |it| inlined_size(it, known))
    };
    let size = function
        .instructions()
        .into_iter()
        .map(size_of)
        .fold(0, usize::saturating_add);
    known.insert(function, size);
    size
}
