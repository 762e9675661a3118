//! `println!`, `eprintln!` and `dbg!` in kernels.

use std::fmt;

use offload_rt::kernel::*;
use offload_rt::{Backend, Buffer, Error, Shape};

use crate::child::{Run, child};
use crate::{device, queue};

#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "the lines show the fields")]
struct Atom {
    place: [f64; 3],
    charge: Option<i8>,
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(0);
        write!(f, "an atom at x = {:.digits$}", self.place[0])
    }
}

fn atom(index: usize) -> Atom {
    Atom {
        place: [index as f64 / 7.0, -1e300, f64::NAN],
        charge: index.is_multiple_of(2).then_some(-1),
    }
}

macro_rules! line_of {
    ($macro:ident, $index:expr) => {{
        let (index, atom, width) = ($index, atom($index), $index % 9);
        $macro!(
            "> {index:#06x} {atom:.3} {atom:?} {:ß>width$} {:+e} {:?}",
            1,
            index as f32,
            "é\n"
        )
    }};
}

#[offload_kernel]
fn describe() {
    line_of!(println, global_idx_x());
}

#[offload_kernel]
fn count_down(round: u32, out: Disjoint<u32>) {
    for (index, out) in out {
        (0..2)
            .rev()
            .for_each(|step| println!("round {round}, step {step}"));
        eprintln!("to the other stream");
        *out = dbg!(atom(index)).charge.map_or(0, |_| round);
    }
}

#[offload_kernel]
fn flood(limit: usize) {
    println!("> {}", global_idx_x());
    assert!(global_idx_x() != limit);
}

fn lines_in(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().filter(|it| it.starts_with("> ")).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn lines_of_many_threads_are_whole_and_formatted_as_on_the_host() {
    let child = child(|| {
        let queue = queue();
        queue
            .launch::<describe>(Shape::new([3, 1, 1], [1024, 1, 1]), ())
            .unwrap();
        queue.wait().unwrap();
    });
    let expected: Vec<_> = (0..3 * 1024)
        .map(|index: usize| line_of!(format, index))
        .collect();
    assert_eq!(lines_in(&child.alike().run().0), expected);
}

#[test]
fn lines_keep_their_order_and_their_stream_and_appear_by_the_next_wait() {
    let child = child(|| {
        let (queue, mut out) = (queue(), Buffer::zeroed(&device(), 1).unwrap());
        for round in 0..40 {
            queue
                .launch::<count_down>(Shape::covering(1), (round, &mut out))
                .unwrap();
        }
        println!("the host has {:?}", out.to_vec().unwrap());
    });
    let output = child.alike().output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let rounds: String = (0..40)
        .map(|it| format!("round {it}, step 1\nround {it}, step 0\n"))
        .collect();
    assert!(
        stdout.contains(&(rounds + "the host has [39]")),
        "{stdout}{stderr}"
    );
    assert_eq!(
        stderr
            .matches("to the other stream\n[tests/api/printing.rs:")
            .count(),
        40,
        "{stderr}"
    );
    assert_eq!(
        stderr
            .matches(&format!("] atom(index) = {:#?}\n", atom(0)))
            .count(),
        40,
        "{stderr}"
    );
}

#[test]
fn what_was_printed_before_a_panic_is_there() {
    let child = child(|| {
        let queue = queue();
        queue
            .launch::<flood>(Shape::new([1; 3], [1; 3]), (0,))
            .unwrap();
        assert!(matches!(queue.wait(), Err(Error::KernelPanic { .. })));
    });
    child.alike().run().has("> 0\n");
}

#[test]
#[ignore = "needs a real GPU, or the CPU device"]
fn lines_past_the_room_are_counted_but_not_on_a_stand_in() {
    let child = child(|| {
        for threads in [256 * 300, 256] {
            let queue = queue();
            queue
                .launch::<flood>(Shape::covering(threads), (usize::MAX,))
                .unwrap();
        }
    });
    let printed = child.alike().run();
    if device().properties().backend == Backend::Cpu {
        assert_eq!(lines_in(&printed.0).len(), 256 * 301);
    } else {
        assert_eq!(lines_in(&printed.0).len(), 65_536 + 256);
        printed.has("::flood` printed 11264 more lines, which are lost");
    }
}

#[test]
fn a_test_before_it_prints_nothing() {
    let (queue, mut nothing) = (queue(), Buffer::zeroed(&device(), 0).unwrap());
    queue
        .launch::<count_down>(Shape::covering(20_480), (0, &mut nothing))
        .unwrap();
    assert_eq!(queue.wait(), Ok(()));
}

#[test]
#[ignore = "needs a real GPU, or the CPU device"]
fn a_test_captures_its_own_lines_but_not_on_a_stand_in() {
    const NAME: &str = "OFFLOAD_TEST_CAPTURED";
    if std::env::var_os(NAME).is_some() {
        let queue = queue();
        queue
            .launch::<flood>(Shape::covering(20_480), (usize::MAX,))
            .unwrap();
        return queue.wait().unwrap();
    }
    let run = |options: &[&str]| {
        // The first starts rayon's pool, whose threads keep the capture of that test.
        let tests = [
            "--test-threads=1",
            "--include-ignored",
            "a_test_before_it_",
            "a_test_captures_",
        ];
        let output = crate::child::this_program()
            .args(tests)
            .args(options)
            .env(NAME, "1")
            .output()
            .unwrap();
        assert!(output.status.success());
        lines_in(&String::from_utf8(output.stdout).unwrap()).len()
    };
    assert_eq!([run(&[]), run(&["--show-output"])], [0, 20_480]);
}
