//! `cargo offload doctor`.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::stand_in::StandIn;
use crate::tools::{self, Llvm};

const TOOL: &str = env!("CARGO_BIN_EXE_cargo-offload");

/// With no compiler on the path, and no variable that leads to a library.
fn bare() -> Command {
    let mut command = Command::new(TOOL);
    command
        .env_clear()
        .env("PATH", "/nonexistent")
        .env("CARGO_HOME", "/nonexistent");
    command
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("ROCR_VISIBLE_DEVICES", "");
    command
}

fn on(llvm: &Llvm, drivers: &[StandIn]) -> Command {
    let mut command = llvm.command(TOOL, &[]);
    command
        .env_remove("OFFLOAD_RT_DEVICE")
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("ROCR_VISIBLE_DEVICES", "");
    for driver in drivers {
        driver.apply(&mut command);
    }
    command
}

/// The report, whose `ok` must match the exit status.
fn report(command: &mut Command) -> Value {
    let output = command.args(["doctor", "--json"]).output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(
        output.status.code(),
        Some(if report["ok"] == true { 0 } else { 1 }),
        "{report:#}"
    );
    report
}

#[track_caller]
fn assert_problem(report: &Value, severity: &str, wanted: &str) {
    let matches = |problem: &Value| {
        problem["severity"] == severity && problem["message"].as_str().unwrap().contains(wanted)
    };
    assert!(
        report["problems"].as_array().unwrap().iter().any(matches),
        "no {severity} {wanted:?} in {report:#}"
    );
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_a_bare_machine_is_healthy_and_runs_on_the_cpu() {
    let report = report(&mut bare());
    assert_eq!(
        (&report["ok"], &report["toolchain"]),
        (&json!(true), &Value::Null)
    );
    assert_problem(&report, "note", "no Rust compiler");
    let [cpu] = &report["devices"].as_array().unwrap()[..] else {
        panic!("{report:#}")
    };
    assert_eq!(
        (&cpu["backend"], &cpu["default"]),
        (&json!("cpu"), &json!(true))
    );
    tools::needs(
        report["library"].is_null(),
        "a machine without a liboffload of its own",
    );
    assert!(
        report["problems"]
            .to_string()
            .contains("cargo offload setup")
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn the_library_and_both_vendors_gpus_are_the_same_on_every_release() {
    let drivers = [
        StandIn::cuda().architecture("sm_80"),
        StandIn::hsa().architecture("gfx90a:sramecc-:xnack+"),
    ];
    for llvm in tools::llvms() {
        let report = report(on(&llvm, &drivers).env("OFFLOAD_RT_DEVICE", "1"));
        assert_eq!(report["ok"], true, "{report:#}");
        assert_eq!(report["library"]["path"], llvm.library().to_str().unwrap());
        let version: Vec<_> = report["library"]["llvm"]
            .as_str()
            .unwrap()
            .split('.')
            .collect();
        assert!(
            matches!(version[..], [major, "1", _] if major == llvm.major.to_string()),
            "{version:?}"
        );
        assert!(Path::new(report["library"]["libllvm"].as_str().unwrap()).starts_with(llvm.lib()));

        let is_used = |candidate: &&Value| candidate["used"] == true;
        assert_eq!(
            report["candidates"]
                .as_array()
                .unwrap()
                .iter()
                .filter(is_used)
                .count(),
            1
        );

        let column = |name| {
            report["devices"]
                .as_array()
                .unwrap()
                .iter()
                .map(|device: &Value| device[name].clone())
                .collect::<Value>()
        };
        assert_eq!(column("backend"), json!(["cuda", "amdgpu", "cpu"]));
        assert_eq!(
            column("architecture"),
            json!(["sm_80", "gfx90a:sramecc-:xnack+", null])
        );
        assert_eq!(column("default"), json!([false, true, false]));
        assert_eq!(column("warp_size"), json!([32, 64, 32]));
        assert_eq!(
            column("memory_bytes"),
            json!([4u64 << 30, 4u64 << 30, null])
        );
        assert_eq!(column("max_threads_per_block"), json!([1024, 1024, 1024]));
    }
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn the_text_names_the_library_the_limits_and_the_outcome() {
    let llvm = tools::llvm(22);
    let output = on(&llvm, &[StandIn::cuda()])
        .arg("doctor")
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let library = format!("{} (OFFLOAD_RT_LIBRARY): in use", llvm.library().display());
    for wanted in [
        "rustc 1.",
        &library,
        "(cuda, sm_90), the default",
        "up to 1024 threads",
        "will run on device 0",
    ] {
        assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
    }
}

#[test]
fn a_setting_that_cannot_be_honoured_is_an_error() {
    let not_utf_8 = OsStr::from_bytes(b"/nonexistent/caf\xe9");
    for (variable, value) in [
        ("OFFLOAD_RT_LIBRARY", not_utf_8),
        ("OFFLOAD_RT_DEVICE", "gpu".as_ref()),
        ("OFFLOAD_RT_DEVICE", "fastest".as_ref()),
        ("OFFLOAD_RT_IMAGE", TOOL.as_ref()),
    ] {
        let report = report(bare().env(variable, value));
        assert_eq!(report["ok"], false);
        assert_problem(&report, "error", variable);
    }
    assert_problem(
        &report(Command::new(TOOL).env("RUST_SRC_PATH", "/nonexistent")),
        "warning",
        "RUST_SRC_PATH",
    );
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_a_rocm_snapshot_is_named_and_leaves_the_gpu_unused() {
    let rocm = tempfile::tempdir().unwrap();
    let folder = rocm.path().join("lib/llvm/lib");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("libLLVMOffload.so.22.0git"), "").unwrap();
    symlink(
        "libLLVMOffload.so.22.0git",
        folder.join("libLLVMOffload.so"),
    )
    .unwrap();

    let report = report(
        StandIn::hsa()
            .apply(bare().env("LD_LIBRARY_PATH", ""))
            .env("ROCM_PATH", rocm.path()),
    );
    let in_rocm = |candidate: &&Value| candidate["place"] == "ROCm";
    let candidate = report["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .find(in_rocm)
        .unwrap();
    assert!(
        candidate["refused"]
            .as_str()
            .unwrap()
            .contains("LLVM 22.0 is a development snapshot")
    );
    assert_eq!(report["ok"], true);
    tools::needs(
        report["library"].is_null(),
        "a machine without a liboffload of its own",
    );
    assert_problem(&report, "warning", "cargo offload setup");
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_driver_that_does_not_start_is_explained() {
    let llvm = tools::llvm(22);
    let drivers = [
        StandIn::cuda().init_status(34),
        StandIn::hsa().init_status(0x1008),
    ];
    let report = report(&mut on(&llvm, &drivers));
    assert_eq!(report["ok"], true);
    let problems = report["problems"].to_string();
    assert!(
        problems.contains("the CUDA toolkit's stub")
            && problems.contains("does not start (hsa_init"),
        "{report:#}"
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_failure_inside_liboffload_is_a_warning_until_a_gpu_is_asked_for() {
    let llvm = tools::llvm(22);
    let drivers = [StandIn::cuda().fail("cuDevicePrimaryCtxRetain", 1)];
    assert_problem(
        &report(&mut on(&llvm, &drivers)),
        "warning",
        "cuDevicePrimaryCtxRetain",
    );
    assert_problem(
        &report(on(&llvm, &drivers).env("OFFLOAD_RT_DEVICE", "cuda")),
        "error",
        "cuDevicePrimaryCtxRetain",
    );
}
