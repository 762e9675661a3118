//! A kernel's entry point on a GPU, which puts its parameters into the slots that the CPU device would pass.

use std::mem::offset_of;

use offload_rt_image::layout::{Datum, FLAT};
use offload_rt_kernel::abi::{HIDDEN_PARAMS, PIECE_BYTES, Passing};
use offload_rt_kernel::cpu::Slot;
use offload_rt_kernel::definition::ENTRY_MARK;

use crate::definition::{Found, Param};
use crate::llvm::{Builder, Context, Module, Type, Value};
use crate::{fast_math, names, single_pass};

/// Adds the function `symbol`, which runs one thread of the Rust function `entry`.
pub(crate) fn add(module: Module, symbol: &str, entry: Value, found: &Found, data: &[Datum]) {
    let (context, params) = (module.context(), &found.params);
    let hidden = [context.pointer(0), context.int(8 * HIDDEN_PARAMS[1] as u32)];
    let types: Vec<_> = hidden
        .into_iter()
        .chain(
            params
                .iter()
                .flat_map(|param| param_types(context, param, single_pass::is_entry(symbol))),
        )
        .collect();
    let function = module.function(symbol, context.void().function(&types));
    if found.max_registers > 0 {
        // AMD's back end passes over it.
        function.set("nvvm.maxnreg", &found.max_registers.to_string());
    }
    if found.is_fast_math {
        function.set(fast_math::MARK, "true");
    }
    let builder = Builder::at_end(function.add_block());
    let as_word = |extent: Value| match extent.ty().lanes() {
        Some(_) => {
            let low = builder.lane(extent, context.int(32).zero());
            builder.cast_integer(low, context.int(64), false)
        }
        None => extent,
    };
    let number = |number: usize| context.int(64).constant(number as u64);
    let room = |bytes: usize| builder.local(context.int(8).array(bytes as u64), 16);

    let slots = room(params.len() * size_of::<Slot>());
    let mut next = HIDDEN_PARAMS.len() as u32;
    for (index, (param, datum)) in params.iter().zip(data).enumerate() {
        let count = param.passing.device_sizes(param.size).count() as u32;
        let given: Vec<_> = (next..next + count)
            .map(|index| function.param(index))
            .collect();
        let fields = match param.passing {
            Passing::Shared => [
                context.pointer(0).zero(),
                builder.cast_integer(given[0], context.int(64), false),
                number(0),
            ],
            Passing::Scalar | Passing::Aggregate => {
                let value = room(param.passing.device_sizes(param.size).sum());
                (0..)
                    .step_by(PIECE_BYTES)
                    .zip(given)
                    .for_each(|(offset, piece)| {
                        _ = builder.store(piece, builder.offset(value, number(offset)))
                    });
                [value, number(0), number(0)]
            }
            _ => {
                promise(function, next + 1, param, datum);
                [0, 1, 2].map(|part| given.get(part).copied().map_or(number(0), as_word))
            }
        };
        for (offset, field) in [
            offset_of!(Slot, address),
            offset_of!(Slot, len),
            offset_of!(Slot, width),
        ]
        .into_iter()
        .zip(fields)
        {
            builder.store(
                field,
                builder.offset(slots, number(index * size_of::<Slot>() + offset)),
            );
        }
        next += count;
    }
    builder.call_named(&names::ours("enter"), &[function.param(0)], context.void());
    // A GPU's thread reads nothing of its block, so any address will do for that.
    builder.call(
        entry,
        &[
            slots,
            context.int(32).constant(0),
            slots,
            number(params.len()),
        ],
    );
    builder.finish(None);
}

/// The functions between the entry points and the kernels' bodies cost nothing once inlined.
pub(crate) fn inline_all(module: Module) {
    let functions = module.functions().into_iter();
    functions
        .filter(|it| it.name().contains(ENTRY_MARK))
        .for_each(Value::force_inlining);
}

fn param_types(
    context: Context,
    param: &Param,
    is_single_pass: bool,
) -> impl Iterator<Item = Type> {
    let is_memory = !param.passing.is_value() && param.passing != Passing::Shared;
    param
        .passing
        .device_sizes(param.size)
        .enumerate()
        .map(move |(index, bytes)| match bytes {
            _ if is_memory && index == 0 => context.pointer(0),
            // As two halves. Were it only cut short, LLVM would still compare 64 bits.
            _ if is_memory && index == 1 && is_single_pass => context.int(32).vector(2),
            ..=8 => context.int(8 * bytes as u32),
            _ => context.int(64).array(bytes as u64 / 8),
        })
}

/// Says of an address what Rust's references would, had rustc optimised. LLVM can then use the read-only cache.
fn promise(function: Value, place: u32, param: &Param, datum: &Datum) {
    if param.may_alias {
        return;
    }
    function.add(place, "nonnull");
    function.add(place, "noundef");
    function.add_number(place, "align", param.align as u64);
    match (param.passing.is_mutable(), datum.ty) {
        (true, _) => function.add(place, "noalias"),
        (false, FLAT) => ["noalias", "readonly"]
            .into_iter()
            .for_each(|fact| function.add(place, fact)),
        (false, _) => {}
    }
}
