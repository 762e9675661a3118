//! `cargo offload doctor`: what this machine has for building and running kernels, and what it lacks.

mod examine;
mod report;
mod text;
mod versions;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

const USAGE: &str = "\
Checks this machine's toolchain, liboffload, drivers and devices, and gives a fix for each problem

Usage: cargo offload doctor [--json]

The exit status is 0 if programs will run as configured, be it on the CPU.";

/// Runs the command line that follows `doctor`.
pub fn command(args: &[OsString]) -> Result<ExitCode> {
    match args {
        [] => run(false),
        [flag] if flag == "--json" => run(true),
        [flag] if flag == "-h" || flag == "--help" => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        _ => bail!("the only option is --json\n\n{USAGE}"),
    }
}

fn run(json: bool) -> Result<ExitCode> {
    let report = examine::machine()?;
    let output = if json {
        serde_json::to_string_pretty(&report)?
    } else {
        report.to_string()
    };
    match writeln!(io::stdout(), "{output}") {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        result => result?,
    }
    Ok(if report.ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
