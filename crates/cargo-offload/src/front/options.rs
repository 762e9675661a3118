//! The few of cargo's options that matter here. All but `--gpu` also go on to cargo unchanged.

use std::ffi::OsString;

use anyhow::{Context, Result};

#[derive(Default)]
pub struct Options {
    pub gpus: Option<Vec<String>>,
    pub manifest_path: Option<String>,
    pub target_dir: Option<String>,
    pub packages: Vec<String>,
    pub color: Option<String>,
    pub quiet: bool,
    pub verbose: bool,
    pub help: bool,
    /// Whether `--bin`, `--example` or their kin choose what to build.
    pub selects_targets: bool,
    /// `--offline` and `--config`, which every cargo call must obey.
    pub shared: Vec<String>,
    pub for_cargo: Vec<OsString>,
    /// What follows `--`, with the `--`.
    pub for_program: Vec<OsString>,
}

impl Options {
    pub fn parse(args: &[OsString]) -> Result<Self> {
        let end = args.iter().position(|arg| arg == "--");
        let (args, for_program) = args.split_at(end.unwrap_or(args.len()));
        let mut options = Self {
            for_program: for_program.to_vec(),
            ..Self::default()
        };
        let mut rest = args;
        while let [first, later @ ..] = rest {
            let text = first.to_string_lossy();
            let (name, attached) = split_option(&text);
            let mut used = 1;
            let mut value = || {
                used += usize::from(attached.is_none());
                let next = later
                    .first()
                    .map(|next| next.to_string_lossy().into_owned());
                let value = attached.map(str::to_owned).or(next);
                value.with_context(|| format!("{name} needs a value"))
            };
            options.note(name, &mut value)?;
            if name != "--gpu" {
                options.for_cargo.extend_from_slice(&rest[..used]);
            }
            rest = &rest[used..];
        }
        Ok(options)
    }

    fn note(&mut self, name: &str, value: &mut dyn FnMut() -> Result<String>) -> Result<()> {
        match name {
            "--gpu" => self.gpus.get_or_insert_default().push(value()?),
            "--manifest-path" => self.manifest_path = Some(value()?),
            "--target-dir" => self.target_dir = Some(value()?),
            "-p" | "--package" => self.packages.push(value()?),
            "--color" => self.color = Some(value()?),
            "--config" => self.shared.push(format!("--config={}", value()?)),
            "--offline" | "--frozen" => self.shared.push("--offline".into()),
            "--quiet" => self.quiet = true,
            "--verbose" => self.verbose = true,
            "-h" | "--help" => self.help = true,
            "--lib" | "--bin" | "--bins" | "--example" | "--examples" | "--test" | "--tests"
            | "--bench" | "--benches" | "--all-targets" | "--workspace" => {
                self.selects_targets = true
            }
            _ => {
                let letters = name.strip_prefix('-').unwrap_or_default();
                if letters.chars().all(|letter| "qrv".contains(letter)) {
                    self.quiet |= letters.contains('q');
                    self.verbose |= letters.contains('v');
                }
            }
        }
        Ok(())
    }
}

fn split_option(text: &str) -> (&str, Option<&str>) {
    match (text.split_once('='), text.strip_prefix("-p")) {
        (Some((name, value)), _) => (name, Some(value)),
        (None, Some(package)) if !package.is_empty() => ("-p", Some(package)),
        _ => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_gpu_is_kept_from_cargo() {
        let options = parse("-rq --gpu sm_90 -papp --gpu=gfx942 --config a=1 -- --gpu x").unwrap();
        assert_eq!(options.gpus.unwrap(), ["sm_90", "gfx942"]);
        assert_eq!(options.for_cargo, ["-rq", "-papp", "--config", "a=1"]);
        assert_eq!(options.for_program, ["--", "--gpu", "x"]);
        assert_eq!(options.packages, ["app"]);
        assert_eq!(options.shared, ["--config=a=1"]);
        assert!(options.quiet && !options.verbose);
    }

    #[test]
    fn a_missing_value_is_named() {
        let error = parse("--release --gpu -- x").err().unwrap();
        assert_eq!(error.to_string(), "--gpu needs a value");
    }
}
