//! The few of cargo's options that matter here. All but `--gpu` also go on to cargo unchanged.

use std::ffi::OsString;

use anyhow::{Result, bail};
use lexopt::Arg::{Long, Short, Value};
use lexopt::Parser;

const SELECTORS: [&str; 11] = [
    "lib",
    "bin",
    "bins",
    "example",
    "examples",
    "test",
    "tests",
    "bench",
    "benches",
    "all-targets",
    "workspace",
];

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
    /// Whether `--release` or `--profile` is there.
    pub has_profile: bool,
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
        let mut parser = Parser::from_args(args);
        while let Some(arg) = parser.next()? {
            match arg {
                Long("gpu") => options
                    .gpus
                    .get_or_insert_default()
                    .push(text(&mut parser)?),
                Long("manifest-path") => options.manifest_path = Some(text(&mut parser)?),
                Long("path") => {
                    options.manifest_path = Some(format!("{}/Cargo.toml", text(&mut parser)?))
                }
                Long("target-dir") => options.target_dir = Some(text(&mut parser)?),
                Short('p') | Long("package") => options.packages.push(text(&mut parser)?),
                Long("color") => options.color = Some(text(&mut parser)?),
                Long("config") => options
                    .shared
                    .push(format!("--config={}", text(&mut parser)?)),
                Long("offline" | "frozen") => options.shared.push("--offline".into()),
                Short('q') | Long("quiet") => options.quiet = true,
                Short('v') | Long("verbose") => options.verbose = true,
                Short('h') | Long("help") => options.help = true,
                Short('r') | Long("release") => options.has_profile = true,
                Long("profile") => options.has_profile = !text(&mut parser)?.is_empty(),
                Value(_) => {}
                other => {
                    options.selects_targets |=
                        matches!(other, Long(name) if SELECTORS.contains(&name));
                    // Cargo judges the rest.
                    parser.optional_value();
                }
            }
        }
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            match arg.as_encoded_bytes() {
                b"--gpu" => _ = args.next(),
                bytes if bytes.starts_with(b"--gpu=") => {}
                _ => options.for_cargo.push(arg.clone()),
            }
        }
        Ok(options)
    }
}

fn text(parser: &mut Parser) -> Result<String> {
    match parser.value() {
        Err(lexopt::Error::MissingValue { option: Some(name) }) => bail!("{name} needs a value"),
        value => Ok(value?.to_string_lossy().into_owned()),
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
