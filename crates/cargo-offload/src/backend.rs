//! Running `offload-rt-compiler`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use offload_rt_compiler::{Compiler, Job, Output};

use crate::session::{Gpus, Session};

/// Returns its images joined, too.
pub fn compile(
    session: &Session,
    gpus: &Gpus,
    crate_name: &str,
    job: Job,
) -> Result<(Output, Vec<u8>)> {
    let compiler = Compiler {
        llvm: &gpus.llvm,
        program: &env::current_exe()?,
        progress: &|architecture| {
            (session.status).progress(
                "Compiling",
                format_args!("{crate_name} kernels for {architecture}"),
            )
        },
    };
    let output = compiler.compile(&Job {
        tool: session.tool.clone(),
        ..job
    })?;
    let images: Vec<_> = output
        .images
        .iter()
        .map(fs::read)
        .collect::<Result<_, _>>()?;
    Ok((output, images.concat()))
}

/// The standard library of a target.
pub fn sysroot_libraries(sysroot: &Path, target: &str) -> Result<Vec<PathBuf>> {
    let folder = sysroot.join("lib/rustlib").join(target).join("lib");
    let entries =
        fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files: Vec<_> = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "rlib")
    });
    files.sort();
    Ok(files)
}
