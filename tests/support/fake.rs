//! Libraries that only look like liboffload. They announce being loaded, and abort if called.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use offload_rt::raw::{Common, Since22, v21, v22, v23};

/// What a fake prints when its constructor runs.
pub const LOADED: &str = "a fake was loaded";

#[derive(Clone, Default)]
pub struct Fake {
    functions: Vec<&'static str>,
    extra_source: String,
    link_arguments: Vec<String>,
}

impl Fake {
    /// With exactly the functions of a release.
    pub fn of(major: u32) -> Self {
        let own = match major {
            21 => [v21::Functions::SYMBOLS, &[]],
            22 => [v22::Functions::SYMBOLS, Since22::SYMBOLS],
            23 => [v23::Functions::SYMBOLS, Since22::SYMBOLS],
            _ => panic!("LLVM {major} is not supported"),
        };
        Self::default().with(Common::SYMBOLS).with(&own.concat())
    }

    pub fn with(mut self, functions: &[&'static str]) -> Self {
        self.functions.extend(functions);
        self
    }

    pub fn without(mut self, functions: &[&str]) -> Self {
        self.functions.retain(|name| !functions.contains(name));
        self
    }

    /// Gives it an `LLVMGetVersion`.
    pub fn reporting(self, [major, minor, patch]: [u32; 3]) -> Self {
        self.source(&format!(
            "void LLVMGetVersion(unsigned *a, unsigned *b, unsigned *c) {{ *a = {major}; *b = {minor}; *c = {patch}; }}"
        ))
    }

    pub fn source(mut self, text: &str) -> Self {
        self.extra_source += text;
        self
    }

    pub fn soname(mut self, name: &str) -> Self {
        self.link_arguments.push(format!("-Wl,-soname,{name}"));
        self
    }

    /// Makes it need `library` under that file's SONAME, with no run path to it.
    pub fn needing(mut self, library: &Path) -> Self {
        self.link_arguments.extend([
            "-Wl,--no-as-needed".into(),
            library.to_str().unwrap().into(),
        ]);
        self
    }

    pub fn write(&self, path: PathBuf) -> PathBuf {
        let functions: Vec<_> = self
            .functions
            .iter()
            .map(|name| format!("void {name}(void) {{ abort(); }}\n"))
            .collect();
        let source = format!(
            "void abort(void); int puts(const char *);\n\
             __attribute__((constructor)) static void announce(void) {{ puts(\"{LOADED}\"); }}\n{}{}\n",
            functions.concat(),
            self.extra_source,
        );
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut command = Command::new("cc");
        command
            .args(["-shared", "-fPIC", "-xc", "-", "-xnone", "-o"])
            .arg(&path)
            .args(&self.link_arguments);
        let mut cc = command.stdin(Stdio::piped()).spawn().unwrap();
        cc.stdin
            .take()
            .unwrap()
            .write_all(source.as_bytes())
            .unwrap();
        assert!(cc.wait().unwrap().success());
        path
    }
}

/// A well-formed release under its usual name.
pub fn release_in(folder: &Path, major: u32) -> PathBuf {
    Fake::of(major).write(folder.join(format!("libLLVMOffload.so.{major}.1")))
}

/// A libLLVM that only knows its version.
pub fn llvm_in(folder: &Path, name: &str, version: [u32; 3]) -> PathBuf {
    Fake::default()
        .reporting(version)
        .soname(name)
        .write(folder.join(name))
}
