//! Makes the image for one GPU, or finds that the last one still holds.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use offload_rt_image::layout::{Datum, Layout, static_symbol};
use offload_rt_image::notes::KernelNote;
use offload_rt_image::{Architecture, Vendor, write_container};
use offload_rt_kernel::symbol::SIZES_SUFFIX;
use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::job::{Event, Job, Problems};
use crate::lines::Lines;
use crate::llvm::{Context, Linkage, Module, Value};
use crate::messages::{Formatters, Messages};
use crate::retarget::{KERNEL_CONVENTIONS, SHARED, Target};
use crate::toolchain::Llvm;
use crate::{check, fast_math, inline, names, panics, single_pass, unroll};

/// LLVM threads no jumps for a GPU. Without that a `for` loop keeps its `Option`, and its count cannot be worked out.
const THREAD_JUMPS: &str =
    "globaldce,always-inline,cgscc(inline,function(sroa,early-cse,jump-threading,simplifycfg))";

/// Formatting would take so many more that a block of 1,024 threads no longer started.
const PRINTING_REGISTERS: &str = "64";

/// The kernels as they are for every GPU.
pub(crate) struct Program {
    pub bitcode: Vec<u8>,
    /// Is compiled only to say what is wrong.
    pub with_debug_info: Vec<u8>,
    /// The symbol, path and layout of each entry of a kernel from `#[offload_kernel]`. A layout has no statics yet.
    pub kernels: Vec<(String, String, Layout)>,
    pub statics: Vec<(u64, Datum)>,
    pub formatters: Formatters,
    /// With the bitcode to compile in that case.
    pub lines: Option<(Lines, Vec<u8>)>,
}

/// What lies beside an image.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stamp {
    key: u64,
    image: u64,
    /// The numbers of those that its kernels use.
    pub statics: BTreeSet<u64>,
}

impl Program {
    /// Returns the file of the image.
    pub fn build(&self, name: &str, job: &Job, llvm: &Llvm) -> Result<(PathBuf, Stamp)> {
        let file = job.folder.join(name.replace(':', "_"));
        let (stamp_file, key) = (
            file.with_extension("json"),
            names::digest((
                &self.bitcode,
                &self.kernels,
                &self.statics,
                &self.formatters,
                self.lines.as_ref().map(|(lines, _)| lines),
                &job.tool,
                &llvm.library,
            )),
        );
        let last: Option<Stamp> = fs::read(&stamp_file)
            .ok()
            .and_then(|text| serde_json::from_slice(&text).ok());
        if let Some(last) = last.filter(|last| {
            last.key == key && fs::read(&file).is_ok_and(|bytes| names::digest(bytes) == last.image)
        }) {
            return Ok((file, last));
        }
        Event::Compiling(name.into()).send();
        let (bytes, statics) = self.compile(&name.parse()?, llvm)?;
        let stamp = Stamp {
            key,
            image: names::digest(&bytes),
            statics,
        };
        fs::create_dir_all(&job.folder)?;
        fs::write(&file, bytes)?;
        fs::write(stamp_file, serde_json::to_vec(&stamp)?)?;
        Ok((file, stamp))
    }

    fn compile(
        &self,
        architecture: &Architecture,
        llvm: &Llvm,
    ) -> Result<(Vec<u8>, BTreeSet<u64>)> {
        let bitcode = self
            .lines
            .as_ref()
            .map_or(&self.bitcode, |(_, bitcode)| bitcode);
        let (mut module, mut target, mut messages) = self.optimise(bitcode, architecture, false)?;
        if !check::refused(module, |it| target.supplies(it)).is_empty() {
            (module, target, messages) =
                self.optimise(&self.with_debug_info, architecture, true)?;
            self.excuse_or_refuse(module, &target)?;
        }
        let mut notes = self.kernel_notes(module, messages);
        target.finish(module, &self.entries(module))?;
        if let Some((lines, _)) = &self.lines {
            lines.flatten(module, architecture.vendor() == Vendor::Nvidia);
        }
        let statics = self.add_layouts(module);
        let is_state = |it: &Value| {
            !it.is_constant() && !it.is_declaration() && it.ty().address_space() != SHARED
        };
        // A launch brings the host's statics itself, so those kernels need share nothing.
        let state = module
            .variables()
            .into_iter()
            .filter(|it| !target.is_from_host && is_state(it));
        let writable = state.map(Value::name).collect::<Vec<_>>().join(" ");
        // As PTX spells them.
        notes.push(("writable".into(), writable.replace('.', "_$_")));
        let notes: Vec<_> = notes
            .iter()
            .map(|(key, value)| (&**key, &**value))
            .collect();
        module
            .globals()
            .into_iter()
            .filter(|it| !it.is_declaration() && !it.is_local())
            .for_each(Value::export);
        module.verify()?;
        Ok((
            write_container(&target.emit(module, llvm)?, &notes)?,
            statics,
        ))
    }

