//! A kernel's panic reads as the host's does, and names its thread.

use std::fmt;
use std::panic::catch_unwind;

use offload_rt::kernel::*;
use offload_rt::{Backend, Device, Error};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Cell {
    density: f32,
    place: (u16, i8),
    wall: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Left = -3,
    Right = 70,
}

#[derive(Debug)]
#[allow(dead_code, reason = "the messages show the fields")]
enum Trouble<'a> {
    Diverged,
    TooLarge(u64, f64),
    In { name: &'a str, cell: &'a Cell },
}

#[derive(Clone, Copy)]
struct Input<'a> {
    index: usize,
    value: f32,
    cell: Cell,
    cells: &'a [Cell],
    name: &'a str,
}

fn trouble<'a>(input: &'a Input<'_>, which: usize) -> Result<(), Trouble<'a>> {
    Err(match which {
        0 => Trouble::Diverged,
        1 => Trouble::TooLarge(u64::MAX - input.index as u64, input.value.into()),
        _ => Trouble::In {
            name: input.name,
            cell: &input.cells[1],
        },
    })
}

#[inline(never)]
#[track_caller]
fn require(is_met: bool, what: &str) {
    assert!(is_met, "{what} is required");
}

const CASES: u32 = 26;

fn fail(case: u32, input: &Input<'_>) {
    let Input {
        index,
        value,
        cell,
        cells,
        name,
    } = *input;
    match case {
        0 => assert!(value > 0.0, "negative density {value} in cell {index}"),
        1 => _ = cells[index],
        2 => _ = &cells[1..index],
        3 => _ = &cells[index - 15..1],
        4 => assert_eq!(index, 3),
        5 => assert_ne!(cell, cells[1], "at step {}", index * 2),
        6 => assert_eq!(cells, &cells[1..]),
        7..10 => trouble(input, case as usize + 10 - index).unwrap(),
        10 => trouble(input, index).expect("the solver gave up"),
        11 => _ = cells.get(index).unwrap(),
        12 => _ = cells.get(index).expect(name),
        13 => _ = u8::try_from(index * 100).unwrap(),
        14 => panic!(
            "{value:+09.3} {value:e} {value:?} {:10.1}|{:<6}|",
            f64::from(value),
            value.abs()
        ),
        15 => panic!(
            "{index:#x} {index:#010b} {index:o} {:X} {:*^7} {:>+5}",
            -(index as i16),
            index,
            index as i128
        ),
        16 => panic!(
            "{name} {name:?} {name:>9.3} {:?} {:5}|",
            name.chars().next(),
            value < 0.0
        ),
        17 => panic!("{cell:#?}"),
        18 => panic!(
            "{:.1?} {:x?}",
            [[value; 2], [1.0; 2]],
            (index, [index as u8; 3], ())
        ),
        19 => panic!("{1} {0} {1}: größer, 100% \"so\"\n\0{{}}", index, value),
        20 => require(value > 0.0, name),
        21 => require(index == 0, "zero"),
        22 => unreachable!("{}", format_args!("{index}-{}", cell.place.1)),
        23 => [0; 20][..index].copy_from_slice(&[1; 4]),
        24 => panic!(
            "{:?} {:?}",
            cells.iter().find(|it| it.density > 9.0),
            cells.last()
        ),
        _ => _ = index / (index - 17),
    }
}

#[offload_kernel]
fn fail_in_one_thread(case: u32, input: Input<'_>) {
    if [block_idx_x(), thread_idx_x()] == [2, 37] {
        fail(case, &input);
    }
}

#[test]
fn every_message_is_the_hosts() {
    let cell = |density, wall| Cell {
        density,
        place: (60_000, -4),
        wall,
    };
    let cells = [
        cell(0.1, None),
        cell(2.5e-9, Some(Side::Left)),
        cell(7.0, Some(Side::Right)),
    ];
    let input = Input {
        index: 17,
        value: -0.3,
        cell: cells[1],
        cells: &cells,
        name: "ölfeld\t2",
    };
    let mut wrong = Vec::new();
    for case in 0..CASES {
        let payload = catch_unwind(|| fail(case, &input)).unwrap_err();
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap();
        let expected = format!("{text} (block [2, 0, 0], thread [37, 0, 0])");
        match try_launch!(fail_in_one_thread, 3, 64, (case, input)) {
            Err(Error::KernelPanic {
                message,
                file,
                line: 1..,
                ..
            }) if message == expected && file == file!() => {}
            other => wrong.push(format!("case {case}: {other:?}\n  and not: {expected}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn message_of(outcome: Result<(), Error>) -> String {
    match outcome {
        Err(Error::KernelPanic { message, .. }) => message,
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_values_are_those_of_the_thread_that_is_named() {
    #[offload_kernel]
    fn all_fail() {
        let [x, y, z] = [thread_idx_x(), thread_idx_y(), thread_idx_z()];
        panic!(
            "(block [{}, {}, 0], thread [{x}, {y}, {z}])",
            block_idx_x(),
            block_idx_y()
        );
    }
    crate::twins::install();
    for _ in 0..20 {
        let message = message_of(offload_rt::try_offload! {
            kernel = all_fail, workgroup_dim = [40, 9, 1], thread_dim = [8, 4, 8], args = ()
        });
        let (own, added) = message.split_at(message.len() / 2);
        assert_eq!(own, added.trim_start());
    }
}

#[test]
#[ignore = "needs a real GPU, or the CPU device"]
fn a_gpu_shortens_long_values_and_shows_a_type_by_its_fields_but_not_on_a_stand_in() {
    #[derive(Clone, Copy)]
    struct Text<'a>(&'a str);
    struct Metres(f32);
    impl fmt::Display for Metres {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{} m", self.0)
        }
    }
    #[offload_kernel]
    fn complain(values: &[u64], text: &Text<'_>) {
        panic!("{} {values:?} {}", Metres(values[1] as f32), text.0);
    }
    let (values, text) = (Vec::from_iter(0..10_000), "x".repeat(5000));
    let message = message_of(try_launch!(complain, 1, 1, (&values, &Text(&text))));
    let expected = match Device::current().unwrap().properties().backend {
        Backend::Cpu => format!("1 m {values:?} {text}"),
        _ => format!(
            "Metres(1) {} {}…",
            format!("{:?}", &values[..32]).replace(']', ", ..]"),
            &text[..256]
        ),
    };
    assert_eq!(message, expected + " (block [0, 0, 0], thread [0, 0, 0])");
}
