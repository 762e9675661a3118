//! Gives the kernels with `fast_math` their faster arithmetic.
//!
//! A function may serve other kernels too, so only the code that is inlined into such a kernel changes.

use anyhow::Result;

use crate::graph::calls_of;
use crate::inline;
use crate::llvm::{FloatFlags, Module, Value};

/// The attribute of such a kernel's entry.
pub(crate) const MARK: &str = "offload-rt-fast-math";

pub(crate) fn apply(module: Module, entries: &[Value]) -> Result<()> {
    let is_marked = |entry: &Value| entry.setting(MARK).is_some();
    let fast: Vec<_> = entries.iter().copied().filter(is_marked).collect();
    inline::all_into(module, &fast)?;
    for instruction in fast.iter().flat_map(|it| it.instructions()) {
        // For `f64` an approximation would lose too many digits on AMD.
        let may_approximate = instruction.ty().suffix() == "f32";
        instruction.allow(if may_approximate {
            FloatFlags::FUSE_AND_APPROXIMATE
        } else {
            FloatFlags::FUSE
        });
    }
    for call in calls_of(module, "is_fast_math") {
        call.replace_uses(
            call.ty()
                .constant(is_marked(&call.block().function()).into()),
        );
        call.erase();
    }
    Ok(())
}
