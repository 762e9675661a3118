//! One call of rustc by cargo.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::files;
use crate::process::output_of;
use crate::scan::Cfg;

#[derive(Clone)]
pub struct Invocation {
    /// rustc, after any other wrappers.
    launcher: Vec<OsString>,
    args: Vec<String>,
    /// Cargo puts the arguments in a file when there are too many for a command line.
    needs_argument_file: bool,
    variables: Vec<(&'static str, OsString)>,
    /// What rustdoc has written to rustc's standard input, if the call is rustdoc's.
    doctest: Option<Vec<u8>>,
    pub crate_name: String,
    pub source: PathBuf,
}

impl Invocation {
    /// `None` unless cargo is compiling a crate: it and build scripts also ask rustc questions.
    pub fn parse(command_line: &[OsString]) -> Result<Option<Self>> {
        let start = command_line
            .iter()
            .position(|arg| arg == "--crate-name" || arg.as_encoded_bytes().starts_with(b"@"));
        let (launcher, args) = command_line.split_at(start.unwrap_or(command_line.len()));
        let as_text = |arg: &OsString| {
            let text = arg.to_str().map(str::to_owned);
            text.with_context(|| {
                format!("rustc takes only UTF-8, which the argument {arg:?} is not")
            })
        };
        let mut args: Vec<String> = args.iter().map(as_text).collect::<Result<_>>()?;
        let needs_argument_file = args.first().is_some_and(|arg| arg.starts_with('@'));
        if needs_argument_file {
            args = files::read(args[0][1..].as_ref())?
                .lines()
                .map(str::to_owned)
                .collect();
        }
        let [_, crate_name, later @ ..] = &args[..] else {
            return Ok(None);
        };
        let source = later.iter().find(|arg| !arg.starts_with('-'));
        let from_cargo = env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == *crate_name)
            && args.iter().any(|arg| arg.starts_with("--emit=dep-info"));
        Ok(source.filter(|_| from_cargo).map(|source| Self {
            launcher: launcher.to_vec(),
            crate_name: crate_name.clone(),
            source: source.into(),
            args: args.clone(),
            needs_argument_file,
            variables: Vec::new(),
            doctest: None,
        }))
    }

    /// A call by rustdoc, whose source is a file or its standard input.
    pub fn of_doctest(rustc: &Path, command_line: &[OsString]) -> Result<Self> {
        let mut args = Vec::new();
        for arg in command_line.iter().map(|arg| arg.to_string_lossy()) {
            match arg.strip_prefix('@') {
                Some(file) => args.extend(files::read(file.as_ref())?.lines().map(str::to_owned)),
                None => args.push(arg.into_owned()),
            }
        }
        // rustdoc passes on the option that it needed to call this program.
        if let Some(ours) = args.iter().rposition(|arg| arg == "-Zunstable-options") {
            args.remove(ours);
        }
        let (source, mut input) = (
            args.iter()
                .rfind(|arg| *arg == "-" || arg.ends_with(".rs"))
                .context("rustdoc named no source")?
                .clone(),
            Vec::new(),
        );
        if source == "-" {
            io::stdin().read_to_end(&mut input)?;
        }
        let stem = Path::new(&source).file_stem().filter(|_| source != "-");
        Ok(Self {
            launcher: vec![rustc.into()],
            crate_name: stem.map_or("rust_out".into(), |stem| stem.to_string_lossy().into()),
            source: source.into(),
            args,
            needs_argument_file: false,
            variables: Vec::new(),
            doctest: Some(input),
        })
    }

    pub fn is_doctest(&self) -> bool {
        self.doctest.is_some()
    }

    /// `cargo check` asks only for metadata.
    pub fn makes_code(&self) -> bool {
        let kinds = self.values("--emit");
        kinds.is_empty()
            || kinds
                .iter()
                .any(|kinds| kinds.split(',').any(|kind| kind.starts_with("link")))
    }

