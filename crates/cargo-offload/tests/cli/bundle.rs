//! `cargo offload bundle`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs;
use std::process::Command;

use crate::fixture::{Fixture, assert_mentions, fails, succeeds};
use crate::stand_in::StandIn;
use crate::tools;

const PROGRAM: &str = r#"
use offload_rt::kernel::*;

#[offload_kernel]
fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y { *y += a * x[i] }
}

fn main() {
    let mut y = [2.0];
    offload_rt::offload! { kernel = saxpy, over = 1, args = (3.0, &[1.0], &mut y) }
    let library = offload_rt::raw::library().unwrap();
    println!("{y:?} {:?} {:?} {:?}", Vec::from_iter(std::env::args().skip(1)), library.path(), library.llvm_path());
}"#;

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn the_folder_runs_wherever_it_is_copied() {
    let (fixture, llvm) = (Fixture::new("bundled", "", PROGRAM), tools::llvm(22));
    let bundle = |words| {
        let mut command = fixture.command(words);
        command.env("OFFLOAD_RT_LIBRARY", llvm.lib());
        command
    };
    let missing = fails(bundle("bundle").env("OFFLOAD_RT_LIBRARY", "/nonexistent"));
    assert_mentions(&missing, &["no usable liboffload", "`cargo offload setup`"]);
    let made = fixture
        .executable()
        .parent()
        .unwrap()
        .with_file_name("bundle")
        .join("bundled");
    fs::create_dir_all(made.join("left over")).unwrap();
    let printed = succeeds(&mut bundle("bundle --profile dev --gpu sm_90,gfx942"));
    assert_mentions(
        &printed.stderr,
        &[&format!("Bundled {}, for gfx942, sm_90", made.display())],
    );
    assert!(!made.join("left over").exists());

    let elsewhere = tempfile::tempdir_in(made.parent().unwrap()).unwrap();
    let moved = elsewhere.path().join("my program");
    fs::rename(made, &moved).unwrap();
    for (name, libc) in [
        ("bundled", "/lib/"),
        ("bundled.sh", "my program/c-runtime.d/libc.so.6"),
    ] {
        let mut command = Command::new(moved.join(name));
        command
            .arg("a b")
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("OFFLOAD_RT_DEVICE", "gpu")
            .env("LD_DEBUG", "libs");
        let printed = succeeds(StandIn::cuda().apply(&mut command));
        assert_mentions(
            &printed.stdout,
            &[
                r#"[5.0] ["a b"]"#,
                "my program/libLLVMOffload.so.22.1",
                "my program/libLLVM.so.22.1",
            ],
        );
        assert_mentions(&printed.stderr, &[libc]);
    }
}
