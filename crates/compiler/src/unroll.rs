//! Unrolls the short loops that index a local array, so that the array can live in registers.
//!
//! LLVM weighs only the size of the code. But on a GPU the stack is as slow as any other memory.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Block, FUNCTION, Machine, Module, Opcode, Value};

/// Each unrolls one more level of nested loops.
const ROUNDS: usize = 4;
/// Larger arrays would not fit, and larger loops would take too long to compile. An option of LLVM limits a loop to 32 turns.
const MOST_BYTES: u64 = 512;
const MOST_INSTRUCTIONS: usize = 400;
/// An iterator that holds an array keeps its `Option`s through the first threading of jumps. With a GPU as its target, LLVM threads none.
const FIND_COUNTS: &str = "jump-threading,correlated-propagation,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg,loop(loop-rotate,indvars)";
const UNROLL: &str = "loop(loop-unroll-full),sroa,instcombine<no-verify-fixpoint>,simplifycfg,gvn,sroa,instcombine<no-verify-fixpoint>,adce";

/// The module is optimised already.
pub(crate) fn free_local_arrays(module: Module, machine: Machine) {
    let is_wanted = |it: &Value| !it.is_declaration() && !it.has(FUNCTION, "optsize");
    for function in module.functions().into_iter().filter(is_wanted) {
        for _ in 0..ROUNDS {
            if innermost_indexing_loops(function).is_empty() {
                break;
            }
            function.run(FIND_COUNTS, None);
            let (latches, loops) = (
                innermost_indexing_loops(function),
                back_edges(function).len(),
            );
            latches
                .iter()
                .for_each(|it| it.terminator().ask_for_unrolling());
            function.run(UNROLL, Some(machine));
            if back_edges(function).len() >= loops {
                break;
            }
        }
    }
}

/// Whether it makes an address in a small local array that is not a constant.
fn is_indexing(instruction: Value) -> bool {
    let is_small = |address: Value| {
        let bytes = |local: Value| {
            local
                .block()
                .function()
                .module()
                .data_layout()
                .size_of(local.allocated_type())
        };
        address.local().is_some_and(|it| bytes(it) <= MOST_BYTES)
    };
    match instruction.opcode() {
        Opcode::OFFSET => {
            is_small(instruction)
                && instruction
                    .operands()
                    .skip(1)
                    .any(|it| it.number().is_none())
        }
        Opcode::PHI => instruction.operands().any(is_small),
        _ => false,
    }
}

/// Their latches.
fn innermost_indexing_loops(function: Value) -> Vec<Block> {
    let mut predecessors: HashMap<_, Vec<_>> = HashMap::new();
    for block in function.blocks() {
        block
            .successors()
            .for_each(|next| predecessors.entry(next).or_default().push(block));
    }
    let with_body = |(latch, header): (Block, Block)| {
        let (mut body, mut pending) = (HashSet::from([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            if body.insert(block) {
                pending.extend(predecessors.get(&block).into_iter().flatten());
            }
        }
        let instructions: Vec<_> = body.iter().flat_map(|it| it.instructions()).collect();
        (instructions.len() <= MOST_INSTRUCTIONS && instructions.into_iter().any(is_indexing))
            .then_some((latch, body))
    };
    let loops: Vec<_> = back_edges(function)
        .into_iter()
        .filter_map(with_body)
        .collect();
    let is_innermost = |body: &HashSet<_>| {
        !loops
            .iter()
            .any(|(_, other)| other.len() < body.len() && other.is_subset(body))
    };
    loops
        .iter()
        .filter(|(_, body)| is_innermost(body))
        .map(|&(latch, _)| latch)
        .collect()
}

/// Each from a loop's latch to its header.
fn back_edges(function: Value) -> Vec<(Block, Block)> {
    let start = function.first_block().expect("it is defined");
    let (mut edges, mut is_open) = (Vec::new(), HashMap::from([(start, true)]));
    let mut path = vec![(start, start.successors())];
    while let Some((block, successors)) = path.last_mut() {
        let block = *block;
        match successors.next() {
            None => {
                is_open.insert(block, false);
                path.pop();
            }
            Some(next) => match is_open.get(&next) {
                Some(true) => edges.push((block, next)),
                Some(false) => {}
                None => {
                    is_open.insert(next, true);
                    path.push((next, next.successors()));
                }
            },
        }
    }
    edges
}
