//! Prints the table of docs/performance.md, with the target of each row.
//!
//! `report LLVM [LLVM...]` takes folders from `scripts/fetch-llvm`. offload-rt runs on the first,
//! which must be LLVM 22, and each gives a libomptarget to compare with.

mod direct;
mod intrinsic;
#[path = "../timing.rs"]
mod timing;

use std::path::PathBuf;

use anyhow::{Context, Result};

/// One comparison, in seconds. The target is a least speed-up over the first peer.
struct Row {
    work: &'static str,
    ours: f64,
    peers: Vec<(String, f64)>,
    target: f64,
}

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().map(PathBuf::from);
    let program = arguments.next().context("no program name")?;
    let llvms: Vec<_> = arguments.collect();
    let first = llvms
        .first()
        .context("usage: report LLVM_22_FOLDER [LLVM_FOLDER...]")?;
    offload_rt::raw::set_library_path(first.join("lib"))?;

    // Before this process opens the GPU, which would shorten the start of the others.
    let workloads = intrinsic::Workloads::beside(&program, &llvms)?;
    let mut rows = workloads.rows()?;
    let pinned = workloads.ours(&["pinned-256m"])?[0];
    let direct = direct::Direct::new(&program)?;
    rows.push(direct.pinned_row(pinned)?);
    rows.extend(direct.launch_rows()?);

    println!(
        "{}, {} CPUs\n",
        offload_rt::Device::gpu()?.name(),
        std::thread::available_parallelism()?
    );
    println!(
        "| work | offload-rt | peer | speed-up | target | holds | other peers |\n|---|---|---|---|---|---|---|"
    );
    for Row {
        work,
        ours,
        peers,
        target,
    } in rows
    {
        let timed: Vec<_> = peers
            .iter()
            .map(|(peer, seconds)| format!("{peer} {}", time(*seconds)))
            .collect();
        let speed_up = peers[0].1 / ours;
        let holds = if speed_up >= target { "yes" } else { "**no**" };
        println!(
            "| {work} | {} | {} | {speed_up:.2} | {target:.2} | {holds} | {} |",
            time(ours),
            timed[0],
            timed[1..].join(", ")
        );
    }
    let (seconds, share) = direct.cost_of_waiting()?;
    println!(
        "\nA wait of {seconds:.2} s used {:.1}% of a core.",
        100.0 * share
    );
    println!(
        "An idle second after a staged copy used {:.2}% of a core.",
        100.0 * direct.cost_of_idling()?
    );
    Ok(())
}

fn time(seconds: f64) -> String {
    match seconds * 1e6 {
        micros if micros < 100.0 => format!("{micros:.2} µs"),
        micros if micros < 1e4 => format!("{micros:.0} µs"),
        micros => format!("{:.1} ms", micros / 1e3),
    }
}

/// The PTX that `cargo offload` embedded in a program, for the kernel with this in its name.
fn embedded_ptx(program: &std::path::Path, kernel: &str) -> Result<String> {
    let file =
        std::fs::read(program).with_context(|| format!("cannot read {}", program.display()))?;
    let images = offload_rt::image::find_embedded(&file)?;
    let ptx = images
        .iter()
        .filter(|image| image.kernels().iter().any(|it| it.name.contains(kernel)))
        .find(|image| image.format() == offload_rt::image::Format::Ptx)
        .context("no PTX")?;
    Ok(String::from_utf8(ptx.bytes().to_vec())?)
}
