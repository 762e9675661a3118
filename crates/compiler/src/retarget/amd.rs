//! AMD.

use std::collections::HashSet;
use std::fs;
use std::mem::offset_of;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use offload_rt_image::Architecture;
use offload_rt_kernel::report::{OUT_OF_STACK, PanicRecord, PanicReport};

use super::spaces::GLOBAL;
use crate::graph::Graph;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::names;
use crate::toolchain::Llvm;

/// LLVM's `amdgpu_kernel`.
pub(super) const KERNEL: u32 = 91;

const PRIMITIVES: &str = include_str!("amd.ll");

pub(super) fn features(architecture: &Architecture) -> String {
    let settings = [
        ("sramecc", architecture.sramecc()),
        ("xnack", architecture.xnack()),
    ];
    let spell = |(name, setting): (&str, Option<bool>)| {
        Some(format!("{}{name}", if setting? { '+' } else { '-' }))
    };
    settings
        .into_iter()
        .filter_map(spell)
        .collect::<Vec<_>>()
        .join(",")
}

/// Returns the IR of the primitives.
pub(super) fn adapt(module: Module, architecture: &Architecture) -> &'static str {
    // The HSA runtime of ROCm 6.1, which Debian 12 and 13 have, refuses 6. But only that can name a generic processor.
    let version = if architecture.processor().ends_with("-generic") {
        600
    } else {
        500
    };
    module.add_flag("amdhsa_code_object_version", version);
    // Nothing else uses a launch's memory meanwhile. LLVM still takes a loop where the operation might have to cross a link that lacks it.
    let updates = module
        .instructions()
        .filter(|it| it.opcode() == Opcode::ATOMIC_UPDATE);
    updates.for_each(|it| it.narrow_scope("agent"));
    PRIMITIVES
}

pub(super) fn move_to_spaces(module: Module) {
    let is_generic = |pointer: &Value| pointer.ty().address_space() == 0;
    let locals: Vec<_> = module
        .instructions()
        .filter(|it| it.opcode() == Opcode::ALLOCA)
        .collect();
    locals.into_iter().filter(is_generic).for_each(move_local);
    let variables = module
        .variables()
        .into_iter()
        .filter(|it| !it.is_declaration());
    variables.filter(is_generic).for_each(move_variable);
}

/// The stack has an address space of its own.
fn move_local(old: Value) {
    let builder = Builder::before(old);
    let new = builder.alloca(old.allocated_type());
    new.set_operand(0, old.operand(0));
    new.set_align(old.align());
    for user in old.users().into_iter().filter(|user| user.is_call()) {
        let name = user.callee().name();
        if let Some(marker) = name
            .strip_suffix(".p0")
            .filter(|_| name.starts_with("llvm.lifetime."))
        {
            let arguments: Vec<_> = user
                .arguments()
                .into_iter()
                .map(|it| if it == old { new } else { it })
                .collect();
            let name = format!("{marker}.p{}", new.ty().address_space());
            Builder::before(user).call_named(&name, &arguments, user.ty());
            user.erase();
        }
    }
    old.replace_uses(builder.cast_pointer(new, old.ty()));
    old.erase();
}

fn move_variable(old: Value) {
    let (name, new) = (
        old.name(),
        old.module().add_variable("", old.value_type(), GLOBAL),
    );
    new.set_initializer(old.initializer().expect("it is defined"));
    new.set_constant(old.is_constant());
    new.set_externally_initialized(old.is_externally_initialized());
    new.set_linkage(old.linkage());
    new.set_align(old.align());
    old.replace_uses(new.cast_address_space(old.ty()));
    old.delete();
    new.set_name(&name);
}

/// Starts with a check each function whose depth on the stack LLVM cannot know. The hardware has none.
pub(super) fn check_stacks(module: Module, entries: &[Value]) -> Result<()> {
    let (graph, context) = (Graph::of(module), module.context());
    // Other kernels have no report.
    let others = module
        .functions()
        .into_iter()
        .filter(|it| it.convention() == KERNEL && !entries.contains(it));
    let unchecked: HashSet<_> = others
        .flat_map(|kernel| graph.reach(kernel).nearest_first)
        .collect();
    let mut checked = module.functions();
    checked.retain(|&it| {
        it.is_local() && !unchecked.contains(&it) && (is_pointed_to(it) || graph.leads_back(it))
    });
    if entries.is_empty() || checked.is_empty() {
        return Ok(());
    }
    const { assert!(offset_of!(PanicRecord, written) == 0) };
    let arguments = [
        context
            .int(64)
            .constant(offset_of!(PanicReport, record) as u64),
        context.int(32).constant(OUT_OF_STACK.into()),
    ];
    for function in &checked {
        // A local that followed the check would be allocated only when it is reached.
        let start = function
            .first_block()
            .expect("it is defined")
            .instructions();
        let after_locals = start
            .iter()
            .rposition(|it| it.opcode() == Opcode::ALLOCA)
            .map_or(0, |last| last + 1);
        Builder::before(start[after_locals]).call_named(
            &names::ours("check_stack"),
            &arguments,
            context.void(),
        );
    }
    for user in graph
        .reaching(checked)
        .into_iter()
        .filter_map(Value::as_function)
    {
        user.unset("amdgpu-no-dispatch-ptr");
    }
    module.link_text(PRIMITIVES)?;
    module.run("always-inline,globaldce", None)
}

fn is_pointed_to(function: Value) -> bool {
    let only_calls = |user: Value| {
        user.as_instruction().is_some_and(Value::is_call) && !user.arguments().contains(&function)
    };
    !function.users().into_iter().all(only_calls)
}

/// Makes a code object of an object file.
pub(super) fn link(object: &[u8], llvm: &Llvm) -> Result<Vec<u8>> {
    let linker = llvm
        .linker
        .as_ref()
        .context("code for AMD needs LLVM's linker; install `lld`, or leave AMD out of `--gpu`")?;
    let folder = tempfile::tempdir()?;
    let [input, output] = ["kernels.o", "kernels.so"].map(|name| folder.path().join(name));
    fs::write(&input, object)?;
    let mut command = Command::new(linker);
    command
        .args(["-flavor", "gnu", "-shared", "--no-undefined", "-o"])
        .args([&output, &input]);
    let run = command
        .output()
        .with_context(|| format!("cannot run {}", linker.display()))?;
    ensure!(
        run.status.success(),
        "{} failed:\n{}",
        linker.display(),
        String::from_utf8_lossy(&run.stderr)
    );
    Ok(fs::read(output)?)
}
