//! Every kind of parameter arrives with its value.

use offload_rt::Output;

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[derive(Clone, Copy, Debug, PartialEq, Plain)]
    #[repr(C)]
    pub struct Particle {
        pub charged: bool,
        pub mass: f64,
        pub position: [f32; 3],
        pub kind: u16,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Plain)]
    #[repr(C)]
    pub struct Pair<T>(pub T, pub T);

    #[derive(Clone, Copy, Debug, PartialEq, Plain)]
    #[repr(C, align(32))]
    pub struct Aligned(pub u128, pub u8);

    #[offload_kernel]
    pub fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
        for (i, y) in y {
            *y += a * x[i];
        }
    }

    #[offload_kernel]
    pub fn integers(
        a: u8,
        b: i64,
        c: i8,
        d: u32,
        e: i16,
        f: u128,
        g: u16,
        h: isize,
        i: i32,
        out: Disjoint<i128>,
    ) {
        let all = [
            a.into(),
            b.into(),
            c.into(),
            d.into(),
            e.into(),
            f as i128,
            g.into(),
            h as i128,
            i.into(),
        ];
        for (index, out) in out {
            *out = all[index];
        }
    }

    #[offload_kernel]
    pub fn other_scalars(
        a: bool,
        b: f64,
        c: char,
        _nothing: (),
        d: f32,
        out: Disjoint<f64>,
        last: u8,
    ) {
        let all = [
            u8::from(a).into(),
            b,
            u32::from(c).into(),
            d.into(),
            last.into(),
        ];
        for (index, out) in out {
            *out = all[index];
        }
    }

    /// The odd bytes on either side show a value that is given the wrong size or alignment.
    #[offload_kernel(instances(
        <Particle>, <Pair<f32>>, <Pair<u64>>, <Aligned>, <[u8; 3]>, <[u16; 65]>, <[f64; 128]>
    ))]
    pub fn echo<T: Plain>(before: u8, value: T, after: u8, out: Disjoint<T>) {
        assert!((before, after) == (0xA5, 0x5A));
        for (_, out) in out {
            *out = value;
        }
    }

    #[offload_kernel]
    pub fn drift(velocity: &[f32; 3], before: &[Particle], after: Disjoint<Particle>) {
        for (i, after) in after {
            let position = core::array::from_fn(|axis| before[i].position[axis] + velocity[axis]);
            *after = Particle {
                position,
                charged: !before[i].charged,
                ..before[i]
            };
        }
    }

    #[offload_kernel]
    pub fn lengths(a: &[u64], b: Disjoint<f32>, out: Disjoint<usize>) {
        for (i, out) in out {
            *out = [a.len(), b.len()][i];
        }
    }

    #[offload_kernel]
    pub fn mark_even(out: Disjoint<u32>) {
        for (_, out) in out.into_iter().filter(|(i, _)| i % 2 == 0) {
            *out = 1;
        }
    }

    /// # Safety
    ///
    /// Launch one thread.
    #[offload_kernel]
    pub unsafe fn exclusive<'a>(
        from: *const [u32; 2],
        to: *mut u32,
        one: &'a mut u64,
        many: &'a mut [u8],
    ) {
        // SAFETY: the launch passes one value for each pointer.
        unsafe { *to = (*from)[1] };
        *one += 1;
        many.reverse();
    }
}

use gpu::{Aligned, Pair, Particle};

const PARTICLE: Particle = Particle {
    charged: true,
    mass: 1e-300,
    position: [1.0, 2.0, 3.0],
    kind: 0xBEEF,
};

#[test]
fn slices_are_read_and_written() {
    let x: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let mut y = vec![2.0f32; 1000];
    launch!(gpu::saxpy, 4, 256, (3.0, &x[..], &mut y[..]));
    assert_eq!(y, x.iter().map(|x| 2.0 + 3.0 * x).collect::<Vec<_>>());
}

