//! The stages of a job, in their order.

use std::collections::HashSet;
use std::{iter, thread};

use anyhow::{Context as _, Result};
use offload_rt_image::layout::Layout;

use crate::definition::{self, Found};
use crate::gather::gather;
use crate::graph::Graph;
use crate::image::Program;
use crate::job::{Event, Job, Output, Problems, Static};
use crate::kernel::{self, Defined};
use crate::lines::Lines;
use crate::llvm::{self, Context, Module};
use crate::retarget::{self, KERNEL_CONVENTIONS};
use crate::sources::Sources;
use crate::toolchain::Llvm;
use crate::types::Types;
use crate::{
    converge, entry, features, formatting, messages, names, neutral, panics, single_pass, statics,
};

/// LLVM recurses as deeply as the code is nested.
pub(crate) const STACK_BYTES: usize = 256 << 20;

pub(crate) fn run(llvm: &Llvm, job: &Job) -> Result<Output> {
    llvm::start(&llvm.library, retarget::OPTIONS)?;
    let context = Context::new();
    let mut sources = Sources::open(context, job)?;
    let (found, mut exported) = find(&sources)?;
    if found.is_empty() && exported.is_empty() {
        return Ok(Output::default());
    }
    let early_panic = Some(names::ours(panics::PANIC)).filter(|symbol| sources.defines(symbol));
    let roots: Vec<_> = found
        .iter()
        .flat_map(Found::functions)
        .chain(&exported)
        .chain(&early_panic)
        .cloned()
        .collect();
    let module = context.module();
    gather(module, &roots, &mut sources, job)?;

    let mut kernels = kernel::identify(module, found)?;
    kernels.retain(|kernel| !job.known.contains(&kernel.about.identity));
    let (mut described, mut kernels): (Vec<_>, Vec<_>) = kernels
        .into_iter()
        .partition(|it| job.described.contains(&it.about.symbol));
    if !described.is_empty() {
        let graph = Graph::of(module);
        described
            .iter_mut()
            .try_for_each(|kernel| kernel.describe(module, &graph))?;
    }
    if let Some(only) = job.only.clone() {
        kernels = kernels.drain(only).collect();
    }
    let mut output = Output {
        kernels: kernels.iter().map(|kernel| kernel.about.clone()).collect(),
        ..Output::default()
    };
    Event::Found(output.kernels.clone()).send();
    output
        .kernels
        .extend(described.into_iter().map(|kernel| kernel.about));
    if kernels.is_empty() && exported.is_empty() {
        return Ok(output);
    }

    exported.extend(early_panic);
    let divergent = converge::problems(module, &kernels)?;
    let (program, statics) = prepare(module, &kernels, exported, &sources, job)?;
    let program = &program;
    let images = thread::scope(|scope| {
        let start = |name| {
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, move || program.build(name, job, llvm))
        };
        let threads: Vec<_> = job
            .architectures
            .iter()
            .map(|name| start(name.as_str()))
            .collect::<Result<_, _>>()?;
        let finish = |thread: thread::ScopedJoinHandle<'_, _>| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().map(finish).collect::<Result<Vec<_>>>()
    })?;
    // Last, because a launch from inside a kernel also leads to barriers, and the images' checks explain that better.
    if !divergent.is_empty() {
        return Err(Problems(divergent).into());
    }
    let is_used = |known: &Static| {
        images
            .iter()
            .any(|(_, stamp)| stamp.statics.contains(&known.number))
    };
    output.statics = statics.into_iter().filter(is_used).collect();
    output.images = images.into_iter().map(|(file, _)| file).collect();
    Ok(output)
}

/// The kernels from `#[offload_kernel]`, and the symbols that code for a GPU's own target exports by itself.
fn find(sources: &Sources) -> Result<(Vec<Found>, Vec<String>)> {
    let (mut found, mut exported) = (Vec::new(), Vec::new());
    for index in 0..sources.root_count {
        let module = sources.peek(index)?;
        found.extend(definition::find(module)?);
        let visible = module
            .globals()
            .into_iter()
            .filter(|it| !it.is_declaration() && it.linkage() == llvm::Linkage::EXTERNAL);
        for global in visible.filter(|_| !names::is_host(&module.triple())) {
            let (name, convention) = (
                global.name(),
                global.as_function().map(|function| function.convention()),
            );
            let is_named = !names::is_mangled(&name) && !name.contains('.');
            if is_named || convention.is_some_and(|it| KERNEL_CONVENTIONS.contains(&it)) {
                exported.push(name);
            }
        }
    }
    Ok((found, exported))
}

/// Does all that is the same for every GPU.
fn prepare(
    module: Module,
    kernels: &[Defined],
    exported: Vec<String>,
    sources: &Sources,
    job: &Job,
) -> Result<(Program, Vec<Static>)> {
    let mut exported: HashSet<_> = exported.into_iter().collect();
    let (mut types, mut params, mut problems) =
        (Types::new(module.context()), Vec::new(), Vec::new());
    let mut statics = Vec::new();
    if names::is_host(&module.triple()) {
        let guarded = features::guarded(module);
        let ordinary = kernel::function(
            module,
            &kernels.first().context("there is no kernel")?.found.entry,
        )?;
        features::remove_unchosen(module, &guarded, ordinary);
        statics = statics::share(module, sources, &guarded, &mut types);
        neutral::forget_host(module);
        formatting::keep_small(module);
    }
    for kernel in kernels {
        let mut types = types.clone();
        match kernel.params(module, &mut types)? {
            Ok(data) => {
                let entry = kernel::function(module, &kernel.found.entry)?;
                let layout = Layout {
                    params: data,
                    statics: Vec::new(),
                    types: types.all,
                };
                let (symbol, path) = (&kernel.about.symbol, &kernel.about.path);
                let second =
                    single_pass::symbol(symbol, &kernel.found).filter(|_| job.is_optimised);
                for symbol in iter::once(symbol.clone()).chain(second) {
                    entry::add(module, &symbol, entry, &kernel.found, &layout.params);
                    params.push((symbol, path.clone(), layout.clone()));
                }
            }
            Err(problem) => problems.push(problem),
        }
    }
    if !problems.is_empty() {
        return Err(Problems(problems).into());
    }
    exported.extend(params.iter().map(|(symbol, ..)| symbol.clone()));
    neutral::internalise(module, |global| {
        exported.contains(&global.name())
            || global
                .as_variable()
                .is_some_and(|it| it.is_externally_initialized())
    });
    module.run("globaldce", None)?;
    neutral::remove_compiler_fences(module);
    converge::join_copies(module);
    converge::mark(module);
    entry::inline_all(module);
    panics::inline(module);
    neutral::rename(module);

    let formatters = messages::find_formatters(module);
    let with_debug_info = module.to_bitcode();
    let lines = job.has_lines.then(|| Lines::of(module)).transpose()?;
    module.strip_debug_info();
    module.verify()?;
    let numbered = statics
        .iter()
        .map(|(known, datum)| (known.number, *datum))
        .collect();
    let program = Program {
        bitcode: module.to_bitcode(),
        with_debug_info,
        kernels: params,
        statics: numbered,
        formatters,
        lines,
    };
    Ok((
        program,
        statics.into_iter().map(|(known, _)| known).collect(),
    ))
}
