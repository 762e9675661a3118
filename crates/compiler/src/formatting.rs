//! Keeps `core`'s formatting of floats small. Unrolled and inlined, it takes NVIDIA's driver many seconds to compile.

use crate::llvm::{Builder, FUNCTION, Module, Opcode};
use crate::names;

const MODULES: [&str; 3] = ["::flt2dec::", "::bignum::", "core::fmt::float::"];

pub(crate) fn keep_small(module: Module) {
    for function in module.functions() {
        let path = names::path(&function.name());
        if function.is_declaration()
            || !path.contains("core::")
            || !MODULES.iter().any(|it| path.contains(it))
        {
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
