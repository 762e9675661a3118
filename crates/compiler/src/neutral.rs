//! Takes out of a module all that is particular to the host, or to one build of the same code.

use crate::llvm::{Builder, FUNCTION, Linkage, Module, Opcode, Value};
use crate::names;

const SETTINGS: [&str; 7] = [
    "target-cpu",
    "tune-cpu",
    "target-features",
    "probe-stack",
    "frame-pointer",
    "sign-return-address",
    "branch-target-enforcement",
];
const ATTRIBUTES: [&str; 5] = ["uwtable", "nonlazybind", "optsize", "minsize", "sspstrong"];
const C_CONVENTION: u32 = 0;

pub(crate) fn forget_host(module: Module) {
    for function in module.functions() {
        SETTINGS.into_iter().for_each(|key| function.unset(key));
        ATTRIBUTES
            .into_iter()
            .for_each(|name| function.remove(FUNCTION, name));
        function.set_convention(C_CONVENTION);
        function.add(FUNCTION, "nounwind");
        copy_in_callee(function);
        for call in function
            .instructions()
            .into_iter()
            .filter(|it| it.is_call())
        {
            call.set_call_convention(C_CONVENTION);
            (1..=call.argument_count()).for_each(|place| call.remove(place, "byval"));
        }
    }
}

/// `extern "C"` passes a large struct on the stack, which AMD has in another address space.
fn copy_in_callee(function: Value) {
    for (place, param) in (1..).zip(function.params()) {
        let Some(ty) = function.attribute_type(place, "byval") else {
            continue;
        };
        function.remove(place, "byval");
        if !function.is_declaration() {
            let builder = Builder::at_start(function);
            let copy = builder.local(ty, 64);
            param.replace_uses(copy);
            let bytes = function.module().data_layout().size_of(ty);
            builder.copy(param, copy, builder.context.int(64).constant(bytes), 1);
        }
    }
}

/// A GPU has no signal handlers, so `compiler_fence` has nothing to order there.
pub(crate) fn remove_compiler_fences(module: Module) {
    module
        .instructions()
        .filter(|it| it.opcode() == Opcode::FENCE && it.is_single_threaded())
        .for_each(Value::erase);
}

/// Lets only the `exported` be seen from outside.
pub(crate) fn internalise(module: Module, is_exported: impl Fn(Value) -> bool) {
    for global in module
        .globals()
        .into_iter()
        .filter(|it| !it.is_declaration())
    {
        global.set_linkage(if is_exported(global) {
            Linkage::EXTERNAL
        } else {
            Linkage::INTERNAL
        });
    }
}

/// The names of constants hold a hash of their whole crate, which an edit of host code would change.
pub(crate) fn rename(module: Module) {
    let is_ours = |global: &Value| global.is_local() && !global.is_externally_initialized();
    for (number, variable) in module.variables().into_iter().filter(is_ours).enumerate() {
        variable.set_name(&format!("data{number}"));
    }
    for function in module.functions().into_iter().filter(|it| it.is_local()) {
        function.set_name(names::original(&function.name()));
    }
}
