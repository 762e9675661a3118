//! Compiling one crate's device code for each GPU.

mod cache;
mod compile;
mod dependency;
mod recipe;
mod support;
mod target;

use std::fmt;
use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, ensure};
use offload_rt::image::{self, Architecture};

use self::cache::Cache;
use self::compile::Compiler;
pub use self::recipe::{Recipe, Source};
use self::support::Support;
use self::target::Target;
use crate::dep_info::DepInfo;
use crate::files;
use crate::record::Package;
use crate::session::{Gpus, Session};

pub struct Job<'a> {
    pub session: &'a Session,
    pub gpus: &'a Gpus,
    pub recipe: &'a Recipe,
    /// The kernel crate and the macros, for a crate with kernels modules.
    pub facade: Option<[Package; 2]>,
    /// Where this crate's device code is kept between builds.
    pub folder: PathBuf,
    /// The host compiler's `--json`, which says how cargo wants errors rendered.
    pub json_options: String,
}

/// rustc rejected the device code.
#[derive(Debug)]
pub struct CompileError {
    architecture: Architecture,
    /// As JSON lines.
    pub diagnostics: String,
    /// Whether only the crate's kernels modules were compiled.
    pub is_outline: bool,
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "this crate compiles for the host, but its kernels do not compile for {}",
            self.architecture
        )
    }
}

impl std::error::Error for CompileError {}

/// Returns a container for each GPU, joined, and all that went into them.
pub fn build(job: &Job) -> Result<(Vec<u8>, DepInfo)> {
    // Cargo's own lock ends with cargo, and a wrapper may outlive a cargo that was killed.
    let _lock = files::lock(&job.folder)?;
    let architectures = job.gpus.architectures()?;
    let built: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (architectures.iter())
            .map(|architecture| scope.spawn(|| container(job, architecture)))
            .collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    let mut bundle = Vec::new();
    let mut all_inputs = DepInfo::default();
    for outcome in built {
        let (container, inputs) =
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        bundle.extend(container);
        all_inputs.extend(inputs);
    }
    Ok((bundle, all_inputs))
}

fn container(job: &Job, architecture: &Architecture) -> Result<(Vec<u8>, DepInfo)> {
    let target = Target::prepare(job, architecture)?;
    let support = Support::build(job, &target)?;
    let cache = Cache::new(job, &target, &support);
    let mut built = match cache.load() {
        Some(built) => built,
        None => {
            let name = &job.recipe.crate_name;
            job.session.status.progress(
                "Compiling",
                format_args!("{name} kernels for {architecture}"),
            );
            cache.fill(|scratch| {
                let (bytes, inputs) = Compiler::new(job, &target, &support, scratch).image()?;
                check(&bytes, architecture)?;
                Ok((bytes, inputs))
            })?
        }
    };
    let moved = job.recipe.moved_since(&built.first_lines);
    let notes = [("moved", moved.as_str())];
    let container = image::write_container(&built.image, &notes[..usize::from(!moved.is_empty())])?;
    built.inputs.files.extend(support.sources);
    Ok((container, built.inputs))
}

/// Neither vendor's tools object to an undefined symbol before the program loads the image.
fn check(bytes: &[u8], architecture: &Architecture) -> Result<()> {
    let images = image::read(bytes)
        .with_context(|| format!("cannot read rustc's output for {architecture}"))?;
    let undefined: Vec<&str> = (images.iter().flat_map(|image| image.undefined_symbols()))
        .map(String::as_str)
        .collect();
    ensure!(
        undefined.is_empty(),
        "the kernels for {architecture} use symbols that no device code defines: {}\n\
         a kernel cannot call into C libraries or the host; define them in a kernels module or a no_std dependency",
        undefined.join(", ")
    );
    Ok(())
}
