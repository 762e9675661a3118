//! Running other programs.

use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};
use std::{env, io};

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
        Path::new(command.get_program())
            .file_name()
            .unwrap_or_default()
            .display(),
        output.status,
        String::from_utf8_lossy(&output.stderr).trim_end(),
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a command that shows its own progress and errors, and that can ask nothing. Returns whether it has succeeded.
pub fn watch(command: &mut Command) -> Result<bool> {
    let program = command.get_program().to_owned();
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
    Ok(status
        .with_context(|| format!("cannot run {}", program.display()))?
        .success())
}

/// The cargo that ran us, without what an outer cargo said about another package.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    forget_package(&mut command);
    command
}

/// Hides from a command what cargo told this process about a package.
pub fn forget_package(command: &mut Command) {
    for (name, _) in package_variables() {
        command.env_remove(name);
    }
}

/// The variables by which cargo describes a package to its compiler or its program.
pub fn package_variables() -> impl Iterator<Item = (String, String)> {
    const PREFIXES: [&str; 5] = [
        "CARGO_BIN_NAME",
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "CARGO_CRATE_NAME",
        "OUT_DIR",
    ];
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

/// Becomes the command where the system allows it, so that signals and the exit status need no relay.
pub fn hand_over(command: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    let outcome = Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    let outcome = command.status().map(exit_code);
    outcome.with_context(|| format!("cannot run {}", command.get_program().display()))
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
