//! Device code is built again exactly when it must be.

use std::process::Stdio;
use std::{fs, io};

use crate::fixture::{Fixture, assert_mentions, bare_manifest, program, succeeds};

const RUN: &str = "run --gpu sm_90";

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn host_edits_leave_device_code_alone() {
    let main = program(&format!(
        "const VALUE: u32 = 7000001; // {:?}",
        std::time::SystemTime::now()
    ));
    let fixture = Fixture::new("host-edit", "", &main);
    assert!(fixture.succeeds(RUN).compiled_kernels());
    let unchanged = fixture.succeeds(RUN).stderr;
    assert!(!unchanged.contains("Compiling"), "{unchanged}");

    fixture.edit(
        "src/main.rs",
        "out[0]);",
        "out[0] + 1);\n    let _more = \"text\";",
    );
    let printed = fixture.succeeds(RUN);
    assert_eq!(printed.stdout, "7000002\n");
    assert!(!printed.compiled_kernels(), "{}", printed.stderr);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn everything_that_a_kernel_uses_is_watched() {
    let items = r#"include!("parts/outer.rs");
        const VALUE: u32 = 7000000 + INNER + terms::TERM + env!("DIGITS").len() as u32 * 1000;"#;
    let fixture = Fixture::new("watched", "terms.path = 'terms'", &program(items));
    fixture.write("src/parts/outer.rs", "include!(\"inner.rs\");");
    fixture.write("src/parts/inner.rs", "const INNER: u32 = 10;");
    fixture.write("terms/Cargo.toml", &bare_manifest("terms", ""));
    fixture.write("terms/src/lib.rs", "pub const TERM: u32 = 100;");
    let expect = |digits, value| {
        fixture.assert_stores(&succeeds(fixture.command(RUN).env("DIGITS", digits)), value)
    };
    expect("1", 7001110);
    fixture.edit("src/main.rs", "7000000", "7000001");
    expect("1", 7001111);
    fixture.edit("src/parts/inner.rs", "10", "20");
    expect("1", 7001121);
    fixture.edit("terms/src/lib.rs", "100", "200");
    expect("1", 7001221);
    expect("12", 7002221);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn files_that_only_the_gpu_reads_are_watched() {
    let more = "split.path = 'split'\n[package.metadata.offload]\ndependencies = ['split']";
    let by_target = r#"#[cfg(target_os = "cuda")] include!("device.rs");
        #[cfg(not(target_os = "cuda"))] pub const PART: u32 = 0;"#;
    let main = program(&format!(
        "{by_target} const VALUE: u32 = PART + split::PART;"
    ));
    let fixture = Fixture::new("device-only", more, &main);
    fixture.write("src/device.rs", "const PART: u32 = 7000001;");
    fixture.write("split/Cargo.toml", &bare_manifest("split", ""));
    fixture.write("split/src/lib.rs", &format!("#![no_std] {by_target}"));
    fixture.write("split/src/device.rs", "pub const PART: u32 = 10;");
    let stores = |value| {
        fixture.succeeds(RUN);
        fixture.images()[0].text.contains(value)
    };
    assert!(stores("7000011"));
    fixture.edit("src/device.rs", "7000001", "7000002");
    assert!(stores("7000012"));
    fixture.edit("split/src/device.rs", "10", "20");
    assert!(stores("7000022"));

    // So are those of offload-rt itself, which change when a checkout of it is updated.
    let watched = fs::read_to_string(fixture.executable().with_extension("d")).unwrap();
    assert_mentions(&watched, &["float/software/exponential.rs"]);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn plain_cargo_and_cargo_offload_do_not_mistake_each_others_work() {
    let fixture = Fixture::new("alternating", "", &program("const VALUE: u32 = 7000001;"));
    for _ in 0..2 {
        assert_eq!(
            succeeds(fixture.program(env!("CARGO")).arg("run")).stdout,
            "7000001\n"
        );
        assert!(fixture.images().is_empty());
        fixture.assert_stores(&fixture.succeeds(RUN), 7000001);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn two_builds_at_once_agree() {
    let fixture = Fixture::new("twice", "", &program("const VALUE: u32 = 7000001;"));
    fixture.succeeds(RUN);
    fixture.edit("src/main.rs", "7000001", "7000002");
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| fixture.succeeds("build --gpu sm_90"));
        }
    });
    fixture.assert_stores(&fixture.succeeds(RUN), 7000002);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_killed_build_and_a_damaged_cache_are_mended() {
    use std::io::BufRead;

    let fixture = Fixture::new("killed", "", &program("const VALUE: u32 = 7000001;"));
    fixture.succeeds(RUN);
    fixture.edit("src/main.rs", "7000001", "7000002");
    // Only cargo dies: its wrapper is still compiling the old text when the next build starts.
    let mut build = fixture
        .command("build --gpu sm_90")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = io::BufReader::new(build.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("killed kernels")));
    build.kill().unwrap();
    build.wait().unwrap();
    fixture.edit("src/main.rs", "7000002", "7000003");
    fixture.assert_stores(&fixture.succeeds(RUN), 7000003);

    let crates = fixture
        .executable()
        .ancestors()
        .nth(2)
        .unwrap()
        .join("offload/crates");
    let units = fs::read_dir(crates).unwrap().map(Result::unwrap);
    for unit in units.filter(|unit| unit.file_name().to_string_lossy().starts_with("killed-")) {
        fs::write(unit.path().join("images/sm_90"), ".version").unwrap();
    }
    fixture.edit("src/main.rs", "fn main", "pub fn main");
    let printed = fixture.succeeds(RUN);
    assert!(printed.compiled_kernels());
    fixture.assert_stores(&printed, 7000003);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_caller_of_the_intrinsic_is_built_again_for_another_gpu() {
    let main = include_str!("../../../../examples/intrinsic.rs");
    let fixture = Fixture::new("other-gpu", "", main);
    for gpu in ["sm_90", "gfx942"] {
        fixture.succeeds(&format!("run --gpu {gpu}"));
        assert_eq!(fixture.architectures(), [gpu]);
    }
}
