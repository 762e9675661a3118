//! Replaces functions and instructions that a GPU lacks: by the kernel crate's, by nothing, or by a refusal.

use crate::llvm::{Builder, Opcode, Value};
use crate::refusal::Refusal;
use crate::sources::Sources;
use crate::stand_in::{call_by_address, return_zero, stand_in};
use crate::{features, names};

/// The paths of functions that a kernel can do without.
const NEEDLESS: &[&str] = &[
    // A kernel can own no memory, so these are reached only for values that never exist.
    "__rustc::__rust_dealloc",
    "__rustc::__rust_no_alloc_shim_is_unstable_v2",
    // A debug build's checks of unsafe code, which would slow every slice and iterator.
    "core::panicking::panic_misaligned_pointer_dereference",
    "core::panicking::panic_null_pointer_dereference",
    "llvm.prefetch.p0",
];

/// Turns an operation that LLVM would get wrong, or leave to a library, into a call of a substitute.
pub(crate) fn instruction(instruction: Value, sources: &Sources) {
    let types = || {
        [instruction.ty(), instruction.operand(0).ty()]
            .map(|ty| ty.suffix())
            .join(".")
    };
    let name = match instruction.opcode() {
        Opcode::FLOAT_REMAINDER => format!("fmod.{}", instruction.ty().suffix()),
        Opcode::UNSIGNED_TO_FLOAT => format!("uitofp.{}", types()),
        Opcode::SIGNED_TO_FLOAT => format!("sitofp.{}", types()),
        Opcode::FLOAT_TO_UNSIGNED => format!("llvm.fptoui.sat.{}", types()),
        Opcode::FLOAT_TO_SIGNED => format!("llvm.fptosi.sat.{}", types()),
        _ => return,
    };
    if find(&name, sources).is_some() {
        let operands: Vec<_> = instruction.operands().collect();
        instruction.replace_uses(Builder::before(instruction).call_named(
            &name,
            &operands,
            instruction.ty(),
        ));
        instruction.erase();
    }
}

pub(crate) fn function(function: Value, sources: &Sources) {
    let path = names::path(&function.name());
    // It has the same signature in Rust, and so needs no adapter.
    let same = names::ours(&format!("same.{path}"));
    let replacement = if sources.defines(&same) {
        function.module().function(&same, function.value_type())
    } else if let Some((symbol, is_for_one_lane)) = find(&path, sources) {
        stand_in(function, "adapter", |adapter| {
            adapt(adapter, &symbol, is_for_one_lane)
        })
    } else if features::is_test(&path) {
        stand_in(function, features::TEST, return_zero)
    } else if NEEDLESS.contains(&&*path) || is_check_of_unsafe_code(function, &path) {
        stand_in(function, "nothing", return_zero)
    } else if let Some(refusal) = Refusal::of_function(&path) {
        refusal.declare(function.module(), &path, function.value_type())
    } else {
        return;
    };
    function.replace_uses(replacement);
    function.delete();
}

/// Those that `std`'s unsafe functions have in a debug build.
fn is_check_of_unsafe_code(function: Value, path: &str) -> bool {
    let is_of_std =
        || path.starts_with("core::") || function.place().is_some_and(|place| place.is_std());
    path.ends_with("::precondition_check")
        && !function.name().starts_with(&names::ours(""))
        && is_of_std()
}

/// The symbol of the kernel crate's substitute, and whether that is for one lane of the vectors.
fn find(name: &str, sources: &Sources) -> Option<(String, bool)> {
    let defined = |name: &str| Some(names::ours(name)).filter(|symbol| sources.defines(symbol));
    if let Some(symbol) = defined(name) {
        return Some((symbol, false));
    }
    let parts: Vec<_> = name.split('.').map(without_lanes).collect();
    let in_c = match parts.strip_prefix(&["llvm"]).unwrap_or(&parts) {
        [stem, "f32"] | [stem, "f32", "i32"] => defined(&format!("{stem}f")),
        [stem, "f64"] | [stem, "f64", "i32"] => defined(stem),
        _ => None,
    };
    in_c.or_else(|| defined(&parts.join(".")))
        .map(|symbol| (symbol, true))
}

/// `f32` for `v4f32`.
fn without_lanes(part: &str) -> &str {
    let counted = part
        .strip_prefix('v')
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    counted.map_or(part, |rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

fn adapt(adapter: Value, symbol: &str, is_for_one_lane: bool) {
    let (builder, params, result) = (
        Builder::at_end(adapter.add_block()),
        adapter.params(),
        adapter.value_type().result(),
    );
    let Some(lanes) = result.lanes().filter(|_| is_for_one_lane) else {
        return builder.finish(call_by_address(&builder, symbol, &params, result));
    };
    let whole = (0..lanes).fold(result.poison(), |whole, lane| {
        let lane = builder.context.int(32).constant(lane.into());
        let of_lane = |&param: &Value| {
            param
                .ty()
                .lanes()
                .map_or(param, |_| builder.lane(param, lane))
        };
        let arguments: Vec<_> = params.iter().map(of_lane).collect();
        let value = call_by_address(&builder, symbol, &arguments, result.element());
        builder.with_lane(whole, value.expect("a lane is not void"), lane)
    });
    builder.finish(Some(whole));
}