    /// Names another file for a library.
    pub fn replace_extern(&mut self, name: &str, file: &Path) {
        let is_it = |value: &str| {
            value
                .split('=')
                .next()
                .is_some_and(|full| full.rsplit(':').next() == Some(name))
        };
        let full = self
            .values("--extern")
            .into_iter()
            .find(|value| is_it(value))
            .and_then(|value| value.split('=').next());
        let option = format!("--extern={}={}", full.unwrap_or(name), file.display());
        self.remove("--extern", is_it);
        self.add([option]);
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.launcher[0]);
        command.args(&self.launcher[1..]);
        command.envs(self.variables.clone());
        if let Some(input) = &self.doctest {
            let mut file = tempfile::tempfile()?;
            file.write_all(input).and_then(|()| file.rewind())?;
            command.stdin(file);
        }
        if self.needs_argument_file {
            let file = self.output("", "arguments");
            files::write(&file, self.args.join("\n"))?;
            command.arg(format!("@{}", file.display()));
        } else {
            command.args(&self.args);
        }
        Ok(command)
    }

    /// The same call, made to emit only `kind`, into `folder`.
    pub fn aside(&self, kind: &str, folder: &Path) -> Self {
        let mut aside = self.clone();
        aside.remove("--emit", |_| true);
        aside.remove("--out-dir", |_| true);
        aside.remove("-o", |_| true);
        aside.remove("-C", |setting| setting.starts_with("incremental"));
        aside.add([
            format!("--emit={kind}"),
            format!("--out-dir={}", folder.display()),
        ]);
        aside
    }

    pub fn bypass_wrappers(&mut self) {
        self.launcher.drain(..self.launcher.len() - 1);
    }

    /// If it makes both an rlib and a library for other languages, returns a call for the rlib and keeps the rest.
    pub fn split_off_rlib(&mut self) -> Option<Self> {
        let is_rlib = |kind: &str| ["lib", "rlib"].contains(&kind);
        if !self.links() || !self.makes(&["lib", "rlib"]) {
            return None;
        }
        let mut rlib = self.clone();
        rlib.remove("--crate-type", |kind| !is_rlib(kind));
        self.remove("--crate-type", is_rlib);
        self.remove("--emit", |_| true);
        self.remove("-C", |setting| setting.starts_with("incremental"));
        // The first call has given the warnings.
        self.add(["--emit=link", "-Awarnings"]);
        Some(rlib)
    }

    pub fn add(&mut self, args: impl IntoIterator<Item = impl Into<String>>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    pub fn set_variable(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// Removes each use of an option whose value is `unwanted`.
    pub fn remove(&mut self, option: &str, unwanted: impl Fn(&str) -> bool) {
        let places = self
            .occurrences(option)
            .filter(|(_, value)| unwanted(value));
        let places: Vec<_> = places.map(|(place, _)| place).collect();
        for place in places.into_iter().rev() {
            self.args.drain(place);
        }
    }

    /// The values of an option, whether written `--name value`, `--name=value`, `-C value` or `-Cvalue`.
    pub fn values<'a>(&'a self, option: &str) -> Vec<&'a str> {
        self.occurrences(option).map(|(_, value)| value).collect()
    }

    fn occurrences(&self, option: &str) -> impl Iterator<Item = (std::ops::Range<usize>, &str)> {
        let joiner = if option.starts_with("--") { "=" } else { "" };
        (self.args.iter().enumerate()).filter_map(move |(index, arg)| {
            match arg.strip_prefix(option)? {
                "" => Some((index..index + 2, self.args.get(index + 1)?.as_str())),
                attached => Some((index..index + 1, attached.strip_prefix(joiner)?)),
            }
        })
    }

    /// The value that `-C name` ends up with.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        let settings = self.values("-C").into_iter().rev();
        let mut settings =
            settings.map(|setting| setting.split_once('=').unwrap_or((setting, "yes")));
        settings
            .find(|(key, _)| key.replace('_', "-") == name)
            .map(|(_, value)| value)
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.codegen(name)
            .map(|value| ["y", "yes", "on", "true"].contains(&value))
    }

    pub fn debug_assertions(&self) -> bool {
        self.switch("debug-assertions")
            .unwrap_or(!self.is_optimised())
    }

    pub fn is_optimised(&self) -> bool {
        self.codegen("opt-level").is_some_and(|level| level != "0")
    }

    pub fn has_debug_info(&self) -> bool {
        let level = self.codegen("debuginfo");
        level.map_or(self.args.iter().any(|arg| arg == "-g"), |it| {
            !["0", "none"].contains(&it)
        })
    }

    pub fn overflow_checks(&self) -> bool {
        self.switch("overflow-checks")
            .unwrap_or(self.debug_assertions())
    }

    pub fn is_test(&self) -> bool {
        self.args.iter().any(|arg| arg == "--test")
    }

    pub fn makes(&self, crate_types: &[&str]) -> bool {
        self.values("--crate-type")
            .iter()
            .any(|kind| crate_types.contains(kind))
    }

    /// Whether other crates can depend on it.
    pub fn is_library(&self) -> bool {
        self.makes(&["lib", "rlib", "dylib"]) && !self.is_test()
    }

    /// Whether its output is a whole program or a library for other languages.
    pub fn links(&self) -> bool {
        self.values("--crate-type").is_empty() || self.makes(&["bin", "cdylib", "staticlib"])
    }

    /// Cargo's features and the user's own `--cfg`s.
    pub fn cfgs(&self) -> Vec<String> {
        let named = self
            .values("--cfg")
            .into_iter()
            .chain(self.is_test().then_some("test"));
        named.map(str::to_owned).collect()
    }

    /// Every option that is set for this crate.
    pub fn cfg(&self, rustc: &Path) -> Result<Cfg> {
        let mut command = Command::new(rustc);
        command.envs(self.variables.clone());
        for option in ["--target", "-C", "-Z"] {
            command.args(
                self.values(option)
                    .into_iter()
                    .flat_map(|value| [option, value]),
            );
        }
        command.args(self.cfgs().iter().flat_map(|cfg| ["--cfg", cfg]));
        Ok(Cfg::parse(&output_of(command.arg("--print=cfg"))?))
    }

    /// The libraries that it names, with their files.
    pub fn externs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.values("--extern").into_iter().filter_map(|value| {
            let (name, file) = value.split_once('=')?;
            Some((name.rsplit(':').next()?, Path::new(file)))
        })
    }

    /// A name that no other crate in the build has.
    pub fn unit(&self) -> String {
        let mut settings = self.values("-C");
        // Only the second depends on RUSTFLAGS, and executables may lack it.
        settings.retain(|setting| {
            setting.starts_with("metadata=") || setting.starts_with("extra-filename=")
        });
        format!("{}-{}", self.crate_name, files::digest(settings))
    }

    /// A file among its outputs, named as rustc names them.
    pub fn output(&self, prefix: &str, extension: &str) -> PathBuf {
        let extra = self.codegen("extra-filename").unwrap_or_default();
        self.out_dir()
            .join(format!("{prefix}{}{extra}.{extension}", self.crate_name))
    }

    /// Beside the crate's own outputs, it lasts as long as cargo takes those to be fresh.
    pub fn shadow_folder(&self) -> PathBuf {
        self.output("lib", "shadow")
    }

    pub fn out_dir(&self) -> &Path {
        let beside_output = || Path::new(self.values("-o").pop()?).parent();
        self.values("--out-dir")
            .pop()
            .map(Path::new)
            .or_else(beside_output)
            .unwrap_or(Path::new("."))
    }

    /// A path as `file!()` gives it.
    pub fn remap(&self, path: &Path) -> PathBuf {
        let mut rules = self.values("--remap-path-prefix").into_iter().rev();
        let remapped = rules.find_map(|rule| {
            let (from, to) = rule.rsplit_once('=')?;
            Some(Path::new(to).join(path.strip_prefix(from).ok()?))
        });
        remapped.unwrap_or_else(|| path.into())
    }
}
