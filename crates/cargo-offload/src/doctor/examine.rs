//! Looks at the machine through the same code that programs and builds use.

use std::path::Path;

use anyhow::Result;
use offload_rt::raw::{self, LoadError};
use offload_rt::{Backend, Device};
use offload_rt_compiler::Llvm;

use super::report::{self, Problem, Report, Severity};
use super::versions;
use crate::toolchain::Toolchain;

pub fn machine() -> Result<Report> {
    let drivers = raw::drivers()?;
    let has_gpu = !raw::installed_gpus().is_empty()
        || drivers.iter().any(|driver| driver.problem().is_none());
    let mut examination = Examination {
        problems: Vec::new(),
        gpu_need: if has_gpu {
            Severity::Warning
        } else {
            Severity::Note
        },
    };
    // First, so that a cause which stops programs is listed as an error, and only once.
    let devices = examination.devices();
    let library = examination.library();
    let candidates = raw::candidates()
        .iter()
        .map(|found| candidate(found, library.as_ref()))
        .collect();
    let drivers = drivers
        .iter()
        .map(|driver| examination.driver(driver))
        .collect();
    examination.plugins();
    let toolchain = examination.toolchain();

    let mut problems = examination.problems;
    problems.sort_by_key(|problem| problem.severity);
    let ok = problems
        .iter()
        .all(|problem| problem.severity != Severity::Error);
    Ok(Report {
        ok,
        toolchain,
        library,
        candidates,
        drivers,
        devices,
        problems,
    })
}

struct Examination {
    problems: Vec<Problem>,
    /// How much it matters here when something that only GPUs need is missing.
    gpu_need: Severity,
}

impl Examination {
    /// Leaves out a problem that an earlier one already quotes.
    fn add(&mut self, severity: Severity, message: impl ToString) {
        let message = message.to_string();
        if !self
            .problems
            .iter()
            .any(|problem| problem.message.contains(&message))
        {
            self.problems.push(Problem { severity, message });
        }
    }

    fn devices(&mut self) -> Vec<report::Device> {
        let default = Device::current()
            .inspect_err(|error| self.add(Severity::Error, error))
            .ok();
        // Whatever fails the list either failed the default too, or does not concern it.
        let all = Device::all().unwrap_or_else(|_| Device::cpu().into_iter().collect());
        let describe = |(index, device)| describe(index, device, default.as_ref());
        all.iter().enumerate().map(describe).collect()
    }

    fn library(&mut self) -> Option<report::Library> {
        let library = raw::library().inspect_err(|error| match error {
            LoadError::Override { .. } => self.add(Severity::Warning, error),
            _ => self.add(self.gpu_need, error),
        });
        library.ok().map(|library| report::Library {
            path: text(library.path()),
            llvm: library.version().to_string(),
            libllvm: library.llvm_path().map(text),
        })
    }

    fn driver(&mut self, driver: &raw::Driver) -> report::Driver {
        if let Some(problem) = driver.problem() {
            if raw::installed_gpus().contains(&driver.vendor()) {
                self.add(Severity::Warning, problem);
            } else if driver.path().is_some() {
                self.add(Severity::Note, problem);
            }
        }
        if let Some((severity, message)) = versions::check(driver) {
            self.add(severity, message);
        }
        report::Driver {
            backend: Backend::from(driver.vendor()).to_string(),
            path: driver.path().map(text),
            version: driver.version().map(str::to_owned),
            problem: driver.problem().map(str::to_owned),
        }
    }

    /// What goes wrong inside liboffload although the driver works.
    fn plugins(&mut self) {
        let drivers = raw::drivers().unwrap_or_default();
        let is_new = |problem: &&String| {
            drivers
                .iter()
                .all(|driver| driver.problem() != Some(problem))
        };
        match raw::problems() {
            Ok(problems) => problems
                .iter()
                .filter(is_new)
                .for_each(|problem| self.add(Severity::Warning, problem)),
            Err(error) => self.add(self.gpu_need, error),
        }
    }

    fn toolchain(&mut self) -> Option<report::Toolchain> {
        let found = Toolchain::find().inspect_err(|error| {
            let message = format!("no Rust compiler works ({error:#}); built programs need none, and rustup installs one");
            self.add(Severity::Note, message);
        });
        let toolchain = found.ok()?;
        if let Err(error) = Llvm::of(&toolchain.sysroot, &toolchain.meta().host) {
            self.add(self.gpu_need, error);
        }
        let rust_src = toolchain.rust_src();
        match &rust_src {
            Ok(Some(_)) => {}
            Ok(None) => {
                let fix = toolchain.rust_src_fix();
                self.add(
                    Severity::Note,
                    format!("code that names a GPU's target cannot be built without rust-src; `{fix}` adds it"),
                );
            }
            Err(error) => self.add(Severity::Warning, error),
        }
        Some(report::Toolchain {
            release: toolchain.release(),
            host: toolchain.meta().host,
            // `meta` leaves out the patch level.
            llvm: toolchain
                .version
                .lines()
                .find_map(|line| line.strip_prefix("LLVM version: "))
                .unwrap_or("unknown")
                .into(),
            sysroot: text(&toolchain.sysroot),
            rust_src: rust_src.ok().flatten().map(text),
        })
    }
}

fn candidate(found: &raw::Candidate, library: Option<&report::Library>) -> report::Candidate {
    let path = text(&found.path);
    report::Candidate {
        used: library.is_some_and(|library| library.path == path),
        path,
        place: found.place.to_string(),
        llvm: found.verdict.as_ref().ok().map(ToString::to_string),
        refused: found.verdict.as_ref().err().map(ToString::to_string),
    }
}

fn describe(index: usize, device: &Device, default: Option<&Device>) -> report::Device {
    let properties = device.properties();
    report::Device {
        index,
        name: properties.name.clone(),
        backend: properties.backend.to_string(),
        default: default == Some(device),
        architecture: properties.architecture.as_ref().map(ToString::to_string),
        memory_bytes: properties.memory_bytes,
        compute_units: properties.compute_units,
        warp_size: properties.warp_size,
        max_threads_per_block: properties.max_threads_per_block,
        max_block: properties.max_block,
        max_grid: properties.max_grid,
        max_shared_bytes: properties.max_shared_bytes,
    }
}

fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().display().to_string()
}
