//! What kernels can do, on the default device: the CPU under `cargo test`, a GPU under `cargo offload test`.

/// `offload!` for a one-dimensional launch: `launch!(kernel, blocks, threads, (arguments))`.
macro_rules! launch {
    ($($launch:tt)*) => {
        try_launch!($($launch)*).unwrap()
    };
}

macro_rules! try_launch {
    ($kernel:path, $blocks:expr, $threads:expr, ($($argument:expr),* $(,)?)) => {{
        crate::twins::install();
        offload_rt::try_offload! {
            kernel = $kernel,
            workgroup_dim = [$blocks, 1, 1],
            thread_dim = [$threads, 1, 1],
            args = ($($argument,)*),
        }
    }};
}

mod anywhere;
mod arguments;
mod arrays;
mod atomics;
mod calls;
mod collectives;
mod cooperation;
mod cpu_device;
mod disjoint_forms;
mod every_float;
mod fast_math;
mod host_code;
mod indices;
mod integers;
mod language;
mod math;
mod nested;
mod panic_values;
mod panics;
mod single_pass;
#[path = "../support/twins.rs"]
mod twins;
