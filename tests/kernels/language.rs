//! Ordinary Rust inside kernels modules.

#[offload_rt::kernels]
mod twice {
    use offload_rt::kernel::*;

    const FACTOR: u32 = 2;
    include!("included.rs");
}

#[offload_rt::kernels]
mod thrice {
    use offload_rt::kernel::*;

    pub const FACTOR: u32 = 3;
    include!("included.rs");
}

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    static PRIMES: [u32; 5] = [2, 3, 5, 7, 11];

    trait Area {
        fn area(&self) -> u32;
    }

    enum Figure {
        Square(u32),
        Rectangle { sides: [u32; 2] },
    }

    impl Area for Figure {
        fn area(&self) -> u32 {
            match self {
                Self::Square(side) => side.pow(2),
                Self::Rectangle { sides } => sides.iter().product(),
            }
        }
    }

    pub fn area_of(i: usize) -> u32 {
        let side = PRIMES[i % PRIMES.len()];
        let figure = match i % 2 {
            0 => Figure::Square(side),
            _ => Figure::Rectangle {
                sides: [side, super::thrice::FACTOR],
            },
        };
        figure.area()
    }

    #[offload_kernel]
    pub fn areas(out: Disjoint<u32>) {
        out.into_iter().for_each(|(i, out)| *out = area_of(i));
    }

    pub mod nested {
        use offload_rt::kernel::*;

        #[offload_kernel]
        pub fn r#move(values: Disjoint<u32>) {
            super::super::thrice::scale(values);
        }
    }

    #[offload_kernel(instances(<f32, 2>, <f64, 3>, <f64, { 1 + 3 }>))]
    pub fn norms<T, const N: usize>(vectors: &[[T; N]], out: Disjoint<T>)
    where
        T: Float,
    {
        for (i, out) in out {
            *out = vectors[i]
                .iter()
                .fold(T::from_f64(0.0), |sum, &x| sum + x * x)
                .sqrt();
        }
    }

    /// Both instances compile to the same code, which a compiler is tempted to keep only once.
    #[offload_kernel(instances(<u32>, <i32>))]
    pub fn fill<T: Plain>(value: T, out: Disjoint<T>) {
        out.into_iter().for_each(|(_, out)| *out = value);
    }

    #[offload_kernel]
    pub fn wide(a: &[u128], b: u128, out: Disjoint<[u128; 4]>) {
        for (i, out) in out {
            *out = [
                a[i].wrapping_mul(b),
                a[i] / b,
                a[i] % b,
                a[i].rotate_left(77),
            ];
        }
    }

    #[offload_kernel]
    pub fn compare(text: &[u8], word: &[u8], out: Disjoint<[i8; 2]>) {
        for (i, out) in out {
            let window = &text[i..i + word.len()];
            *out = [(window == word).into(), window.cmp(word) as i8];
        }
    }

    #[offload_kernel]
    pub fn sort_rows(rows: Disjoint<[u32; 300]>) {
        for (_, row) in rows {
            let mut copy = *row;
            for end in 1..copy.len() {
                let place = copy[..end].partition_point(|&earlier| earlier <= copy[end]);
                let value = copy[end];
                copy.copy_within(place..end, place + 1);
                copy[place] = value;
            }
            *row = copy;
        }
    }
}

#[test]
fn helpers_traits_statics_and_other_modules_are_usable() {
    let mut out = [0u32; 6];
    launch!(gpu::areas, 1, 6, (&mut out[..]));
    assert_eq!(out, [4, 9, 25, 21, 121, 6]);
}

#[test]
fn one_file_gives_two_modules_kernels_of_the_same_name() {
    let (mut doubled, mut tripled) = ([5u32; 2], [5u32; 2]);
    launch!(twice::scale, 1, 2, (&mut doubled[..]));
    launch!(thrice::scale, 1, 2, (&mut tripled[..]));
    assert_eq!((doubled, tripled), ([10; 2], [15; 2]));
}

#[test]
fn a_kernel_in_a_nested_module_calls_another_kernel() {
    let mut values = [1u32, 2, 3];
    launch!(gpu::nested::r#move, 1, 2, (&mut values[..]));
    assert_eq!(values, [3, 6, 9]);
}

#[test]
fn each_listed_instance_is_its_own_kernel() {
    let (mut single, mut double) = ([0.0f32], [0.0f64; 2]);
    launch!(
        gpu::norms::<f32, 2>,
        1,
        1,
        (&[[3.0f32, 4.0]][..], &mut single[..])
    );
    launch!(
        gpu::norms::<f64, 3>,
        1,
        1,
        (&[[2.0, 3.0, 6.0]][..], &mut double[..1])
    );
    launch!(
        gpu::norms::<f64, 4>,
        1,
        1,
        (&[[1.0; 4]][..], &mut double[1..])
    );
    assert_eq!((single, double), ([5.0], [7.0, 2.0]));
}

#[test]
fn kernels_with_equal_code_both_exist() {
    let (mut unsigned, mut signed) = ([0u32; 2], [0i32; 2]);
    launch!(gpu::fill::<u32>, 1, 2, (7, &mut unsigned[..]));
    launch!(gpu::fill::<i32>, 1, 2, (-7, &mut signed[..]));
    assert_eq!((unsigned, signed), ([7; 2], [-7; 2]));
}

#[test]
fn arithmetic_on_128_bits_is_exact() {
    let (a, b) = ([0, 12345, u128::MAX, 3 << 100], (1 << 70) + 977);
    let mut out = [[0u128; 4]; 4];
    launch!(gpu::wide, 1, 4, (&a[..], b, &mut out[..]));
    assert_eq!(
        out,
        a.map(|a| [a.wrapping_mul(b), a / b, a % b, a.rotate_left(77)])
    );
}

#[test]
fn slices_compare() {
    let mut out = [[9i8; 2]; 5];
    launch!(
        gpu::compare,
        1,
        5,
        (&b"abc\xFFabb"[..], &b"abc"[..], &mut out[..])
    );
    assert_eq!(out, [[1, 0], [0, 1], [0, 1], [0, 1], [0, -1]]);
}

#[test]
fn large_local_arrays_are_copied_and_moved() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rows: [[u32; 300]; 3] =
        std::array::from_fn(|_| std::array::from_fn(|_| random.u32(..)));
    let mut sorted = rows;
    sorted.iter_mut().for_each(|row| row.sort_unstable());
    launch!(gpu::sort_rows, 1, 3, (&mut rows[..]));
    assert_eq!(rows, sorted);
}

#[test]
fn the_host_may_call_helpers() {
    assert_eq!(gpu::area_of(2), 25);
}
