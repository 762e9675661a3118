//! `cargo offload inspect`: the images, kernels and parameters in a file.

mod code;

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use lexopt::{Arg, Parser};
use offload_rt_image::notes::KernelNote;
use offload_rt_image::{self as image, Entry, Format, Image, ImageError, KernelEntry, Resources};
use offload_rt_kernel::single_pass;

const USAGE: &str = "\
Lists the device images, kernels and parameters in a file

Usage: cargo offload inspect <FILE> [OPTIONS]

FILE is PTX, a cubin, an AMD code object, an LLVM offload container, or a program that embeds them.

Options:
      --asm            Show the code too: the PTX, or AMD's instructions
      --kernel <TEXT>  Only the kernels that have TEXT in their names";

#[derive(Default)]
struct Options {
    file: PathBuf,
    shows_code: bool,
    kernel: Option<String>,
}

/// Runs the command line that follows `inspect`.
pub fn command(args: &[OsString]) -> Result<ExitCode> {
    match Options::parse(args).map_err(|error| anyhow!("{error}\n\n{USAGE}"))? {
        None => println!("{USAGE}"),
        Some(options) => describe(&options)
            .with_context(|| format!("could not inspect {}", options.file.display()))?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Options {
    /// `None` asks for help.
    fn parse(args: &[OsString]) -> Result<Option<Self>> {
        let (mut options, mut parser, mut files) =
            (Self::default(), Parser::from_args(args), Vec::new());
        while let Some(arg) = parser.next()? {
            match arg {
                Arg::Short('h') | Arg::Long("help") => return Ok(None),
                Arg::Long("asm") => options.shows_code = true,
                Arg::Long("kernel") => {
                    options.kernel = Some(parser.value()?.to_string_lossy().trim().to_lowercase())
                }
                Arg::Value(file) => files.push(file),
                _ => bail!(arg.unexpected()),
            }
        }
        let [file] = files.try_into().ok().context("expected one file")?;
        Ok(Some(Self {
            file: file.into(),
            ..options
        }))
    }

    fn kernels_of<'a>(&self, image: &'a Image<'_>) -> Vec<&'a KernelEntry> {
        let is_chosen = |kernel: &&KernelEntry| {
            let has = |text: &String| {
                [&name_of(image, kernel), &kernel.name]
                    .iter()
                    .any(|it| it.to_lowercase().contains(text))
            };
            self.kernel.as_ref().is_none_or(has)
        };
        image.kernels().iter().filter(is_chosen).collect()
    }
}

/// As Rust spells it, if that is known.
fn name_of(image: &Image<'_>, kernel: &KernelEntry) -> String {
    let demangled = || format!("{:#}", rustc_demangle::demangle(&kernel.name));
    let entry = if kernel.name.ends_with(single_pass::SUFFIX) {
        ", for a single pass"
    } else {
        ""
    };
    KernelNote::of(image, &kernel.name).map_or_else(demangled, |note| note.path + entry)
}

/// Prints what the file holds, and fails if the runtime would find no image in it.
fn describe(options: &Options) -> Result<()> {
    // A device such as /dev/zero would never end.
    if !fs::metadata(&options.file)?.is_file() {
        bail!("it is not a regular file");
    }
    let bytes = fs::read(&options.file)?;
    let entries = image::list(&bytes)?;
    if entries.is_empty() {
        bail!(
            "it holds no device images; `cargo offload build` embeds them, and plain `cargo build` does not"
        );
    }
    if let Some(text) = &options.kernel {
        let has_any = entries
            .iter()
            .flatten()
            .any(|it| !options.kernels_of(it).is_empty());
        ensure!(
            has_any,
            "no kernel has {text:?} in its name; leave `--kernel` out to list them all"
        );
    }
    match write_entries(&mut io::stdout().lock(), &entries, options) {
        // A reader such as `head` has seen enough.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) => {}
        result => result?,
    }
    check_usable(&entries)
}

/// Fails where the runtime would.
fn check_usable(entries: &[Entry]) -> Result<()> {
    let is_damaged = |entry: &Entry| !matches!(entry, Ok(_) | Err(ImageError::Unsupported { .. }));
    if let Some(index) = entries.iter().position(is_damaged) {
        bail!("image {index} cannot be read");
    }
    ensure!(
        entries.iter().any(Entry::is_ok),
        "none of its images can be used"
    );
    Ok(())
}

fn write_entries(out: &mut impl Write, entries: &[Entry], options: &Options) -> Result<()> {
    for (index, entry) in entries.iter().enumerate() {
        write!(out, "{}image {index}: ", if index == 0 { "" } else { "\n" })?;
        match entry {
            Ok(image) => write_image(out, image, options)?,
            Err(error) => writeln!(out, "not usable: {error}")?,
        }
    }
    Ok(())
}

fn write_image(out: &mut impl Write, image: &Image, options: &Options) -> Result<()> {
    let (format, (major, minor)) = (image.format(), image.version());
    let version = match format {
        Format::Ptx => format!("{major}.{minor}"),
        Format::Cubin => format!("(ABI {major})"),
        Format::CodeObject => format!("v{major}"),
    };
    writeln!(out, "{format} {version} for {}", image.architecture())?;
    for symbol in image.undefined_symbols() {
        writeln!(
            out,
            "  undefined symbol {}, which will fail the load",
            symbol.escape_debug()
        )?;
    }
    let kernels = options.kernels_of(image);
    if kernels.is_empty() {
        writeln!(out, "  no kernels")?;
    }
    let resources = code::resources(image, &kernels).unwrap_or_else(|error| {
        eprintln!(
            "note: the registers and stacks for {} are not known: {error:#}",
            image.architecture()
        );
        Default::default()
    });
    for kernel in &kernels {
        write_kernel(
            out,
            &name_of(image, kernel),
            kernel,
            resources.get(&kernel.name),
        )?;
    }
    if options.shows_code && !kernels.is_empty() {
        writeln!(out, "\n{}", code::assembly(image, &kernels)?.trim())?;
    }
    Ok(())
}

fn write_kernel(
    out: &mut impl Write,
    name: &str,
    kernel: &KernelEntry,
    resources: Option<&Resources>,
) -> io::Result<()> {
    // Rust's own spelling has quotes, in `'_` and in `'x'`.
    writeln!(
        out,
        "  kernel {}",
        name.escape_debug().to_string().replace("\\'", "'")
    )?;
    if name != kernel.name {
        writeln!(out, "    symbol: {}", kernel.name.escape_debug())?;
    }
    if let Some(used) = resources {
        let counts = [
            (used.registers, "registers"),
            (used.scalar_registers, "scalar registers"),
            (used.stack_bytes, "bytes of stack"),
            (used.spill_bytes, "bytes of spills"),
            (used.spilled_registers, "spilled registers"),
        ];
        let known = counts
            .into_iter()
            .filter_map(|(count, what)| Some(format!("{} {what}", count?)));
        writeln!(
            out,
            "    each thread: {}",
            known.collect::<Vec<_>>().join(", ")
        )?;
    }
    for (index, param) in kernel.params.iter().enumerate() {
        write!(out, "    parameter {index}: size {}", param.size)?;
        match kernel.offsets_vary {
            true => writeln!(out, ", offset depends on the GPU")?,
            false => writeln!(out, ", offset {}", param.offset)?,
        }
    }
    if kernel.static_shared_bytes > 0 {
        writeln!(
            out,
            "    static shared memory: {} bytes",
            kernel.static_shared_bytes
        )?;
    }
    match (kernel.required_threads, kernel.max_threads) {
        (Some([x, y, z]), _) => writeln!(out, "    threads in a block: exactly {x} x {y} x {z}"),
        (None, Some(limit)) => writeln!(out, "    threads in a block: at most {limit}"),
        (None, None) => Ok(()),
    }
}
