//! The code that leads to a panic, which should cost a kernel little and never stop its build.

use std::collections::HashSet;

use crate::graph::{Graph, named_in};
use crate::job::Place;
use crate::llvm::{Block, Builder, FUNCTION, Linkage, Module, Opcode, Value};
use crate::names;
use crate::stand_in::call_by_address;

/// The kernel crate's function that panics with a given place and text.
pub(crate) const PANIC: &str = "panic_at";
/// Its function that gives one thread the launch's record.
pub(crate) const CLAIM: &str = "claim";
const HANDLER: &str = "__rustc::rust_begin_unwind";

/// Inlines the way to the handler, so that each panic has a copy that knows its message.
pub(crate) fn inline(module: Module) {
    let functions = module.functions().into_iter();
    functions
        .filter(|it| !it.is_declaration() && it.has(FUNCTION, "noreturn"))
        .for_each(Value::force_inlining);
    // LLVM would leave even the smallest of these as calls, since a panic is cold.
    let Some(handler) = module.global(&names::ours(HANDLER)) else {
        return;
    };
    let called = Graph::of(module)
        .reach(handler)
        .nearest_first
        .into_iter()
        .filter_map(Value::as_function);
    called
        .filter(|it| !it.is_declaration() && it.name() != names::ours(CLAIM))
        .for_each(Value::force_inlining);
}

pub(crate) fn panic_at(builder: &Builder, module: Module, place: Option<Place>, message: &str) {
    let (context, void) = (module.context(), module.context().void());
    let text = |text: &str| {
        let bytes = context.bytes(text.as_bytes());
        let variable = module.add_variable("text", bytes.ty(), 0);
        variable.set_initializer(bytes);
        variable.set_constant(true);
        variable.set_linkage(Linkage::PRIVATE);
        [variable, context.int(64).constant(text.len() as u64)]
    };
    let Place { file, line, column } = place.unwrap_or(Place {
        file: String::new(),
        line: 0,
        column: 0,
    });
    let numbers = [line, column].map(|number| context.int(32).constant(number.into()));
    let arguments = [text(&file), numbers, text(message)].concat();
    let params: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let adapter = module.function(&names::ours("adapter.panic_at"), void.function(&params));
    if adapter.is_declaration() {
        let inner = Builder::at_end(adapter.add_block());
        call_by_address(&inner, &names::ours(PANIC), &adapter.params(), void);
        inner.unreachable();
        adapter.set_linkage(Linkage::INTERNAL);
        adapter.add(FUNCTION, "noreturn");
    }
    builder.call(adapter, &arguments);
}

/// Panics at once wherever code that can only end in a panic is about to need what is `refused`.
pub(crate) fn cut(module: Module, refused: &[Value]) {
    let at_fault = Graph::of(module).reaching(refused.iter().copied());
    for function in module
        .functions()
        .into_iter()
        .filter(|it| at_fault.contains(it))
    {
        let returning = blocks_that_may_return(function);
        for block in function
            .blocks()
            .into_iter()
            .filter(|block| !returning.contains(block))
        {
            let instructions = block.instructions();
            let Some(first) = instructions
                .iter()
                .position(|&it| named_in(it).iter().any(|named| at_fault.contains(named)))
            else {
                continue;
            };
            let rest = instructions[first..].iter().copied();
            let place = rest
                .clone()
                .flat_map(Value::frames)
                .map(|(_, place)| place)
                .find(|place| !place.is_std());
            let next = rest
                .into_iter()
                .find(|it| it.opcode() != Opcode::PHI)
                .expect("a block has an end");
            panic_at(
                &Builder::before(next),
                module,
                place,
                "the message is lost, as the code that makes it cannot run on a GPU",
            );
        }
    }
}

fn blocks_that_may_return(function: Value) -> HashSet<Block> {
    let blocks = function.blocks();
    let mut found: HashSet<_> = blocks
        .iter()
        .copied()
        .filter(|block| block.terminator().opcode() == Opcode::RETURN)
        .collect();
    loop {
        let count = found.len();
        for &block in blocks.iter().rev() {
            if block.successors().any(|next| found.contains(&next)) {
                found.insert(block);
            }
        }
        if found.len() == count {
            return found;
        }
    }
}
