//! `fast_math` changes the kernel that has it, and no other.

use offload_rt::kernel::*;
use offload_rt::{Backend, Device};

/// The first is the rounding error of a square if it is fused, and otherwise zero.
fn results([x, square]: [f32; 2]) -> [f32; 9] {
    [
        x * x - square,
        x.sin(),
        (-x).cos(),
        x.exp(),
        x.ln(),
        x.powf(1.7),
        (-x).powf(3.0),
        x.sqrt(),
        3.0 / x,
    ]
}

#[offload_kernel]
fn exact(inputs: &[[f32; 2]], out: Disjoint<[f32; 9]>) {
    out.into_iter()
        .for_each(|(i, out)| *out = results(inputs[i]));
}

#[offload_kernel(fast_math)]
fn fast(inputs: &[[f32; 2]], out: Disjoint<[f32; 9]>) {
    out.into_iter()
        .for_each(|(i, out)| *out = results(inputs[i]));
}

#[test]
#[ignore = "needs a real GPU, or the CPU device"]
fn only_the_kernel_that_asks_is_fused_and_approximated_but_not_on_a_stand_in() {
    let inputs = Vec::from_iter((1..3000).map(|it| it as f32 / 999.0).map(|x| [x, x * x]));
    let [mut of_exact, mut of_fast] = [(); 2].map(|()| vec![[0.0; 9]; inputs.len()]);
    launch!(exact, 4, 64, (&inputs, &mut of_exact));
    launch!(fast, 4, 64, (&inputs, &mut of_fast));
    assert!(of_exact.iter().all(|it| it[0] == 0.0));
    for (exact, fast) in of_exact.iter().flatten().zip(of_fast.iter().flatten()) {
        assert!(
            (exact - fast).abs() < 2e-6 * exact.abs().max(1.0),
            "{fast} for {exact}"
        );
    }
    let differs = |column: usize| {
        of_exact
            .iter()
            .zip(&of_fast)
            .any(|(a, b)| a[column] != b[column])
    };
    let is_gpu = Device::current().unwrap().properties().backend != Backend::Cpu;
    assert_eq!([0, 1, 2, 3, 4, 5].map(differs), [is_gpu; 6]);
}
