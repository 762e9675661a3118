//! Finding out, by compiling a call, how this compiler's offload intrinsic is spelled and switched on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::process::capture;
use crate::toolchain::Toolchain;

/// What stands between the thread dimensions and the arguments, for each known number of parameters.
const FORMS: [(u8, &str); 3] = [(4, ""), (5, "0,"), (6, "0, -1,")];

/// The least intrusive first.
const FLAG_SETS: [&[&str]; 4] = [
    &["-Zoffload=Test"],
    &["-Zoffload=Test", "-Clto=fat"],
    &["-Zoffload=Host"],
    &["-Zoffload=Host", "-Clto=fat"],
];

#[derive(Serialize, Deserialize)]
pub struct Intrinsic {
    pub arity: u8,
    pub flags: Vec<String>,
}

/// The answer is kept in `folder`.
pub fn intrinsic(toolchain: &Toolchain, folder: &Path) -> Result<Intrinsic> {
    let folder = folder.join(files::digest((
        &toolchain.version,
        &toolchain.sysroot,
        FORMS,
        FLAG_SETS,
    )));
    let _lock = files::lock(&folder)?;
    let answer = folder.join("answer.json");
    if let Some(known) = files::recall(&answer) {
        return Ok(known);
    }
    let intrinsic = probe(toolchain, &folder)?.with_context(|| {
        format!(
            "rustc {} compiles no known form of `core::intrinsics::offload`\n\
             use rustc 1.95 or later, update cargo-offload, or launch with `offload_rt::offload!`, \
             which needs nothing of the compiler",
            toolchain.field("release")
        )
    })?;
    files::store(&answer, &intrinsic)?;
    Ok(intrinsic)
}

fn probe(toolchain: &Toolchain, folder: &Path) -> Result<Option<Intrinsic>> {
    for (arity, extra) in FORMS {
        let source = format!(
            "#![no_std] #![feature(core_intrinsics)]
            unsafe extern \"C\" {{ fn kernel(x: *mut [f32; 4]); }}
            #[unsafe(no_mangle)]
            pub unsafe fn launch(x: *mut [f32; 4]) {{
                unsafe {{ core::intrinsics::offload::<_, _, ()>(kernel, [1; 3], [1; 3], {extra} (x,)) }}
            }}"
        );
        files::write(&folder.join("probe.rs"), source)?;
        if !compiles(toolchain, folder, &["--emit=metadata"])? {
            continue;
        }
        for flags in FLAG_SETS {
            let launches = compiles(toolchain, folder, &[flags, &["--emit=llvm-ir"]].concat())?
                && fs::read_to_string(folder.join("probe.ll"))?.contains("@__tgt_target_kernel");
            if launches {
                let flags = flags.iter().map(|&flag| flag.into()).collect();
                return Ok(Some(Intrinsic { arity, flags }));
            }
        }
    }
    Ok(None)
}

fn compiles(toolchain: &Toolchain, folder: &Path, flags: &[&str]) -> Result<bool> {
    let mut rustc = toolchain.unstable_rustc();
    rustc
        .arg(folder.join("probe.rs"))
        .arg("--out-dir")
        .arg(folder)
        .args(flags);
    rustc.args([
        "--crate-type=lib",
        "--edition=2024",
        "-Zunstable-options",
        "-Ccodegen-units=1",
    ]);
    Ok(capture(rustc.env("RUSTC_ICE", "0"))?.status.success())
}