    fn kernel_notes(&self, module: Module, messages: Messages) -> Vec<(String, String)> {
        let kernels: Vec<_> = self
            .kept(module)
            .map(|(entry, (_, path, _))| (entry, path))
            .collect();
        let finish = |(note, &(entry, _)): (KernelNote, &(Value, _))| {
            if note.prints && entry.setting("nvvm.maxnreg").is_none() {
                entry.set("nvvm.maxnreg", PRINTING_REGISTERS);
            }
            note.to_note(&entry.name())
        };
        messages
            .into_notes(module, &kernels)
            .into_iter()
            .zip(&kernels)
            .map(finish)
            .collect()
    }

    fn entries(&self, module: Module) -> Vec<Value> {
        self.kept(module).map(|(entry, _)| entry).collect()
    }

    /// A large kernel loses its entry for a single pass.
    fn kept(&self, module: Module) -> impl Iterator<Item = (Value, &(String, String, Layout))> {
        self.kernels
            .iter()
            .filter_map(move |it| Some((module.global(&it.0)?, it)))
    }

    fn optimise<'a>(
        &self,
        bitcode: &[u8],
        architecture: &'a Architecture,
        may_panic_early: bool,
    ) -> Result<(Module, Target<'a>, Messages)> {
        let module = Context::new().read(bitcode)?;
        let target = Target::new(architecture, module)?;
        target.retarget(module, &self.entries(module))?;
        if !may_panic_early {
            forget_early_panic(module);
        }
        single_pass::separate(module, &self.entries(module), || {
            module.run(THREAD_JUMPS, None)
        })?;
        fast_math::apply(module, &self.entries(module))?;
        let messages = Messages::capture(module, &self.formatters)?;
        target.lay_out(module);
        inline::single_calls(module);
        module.run("default<O3>", Some(target.machine))?;
        unroll::free_local_arrays(module, target.machine);
        single_pass::straighten(&self.entries(module));
        Ok((module, target, messages))
    }

    /// Cuts out what only leads to a panic, and fails if anything that is refused remains.
    fn excuse_or_refuse(&self, module: Module, target: &Target<'_>) -> Result<()> {
        let refused = || check::refused(module, |it| target.supplies(it));
        if module.global(&names::ours(panics::PANIC)).is_some() {
            panics::cut(module, &refused());
            forget_early_panic(module);
            module.run("function(simplifycfg,adce),globaldce", Some(target.machine))?;
        }
        let path = |entry: Value| {
            let known = self
                .kernels
                .iter()
                .find(|(symbol, ..)| *symbol == entry.name());
            (
                entry,
                known.map_or_else(|| names::path(&entry.name()), |(_, path, _)| path.clone()),
            )
        };
        let kernels = module
            .functions()
            .into_iter()
            .filter(|it| KERNEL_CONVENTIONS.contains(&it.convention()));
        let problems = check::problems(module, &refused(), &kernels.map(path).collect::<Vec<_>>());
        if !problems.is_empty() {
            return Err(Problems(problems).into());
        }
        if self.lines.is_none() {
            module.strip_debug_info();
        }
        module.run("default<O3>", Some(target.machine))
    }

    /// Gives each kernel the variable that describes it. Returns the statics that any of them still uses.
    fn add_layouts(&self, module: Module) -> BTreeSet<u64> {
        let (word, mut all) = (module.context().int(64), BTreeSet::new());
        let graph = (!self.statics.is_empty()).then(|| Graph::of(module));
        let users = |(number, _): &(u64, Datum)| {
            Some(
                graph
                    .as_ref()?
                    .reaching(module.global(&static_symbol(*number))),
            )
        };
        let users: Vec<_> = self.statics.iter().map(users).collect();
        for (entry, (symbol, _, layout)) in self.kept(module) {
            let used =
                self.statics.iter().zip(&users).filter(|(_, users)| {
                    users.as_ref().is_some_and(|users| users.contains(&entry))
                });
            let layout = Layout {
                statics: used.map(|(known, _)| *known).collect(),
                ..layout.clone()
            };
            all.extend(layout.statics.iter().map(|&(number, _)| number));
            let words = word.constants(
                &layout
                    .to_words()
                    .into_iter()
                    .map(|it| word.constant(it))
                    .collect::<Vec<_>>(),
            );
            let variable = module.add_variable(&format!("{symbol}{SIZES_SUFFIX}"), words.ty(), 0);
            variable.set_initializer(words);
            variable.set_constant(true);
            variable.set_align(8);
        }
        all
    }
}

fn forget_early_panic(module: Module) {
    module
        .global(&names::ours(panics::PANIC))
        .into_iter()
        .for_each(|it| it.set_linkage(Linkage::INTERNAL));
}
