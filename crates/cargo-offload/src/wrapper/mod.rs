//! This program as cargo's `RUSTC_WRAPPER`: it builds a crate's device code, then lets rustc build the crate.

mod bundle;
mod diagnostic;
mod explain;
mod gated;
mod instances;
mod intrinsic;
mod invocation;
mod kernels;
mod link;
mod recipe;
mod registration;
mod runtime;
mod shadow;
mod unit;
mod whole;

use std::ffi::OsString;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Error, Result};

use self::invocation::Invocation;
use self::shadow::{Running, ShadowError};
use self::unit::Unit;
use crate::dep_info::DepInfo;
use crate::files;
use crate::process::{capture, exit_code, hand_over};
use crate::record::Record;
use crate::session::Session;

/// The file name under which this program acts as the wrapper.
pub const WRAPPER_NAME: &str = "offload-rustc";

/// The one under which it compiles doctests.
pub const DOCTEST_NAME: &str = "offload-doctest";

pub fn run(args: &[OsString]) -> ExitCode {
    report(wrap(args))
}

/// As the rustc that compiles doctests.
pub fn run_for_rustdoc(args: &[OsString]) -> ExitCode {
    diagnostic::write_plainly();
    report(Session::inherit().and_then(|session| {
        let mut unit = Unit::new(
            &session,
            Invocation::of_doctest(&session.toolchain.sysroot.join("bin/rustc"), args)?,
        );
        // A doctest cannot be built with the flags of rustc's intrinsic.
        (unit.record.calls_intrinsic, unit.record.needs_runtime) = (false, false);
        Ok(unit.compile()?.unwrap_or(ExitCode::FAILURE))
    }))
}

fn report(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        diagnostic::emit("error", &format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn wrap(args: &[OsString]) -> Result<ExitCode> {
    let session = Session::inherit()?;
    session.status.keep_from_children();
    let user_wrapper = session.user_wrapper.iter().map(OsString::from);
    let command_line: Vec<OsString> = user_wrapper.chain(args.iter().cloned()).collect();
    match Invocation::parse(&command_line)? {
        Some(rustc) => compile(&session, rustc),
        None => {
            let (program, args) = command_line.split_first().context("no compiler to run")?;
            hand_over(Command::new(program).args(args))
        }
    }
}

/// A library's generic or inlined function brings its launches into the crates that call it, which only rustc can
/// tell. Such a crate is compiled again, with the intrinsic's flags.
fn compile(session: &Session, rustc: Invocation) -> Result<ExitCode> {
    let mut unit = Unit::new(session, rustc.clone());
    unit.is_launcher = intrinsic::is_used(&unit)?;
    if let Some(code) = unit.compile()? {
        return Ok(code);
    }
    let mut unit = Unit::new(session, rustc);
    unit.is_launcher = true;
    Ok(unit.compile()?.unwrap_or(ExitCode::FAILURE))
}

impl Unit<'_> {
    /// `None` if the crate turns out to be a launcher.
    fn compile(mut self) -> Result<Option<ExitCode>> {
        let shadow = match self.prepare() {
            Ok(shadow) => shadow,
            Err(error) if self.lacks_intrinsic(&error)? => return Ok(None),
            Err(error) => return explain::failure(&self, error).map(Some),
        };
        let first = self.rlib_apart.as_ref().unwrap_or(&self.rustc);
        let is_library = !first.is_test() && first.makes(&["lib", "rlib", "dylib", "proc-macro"]);
        let rlib = first.output("lib", "rlib");
        let _unfinished = is_library.then(|| Record::lock(&rlib)).transpose()?;
        if is_library {
            files::store(&Record::path(&rlib), &self.record)?;
        }
        let may_be_launcher = self.may_be_launcher();
        let mut held_back = String::new();
        for rustc in self.rlib_apart.iter().chain([&self.rustc]) {
            let mut command = rustc.command()?;
            command.stdout(Stdio::inherit());
            if !may_be_launcher {
                command.stderr(Stdio::inherit());
            }
            let output = capture(&mut command)?;
            held_back += &String::from_utf8_lossy(&output.stderr);
            if output.status.success() {
                continue;
            }
            if may_be_launcher && intrinsic::was_refused(&self, &held_back)? {
                return Ok(None);
            }
            eprint!("{held_back}");
            return Ok(Some(exit_code(output.status)));
        }
        eprint!("{held_back}");
        if let Some(Err(error)) = shadow.map(|it| it.finish(&mut self.inputs)) {
            return explain::failure(&self, error).map(Some);
        }
        // What we generate changes only when one of the other inputs does.
        (self.inputs.files).retain(|file| !file.starts_with(&self.session.folder));
        if self.inputs != DepInfo::default() && !self.rustc.is_doctest() {
            self.inputs.add_to(&self.rustc.output("", "d"))?;
        }
        Ok(Some(ExitCode::SUCCESS))
    }

    fn lacks_intrinsic(&self, error: &Error) -> Result<bool> {
        Ok(self.may_be_launcher()
            && error.is::<ShadowError>()
            && intrinsic::was_refused(self, &error.to_string())?)
    }

    fn prepare(&mut self) -> Result<Option<Running>> {
        if !self.rustc.links() || self.rustc.makes(&["lib", "rlib"]) {
            // Kernels are made of the libraries' bitcode. A program whose kernels use statics needs their machine code too.
            self.rustc.remove("-C", |setting| {
                ["embed-bitcode=no", "linker-plugin-lto"].contains(&setting)
            });
        }
        let mut findings = self
            .is_launcher
            .then(|| intrinsic::enable(self))
            .transpose()?;
        if !self.rustc.makes_code() {
            return Ok(None);
        }
        if self.record.calls_intrinsic {
            whole::embed(self)?;
        }
        if self.runtime_name().is_none() || self.rustc.is_doctest() {
            findings = None;
        } else if findings.is_none() {
            findings = Some(self.scan(&self.rustc)?);
        }
        let shadow = match self.record.has_kernel_crate {
            true => kernels::embed(self, findings)?,
            false => None,
        };
        runtime::link(self).map(|()| shadow)
    }
}
