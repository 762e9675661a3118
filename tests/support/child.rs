//! Runs a part of the current test in a fresh process.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::stand_in::StandIn;
use crate::tools::Llvm;

const MARK: &str = "OFFLOAD_TEST_CHILD";

/// A child that hangs is killed after this many seconds.
const PATIENCE: u32 = 120;

/// Makes commands that run the current test again, as a child.
pub struct Child {
    test: String,
}

/// In the test itself this only returns. In its children it runs `body`, and exits.
pub fn child(body: impl FnOnce()) -> Child {
    if env::var_os(MARK).is_some() {
        // SAFETY: the call only sets a timer.
        unsafe { libc::alarm(PATIENCE) };
        body();
        Child::finish();
    }
    Child {
        test: thread::current().name().unwrap().to_owned(),
    }
}

impl Child {
    /// Ends a child whose checks have passed, without unwinding its stack.
    pub fn finish() -> ! {
        println!("\n{MARK} finished");
        process::exit(0)
    }

    /// With this process's device, library and drivers.
    pub fn alike(&self) -> Command {
        self.select(this_program())
    }

    /// With no variable that leads to a library.
    pub fn bare(&self) -> Command {
        self.bare_from(&env::current_exe().unwrap())
    }

    /// As `bare`, from a copy of the test binary.
    pub fn bare_from(&self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.env_clear();
        self.select(command)
    }

    pub fn with_override(&self, path: impl AsRef<Path>) -> Command {
        let mut command = self.bare();
        command.env("OFFLOAD_RT_LIBRARY", path.as_ref());
        command
    }

    /// On a real liboffload and stand-in drivers.
    pub fn on(&self, llvm: &Llvm, drivers: &[StandIn]) -> Command {
        self.on_with(llvm, drivers, &[])
    }

    /// As `on`, with more folders on the library path.
    pub fn on_with(&self, llvm: &Llvm, drivers: &[StandIn], folders: &[&Path]) -> Command {
        let mut command = llvm.command(env::current_exe().unwrap(), folders);
        // Any real GPU stays out of it.
        command
            .env("CUDA_VISIBLE_DEVICES", "")
            .env("ROCR_VISIBLE_DEVICES", "");
        command.env_remove("OFFLOAD_RT_DEVICE");
        for driver in drivers {
            driver.apply(&mut command);
        }
        self.select(command)
    }

    fn select(&self, mut command: Command) -> Command {
        command
            .args([
                &self.test,
                "--exact",
                "--nocapture",
                "--quiet",
                "--include-ignored",
            ])
            .env(MARK, "1");
        command
    }
}

/// The test binary, started as this process was.
pub fn this_program() -> Command {
    // Under another release's C library the executable is its loader, with options of its own.
    let line = fs::read("/proc/self/cmdline").unwrap();
    let words: Vec<_> = line
        .split(|byte| *byte == 0)
        .map(OsStr::from_bytes)
        .collect();
    let program = words.len() - 1 - env::args_os().len();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(&words[1..=program]);
    command
}

/// All that a child wrote, having run its body to the end and exited with status 0.
pub struct Transcript(pub String);

pub trait Run {
    fn run(&mut self) -> Transcript;

    /// All that a child wrote before the runtime ended it with status 1.
    fn fail(&mut self) -> Transcript;
}

impl Run for Command {
    #[track_caller]
    fn run(&mut self) -> Transcript {
        let output = self.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has_finished = text.contains(&format!("{MARK} finished"));
        assert!(
            output.status.success() && has_finished,
            "{self:?}: {}\n{text}",
            output.status
        );
        Transcript(text)
    }

    #[track_caller]
    fn fail(&mut self) -> Transcript {
        let output = self.output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(1), "{self:?}\n{text}");
        Transcript(text)
    }
}

impl Transcript {
    #[track_caller]
    pub fn has(&self, wanted: impl AsRef<str>) -> &Self {
        assert!(
            self.0.contains(wanted.as_ref()),
            "no {:?} in:\n{}",
            wanted.as_ref(),
            self.0
        );
        self
    }

    #[track_caller]
    pub fn lacks(&self, unwanted: impl AsRef<str>) -> &Self {
        assert!(
            !self.0.contains(unwanted.as_ref()),
            "{:?} in:\n{}",
            unwanted.as_ref(),
            self.0
        );
        self
    }

    #[track_caller]
    pub fn opened(&self, path: &Path) -> &Self {
        self.has(format!(" at {}\n", path.display()))
    }
}

/// A folder from which programs may run, which is not true of every `/tmp`.
pub fn scratch() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Copies the test binary into `folder`.
pub fn executable_in(folder: &Path) -> PathBuf {
    let copy = folder.join("program");
    // A file that this process had open for writing could still be open in a forked sibling.
    assert!(
        Command::new("cp")
            .arg(env::current_exe().unwrap())
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    copy
}
