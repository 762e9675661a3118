//! `cargo offload setup`. Debian is tested for real. The other systems are imitated, which takes root.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod red_hat;
mod server;
mod system;
mod ubuntu;

use std::process::Command;

use self::system::System;
use crate::fixture::{assert_mentions, fails, succeeds};
use crate::stand_in::StandIn;

/// A second run loads it, and then has nothing to do.
#[track_caller]
fn assert_found(system: &System, version: &str) {
    let printed = succeeds(&mut system.offload(&["setup"])).stderr;
    assert_mentions(
        &printed,
        &[
            &format!("(LLVM {version}), so there is nothing to do"),
            "/.local/share/offload-rt/",
        ],
    );
}

#[test]
#[ignore = "downloads from this machine's Debian archive"]
fn on_a_bare_machine_debians_own_packages_lead_to_a_gpu() {
    let home = tempfile::tempdir().unwrap();
    let offload = |subcommand| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-offload"));
        command
            .arg(subcommand)
            .env("HOME", "/nonexistent")
            .env("RUSTUP_HOME", "/nonexistent");
        command
            .env("XDG_DATA_HOME", home.path().join("data"))
            .env("XDG_CACHE_HOME", home.path().join("cache"));
        command
            .env_remove("OFFLOAD_RT_LIBRARY")
            .env("OFFLOAD_RT_DEVICE", "gpu");
        StandIn::cuda().apply(&mut command);
        command
    };
    let before = offload("doctor").output().unwrap();
    assert_mentions(
        &String::from_utf8_lossy(&before.stdout),
        &["`cargo offload setup`", "will not run"],
    );
    assert_mentions(
        &succeeds(&mut offload("setup")).stderr,
        &["Installed liboffload 22"],
    );
    assert_mentions(
        &succeeds(&mut offload("doctor")).stdout,
        &["(cargo offload setup): in use", "will run on device 0"],
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_a_system_without_packages_is_told_what_else_to_do() {
    let printed = fails(&mut System::new("ID=nixos").offload(&["setup"]));
    assert_mentions(
        &printed,
        &[
            "no package of liboffload is known for nixos",
            "`cargo offload bundle`",
        ],
    );
}