#[test]
fn integers_of_every_width_keep_their_value() {
    let mut out = [0i128; 9];
    launch!(
        gpu::integers,
        1,
        9,
        (
            255,
            i64::MIN,
            -128,
            u32::MAX,
            -300,
            (1 << 100) + 7,
            65535,
            -5,
            i32::MIN,
            &mut out[..]
        )
    );
    assert_eq!(
        out,
        [
            255,
            i64::MIN.into(),
            -128,
            u32::MAX.into(),
            -300,
            (1 << 100) + 7,
            65535,
            -5,
            i32::MIN.into()
        ]
    );
}

#[test]
fn narrow_and_wide_scalars_mix() {
    let mut out = [0.0f64; 5];
    launch!(
        gpu::other_scalars,
        1,
        5,
        (true, -1e300, '🦀', (), 0.375, &mut out[..], 200)
    );
    assert_eq!(out, [1.0, -1e300, 129_408.0, 0.375, 200.0]);
}

#[test]
fn structs_and_arrays_go_by_value() {
    macro_rules! echo {
        ($($type:ty = $value:expr, over $blank:expr;)*) => {$(
            let (value, mut out): ($type, [$type; 2]) = ($value, [$blank; 2]);
            launch!(gpu::echo::<$type>, 1, 2, (0xA5, value, 0x5A, &mut out[..]));
            assert_eq!(out, [value; 2]);
        )*};
    }
    echo! {
        Particle = PARTICLE, over Particle { charged: false, mass: 0.0, position: [0.0; 3], kind: 0 };
        Pair<f32> = Pair(1.5, -2.5), over Pair(0.0, 0.0);
        Pair<u64> = Pair(u64::MAX, 3), over Pair(0, 0);
        Aligned = Aligned(u128::MAX - 1, 9), over Aligned(0, 0);
        [u8; 3] = [1, 2, 3], over [0; 3];
        [u16; 65] = std::array::from_fn(|i| 1000 + i as u16), over [0; 65];
        [f64; 128] = std::array::from_fn(|i| 0.5 + i as f64), over [0.0; 128];
    }
}

#[test]
fn structs_go_in_slices_and_arrays_by_reference() {
    let before: Vec<_> = (0..70).map(|kind| Particle { kind, ..PARTICLE }).collect();
    let mut after = vec![PARTICLE; 70];
    launch!(
        gpu::drift,
        2,
        64,
        (&[0.5f32, -2.0, 0.0], &before[..], &mut after[..])
    );
    let moved = |particle: &Particle| Particle {
        charged: false,
        position: [1.5, 0.0, 3.0],
        ..*particle
    };
    assert_eq!(after, before.iter().map(moved).collect::<Vec<_>>());
}

#[test]
fn empty_slices_arrive_empty() {
    let (a, mut b, mut out) = ([0u64; 0], [0f32; 0], [9usize; 2]);
    launch!(gpu::lengths, 1, 2, (&a[..], &mut b[..], &mut out[..]));
    assert_eq!(out, [0, 0]);
}

#[test]
fn unwritten_elements_keep_their_value_unless_they_are_an_output() {
    let (mut kept, mut output) = ([7u32; 4], [7u32; 4]);
    launch!(gpu::mark_even, 1, 4, (&mut kept[..]));
    launch!(gpu::mark_even, 1, 4, (Output(&mut output[..])));
    assert_eq!((kept, output), ([1, 7, 1, 7], [1, 0, 1, 0]));
}

#[test]
fn unsafe_kernels_take_pointers_and_exclusive_references() {
    let (mut to, mut one, mut many) = (0u32, 41u64, [1u8, 2, 3]);
    // SAFETY: there is one thread.
    unsafe {
        launch!(
            gpu::exclusive,
            1,
            1,
            (&[5u32, 6], &mut to, &mut one, &mut many[..])
        )
    };
    assert_eq!((to, one, many), (6, 42, [3, 2, 1]));
}
