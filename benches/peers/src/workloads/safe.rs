//! `y += x` in the two safe ways, which only offload-rt has.

use offload_rt::kernel::{Disjoint, offload_kernel};
use offload_rt::offload;
use offload_rt_iter::prelude::*;

#[offload_kernel]
fn add(x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y {
        *y += x[i];
    }
}

pub fn with_macro<const N: usize>(x: &[f32; N], y: &mut [f32; N]) {
    offload! { kernel = add, over = N, args = (&x[..], &mut y[..]) }
}

pub fn with_iterator<const N: usize>(x: &[f32; N], y: &mut [f32; N]) {
    y[..].gpu_iter_mut().zip(&x[..]).for_each(|(y, x)| *y += x);
}
