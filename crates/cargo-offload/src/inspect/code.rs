//! What takes a compiler or a disassembler to learn about an image.

use std::collections::HashMap;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use offload_rt_compiler::{Compiler, Llvm};
use offload_rt_image::ptx::{self, Frames, Parts};
use offload_rt_image::{Format, Image, KernelEntry, Resources};
use offload_rt_kernel::symbol::SIZES_SUFFIX;

use crate::process::capture;
use crate::toolchain::Toolchain;

/// By kernel. PTX is compiled for this, by the driver as a launch would, or else by `ptxas`.
pub fn resources(
    image: &Image<'_>,
    kernels: &[&KernelEntry],
) -> Result<HashMap<String, Resources>> {
    if image.format() != Format::Ptx || kernels.is_empty() {
        return Ok(Resources::of(image)?);
    }
    let (text, processor) = (
        ptx::mend(&ptx_of(image, kernels))?,
        image.architecture().processor(),
    );
    let log = offload_rt_drivers::compiler_log(&text, processor)
        .or_else(|_| ptxas_log(&text, processor))?;
    Ok(Frames::read(&log).resources().collect())
}

fn ptxas_log(text: &[u8], processor: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernels.ptx"), text)?;
    let mut ptxas = Command::new("ptxas");
    ptxas
        .current_dir(&folder)
        .args(["--verbose", "--gpu-name", processor, "kernels.ptx"]);
    let output = capture(&mut ptxas)
        .ok()
        .context("they need NVIDIA's driver, or its ptxas on the PATH")?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "ptxas refuses the image:\n{}",
        log.trim_end()
    );
    Ok(log.into())
}

/// No more than these kernels need, if it can be divided.
fn ptx_of(image: &Image<'_>, kernels: &[&KernelEntry]) -> Vec<u8> {
    match Parts::of(image).filter(|_| kernels.len() < image.kernels().len()) {
        Some(parts) => parts.extract(kernels.iter().map(|it| &*it.name), SIZES_SUFFIX),
        None => image.bytes().into(),
    }
}

/// The code of these kernels, and of what they may call.
pub fn assembly(image: &Image<'_>, kernels: &[&KernelEntry]) -> Result<String> {
    match image.format() {
        Format::Ptx => Ok(String::from_utf8_lossy(&ptx_of(image, kernels)).into()),
        Format::Cubin => {
            bail!("only NVIDIA's tools can disassemble a cubin; run `cuobjdump -sass` on it")
        }
        Format::CodeObject => {
            let toolchain = Toolchain::find()?;
            let compiler = Compiler {
                llvm: &Llvm::of(&toolchain.sysroot, &toolchain.meta().host)?,
                program: &env::current_exe()?,
                progress: &|_| (),
            };
            let others = image.kernels().iter().filter(|it| !kernels.contains(it));
            compiler.disassemble(image, others.map(|it| it.name.clone()).collect())
        }
    }
}
