//! Gives the shared library its name, and the version node that libomptarget's users ask for.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=OFFLOAD_RT_SONAME");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return Ok(());
    }
    let soname = env::var("OFFLOAD_RT_SONAME")
        .ok()
        .filter(|name| !name.trim().is_empty());
    link_with("-soname");
    link_with(
        soname
            .as_deref()
            .unwrap_or("liboffload_rt_omptarget.so")
            .trim(),
    );
    // The runtime's threads and the driver outlive any `dlclose`.
    link_with("-znodelete");

    // rustc's own script keeps the symbols in the base version, which satisfies a request for any.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let script = out.join("versions.map");
    fs::write(&script, "VERS1.0 { };\n")?;
    let option = format!("--version-script={}", script.display());
    if linker_takes(&option, &out)? {
        link_with(&option);
    } else {
        println!(
            "cargo::warning=only lld can add the version node VERS1.0; without it, installing this library as libomptarget makes the loader warn"
        );
    }
    Ok(())
}

fn link_with(argument: &str) {
    println!("cargo::rustc-cdylib-link-arg=-Xlinker");
    println!("cargo::rustc-cdylib-link-arg={argument}");
}

/// GNU ld refuses a named version beside the anonymous one that rustc writes.
fn linker_takes(option: &str, out: &Path) -> io::Result<bool> {
    let variable = |name| env::var(name).unwrap_or_default();
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args([
            "-",
            "--crate-type=cdylib",
            "--target",
            &variable("TARGET"),
            "--out-dir",
        ])
        .arg(out);
    rustc.args(["-Clink-arg=-Xlinker", &format!("-Clink-arg={option}")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.stdin(Stdio::null()).output()?.status.success())
}
