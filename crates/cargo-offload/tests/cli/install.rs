//! A new user's first steps, outside the checkout. They take minutes: `cargo test -p cargo-offload -- --ignored`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs};

use crate::fixture::{bare_manifest, checkout, images_in, succeeds};

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Those that a program may name.
const FOR_USERS: [&str; 4] = [
    "offload-rt",
    "offload-rt-iter",
    "offload-rt-loader",
    "offload-rt-omptarget",
];

/// The program that the README shows.
fn readme_program() -> String {
    let readme = fs::read_to_string(checkout().join("README.md")).unwrap();
    let mut blocks = readme
        .split("```rust")
        .skip(1)
        .filter_map(|block| block.split_once('\n')?.1.split("```").next());
    blocks
        .find(|code| code.contains("#[offload_kernel]"))
        .expect("the README has a whole program")
        .into()
}

/// Both tests use it, one after the other, so that the second need not build other people's crates again.
fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")
}

fn cargo(home: &Path, folder: &Path) -> Command {
    let path = env::var_os("PATH").unwrap();
    let mut command = Command::new(env!("CARGO"));
    command
        .current_dir(folder)
        .env(
            "PATH",
            env::join_paths(
                [home.join("bin")]
                    .into_iter()
                    .chain(env::split_paths(&path)),
            )
            .unwrap(),
        )
        .env("CARGO_TARGET_DIR", target())
        .env("CARGO_INSTALL_ROOT", home)
        .env("OFFLOAD_RT_DEVICE", "cpu");
    command
}

/// `source` is how a manifest says where a dependency comes from.
fn first_project_works(home: &Path, source: &str) {
    let dependencies = FOR_USERS.map(|name| format!("{name}.{source}\n")).concat();
    let project = home.join("my project");
    fs::create_dir_all(project.join("src")).unwrap();
    fs::write(
        project.join("Cargo.toml"),
        bare_manifest("first", &dependencies),
    )
    .unwrap();
    fs::write(project.join("src/main.rs"), readme_program()).unwrap();
    succeeds(cargo(home, &project).arg("fetch"));
    let mut run = cargo(home, &project);
    succeeds(
        run.args(["offload", "run", "--offline", "--gpu", "sm_90,gfx942"])
            .env_remove("RUST_SRC_PATH"),
    );
    let mut images = images_in(&target().join("debug/first"));
    // The iterators have images of their own.
    images.retain(|image| image.kernels.iter().any(|name| name.contains("saxpy")));
    assert_eq!(
        images
            .iter()
            .map(|image| &image.architecture)
            .collect::<Vec<_>>(),
        ["sm_90", "gfx942"]
    );
}

#[test]
#[ignore = "builds the tool again"]
fn from_the_published_packages() {
    let (_turn, home) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
    let home = home.path();
    let mut package = cargo(home, checkout());
    package.args(["package", "--no-verify", "--allow-dirty"]);
    let libraries = [
        "offload-rt",
        "offload-rt-compiler",
        "offload-rt-cpu",
        "offload-rt-drivers",
        "offload-rt-executor",
        "offload-rt-image",
        "offload-rt-iter",
        "offload-rt-kernel",
        "offload-rt-loader",
        "offload-rt-macros",
        "offload-rt-omptarget",
    ];
    succeeds(
        package.args(
            libraries
                .iter()
                .chain(&["cargo-offload"])
                .flat_map(|name| ["-p", name]),
        ),
    );
    let unpack = |name: &str| {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        succeeds(
            Command::new("tar")
                .current_dir(home)
                .arg("xf")
                .arg(target().join(format!("package/{folder}.crate"))),
        );
        home.join(folder)
    };
    // The unpacked libraries stand in for the registry.
    let patches = libraries
        .map(|name| format!("{name}.path = {:?}\n", unpack(name)))
        .concat();
    fs::create_dir(home.join(".cargo")).unwrap();
    fs::write(
        home.join(".cargo/config.toml"),
        format!("[patch.crates-io]\n{patches}"),
    )
    .unwrap();
    succeeds(
        cargo(home, home)
            .args(["install", "--debug", "--path"])
            .arg(unpack("cargo-offload")),
    );
    first_project_works(home, concat!("version = '", env!("CARGO_PKG_VERSION"), "'"));
}

#[test]
#[ignore = "builds the tool again"]
fn from_the_last_commit_by_its_git_url() {
    let (_turn, home) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
    let home = home.path();
    let url = format!("file://{}", checkout().display());
    succeeds(cargo(home, home).args([
        "install",
        "--debug",
        "--locked",
        "--git",
        &url,
        "cargo-offload",
    ]));
    first_project_works(home, &format!("git = {url:?}"));
}
