//! Inlines what LLVM would not.

use anyhow::Result;

use crate::graph::Graph;
use crate::llvm::{FUNCTION, Module, Opcode, Value};

/// A function with one call costs no more code inside its caller, however large it is. Apart from it, its arguments would lie on the stack.
pub(crate) fn single_calls(module: Module) {
    let is_only_call = |function: Value, user: Value| {
        user.as_instruction()
            .is_some_and(|it| it.opcode() == Opcode::CALL)
            && user.callee() == function
            && user.block().function() != function
            && !user.has(FUNCTION, "noinline")
    };
    for function in module.functions() {
        let is_free = function.is_local()
            && !["noinline", "optsize", "cold"]
                .iter()
                .any(|it| function.has(FUNCTION, it));
        if let ([user], true) = (&function.users()[..], is_free)
            && is_only_call(function, *user)
        {
            user.add(FUNCTION, "alwaysinline");
        }
    }
}

pub(crate) fn may_inline(function: Value) -> bool {
    !function.is_declaration() && !function.has(FUNCTION, "noinline")
}

/// All that the entries call, unless it recurses or has `#[inline(never)]`.
pub(crate) fn all_into(module: Module, entries: &[Value]) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    loop {
        let graph = Graph::of(module);
        let is_inlinable = |callee: Value| may_inline(callee) && !graph.leads_back(callee);
        // A call that still has the attribute is one that LLVM could not inline.
        let is_next = |it: &Value| {
            it.opcode() == Opcode::CALL
                && !it.has(FUNCTION, "alwaysinline")
                && it.callee().as_function().is_some_and(is_inlinable)
        };
        let calls: Vec<_> = entries
            .iter()
            .flat_map(|it| it.instructions())
            .filter(is_next)
            .collect();
        if calls.is_empty() {
            return Ok(());
        }
        calls
            .iter()
            .for_each(|call| call.add(FUNCTION, "alwaysinline"));
        module.run("always-inline", None)?;
    }
}
