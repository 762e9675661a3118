//! What the code for ordinary kernels must look like to be fast. AMD's is judged in no other way.

use offload_rt::image::find_embedded;
use offload_rt_image::{Format, Image, Resources};
use offload_rt_kernel::single_pass::SUFFIX;

use crate::fixture::{Fixture, assert_mentions, succeeds};
use crate::stand_in::{Report, StandIn};
use crate::tools;

const KERNELS: &str = "
use offload_rt::kernel::*;

#[offload_kernel]
fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y { *y += a * x[i] }
}

#[offload_kernel]
fn update(words: &[AtomicU32], total: &AtomicF32) {
    words[0].fetch_or(thread_idx_x(), Ordering::Relaxed);
    words[1].fetch_max(thread_idx_x(), Ordering::Relaxed);
    total.fetch_add(thread_idx_x() as f32, Ordering::Relaxed);
}

#[offload_kernel]
fn copy_rows(x: &[[u32; 64]], y: Disjoint<[u32; 64]>) {
    for (i, y) in y { *y = x[i] }
}

#[offload_kernel]
fn relax(old: &[f32], new: Disjoint<f32, Soa<19>>) {
    for (cell, new) in new {
        let f: [f32; 19] = std::array::from_fn(|q| old[19 * cell + q]);
        let density: f32 = f.iter().sum();
        for (q, (new, f)) in new.into_iter().zip(f).enumerate() { *new = f + density / (q + 1) as f32 }
    }
}

#[offload_kernel]
fn single(values: Disjoint<f32>) {
    for (_, x) in values { *x = x.sin().exp().ln().powf(x.cos()).tanh().atan2(*x) }
}

#[inline(never)]
fn note_position(x: &[u32], at: usize) -> u32 { x[at] }

#[offload_kernel]
fn calling(x: &[u32], total: &AtomicU32) {
    total.store(note_position(x, global_idx_x()), Ordering::Relaxed);
}

fn main() {
    let threads = Vec::from_iter(std::env::args().skip(1).map(|it| it.parse::<u32>().unwrap()));
    let threads: [u32; 3] = threads.try_into().unwrap();
    offload_rt::offload! { kernel = saxpy, thread_dim = threads, args = (1.0, &[0.0; 4], &mut [0.0; 4]) }
}";

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn plain_kernels_have_no_stack_no_needless_loop_and_no_wider_floats() {
    let fixture = Fixture::new(
        "plain",
        "[profile.dev.package.plain]\nopt-level = 1",
        KERNELS,
    );
    fixture.succeeds("build --gpu sm_90,gfx942");
    let code_of = |kernel: &str| {
        let mut command = fixture.command(&format!("inspect --asm --kernel plain::{kernel}"));
        succeeds(command.arg(fixture.executable())).stdout
    };
    let program = std::fs::read(fixture.executable()).unwrap();
    let images = find_embedded(&program).unwrap();
    let stacks = images
        .iter()
        .flat_map(|it| Resources::of(it).unwrap().into_values());
    assert_eq!(
        Vec::from_iter(stacks.map(|it| it.stack_bytes)),
        [Some(0); 10]
    );
    assert!(
        fixture
            .images()
            .iter()
            .all(|it| !it.text.contains(".local"))
    );

    // clang 22 takes 6 for the first, and 10 with a loop.
    let saxpy = |image: &Image<'_>, is_single_pass| {
        let mut kernels = image.kernels().iter();
        let found = kernels
            .find(|it| it.name.contains("saxpy") && it.name.ends_with(SUFFIX) == is_single_pass);
        found.unwrap().clone()
    };
    let [ptx, amd] = [Format::Ptx, Format::CodeObject]
        .map(|format| images.iter().find(|it| it.format() == format).unwrap());
    for (is_single_pass, most) in [(true, 8), (false, 13)] {
        let registers = Resources::of(amd).unwrap()[&saxpy(amd, is_single_pass).name].registers;
        assert!(registers.unwrap() <= most, "{registers:?}");
        assert_eq!(
            saxpy(ptx, is_single_pass).behaviour.unwrap().loops,
            !is_single_pass
        );
    }
    let saxpy = code_of("saxpy");
    assert!(
        !saxpy.contains("v_rcp"),
        "it divides to find the grid's size: {saxpy}"
    );

    let report = fixture.executable().with_extension("report");
    for (threads, is_single_pass) in [
        ("4 1 1", true),
        ("3 1 1", false),
        ("2 2 1", false),
        ("9 1 1", true),
    ] {
        let mut command = tools::llvm(22).command(fixture.executable(), &[]);
        StandIn::cuda().report_to(&report).apply(&mut command);
        succeeds(
            command
                .args(threads.split(' '))
                .env("OFFLOAD_RT_DEVICE", "gpu"),
        );
        let report = Report::read(&report);
        let name = report.last_launch.unwrap().name;
        assert_eq!(
            (name.ends_with(SUFFIX), report.kernels_compiled),
            (is_single_pass, 1),
            "{threads}"
        );
    }

    // Only a function that is not inlined needs the report's address there.
    let leaves_report = |code: &str| code.contains("st.shared.u64 [offload_rt_report]");
    assert!(!leaves_report(&saxpy) && leaves_report(&code_of("calling")));

    let update = code_of("update");
    assert_mentions(
        &update,
        &[
            "global_atomic_or",
            "global_atomic_umax",
            "global_atomic_add_f32",
        ],
    );
    assert!(!update.contains("cmpswap"), "{update}");
    assert_mentions(
        &code_of("copy_rows"),
        &["ld.global.nc.b32", "global_load_dwordx4"],
    );
    let single = code_of("single");
    assert!(
        single.contains("ex2.approx") && !single.contains(".f64") && !single.contains("_f64"),
        "{single}"
    );
}
