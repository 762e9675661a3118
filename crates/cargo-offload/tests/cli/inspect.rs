//! `cargo offload inspect`.

use std::fs;
use std::path::Path;
use std::process::Command;

use offload_rt::image::write_container;

const TOOL: &str = env!("CARGO_BIN_EXE_cargo-offload");

const PTX: &str = "
    .version 8.0
    .target sm_90a
    .address_size 64
    .extern .func missing();
    .entry scale(.param .f32 factor, .param .u64 data) .maxntid 256 { .shared .f32 tile[256]; }
    .entry tiled(.param .align 64 .b8 map[128]) .reqntid 16, 16 { call missing; }";

const LISTING: &str = "\
image 0: PTX 8.0 for sm_90a
  undefined symbol missing, which will fail the load
  kernel scale
    parameter 0: size 4, offset 0
    parameter 1: size 8, offset 8
    static shared memory: 1024 bytes
    threads in a block: at most 256
  kernel tiled
    parameter 0: size 128, offset depends on the GPU
    threads in a block: exactly 16 x 16 x 1
";

struct Outcome {
    succeeded: bool,
    listing: String,
    errors: String,
}

fn inspect(files: &[&Path]) -> Outcome {
    let output = Command::new(TOOL)
        .arg("inspect")
        .args(files)
        .output()
        .unwrap();
    Outcome {
        succeeded: output.status.success(),
        listing: String::from_utf8(output.stdout).unwrap(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

fn inspect_bytes(bytes: impl AsRef<[u8]>) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    inspect(&[file.path()])
}

#[track_caller]
fn assert_fails(outcome: &Outcome, words: &str) {
    assert!(
        !outcome.succeeded && outcome.errors.contains(words),
        "{}",
        outcome.errors
    );
}

/// A container of `PTX` in which `replacement` overwrites the text at `place`.
fn container_with(place: &str, replacement: &[u8]) -> Vec<u8> {
    let mut bytes = write_container(PTX.as_bytes(), &[]).unwrap();
    let start = bytes
        .windows(place.len())
        .position(|text| text == place.as_bytes())
        .unwrap();
    bytes[start..][..replacement.len()].copy_from_slice(replacement);
    bytes
}

#[test]
fn lists_kernels_with_their_parameters_and_limits() {
    let outcome = inspect_bytes(PTX);
    assert!(outcome.succeeded, "{}", outcome.errors);
    assert_eq!(outcome.listing, LISTING);
}

#[test]
fn fails_only_where_the_runtime_would() {
    let usable = write_container(PTX.as_bytes(), &[]).unwrap();
    let bitcode = container_with(PTX, b"BC\xc0\xde");
    let damaged = container_with(".f32 factor", b".f33");

    let mixed = inspect_bytes([&usable[..], &bitcode].concat());
    assert!(mixed.succeeded, "{}", mixed.errors);
    let expected = format!("{LISTING}\nimage 1: not usable: cannot load LLVM bitcode");
    assert!(mixed.listing.starts_with(&expected), "{}", mixed.listing);

    assert_fails(&inspect_bytes(bitcode), "none of its images can be used");
    assert_fails(
        &inspect_bytes([usable, damaged].concat()),
        "image 1 cannot be read",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_without_images_is_told_how_to_get_them() {
    assert_fails(
        &inspect(&[Path::new(TOOL)]),
        "`cargo offload build` embeds them",
    );
}

#[test]
fn a_wrong_command_line_is_explained() {
    assert_fails(&inspect(&[]), "Usage: cargo offload inspect <FILE>");
    assert_fails(
        &inspect(&[Path::new("absent.ptx")]),
        "could not inspect absent.ptx",
    );
    assert_fails(&inspect(&[Path::new(".")]), "not a regular file");
}
