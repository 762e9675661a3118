//! From PTX to a cubin, with all that a launch has to know about its kernels.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use offload_rt_image::ptx::{
    self, CallGraph, Calls, Frames, ReportLayout, Source, StackSize, mend,
};
use offload_rt_image::{Image, ImageError, KernelEntry};
use offload_rt_loader::DriverFile;

use crate::cubin_cache;
use crate::ptx_compiler::{Compiled, PtxCompiler};

/// How to compile PTX.
pub struct PtxJob<'a> {
    /// The driver whose compiler is to do it.
    pub libcuda: &'a DriverFile,
    /// The GPU's, such as `sm_90`.
    pub architecture: &'a str,
    /// Where kernels that have a report say that they have run out of stack.
    pub report: ReportLayout,
    /// The stack for a kernel that recurses, besides its frames.
    pub recursion_bytes: u32,
    /// The folder that keeps the results.
    pub cache: Option<&'a Path>,
}

/// Compiled PTX.
pub struct Cubin {
    /// What the driver loads.
    pub bytes: Vec<u8>,
    /// As they were compiled.
    pub kernels: Vec<KernelEntry>,
    /// By kernel.
    pub stacks: HashMap<String, StackSize>,
}

/// Why there is no cubin.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The PTX, or what the compiler made of it, cannot be read.
    #[error(transparent)]
    Image(#[from] ImageError),
    /// The compiler's log, or why there is no compiler.
    #[error("{0}")]
    Compiler(String),
}

impl PtxJob<'_> {
    /// Has the driver compile the image as a whole program, unless the cache has the result.
    pub fn compile(&self, image: &Image<'_>) -> Result<Cubin, CompileError> {
        let mended = mend(image.bytes())?;
        let source = Source::parse(&mended)?;
        let graph = CallGraph::new(&source);
        let ptx = graph.guard_recursion(self.report);
        // A target such as `sm_90a` has instructions that plain `sm_90` lacks.
        let processor = Some(image.architecture().processor()).filter(|name| name.ends_with('a'));
        let processor = processor.unwrap_or(self.architecture);
        // The compiler comes with the driver, whose file stands for it. So a cubin in the cache spares opening it.
        let libcuda = self.libcuda.path();
        let stamp = fs::metadata(libcuda).map(|file| (file.len(), file.modified().ok()));
        let key = [
            format!("{} {:?} {processor}\n", libcuda.display(), stamp.ok()).as_bytes(),
            &ptx,
        ]
        .concat();
        let compiled = cubin_cache::get_or_compile(self.cache, &key, || {
            PtxCompiler::beside(libcuda)?.compile(&ptx, processor, source.has_lines())
        });
        let Compiled { cubin, log } = compiled.map_err(CompileError::Compiler)?;

        // The checks take a little shared memory.
        let mut kernels = ptx::read_derived(image, &ptx)?.kernels().to_vec();
        for kernel in kernels.iter_mut().filter(|kernel| kernel.offsets_vary) {
            place_params(kernel, &cubin)?;
        }
        let frames = Frames::read(&log);
        let stack = |(kernel, calls): (String, Calls)| match frames.stack_of(
            &kernel,
            calls,
            self.recursion_bytes,
        ) {
            Some(stack) => Ok((kernel, stack)),
            None => Err(CompileError::Compiler(format!(
                "it does not say how much stack `{kernel}` needs:\n{log}"
            ))),
        };
        let stacks = graph
            .calls()
            .into_iter()
            .map(stack)
            .collect::<Result<_, _>>()?;
        Ok(Cubin {
            bytes: cubin,
            kernels,
            stacks,
        })
    }
}

/// Takes from the cubin what only it knows.
fn place_params(kernel: &mut KernelEntry, cubin: &[u8]) -> Result<(), ImageError> {
    let compiled = offload_rt_image::read(cubin)?;
    let placed = compiled.iter().find_map(|image| image.kernel(&kernel.name));
    let placed = placed.ok_or_else(|| ImageError::Malformed {
        format: "cubin",
        reason: format!(
            "the driver does not say where the over-aligned parameters of `{}` lie",
            kernel.name
        ),
    })?;
    kernel.params.clone_from(&placed.params);
    Ok(())
}
