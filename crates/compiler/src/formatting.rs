//! Keeps `core`'s formatting of floats small. Unrolled and inlined, it takes NVIDIA's driver many seconds to compile.

use crate::llvm::{Builder, FUNCTION, Module, Opcode};
use crate::names;

/// `core` has moved the first two within `num` before.
fn formats_floats(path: &str) -> bool {
    let is_of_num = path.contains("core::num::")
        && (path.contains("::flt2dec::") || path.contains("::bignum::Big32x40"));
    is_of_num || path.contains("core::fmt::float::")
}

pub(crate) fn keep_small(module: Module) {
    for function in module.functions() {
        if function.is_declaration() || !formats_floats(&names::path(&function.name())) {
            continue;
        }
        ["minsize", "optsize"]
            .into_iter()
            .for_each(|it| function.add(FUNCTION, it));
        // Every loop starts with such a block.
        for block in function.blocks() {
            let instructions = block.instructions();
            if let Some(after @ 1..) = instructions
                .iter()
                .position(|it| it.opcode() != Opcode::PHI)
            {
                Builder::before(instructions[after]).call_named(
                    &names::ours("keep_loop_rolled"),
                    &[],
                    module.context().void(),
                );
            }
        }
    }
}
