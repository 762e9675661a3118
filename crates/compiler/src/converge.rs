//! Keeps each barrier and shuffle one instruction, which all threads reach together, and finds those that they may not.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::graph::Graph;
use crate::job::Problem;
use crate::kernel::{self, Defined};
use crate::llvm::{Block, Builder, FUNCTION, Module, Value};
use crate::{check, names};

/// The kernel crate's function for code that only some threads reach.
const DIVERGENT: &str = "offload_rt_kernel::escape::divergent";

/// Those of the barrier, the shuffle and the ballot that the module uses.
fn primitives(module: Module) -> Vec<Value> {
    let find = |name| module.global(&names::ours(name));
    ["ballot", "barrier", "shuffle"]
        .into_iter()
        .filter_map(find)
        .collect()
}

/// The kernels that reach one of those inside `divergent`. It has to be asked before anything is inlined.
pub(crate) fn problems(module: Module, kernels: &[Defined]) -> Result<Vec<Problem>> {
    let (primitives, mut marks) = (primitives(module), module.functions());
    marks.retain(|function| {
        let name = function.name();
        name.contains("divergent") && names::path(&name).split("::<").next() == Some(DIVERGENT)
    });
    if primitives.is_empty() || marks.is_empty() {
        return Ok(Vec::new());
    }
    let graph = Graph::of(module);
    let convergent = graph.reaching(primitives.iter().copied());
    marks.retain(|mark| convergent.contains(mark));
    if marks.is_empty() {
        return Ok(Vec::new());
    }
    let explain = |entry, kernel| {
        let outer = graph.reach(entry);
        let mark = outer.nearest_of(&marks)?;
        let inner = graph.reach(mark);
        let primitive = inner.nearest_of(&primitives)?;
        let calls = inner.way_back(primitive).chain(outer.way_back(mark));
        Some(check::explain(
            kernel,
            "has a barrier, a shuffle or a ballot in code that only some of its threads reach",
            "code that a library's kernel calls, such as an iterator's closure, cannot work with other threads; write your own `#[offload_kernel]` for that",
            calls,
        ))
    };
    let mut problems = Vec::new();
    for kernel in kernels {
        let entry = kernel::function(module, &kernel.found.entry)?;
        problems.extend(explain(entry, &kernel.about.path));
    }
    Ok(check::distinct(problems.into_iter()))
}

/// Forbids LLVM to copy any call into the arms of a branch. It lifts that again where it finds no barrier.
pub(crate) fn mark(module: Module) {
    for function in module
        .functions()
        .into_iter()
        .filter(|it| !it.name().starts_with("llvm."))
    {
        function.add(FUNCTION, "convergent");
        let is_indirect = |it: &Value| {
            it.is_call() && it.callee().as_function().is_none() && it.callee().assembly().is_none()
        };
        function
            .instructions()
            .into_iter()
            .filter(is_indirect)
            .for_each(|call| call.add(FUNCTION, "convergent"));
    }
}

/// Joins the copies that rustc has made of a call that leads to a barrier.
///
/// It makes none in a crate that is compiled without optimisation. But a generic function of any other crate comes
/// optimised, and may call a closure. Copies have the same place in the source.
pub(crate) fn join_copies(module: Module) {
    let primitives = primitives(module);
    if primitives.is_empty() {
        return;
    }
    let convergent = Graph::of(module).reaching(primitives);
    for function in module
        .functions()
        .into_iter()
        .filter(|it| convergent.contains(it))
    {
        while let Some(copies) = find_copies(function, &convergent) {
            join(function, &copies);
        }
    }
}

fn find_copies(function: Value, convergent: &HashSet<Value>) -> Option<Vec<Value>> {
    let mut seen: HashMap<_, Vec<Value>> = HashMap::new();
    for call in function
        .instructions()
        .into_iter()
        .filter(|it| it.is_call())
    {
        let callee = call.callee().as_function();
        let Some(location) = call
            .location()
            .filter(|_| callee.is_none_or(|callee| convergent.contains(&callee)))
        else {
            continue;
        };
        let types: Vec<_> = call.operands().chain([call]).map(Value::ty).collect();
        let alike = seen.entry((callee, location, types)).or_default();
        // The calls in one macro also share a place, but they follow each other.
        let is_apart =
            |other: &&Value| !comes_before(**other, call) && !comes_before(call, **other);
        if let Some(&other) = alike.iter().find(is_apart) {
            return Some(vec![other, call]);
        }
        alike.push(call);
    }
    None
}

/// Whether every way to `second` passes the block of `first`.
fn comes_before(first: Value, second: Value) -> bool {
    let (mut seen, mut pending) = (
        HashSet::from([first.block()]),
        Vec::from_iter(first.block().function().first_block()),
    );
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(block.successors());
        }
    }
    first.block() == second.block() || !seen.contains(&second.block())
}

/// Each copy becomes a jump to one call, after which a number says where to go on. All values cross in memory.
fn join(function: Value, copies: &[Value]) {
    function.run("reg2mem", None);
    let kept = copies[0];
    let is_indirect = kept.callee().as_function().is_none();
    let operand_count = kept.argument_count() as usize + usize::from(is_indirect);
    let start = Builder::at_start(function);
    let number_type = start.context.int(32);
    let number = start.alloca(number_type);
    let operands: Vec<_> = kept
        .operands()
        .take(operand_count)
        .map(|it| (it.ty(), start.alloca(it.ty())))
        .collect();
    let result = (!kept.ty().is_void()).then(|| start.alloca(kept.ty()));

    let mut rests: Vec<Block> = Vec::new();
    for (index, &copy) in (0..).zip(copies) {
        let (head, rest) = (copy.block(), function.add_block());
        let after = Builder::at_end(rest);
        result
            .into_iter()
            .for_each(|result| copy.replace_uses(after.load(copy.ty(), result)));
        while let Some(next) = copy.next() {
            next.detach();
            after.insert(next);
        }
        let before = Builder::at_end(head);
        copy.operands()
            .zip(&operands)
            .for_each(|(operand, &(_, local))| _ = before.store(operand, local));
        before.store(number_type.constant(index), number);
        // For now, so that the next pass finds the values that live across the call.
        before.jump(rest);
        rests.push(rest);
    }
    function.run("reg2mem", None);

    let common = function.add_block();
    for &copy in copies {
        let head = copy.block();
        head.terminator().erase();
        Builder::at_end(head).jump(common);
        if copy == kept {
            copy.detach()
        } else {
            copy.erase()
        }
    }
    let builder = Builder::at_end(common);
    (0..)
        .zip(&operands)
        .for_each(|(index, &(ty, local))| kept.set_operand(index, builder.load(ty, local)));
    builder.insert(kept);
    result
        .into_iter()
        .for_each(|result| _ = builder.store(kept, result));
    builder.switch(builder.load(number_type, number), &rests);
}
