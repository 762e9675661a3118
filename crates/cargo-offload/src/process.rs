//! Running other programs.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

/// Runs a command to its end and keeps what it printed.
pub fn capture(command: &mut Command) -> Result<Output> {
    let program = command.get_program().to_owned();
    command
        .output()
        .with_context(|| format!("cannot run {}", program.display()))
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = capture(command)?;
    ensure!(
        output.status.success(),
        "{} failed ({})\n{}",
        command.get_program().display(),
        output.status,
        String::from_utf8_lossy(&output.stderr).trim_end(),
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
