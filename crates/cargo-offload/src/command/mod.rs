//! Cargo's own commands, with this program as the compiler's wrapper.

mod build;
mod bundle;
mod gpus;
mod library_main;
mod options;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use self::build::Build;
use self::options::Options;
use self::workspace::Workspace;
use crate::process::{cargo, hand_over};

pub const USAGE: &str = "\
Builds offload-rt kernels for GPUs and embeds them in the program

Usage: cargo offload <COMMAND> [--gpu <ARCHITECTURES>] [cargo's options] [-- <ARGS>...]

Commands:
  build    Compile the package and its kernels
  run      Build and run a binary or an example
  test     Build and run the tests
  bench    Build and run the benchmarks
  bundle   Put a program and its liboffload into a folder, for other machines
  setup    Download a liboffload that suits this machine, without root
  doctor   Check this machine's toolchain, liboffload and GPUs
  inspect  List the device images and kernels in a file
  ...      Any other command of cargo, such as check, install or nextest

Options:
      --gpu <ARCHITECTURES>  Build for these GPUs only, such as sm_90,gfx942
  -h, --help                 Print help
  -V, --version              Print the version
";

pub fn run(subcommand: &str, args: &[OsString]) -> Result<ExitCode> {
    let options = Options::parse(args)?;
    let subcommand = match subcommand {
        "b" => "build",
        "r" => "run",
        other => other,
    };
    if options.help {
        let (usage, subcommand) = match subcommand {
            "bundle" => (bundle::USAGE, "build"),
            other => (USAGE, other),
        };
        println!("{usage}\nThe options of `cargo {subcommand}` apply too:\n");
        return hand_over(cargo().args([subcommand, "--help"]));
    }
    // A package from a registry or a git URL has no workspace here.
    let is_remote = subcommand == "install" && options.manifest_path.is_none();
    let workspace = (!is_remote)
        .then(|| Workspace::load(&options))
        .transpose()?;
    let build = Build::prepare(&options, workspace.as_ref())?;
    if let ("bundle", Some(workspace)) = (subcommand, &workspace) {
        return bundle::run(&build, workspace, &options);
    }
    if matches!(subcommand, "build" | "run")
        && workspace
            .is_some_and(|workspace| library_main::is_selected(subcommand, &workspace, &options))
    {
        return library_main::run(subcommand, &build, &options);
    }
    hand_over(
        build
            .cargo(subcommand, &options)?
            .args(&options.for_program),
    )
}
