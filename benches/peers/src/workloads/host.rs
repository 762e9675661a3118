//! The workloads' host side.

use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use crate::kernels::*;
use crate::timing::median;

macro_rules! launch {
    ($kernel:ident, $threads:expr, $args:expr) => {{
        let (_blocks, _threads, _args) = ([($threads / 256) as u32, 1, 1], [256_u32, 1, 1], $args);
        #[cfg(offload_intrinsic = "4")]
        core::intrinsics::offload::<_, _, ()>($kernel, _blocks, _threads, _args);
        #[cfg(offload_intrinsic = "5")]
        core::intrinsics::offload::<_, _, ()>($kernel, _blocks, _threads, 0, _args);
        #[cfg(offload_intrinsic = "6")]
        core::intrinsics::offload::<_, _, ()>($kernel, _blocks, _threads, 0, -1, _args);
        #[cfg(not(offload_intrinsic))]
        assert!(
            cfg!(offload_intrinsic),
            "build with `cargo offload` to launch {:p}",
            $kernel as *const ()
        );
    }};
}

type Add<const N: usize> = fn(&[f32; N], &mut [f32; N]);

const ADD_1K: Add<KIB_1> = |x, y| launch!(add_1k, KIB_1, (x, &raw mut *y));
const ADD_256M: Add<MIB_256> = |x, y| launch!(add_256m, MIB_256, (x, &raw mut *y));

pub fn run(name: &str) -> f64 {
    match name {
        "add-1k" => add_pageable(ADD_1K, |call| median(call)),
        "add-64k" => add_pageable::<KIB_64>(
            |x, y| launch!(add_64k, KIB_64, (x, &raw mut *y)),
            |call| median(call),
        ),
        "add-4m" => add_pageable::<MIB_4>(
            |x, y| launch!(add_4m, MIB_4, (x, &raw mut *y)),
            |call| median(call),
        ),
        "add-256m" => add_pageable(ADD_256M, |call| median(call)),
        "first" => add_pageable(ADD_1K, |call| repeat(1, call)),
        "threads" => threads(),
        "density" => density_of_samples(),
        "atomics" => atomics(),
        #[cfg(not(libomptarget))]
        "pinned-256m" => add_pinned().unwrap(),
        #[cfg(not(libomptarget))]
        _ if let Some((way @ ("macro" | "iterator"), size)) = name.split_once('-') => match size {
            "1k" => add_safely::<KIB_1>(way),
            "64k" => add_safely::<KIB_64>(way),
            "4m" => add_safely::<MIB_4>(way),
            _ => panic!("no workload has the size {size}"),
        },
        _ => panic!("no workload is called {name}"),
    }
}

fn repeat(calls: u32, call: &mut dyn FnMut()) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| call());
    start.elapsed().as_secs_f64() / f64::from(calls)
}

fn add_pageable<const N: usize>(launch: Add<N>, time: impl FnOnce(&mut dyn FnMut()) -> f64) -> f64 {
    add(launch, &mut vec![0.0; N], &mut vec![0.0; N], time)
}

#[cfg(not(libomptarget))]
fn add_safely<const N: usize>(way: &str) -> f64 {
    let launch: Add<N> = match way {
        "macro" => crate::safe::with_macro,
        _ => crate::safe::with_iterator,
    };
    add_pageable(launch, |call| median(call))
}

#[cfg(not(libomptarget))]
fn add_pinned() -> offload_rt::Result<f64> {
    let device = offload_rt::Device::gpu()?;
    let pinned = || offload_rt::Buffer::pinned(&device, MIB_256);
    Ok(add(
        ADD_256M,
        pinned()?.as_mut_slice()?,
        pinned()?.as_mut_slice()?,
        |call| median(call),
    ))
}

fn add<const N: usize>(
    launch: Add<N>,
    x: &mut [f32],
    y: &mut [f32],
    time: impl FnOnce(&mut dyn FnMut()) -> f64,
) -> f64 {
    x.iter_mut()
        .enumerate()
        .for_each(|(i, x)| *x = (i % 7) as f32);
    let mut calls = 0.0;
    let seconds = time(&mut || {
        launch(x.as_array().unwrap(), y.as_mut_array().unwrap());
        calls += 1.0;
    });
    assert!(x.iter().zip(y).all(|(x, y)| *y == calls * x), "wrong sums");
    seconds
}

/// The seconds from one result to the next while eight threads make 1 KiB calls.
fn threads() -> f64 {
    const THREADS: usize = 8;
    let warm = Barrier::new(THREADS);
    let one_thread = || {
        add_pageable(ADD_1K, |call| {
            repeat(100, call);
            warm.wait();
            repeat(3000, call)
        })
    };
    let slowest = thread::scope(|scope| {
        [(); THREADS]
            .map(|()| scope.spawn(one_thread))
            .map(|thread| thread.join().unwrap())
    });
    slowest.into_iter().fold(0.0, f64::max) / THREADS as f64
}

fn density_of_samples() -> f64 {
    let samples: [f32; SAMPLES] = std::array::from_fn(|i| (i * 16) as f32);
    let mut out = [0.0; PROBES];
    let seconds = median(|| launch!(density, PROBES, (&samples, &raw mut out)));
    for probe in (0..PROBES).step_by(1021) {
        assert!(
            (out[probe] / density_at(&samples, probe) - 1.0).abs() < 1e-4,
            "wrong density"
        );
    }
    seconds
}

fn atomics() -> f64 {
    const THREADS: usize = 1 << 20;
    median(|| {
        let mut bins = [0_u32; BINS];
        launch!(count, THREADS, (&raw mut bins,));
        assert_eq!(bins, [(THREADS / BINS) as u32; BINS]);
    })
}
