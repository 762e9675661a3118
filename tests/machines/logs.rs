//! The host's side of printing. A twin leaves in the log what a GPU's threads would.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use offload_rt::kernel::offload_kernel;
use offload_rt::{Queue, Shape};
use offload_rt_kernel::report::{Piece, Report, STDERR, STDOUT};

use crate::child::{Run, child};
use crate::stand_in::abi::{Launch, Outcome};
use crate::stand_in::{Driver, StandIn};
use crate::twins::number;

#[offload_kernel]
fn talk(round: u8) {
    println!("{round}");
}

unsafe extern "C" fn twin(launch: &Launch) -> Outcome {
    // SAFETY: a driver calls this with its own launch of `talk`, whose report has a log.
    let (report, log, round) = unsafe {
        let parameters = launch.parameters();
        let report = &*ptr::with_exposed_provenance::<Report>(number(parameters[0]));
        (report, &mut *report.log, parameters[2][0])
    };
    // The first line is cut inside a letter, and the last is never finished.
    let pieces: [(u8, u32, &[u8]); 4] = [
        (STDOUT, 2, b"gr\xC3"),
        (STDERR, 0, b"an error\n"),
        (0, 0, &[0xB6, b'0' + round, b'\n']),
        (0, 0, b"unfinished"),
    ];
    for (stream, next, bytes) in pieces {
        let mut text = [0; 58];
        text[..bytes.len()].copy_from_slice(bytes);
        let piece = &mut log[report.pieces.fetch_add(1, Relaxed) as usize];
        assert_eq!((piece.next, piece.stream), (0, 0));
        *piece = Piece {
            next,
            len: bytes.len() as u8,
            stream,
            text,
        };
    }
    report
        .lost_lines
        .fetch_add(u64::from(round == 1) * 5, Relaxed);
    Outcome::Handled
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn each_launch_has_an_empty_log_which_the_next_wait_prints() {
    let child = child(|| {
        let queue = Queue::new(&crate::devices()[0]).unwrap();
        let driver = Driver::ALL
            .into_iter()
            .find_map(Driver::in_this_process)
            .unwrap();
        driver.set_twin(twin);
        let pinned = || driver.report().pinned.bytes;
        let at_first = pinned();
        for round in 0..9 {
            queue.launch::<talk>(Shape::covering(1), (round,)).unwrap();
        }
        queue.wait().unwrap();
        println!("waited");
        assert!(pinned() - at_first < 12 << 20);
    });
    let lines: String = (0..9).map(|round| format!("grö{round}\n")).collect();
    for llvm in crate::llvms() {
        for driver in Driver::ALL {
            let printed = child.on(&llvm, &[StandIn::new(driver)]).run();
            printed
                .has(format!("{lines}waited"))
                .has("::talk` printed 5 more lines")
                .lacks("unfinished");
            assert_eq!(
                ["an error", "are lost"].map(|it| printed.0.matches(it).count()),
                [9, 1]
            );
        }
    }
}
