//! A kernel's note, from the compiler to a panic's text.

use offload_rt_image::notes::{Align, KernelNote, Message, Number, Shape, Spec, Style};
use offload_rt_image::{list, write_container};

const PTX: &[u8] = b".version 8.0 .target sm_90 .address_size 64 .entry k() {}";
const ODD: &str = "100%s \"so\"\n\0ü";

/// That of `panic!("{ODD}{:%^9.1?}", cells)`, where they are a `&[Option<f32>]`.
fn message() -> Message {
    let literal = |text: &str| Shape::Literal { text: text.into() };
    let spec = Spec {
        style: Style::Debug,
        fill: Some('%'),
        align: Some(Align::Centre),
        width: 9,
        precision: Some(1),
        ..Spec::default()
    };
    let shapes = vec![
        Shape::Constant {
            text: "my dir/a.rs".into(),
        },
        literal("7"),
        literal("9"),
        Shape::Sequence { parts: vec![4, 5] },
        literal(ODD),
        Shape::Formatted { spec, value: 6 },
        Shape::List {
            len_at: 0,
            kept: 2,
            stride: 8,
            element: 7,
        },
        Shape::Enum {
            at: 8,
            size: 4,
            variants: vec![(Some(0), 8), (None, 9)],
        },
        literal("None"),
        Shape::Struct {
            name: "Some".into(),
            fields: vec![(String::new(), 10)],
        },
        Shape::Number {
            kind: Number::Float,
            at: 12,
            size: 4,
        },
    ];
    Message { shapes }
}

fn values(len: u32) -> Vec<u8> {
    [len, 0, 1, (-0.25_f32).to_bits(), 0, 0]
        .map(u32::to_le_bytes)
        .concat()
}

fn note_in(key: &str, value: &str) -> Option<KernelNote> {
    let container = write_container(PTX, &[(key, value)]).unwrap();
    KernelNote::of(list(&container).unwrap()[0].as_ref().unwrap(), "k")
}

#[test]
fn a_message_comes_back_and_reads_as_cores_would() {
    let (key, value) = KernelNote::new(ODD.into(), true, [(31, &message())]).to_note("k");
    let note = note_in(&key, &value).unwrap();
    assert_eq!(
        (&*note.path, note.prints, note.message(3)),
        (ODD, true, None)
    );
    let (message, text) = (
        note.message(31).unwrap(),
        format!("{ODD}{:%^9.1?}", [Some(-0.25), None]),
    );
    assert_eq!(message.show(&values(2)), ["my dir/a.rs", "7", "9", &text]);
    assert_eq!(message.show(&values(3))[3], text.replace(']', ", ..]"));
    assert_eq!(message.show(&[])[3], format!("{ODD}{{}}"));
}

#[test]
fn a_damaged_note_gives_a_short_text_or_none() {
    let (key, value) = KernelNote::new("k".into(), false, [(0, &message())]).to_note("k");
    let words: Vec<_> = value.split(' ').collect();
    for place in 0..words.len() {
        for word in ["", "0", "3", "6", "17", "18446744073709551615", "Sequence"] {
            let damaged = [&words[..place], &[word], &words[place + 1..]]
                .concat()
                .join(" ");
            let message = note_in(&key, &damaged).and_then(|it| it.message(0));
            let shown = message.map(|it| it.show(&values(u32::MAX)).concat());
            assert!(shown.is_none_or(|it| it.len() < 1 << 20), "{damaged}");
        }
    }
}
