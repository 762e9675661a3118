//! `OFFLOAD_RT_TRACE`.

use offload_rt::{Backend, Buffer, Shape};

use crate::child::{Child, Run, child};
use crate::kernels::{add, gpu};
use crate::{device, queue};

fn twelve_blocking_launches_and_a_queued_one() -> Child {
    child(|| {
        let (x, mut y) = (vec![1; 1 << 18], vec![0; 1 << 18]);
        let mut buffer = Buffer::zeroed(&device(), 8).unwrap();
        (0..12).for_each(|_| add(&x, &mut y).unwrap());
        queue()
            .launch::<gpu::number_evens>(Shape::covering(8), (&mut buffer,))
            .unwrap();
    })
}

#[test]
fn the_summary_counts_calls_and_points_out_repeated_uploads() {
    let child = twelve_blocking_launches_and_a_queued_one();
    let output = child.alike().env("OFFLOAD_RT_TRACE", " 1\r\n").run();
    let calls = |kernel: &str| {
        output
            .0
            .lines()
            .find(|line| line.contains(kernel))
            .and_then(|line| line.split_whitespace().next())
    };
    assert_eq!(
        (calls("gpu::add on"), calls("gpu::number_evens on")),
        (Some("12"), Some("1")),
        "{}",
        output.0
    );
    if device().properties().backend == Backend::Cpu {
        output.has("uploaded 0 B").lacks("again and again");
    } else {
        output
            .has("uploaded 24.0 MiB")
            .has("downloaded 12.0 MiB")
            .has("1.0 MiB at 0x")
            .has("12 times");
    }
    child
        .alike()
        .env("OFFLOAD_RT_TRACE", "0")
        .run()
        .lacks("offload-rt:");
}

#[test]
fn a_path_gets_a_timeline() {
    let child = twelve_blocking_launches_and_a_queued_one();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("My Trace.json");
    child.alike().env("OFFLOAD_RT_TRACE", &path).run();
    let events: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(
        events
            .iter()
            .filter(|event| event["cat"] == "kernel" && event["dur"].is_f64())
            .count(),
        13
    );
}

#[test]
fn a_path_that_cannot_be_written_is_an_error() {
    let child = child(|| println!("{}", offload_rt::Device::current().unwrap_err()));
    child
        .alike()
        .env("OFFLOAD_RT_TRACE", "/no/such/folder")
        .run()
        .has("OFFLOAD_RT_TRACE: cannot write /no/such/folder");
}
