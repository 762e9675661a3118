//! The rows that go through rustc's intrinsic. Each runtime gets a process of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::timing::middle;
use crate::{Row, embedded_ptx};

/// The workload, what the table calls it, and its target.
const ROWS: [(&str, &str, f64); 7] = [
    ("add-1k", "`y += x`, 1 KiB", 6.0),
    ("add-64k", "`y += x`, 64 KiB", 3.5),
    ("add-4m", "`y += x`, 4 MiB", 3.5),
    ("add-256m", "`y += x`, 256 MiB", 3.5),
    ("density", "heavy kernel, small shared input", 1.0),
    ("atomics", "atomics on a small output", 1.0),
    ("threads", "8 threads of 1 KiB calls, each call", 3.0),
];

/// What the table calls it, the workload, and the same through the intrinsic.
const SAFE_ROWS: [(&str, [&str; 2]); 6] = [
    ("`offload!`, 1 KiB", ["macro-1k", "add-1k"]),
    ("`offload!`, 64 KiB", ["macro-64k", "add-64k"]),
    ("`offload!`, 4 MiB", ["macro-4m", "add-4m"]),
    ("`gpu_iter`, 1 KiB", ["iterator-1k", "add-1k"]),
    ("`gpu_iter`, 64 KiB", ["iterator-64k", "add-64k"]),
    ("`gpu_iter`, 4 MiB", ["iterator-4m", "add-4m"]),
];

const TURNS: usize = 3;
const STARTS: usize = 21;

pub struct Workloads<'a> {
    ours: PathBuf,
    peer: PathBuf,
    llvms: &'a [PathBuf],
    scratch: TempDir,
}

impl<'a> Workloads<'a> {
    pub fn beside(program: &Path, llvms: &'a [PathBuf]) -> Result<Self> {
        let [ours, peer] =
            ["workloads", "workloads-libomptarget"].map(|name| program.with_file_name(name));
        let scratch = tempfile::tempdir()?;
        // libomptarget takes only a cubin, and passes a hidden pointer first.
        let add_hidden = |line: &str| match line.starts_with(".visible .entry ") {
            true => format!("{line}\n.param .u64 hidden,\n"),
            false => format!("{line}\n"),
        };
        let ptx = embedded_ptx(&ours, "add_1k")?;
        let architecture = ptx
            .lines()
            .find_map(|line| line.strip_prefix(".target "))
            .context("no target in the PTX")?;
        fs::write(
            scratch.path().join("peer.ptx"),
            ptx.lines().map(add_hidden).collect::<String>(),
        )?;
        let ptxas = Command::new("ptxas")
            .args(["-arch", architecture, "peer.ptx", "-o", "peer.cubin"])
            .current_dir(&scratch)
            .status();
        ensure!(
            ptxas.context("libomptarget's image needs ptxas")?.success(),
            "ptxas failed"
        );
        Ok(Self {
            ours,
            peer,
            llvms,
            scratch,
        })
    }

    pub fn rows(&self) -> Result<Vec<Row>> {
        let names = ROWS.map(|(name, ..)| name);
        let ours = self.ours(&names)?;
        let peers: Vec<_> = self
            .llvms
            .iter()
            .map(|llvm| self.peer(llvm, &names))
            .collect::<Result<_>>()?;
        let row = |(index, (_, work, target))| Row {
            work,
            ours: ours[index],
            peers: peers
                .iter()
                .map(|(peer, seconds): &(String, Vec<f64>)| (peer.clone(), seconds[index]))
                .collect(),
            target,
        };
        let mut rows: Vec<_> = ROWS.into_iter().enumerate().map(row).collect();
        rows.push(self.start_row()?);
        for (work, names) in SAFE_ROWS {
            let seconds = self.ours(&names.repeat(TURNS))?;
            let [ours, theirs] =
                [0, 1].map(|side| middle(seconds.iter().copied().skip(side).step_by(2).collect()));
            let peers = vec![("our intrinsic".into(), theirs)];
            rows.push(Row {
                work,
                ours,
                peers,
                target: 1.0 / 1.1,
            });
        }
        Ok(rows)
    }

    /// From starting a process until it prints its first result. The two take turns.
    fn start_row(&self) -> Result<Row> {
        let (peer, mut theirs) = self.peer_command(&self.llvms[0])?;
        let mut times = [Vec::new(), Vec::new()];
        let mut ours = self.our_command();
        let mut commands = [ours.arg("first"), theirs.arg("first")];
        for _ in 0..STARTS {
            for (command, times) in commands.iter_mut().zip(&mut times) {
                let start = Instant::now();
                let mut child = command.stdout(Stdio::piped()).spawn()?;
                std::io::Read::read_exact(child.stdout.as_mut().context("no output")?, &mut [0])?;
                times.push(start.elapsed().as_secs_f64());
                ensure!(child.wait()?.success(), "{command:?} failed");
            }
        }
        let [ours, theirs] = times.map(middle);
        Ok(Row {
            work: "start to first result",
            ours,
            peers: vec![(peer, theirs)],
            target: 1.0,
        })
    }

    pub fn ours(&self, names: &[&str]) -> Result<Vec<f64>> {
        seconds(self.our_command().args(names))
    }

    fn peer(&self, llvm: &Path, names: &[&str]) -> Result<(String, Vec<f64>)> {
        let (peer, mut command) = self.peer_command(llvm)?;
        Ok((peer, seconds(command.args(names))?))
    }

    fn our_command(&self) -> Command {
        let mut command = Command::new(self.llvms[0].join("run"));
        command
            .arg(&self.ours)
            .env("OFFLOAD_RT_LIBRARY", self.llvms[0].join("lib"))
            .env("OFFLOAD_RT_DEVICE", "gpu");
        command
    }

    fn peer_command(&self, llvm: &Path) -> Result<(String, Command)> {
        let mut files = fs::read_dir(llvm.join("lib"))?
            .filter_map(|file| file.ok()?.file_name().into_string().ok());
        let file = files
            .find(|name| name.starts_with("libomptarget.so."))
            .context("no libomptarget")?;
        let major = file.split('.').nth(2).unwrap_or_default();
        let mut command = Command::new(llvm.join("run"));
        command
            .arg(&self.peer)
            .env("LIBOMPTARGET", &file)
            .env("CUBIN", self.scratch.path().join("peer.cubin"));
        Ok((format!("libomptarget {major}"), command))
    }
}

fn seconds(command: &mut Command) -> Result<Vec<f64>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    let lines = String::from_utf8(output.stdout)?;
    lines
        .lines()
        .map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse()?))
        .collect()
}
