//! Gives panics their values, without any formatting on the GPU.
//!
//! Once the handler is inlined, a panic's template and the formatting functions of its values are constants. Each function names a
//! type. So the panic copies those values' bytes to the launch's record, and the image's notes tell the host how to show them.

mod capture;
mod formatters;
mod template;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use offload_rt_image::notes::{KernelNote, Message};
use offload_rt_kernel::report::MESSAGE_CAPACITY;

use self::capture::{About, Capture, Question, Site};
pub(crate) use self::formatters::{Formatters, find as find_formatters};
use crate::graph::{Graph, calls_of};
use crate::llvm::{Builder, FUNCTION, Linkage, Module, RESULT, Value};
use crate::{names, panics};

/// Each finds what one more reference leads to.
const MOST_ROUNDS: usize = 12;
/// Turns the loads of what a panic has just stored into the values. It may delete a call, but copies and joins none.
const FORWARD: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,early-cse<memssa>";
/// The functions whose calls keep a question's words in the code, by the type of the second word.
const QUESTIONS: [&str; 2] = ["question.address", "question.length"];
/// The value of LLVM's attribute `memory(inaccessiblemem: readwrite)`.
const ONLY_OWN_MEMORY: u64 = 0b1100;

/// The panics of a module. A variable's address stands for each one's number, so that those that stay can be found.
pub(crate) struct Messages(Vec<Message>);

fn variable_name(number: usize) -> String {
    names::ours(&format!("message.{number}"))
}

impl Messages {
    /// Replaces the handler's requests by the code that copies the values.
    pub fn capture(module: Module, formatters: &Formatters) -> Result<Self> {
        let Some(claim) = module.global(&names::ours(panics::CLAIM)) else {
            return Ok(Self(Vec::new()));
        };
        // Or the optimiser would take the claim, and the copies, to change the values.
        claim.add_number(FUNCTION, "memory", ONLY_OWN_MEMORY);
        claim.add(RESULT, "noalias");
        let (mut sites, mut open) = (Vec::new(), Vec::new());
        let asked = || {
            QUESTIONS
                .into_iter()
                .flat_map(|name| calls_of(module, name))
        };
        let mut requests = calls_of(module, "capture_text");
        let texts = requests.len();
        requests.extend(calls_of(module, "capture_template"));
        for (number, request) in requests.into_iter().enumerate() {
            sites.push(Site::new());
            let about = if number < texts {
                About::Text(MESSAGE_CAPACITY)
            } else {
                About::Template
            };
            let (arguments, variable) = (
                request.arguments(),
                module.add_variable(&variable_name(number), module.context().int(8), 0),
            );
            variable.set_initializer(variable.value_type().zero());
            variable.set_linkage(Linkage::INTERNAL);
            request.replace_uses(Builder::before(request).to_integer(variable, request.ty()));
            replace(request, number, &mut sites, &mut open, formatters, |it| {
                it.start(&arguments[1..], about)
            });
        }
        for round in 0..=MOST_ROUNDS {
            let unfinished: HashSet<_> = asked().map(|it| it.block().function()).collect();
            unfinished
                .iter()
                .for_each(|function| function.run(FORWARD, None));
            for call in asked().collect::<Vec<_>>() {
                let arguments = call.arguments();
                let (site, question) = open[arguments[4].number().expect("a constant") as usize];
                let question = Question {
                    words: [arguments[1], arguments[2]],
                    is_valid: arguments[3],
                    ..question
                };
                replace(call, site, &mut sites, &mut open, formatters, |it| {
                    if round < MOST_ROUNDS {
                        it.answer(question);
                    }
                });
            }
        }
        claim.remove(FUNCTION, "memory");
        claim.remove(RESULT, "noalias");
        claim.force_inlining();
        module.link_text(include_str!("copy.ll"))?;
        Ok(Self(sites.into_iter().map(|site| site.message).collect()))
    }

    /// The notes of the kernels, which come with their paths. Also puts the numbers in place of their variables.
    pub fn into_notes(self, module: Module, kernels: &[(Value, &String)]) -> Vec<KernelNote> {
        let (graph, context) = (Graph::of(module), module.context());
        let note = |&(entry, path): &(Value, &String)| {
            let names: Vec<_> = graph
                .reach(entry)
                .nearest_first
                .into_iter()
                .map(Value::name)
                .collect();
            let number = |name: &String| name.strip_prefix(&names::ours("message."))?.parse().ok();
            let numbers: BTreeSet<u32> = names.iter().filter_map(number).collect();
            let prints = names
                .iter()
                .any(|name| name.starts_with(&names::ours("print")));
            KernelNote::new(
                path.clone(),
                prints,
                numbers.into_iter().map(|it| (it, &self.0[it as usize])),
            )
        };
        let notes = kernels.iter().map(note).collect();
        for number in 0..self.0.len() {
            if let Some(variable) = module.global(&variable_name(number)) {
                variable.replace_uses(
                    context
                        .int(64)
                        .constant(number as u64)
                        .number_as_pointer(variable.ty()),
                );
                variable.delete();
            }
        }
        notes
    }
}

/// Has `work` make the code that takes the place of a call, whose first argument is the address of the values.
/// Its questions join the `open` ones, with their site.
fn replace(
    call: Value,
    site: usize,
    sites: &mut [Site],
    open: &mut Vec<(usize, Question)>,
    formatters: &Formatters,
    work: impl FnOnce(&mut Capture<'_>),
) {
    let mut capture = Capture {
        site: &mut sites[site],
        builder: Builder::before(call),
        values: call.operand(0),
        formatters,
        questions: Vec::new(),
    };
    work(&mut capture);
    let Capture {
        builder,
        values,
        questions,
        ..
    } = capture;
    for question in questions {
        let ([first, second], context) = (question.words, builder.context);
        let name = names::ours(QUESTIONS[usize::from(second.ty() != first.ty())]);
        let number = context.int(64).constant(open.len() as u64);
        builder
            .call_named(
                &name,
                &[values, first, second, question.is_valid, number],
                context.void(),
            )
            .add_number(FUNCTION, "memory", ONLY_OWN_MEMORY);
        open.push((site, question));
    }
    call.erase();
}
