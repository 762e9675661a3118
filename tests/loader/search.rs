//! Where liboffload is looked for, in which order, and what is said when it is not there.

use std::env::consts::ARCH;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::{env, fs, thread};

use offload_rt::raw::{self, LoadError, Place};

use crate::child::{Run, child, executable_in, scratch};
use crate::fake::{self, Fake, LOADED};
use crate::opener;
use crate::tools;

fn needs_nothing_installed() {
    let is_installed = |candidate: &raw::Candidate| {
        candidate.verdict.is_ok()
            && matches!(
                candidate.place,
                Place::System | Place::Distribution | Place::Rocm
            )
    };
    let installed = raw::candidates().into_iter().find(is_installed);
    tools::needs(
        installed.is_none(),
        "a machine without a liboffload of its own",
    );
}

fn component_folder(sysroot: &Path) -> PathBuf {
    sysroot.join(format!("lib/rustlib/{ARCH}-unknown-linux-gnu/lib"))
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_the_places_come_in_the_documented_order() {
    let opener = opener();
    let scratch = scratch();
    let at = |name: &str| scratch.path().join(name);
    let mut folders = vec![scratch.path().canonicalize().unwrap(), at("listed")];
    needs_nothing_installed();
    let toolchain = |name| component_folder(&at("rustup/toolchains").join(name));
    folders.extend([
        toolchain("nightly"),
        toolchain("beta"),
        at("rocm/lib/llvm/lib"),
    ]);
    // An earlier place wins even with an older release.
    let files: Vec<_> = folders
        .iter()
        .zip([21, 22, 22, 23, 23])
        .map(|(folder, major)| fake::release_in(folder, major))
        .collect();
    let mut command = opener.bare_from(&executable_in(scratch.path()));
    command
        .env("LD_LIBRARY_PATH", at("listed"))
        .env("ROCM_PATH", at("rocm"));
    command
        .env("RUSTUP_HOME", at("rustup"))
        .env("RUSTUP_TOOLCHAIN", "nightly");
    for file in files {
        command.run().opened(&file);
        fs::remove_file(file).unwrap();
    }
}

#[test]
fn the_newest_supported_release_wins_within_a_place() {
    let opener = opener();
    let (first, second) = (scratch(), scratch());
    fake::release_in(first.path(), 21);
    Fake::of(23).write(first.path().join("libLLVMOffload.so.99.1"));
    let newest = fake::release_in(second.path(), 23);
    fake::release_in(second.path(), 22);
    let path = env::join_paths([first.path(), second.path()]).unwrap();
    let transcript = opener.bare().env("LD_LIBRARY_PATH", path).run();
    assert_eq!(transcript.opened(&newest).0.matches(LOADED).count(), 1);
}

#[test]
fn a_library_is_found_among_very_many_files() {
    let opener = opener();
    let folder = scratch();
    for index in 0..1000 {
        fs::write(folder.path().join(format!("libcrate-{index:016}.rlib")), "").unwrap();
    }
    let library = fake::release_in(folder.path(), 22);
    opener
        .bare()
        .env("LD_LIBRARY_PATH", folder.path())
        .run()
        .opened(&library);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn the_real_versioned_file_alone_is_found() {
    let opener = opener();
    for llvm in tools::llvms() {
        assert!(!llvm.lib().join("libLLVMOffload.so").exists());
        opener
            .on(&llvm, &[])
            .env_remove("OFFLOAD_RT_LIBRARY")
            .run()
            .opened(&llvm.library());
    }
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn the_search_goes_on_past_candidates_that_fail_at_each_stage() {
    let opener = opener();
    let llvm = tools::llvm(22);
    let folder = scratch();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("libLLVMOffload.so"), "text").unwrap();
    Fake::of(23)
        .source("void absent(void); void use(void) { absent(); }")
        .write(at("libLLVMOffload.so.23.2"));
    Fake::of(23)
        .reporting([23, 0, 0])
        .write(at("libLLVMOffload.so.23.1"));
    let path = env::join_paths([folder.path(), &llvm.lib()]).unwrap();
    opener
        .bare()
        .env("LD_LIBRARY_PATH", path)
        .run()
        .has(LOADED)
        .opened(&llvm.library());
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_the_error_lists_each_candidate_with_its_reason_and_says_what_to_install() {
    let opener = opener();
    needs_nothing_installed();
    let folder = scratch();
    let future = Fake::of(23).write(folder.path().join("libLLVMOffload.so.99.1"));
    let rocm = Fake::of(22).write(folder.path().join("llvm/lib/libLLVMOffload.so.22.0git"));
    let transcript = opener
        .bare()
        .env("LD_LIBRARY_PATH", folder.path())
        .env("ROCM_PATH", folder.path())
        .run();
    transcript
        .has("error: no usable liboffload (LLVM 21, 22 or 23)\n")
        .has("cargo offload setup");
    transcript.has(format!("\n  {}: LLVM 99.1 is newer", future.display()));
    transcript.has(format!(
        "\n  {}: LLVM 22.0 is a development snapshot",
        rocm.display()
    ));
}

#[test]
fn an_empty_variable_is_unset_and_the_current_folder_is_never_searched() {
    let opener = opener();
    let (here, listed) = (scratch(), scratch());
    for folder in [
        here.path(),
        &here.path().join("llvm/lib"),
        &component_folder(&here.path().join("toolchains/a")),
    ] {
        fake::release_in(folder, 23);
    }
    let expected = fake::release_in(listed.path(), 21);
    let mut command = opener.bare();
    command.envs(
        [
            "OFFLOAD_RT_LIBRARY",
            "ROCM_PATH",
            "RUSTUP_HOME",
            "LD_LIBRARY_PATH",
        ]
        .map(|name| (name, "")),
    );
    command
        .current_dir(&here)
        .run()
        .lacks(LOADED)
        .lacks("OFFLOAD_RT_LIBRARY names");
    command
        .env("LD_LIBRARY_PATH", format!(":{}:", listed.path().display()))
        .run()
        .opened(&expected);
}

#[test]
fn a_missing_dependency_is_reported_in_the_loaders_own_words() {
    let opener = opener();
    let (folder, elsewhere) = (scratch(), scratch());
    let llvm = fake::llvm_in(elsewhere.path(), "libLLVM.so.22.1-gone", [22, 1, 0]);
    let library = Fake::of(22)
        .needing(&llvm)
        .write(folder.path().join("libLLVMOffload.so.22.1"));
    opener
        .with_override(library)
        .run()
        .has("libLLVM.so.22.1-gone: cannot open shared object file");
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_rustups_copy_finds_the_libllvm_of_its_sysroot() {
    let opener = opener();
    let home = scratch();
    let sysroot = home.path().join(".rustup/toolchains/nightly");
    let llvm = fake::llvm_in(
        &sysroot.join("lib"),
        "libLLVM.so.23.1-rust-1.100.0-nightly",
        [23, 1, 2],
    );
    let folder = component_folder(&sysroot);
    let library = Fake::of(23)
        .needing(&llvm)
        .write(folder.join("libLLVMOffload.so.23.1-rust-1.100.0-nightly"));
    symlink(library, folder.join("libLLVMOffload.so")).unwrap();

    opener
        .with_override(&folder)
        .run()
        .has("opened LLVM 23.1.2");
    needs_nothing_installed();
    opener
        .bare()
        .env("HOME", home.path())
        .run()
        .has("opened LLVM 23.1.2");
    opener
        .bare()
        .env("CARGO", sysroot.join("bin/cargo"))
        .run()
        .has("opened LLVM 23.1.2");
}

/// Cargo puts its toolchain's folders on the library path, which outranks a library's own run path.
#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_libllvm_of_the_same_name_on_the_library_path_is_not_bound() {
    let opener = opener();
    let llvm = tools::llvm(22);
    let toolchain = scratch();
    fake::llvm_in(toolchain.path(), "libLLVM.so.22.1", [22, 1, 99]);
    let own_llvm = llvm.lib().join("libLLVM.so.22.1").canonicalize().unwrap();
    let transcript = opener
        .with_override(llvm.library())
        .env("LD_LIBRARY_PATH", toolchain.path())
        .run();
    transcript
        .has(format!("bound to {}\n", own_llvm.display()))
        .lacks(LOADED);
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_eight_threads_with_no_library_all_get_the_error() {
    let child = child(|| {
        let barrier = Barrier::new(8);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    barrier.wait();
                    let error = raw::start().unwrap_err();
                    assert!(matches!(
                        error,
                        LoadError::NotFound { .. } | LoadError::Override { .. }
                    ));
                    println!("{error}");
                });
            }
        });
    });
    let folder = scratch();
    needs_nothing_installed();
    for mut command in [child.with_override(&folder), child.bare()] {
        assert_eq!(command.run().0.matches("no usable liboffload").count(), 8);
    }
}
