//! The report as people read it.

use std::fmt::{self, Display, Formatter};

use super::report::{Candidate, Device, Driver, Problem, Report, Severity};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write_toolchain(f)?;
        self.write_library(f)?;
        section(f, "Candidates for liboffload", &self.candidates)?;
        section(f, "Drivers", &self.drivers)?;
        section(f, "Devices", &self.devices)?;
        section(f, "Problems", &self.problems)?;
        match self.devices.iter().find(|device| device.default) {
            Some(device) if self.ok => write!(
                f,
                "Programs will run on device {} ({}).",
                device.index, device.name
            ),
            _ => write!(f, "Programs will not run as configured."),
        }
    }
}

impl Report {
    fn write_toolchain(&self, f: &mut Formatter) -> fmt::Result {
        let lines = self.toolchain.as_ref().map(|rust| {
            vec![
                format!(
                    "rustc {} for {}, LLVM {}, in {}",
                    rust.release, rust.host, rust.llvm, rust.sysroot
                ),
                format!("rust-src: {}", rust.rust_src.as_deref().unwrap_or("none")),
            ]
        });
        section(f, "Toolchain", &lines.unwrap_or_default())
    }

    fn write_library(&self, f: &mut Formatter) -> fmt::Result {
        let lines = self.library.as_ref().map(|library| {
            vec![
                format!("{}, LLVM {}", library.path, library.llvm),
                format!(
                    "libLLVM: {}",
                    library.libllvm.as_deref().unwrap_or("linked in")
                ),
            ]
        });
        section(f, "liboffload", &lines.unwrap_or_default())
    }
}

fn section(f: &mut Formatter, heading: &str, items: &[impl Display]) -> fmt::Result {
    writeln!(f, "{heading}")?;
    if items.is_empty() {
        writeln!(f, "  none")?;
    }
    for item in items {
        writeln!(f, "  {}", item.to_string().replace('\n', "\n     "))?;
    }
    writeln!(f)
}

impl Display for Candidate {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} ({}): ", self.path, self.place)?;
        match &self.refused {
            Some(reason) => write!(f, "refused: {reason}"),
            None if self.used => write!(f, "in use"),
            None => write!(
                f,
                "LLVM {}, not needed",
                self.llvm.as_deref().unwrap_or_default()
            ),
        }
    }
}

impl Display for Driver {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (&self.path, &self.version, &self.problem) {
            (Some(path), Some(version), _) => write!(f, "{}: {path}, {version}", self.backend),
            (_, _, problem) => write!(
                f,
                "{}: {}",
                self.backend,
                problem.as_deref().unwrap_or_default()
            ),
        }
    }
}

impl Display for Device {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}: {} ({}", self.index, self.name, self.backend)?;
        if let Some(architecture) = &self.architecture {
            write!(f, ", {architecture}")?;
        }
        writeln!(f, "){}", if self.default { ", the default" } else { "" })?;
        if let Some(bytes) = self.memory_bytes {
            write!(f, "{} MiB, ", bytes >> 20)?;
        }
        writeln!(
            f,
            "{} compute units, warps of {}",
            self.compute_units, self.warp_size
        )?;
        writeln!(
            f,
            "blocks of up to {} threads within {:?}, with {} bytes of shared memory",
            self.max_threads_per_block, self.max_block, self.max_shared_bytes
        )?;
        write!(f, "grids of up to {:?} blocks", self.max_grid)
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        write!(f, "{severity}: {}", self.message)
    }
}
