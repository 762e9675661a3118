//! What the search, the version check and the binding add to a bare `dlopen` of liboffload.
//!
//! A library loads once in a process, so each sample is a child, and the two kinds alternate.
//! The library is the one that the search finds: put one on `LD_LIBRARY_PATH` to time a search.

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use offload_rt::raw;

const PAIRS: usize = 201;
const LIMIT_MS: f64 = 2.0;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match &arguments[..] {
        [mode, path] if mode == "bare" => print_time_of(|| {
            // SAFETY: the parent has opened this very library.
            std::mem::forget(unsafe { libloading::Library::new(path) }.unwrap());
        }),
        [mode, path] if mode == "checked" => {
            print_time_of(|| assert_eq!(raw::library().unwrap().path(), path))
        }
        _ => return compare(),
    }
    ExitCode::SUCCESS
}

fn print_time_of(work: impl FnOnce()) {
    let start = Instant::now();
    work();
    print!("{}", start.elapsed().as_secs_f64() * 1e3);
}

fn compare() -> ExitCode {
    let library = match raw::library() {
        Ok(library) => library,
        Err(error) => {
            println!("loader: skipped, {error}");
            return ExitCode::SUCCESS;
        }
    };
    let pair = |_| {
        [
            sample("bare", library.path()),
            sample("checked", library.path()),
        ]
    };
    let pairs: Vec<_> = (0..PAIRS).map(pair).collect();
    let median = |value: fn(&[f64; 2]) -> f64| {
        let mut values: Vec<_> = pairs.iter().map(value).collect();
        values.sort_by(f64::total_cmp);
        values[PAIRS / 2]
    };
    let added = median(|[bare, checked]| checked - bare);
    println!(
        "{} (LLVM {}), medians of {PAIRS} pairs",
        library.path().display(),
        library.version()
    );
    println!(
        "bare dlopen                  {:6.2} ms",
        median(|pair| pair[0])
    );
    println!(
        "search, check, open and bind {:6.2} ms",
        median(|pair| pair[1])
    );
    println!("added                        {added:6.2} ms (limit {LIMIT_MS})");
    if added < LIMIT_MS {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn sample(mode: &str, library: &Path) -> f64 {
    let output = Command::new(env::current_exe().unwrap())
        .arg(mode)
        .arg(library)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap().parse().unwrap()
}
