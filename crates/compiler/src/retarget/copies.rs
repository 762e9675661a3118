//! Copies and fills memory in words. For NVIDIA, LLVM would take all but short lengths a byte at a time.

use std::collections::HashSet;

use anyhow::Result;

use crate::llvm::{Builder, FUNCTION, Module, Value};
use crate::names;

/// Below this LLVM writes a constant length out in words by itself.
const LOOP_BYTES: u64 = 128;
const WORDS: [(u64, &str); 3] = [(16, "<4 x i32>"), (8, "i64"), (4, "i32")];

pub(super) fn widen(module: Module) -> Result<()> {
    let mut changed = HashSet::new();
    for function in module.functions() {
        let name = function.name();
        let (kind, addresses) = match name.split('.').collect::<Vec<_>>()[..] {
            ["llvm", "memcpy", _, _, "i64"] => ("memcpy", 2),
            ["llvm", "memset", _, "i64"] => ("memset", 1),
            _ => continue,
        };
        for call in function.users() {
            let caller = call.block().function();
            if !caller.has(FUNCTION, "optsize") && replace(call, kind, addresses) {
                changed.insert(caller.name());
            }
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    for (width, word) in WORDS {
        module.link_text(
            &include_str!("copies.ll")
                .replace("WIDTH", &width.to_string())
                .replace("WORD", word),
        )?;
    }
    module.run("always-inline,globaldce", None)?;
    // Those that nothing calls are gone.
    let left = changed.iter().filter_map(|name| module.global(name));
    left.for_each(|it| it.run("sccp,simplifycfg", None));
    Ok(())
}

/// The call's first arguments are the addresses.
fn replace(call: Value, kind: &str, addresses: u32) -> bool {
    let mut arguments = call.arguments();
    let is_volatile = arguments.pop().and_then(Value::number) != Some(0);
    let align = (1..=addresses)
        .map(|place| call.attribute_number(place, "align").unwrap_or(1))
        .min();
    let word = WORDS.iter().find(|(width, _)| Some(*width) <= align);
    let is_short = arguments[2].number().is_some_and(|it| it < LOOP_BYTES);
    let Some((width, _)) = word.filter(|_| !is_volatile && !is_short) else {
        return false;
    };
    let builder = Builder::before(call);
    for address in &mut arguments[..addresses as usize] {
        *address = builder.cast_pointer(*address, builder.context.pointer(0));
    }
    builder.call_named(
        &names::ours(&format!("{kind}.{width}")),
        &arguments,
        call.ty(),
    );
    call.erase();
    true
}
