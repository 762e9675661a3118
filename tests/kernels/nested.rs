//! References inside arguments and captures are followed.

use std::convert::Infallible;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use offload_rt::kernel::*;
use offload_rt::{
    Buffer, Device, Error, Resident, Result, Span, View, WithSpans, offload, try_offload,
};

use crate::anywhere::{assert_same, on_device};
use crate::twins;

struct Mesh {
    name: String,
    rows: Vec<Vec<f32>>,
    weights: Option<Box<[f64]>>,
    origin: Box<(u8, u64)>,
}

#[test]
fn vectors_boxes_text_and_options_of_them() {
    for weights in [None, Some(Box::from([0.5, 0.25]))] {
        let rows = (0..3000).map(|row| vec![row as f32; row % 7]).collect();
        let mesh = Mesh {
            name: "größe".into(),
            rows,
            weights,
            origin: Box::new((1, 2)),
        };
        assert_same(3000, |i| {
            let weight = mesh.weights.as_ref().map_or(1.0, |weights| weights[i % 2]);
            let letter = mesh.name.chars().nth(i % 6);
            (
                f64::from(mesh.rows[i].iter().sum::<f32>()) * weight,
                letter,
                *mesh.origin,
            )
        });
    }
}

#[derive(Clone, Copy)]
struct Problem<'a, T> {
    values: &'a [T],
    mask: Option<&'a [bool]>,
}

#[offload_kernel]
fn masked<T: Float>(problem: Problem<'_, T>, parts: &[&[T]], label: &str, out: Disjoint<T>) {
    for (i, out) in out {
        if problem.mask.is_none_or(|mask| mask[i]) {
            *out = problem.values[i] + parts[i][0] + T::from_f64(label.len() as f64);
        }
    }
}

#[test]
fn a_parameter_may_be_a_struct_of_references_or_a_slice_of_slices() {
    let (values, mut out) = (vec![1.0, 2.0], [0.0; 2]);
    let problem = Problem {
        values: &values,
        mask: Some(&[false, true]),
    };
    launch!(
        masked<_>,
        1,
        2,
        (problem, &[&values[1..], &[10.0]], "abc", &mut out)
    );
    assert_eq!(out, [0.0, 15.0]);
}

enum Tree {
    Leaf(u32),
    Fork(Box<Tree>, Box<Tree>),
    Wide(u128, Vec<Tree>),
}

#[test]
fn a_type_may_lead_back_to_itself_through_a_long_chain() {
    let mut tree = Tree::Wide(1 << 90, vec![Tree::Leaf(5)]);
    for depth in 0..2000 {
        tree = Tree::Fork(Box::new(Tree::Leaf(depth)), Box::new(tree));
    }
    assert_same(2001, |steps| {
        let mut node = &tree;
        for _ in 0..steps {
            let Tree::Fork(_, next) = node else { break };
            node = next;
        }
        match node {
            Tree::Fork(leaf, _) if let Tree::Leaf(value) = **leaf => value.into(),
            Tree::Wide(wide, children) if let [Tree::Leaf(value)] = children[..] => {
                wide + u128::from(value)
            }
            _ => 0,
        }
    });
}

#[test]
fn references_into_each_other_stay_so_whatever_their_size() {
    for len in [10, 1_000_000] {
        let all: Vec<u64> = (0..len).collect();
        let (bytes, one) = (&bytemuck::cast_slice::<_, u8>(&all)[3..], &all[7]);
        assert_same(10, |i| {
            (
                ptr::eq(&all[i], one),
                bytes[5 + 8 * (i % 8)],
                all[all.len() - 1 - i],
            )
        });
    }
}

#[test]
fn an_empty_slice_keeps_its_place() {
    let text = String::from("one two");
    let tokens = [&text[..0], &text[3..3], &text[4..], &text[7..]];
    assert_same(4, |i| tokens[i].as_ptr().addr() - text.as_ptr().addr());
}

