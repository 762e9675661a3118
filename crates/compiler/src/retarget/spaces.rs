//! Tells the back ends which pointers lead to device memory. Their loads and stores then need not find that out.

use crate::llvm::{Builder, Opcode, Value};

/// The address spaces of device memory and of a block's shared memory, on both vendors' GPUs.
pub(super) const GLOBAL: u32 = 1;
pub(crate) const SHARED: u32 = 3;

/// An address that the host has put into a value is never one of the stack or of shared memory.
pub(super) fn mark_global(entry: Value) {
    let (params, global) = (entry.params(), entry.ty().context().pointer(GLOBAL));
    let is = |value: &Value, opcode| {
        value
            .as_instruction()
            .is_some_and(|it| it.opcode() == opcode)
    };
    let mut words: Vec<_> = params.iter().flat_map(|it| it.users()).collect();
    words.retain(|it| is(it, Opcode::EXTRACT));
    for word in words.into_iter().chain(params) {
        for pointer in word.users() {
            if is(&pointer, Opcode::TO_POINTER) && pointer.ty().address_space() == 0 {
                let builder = Builder::before(pointer);
                pointer.replace_uses(
                    builder.cast_pointer(builder.to_pointer(word, global), pointer.ty()),
                );
                pointer.erase();
            }
        }
    }
}
