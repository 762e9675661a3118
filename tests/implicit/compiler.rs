//! Launches that the installed compiler emits.

use std::sync::atomic::AtomicU32;

use offload_rt::{Resident, counters};

use crate::child::{Run, child};
use crate::foreign::device;

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    pub struct Weights(pub [f64; 5]);

    #[offload_kernel]
    pub unsafe fn scalars(a: i8, b: f64, c: u16, d: f32, e: bool, f: i64, out: &mut [f64; 6]) {
        *out = [
            a.into(),
            b,
            c.into(),
            d.into(),
            u8::from(e).into(),
            f as f64,
        ];
    }

    #[offload_kernel]
    pub unsafe fn weigh(weights: Weights, out: *mut f64) {
        // SAFETY: the one thread has `out` to itself.
        unsafe { *out = weights.0.iter().sum() };
    }

    #[offload_kernel]
    pub unsafe fn increment(data: *mut u32) {
        // SAFETY: there is an element for each thread.
        unsafe { *data.add(linear_thread_idx() as usize) += 1 };
    }

    #[offload_kernel]
    pub fn count(total: &AtomicU32) {
        total.fetch_add(1, Ordering::Relaxed);
    }

    #[offload_kernel]
    pub fn lookup(table: &[u32; 4], index: usize, total: &AtomicU32) {
        total.fetch_add(table[index], Ordering::Relaxed);
    }

    #[offload_kernel]
    pub fn first(data: &[u32], total: &AtomicU32) {
        total.fetch_add(data[0] + data.len() as u32, Ordering::Relaxed);
    }

    #[offload_kernel]
    pub fn nothing() {}
}

macro_rules! launch {
    ($kernel:path, $blocks:expr, $threads:expr, $args:expr) => {{
        device();
        #[cfg(offload_intrinsic = "4")]
        core::intrinsics::offload::<_, _, ()>($kernel, $blocks, $threads, $args);
        #[cfg(offload_intrinsic = "5")]
        core::intrinsics::offload::<_, _, ()>($kernel, $blocks, $threads, 0, $args);
        #[cfg(offload_intrinsic = "6")]
        core::intrinsics::offload::<_, _, ()>($kernel, $blocks, $threads, 0, -1, $args);
    }};
}

const ONE: [u32; 3] = [1; 3];

#[test]
fn scalars_of_every_width_arrive() {
    let mut out = [0.0; 6];
    launch!(
        gpu::scalars,
        ONE,
        ONE,
        (
            -3_i8, 0.25_f64, 60_000_u16, -1.5_f32, true, -7_i64, &mut out
        )
    );
    assert_eq!(out, [-3.0, 0.25, 60_000.0, -1.5, 1.0, -7.0]);
    launch!(gpu::nothing, ONE, ONE, ());
}

#[test]
fn a_large_struct_goes_by_value() {
    let mut out = 0.0;
    launch!(
        gpu::weigh,
        ONE,
        ONE,
        (gpu::Weights([1.0, 2.0, 3.0, 4.0, 5.0]), &raw mut out)
    );
    assert_eq!(out, 15.0);
}

#[test]
fn atomics_come_back_from_a_three_dimensional_grid() {
    let total = AtomicU32::new(1);
    launch!(gpu::count, [2, 3, 4], [5, 6, 7], (&total,));
    assert_eq!(total.into_inner(), 1 + 5040);
}

#[test]
fn a_thousand_launches_on_resident_data_neither_copy_nor_allocate() {
    let child = child(|| {
        let mut data = Resident::new(vec![0_u32; 64]);
        let mut increment = || launch!(gpu::increment, ONE, [64, 1, 1], (data.as_mut_ptr(),));
        let costs = || {
            (
                counters().allocations,
                counters().bytes_uploaded,
                counters().bytes_downloaded,
            )
        };
        increment();
        let before = costs();
        (0..1000).for_each(|_| increment());
        assert_eq!(costs(), before);
        assert_eq!(data.as_slice().unwrap(), [1001; 64]);
    });
    child.alike().run();
}

#[test]
fn a_panic_ends_the_process_with_its_place() {
    let child = child(|| {
        launch!(
            gpu::lookup,
            ONE,
            ONE,
            (&[0_u32; 4], 4_usize, &AtomicU32::new(0))
        )
    });
    child
        .alike()
        .fail()
        .has("gpu::lookup` panicked at tests/implicit/compiler.rs:");
}

#[test]
fn a_slice_arrives_whole_or_is_refused_by_name() {
    let child = child(|| {
        let (data, total) = (vec![40_u32, 0], AtomicU32::new(0));
        launch!(gpu::first, ONE, ONE, (&data[..], &total));
        assert_eq!(total.into_inner(), 42);
    });
    // Slices came with the intrinsic's fifth argument.
    if cfg!(offload_intrinsic = "4") {
        child
            .alike()
            .fail()
            .has("gpu::first")
            .has("`data: &[u32]`")
            .has("offload_rt::offload!");
    } else {
        child.alike().run();
    }
}