#[test]
fn a_variant_that_cannot_exist_hides_no_other() {
    #[allow(dead_code)]
    enum Input<'a, E> {
        Failed(E),
        Empty,
        Data((bool, &'a [f32])),
        Few([E; 0], &'a f32),
    }
    #[allow(dead_code)]
    enum Short<'a, E> {
        Failed(E),
        Empty,
        Data((bool, &'a [f32])),
    }
    let values = vec![1.0, 2.0];
    let long: [Input<Infallible>; 2] = [Input::Few([], &values[1]), Input::Data((true, &values))];
    let short: [Short<Infallible>; 2] = [false, true].map(|flag| Short::Data((flag, &values)));
    assert_same(2, |i| match (&long[i], &short[i]) {
        (Input::Few(_, one), Short::Data((_, all))) => *one + all[0],
        (Input::Data((_, some)), Short::Data((_, all))) => some[0] + all[1],
        _ => 0.0,
    });
}

#[test]
fn a_resident_may_lie_in_a_packed_struct() {
    #[repr(C, packed)]
    struct Packed(u8, #[allow(dead_code)] Resident<f32>);
    let packed = [Packed(7, Resident::new([1.0]))];
    assert_same(1, |i| packed[i].0);
}

#[test]
fn atomics_inside_structs_come_back_and_nothing_else_does() {
    struct Bin<'a> {
        limit: &'a usize,
        flag: AtomicU8,
        sum: AtomicF64,
    }
    let limits = [10, 1000];
    let bins = limits.each_ref().map(|limit| Bin {
        limit,
        flag: 0.into(),
        sum: 1.0.into(),
    });
    let same = &bins[1].sum;
    on_device(100, |i| {
        for bin in bins.iter().filter(|bin| i < *bin.limit) {
            bin.flag.store(7, Relaxed);
            bin.sum.fetch_add(1.0, Relaxed);
        }
        same.fetch_add(0.5, Relaxed);
    });
    assert_eq!(
        bins.map(|bin| (*bin.limit, bin.flag.into_inner(), bin.sum.into_inner())),
        [(10, 7, 11.0), (1000, 7, 151.0)]
    );
}

#[offload_kernel]
fn double(data: Disjoint<u32>) {
    data.into_iter().for_each(|(_, x)| *x *= 2);
}

#[test]
fn a_captured_resident_is_the_devices_copy() -> Result<()> {
    twins::install();
    let mut resident = Resident::new(Vec::from_iter(0..1 << 20));
    for factor in [2, 4] {
        offload! { kernel = double, over = resident.len(), args = (&mut resident,) }
        assert_eq!(
            on_device(3, |i| resident[resident.len() - 3 + i])[2],
            factor * ((1 << 20) - 1)
        );
    }
    assert_eq!(resident.as_slice()?[5], 20);
    Ok(())
}

/// A stand-in driver runs kernels on the host, which cannot index a GPU's buffer.
#[test]
fn captured_buffers_and_views_are_indexed_but_not_on_a_stand_in() -> Result<()> {
    let device = Device::current()?;
    let buffer = Buffer::new(&device, &Vec::from_iter(0..1_u32 << 22))?;
    let (view, hits) = (
        Some(buffer.slice(100..)),
        Buffer::<AtomicU32>::zeroed(&device, 1)?,
    );
    let sums = on_device(4, |i| {
        hits[0].fetch_add(1, Relaxed);
        buffer[i] + view.map_or(0, |view| view.slice(10..)[i])
    });
    assert_eq!(
        (sums, hits.to_vec()?[0].load(Relaxed)),
        (vec![110, 112, 114, 116], 4)
    );
    Ok(())
}

#[test]
fn a_nested_view_brings_the_failure_that_wrote_it() -> Result<()> {
    #[offload_kernel]
    fn fail(out: Disjoint<u32>) {
        assert!(out.is_empty(), "spoiled");
    }
    #[offload_kernel]
    fn first(view: Option<View<'_, u32>>, out: Disjoint<u32>) {
        // A stand-in driver runs this on the host, where only the CPU device's buffers can be indexed.
        out.into_iter()
            .for_each(|(_, out)| *out = view.map_or(0, |view| if *out == 1 { view[0] } else { 0 }));
    }
    twins::install();
    let device = Device::current()?;
    let (mut buffer, mut out) = (
        Buffer::<u32>::zeroed(&device, 1)?,
        [u32::from(device == Device::cpu()?)],
    );
    assert!(try_offload! { kernel = fail, args = (&mut buffer,) }.is_err());
    let error =
        try_offload! { kernel = first, args = (Some(buffer.view()), &mut out) }.unwrap_err();
    assert!(
        matches!(&error, Error::KernelPanic { message, .. } if message.contains("spoiled")),
        "{error}"
    );
    Ok(())
}

#[offload_kernel]
fn tally(bins: &[AtomicU32], chosen: &[&[usize]]) {
    for &bin in chosen[0] {
        bins[bin].fetch_add(1, Relaxed);
    }
}

#[test]
fn an_output_starts_as_zeros_beside_them() {
    twins::install();
    let mut bins = [7, 8].map(AtomicU32::new);
    offload! { kernel = tally, args = (offload_rt::Output(&mut bins[..]), &[&[1, 1][..]]) }
    assert_eq!(bins.map(AtomicU32::into_inner), [0, 2]);
}

#[offload_kernel]
fn count_in_both(span: ManuallyDrop<Span<'_, AtomicU32>>, slice: &[AtomicU32]) {
    slice[0].fetch_add(span.len() as u32, Relaxed);
}

#[test]
fn a_span_and_a_slice_may_hold_the_same_atomics() {
    twins::install();
    let (mut spanned, counts) = ([0, 0].map(AtomicU32::new), [AtomicU32::new(1)]);
    let span = Span::from(&mut spanned[..]);
    // SAFETY: the kernel only asks for its length.
    let mut argument = unsafe { WithSpans::new(&span) };
    argument.add(&span);
    offload! { kernel = count_in_both, args = (argument, &counts) }
    assert_eq!(counts[0].load(Relaxed), 3);
}
