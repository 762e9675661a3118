//! Kernels modules that depend on the target, and so are compiled for each GPU's own.

use crate::fixture::{Fixture, GATE, assert_mentions, bare_manifest, fails, program};

const BUILD: &str = "build --gpu sm_90";

fn gated(items: &str) -> String {
    program(&format!("{GATE} {items}"))
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn each_vendor_gets_its_own_code() {
    let items = r#"
        #[cfg(target_arch = "nvptx64")] const VALUE: u32 = 7000001;
        #[cfg(target_arch = "amdgpu")] const VALUE: u32 = 0x41424344;
        #[cfg(target_os = "linux")] const VALUE: u32 = 3;
        #[offload_kernel] pub fn mixed(x: &[i128], tile: Shared<u32, 4>, out: Disjoint<f64>) {
            core::sync::atomic::compiler_fence(Ordering::SeqCst);
            sync_threads();
            for (i, out) in out { *out = (x[i] as f64).sin() % tile.get(i) as f64; }
        }"#;
    let fixture = Fixture::new("vendors-own", "", &program(items));
    assert_eq!(fixture.succeeds("run --gpu sm_90,gfx942").stdout, "3\n");
    let images = fixture.images();
    assert_mentions(&images[0].text, &["7000001", "gpu_mixed"]);
    assert_mentions(&images[1].text, &["DCBA", "gpu_mixed"]);
    assert_mentions(
        &fails(
            fixture
                .command("build --gpu sm_80")
                .env("RUST_SRC_PATH", "src"),
        ),
        &["RUST_SRC_PATH", "core"],
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_path_out_of_the_module_is_explained_at_its_line() {
    let main = format!(
        "const OUTSIDE: u32 = 1;\n{}",
        gated("const VALUE: u32 = crate::OUTSIDE;")
    );
    let fixture = Fixture::new("path-out", "", &main);
    assert_mentions(
        &fixture.fails(BUILD),
        &["--> src/main.rs:5:", "sm_90", "[package.metadata.offload]"],
    );

    fixture.edit(
        "src/main.rs",
        "const VALUE: u32 = crate::OUTSIDE;",
        "include!(\"value.rs\");",
    );
    fixture.write("src/value.rs", "\nconst VALUE: u32 = std::u32::MAX;");
    assert_mentions(
        &fixture.fails(BUILD),
        &["--> src/value.rs:2:20", "without `std`"],
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn each_way_to_differ_from_the_host_unasked_is_an_error() {
    let items = r#"use super::*; const VALUE: u32 = 1;
        #[offload_kernel] pub fn chooses(op: u32, out: &AtomicU32) {
            out.store(match op { ADD => 7, _ => 12 }, Ordering::Relaxed)
        }
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)] pub struct Pair(pub u32, pub u32);
        pub struct Flush<'a>(pub &'a AtomicU32);
        #[offload_kernel] pub fn calls(out: &AtomicU32) {
            let _flush = Flush(out);
            out.store(Pair(1, 9).max(Pair(5, 2)).1, Ordering::Relaxed);
        }
        static HITS: AtomicU32 = AtomicU32::new(0);
        #[offload_kernel] pub fn counts() { HITS.fetch_add(1, Ordering::Relaxed); }
        #[cfg(target_os = "linux")] type Index = u64;
        #[cfg(not(target_os = "linux"))] type Index = f64;
        #[offload_kernel] pub fn differs(index: Index) {}"#;
    let outside = "pub const ADD: u32 = 0;
        impl gpu::Pair { fn max(self, other: Self) -> Self { Self(self.0.max(other.0), self.1.max(other.1)) } }
        impl Drop for gpu::Flush<'_> { fn drop(&mut self) { self.0.store(7, core::sync::atomic::Ordering::Relaxed) } }";
    let errors = Fixture::new("unasked", "", &(program(items) + outside)).fails(BUILD);
    assert_mentions(
        &errors,
        &[
            "`ADD` is not in scope on the GPU",
            "--> src/main.rs:6:",
            "Pair>::max` on the host",
            "::drop` on the host",
            "the static `unasked::gpu::HITS`",
            "`index: Index` of the kernel `unasked::gpu::differs` has another type",
        ],
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_feature_that_only_the_host_would_have_is_an_error() {
    let more = "outer.path = 'outer'\ninner = { path = 'inner', features = ['double'] }\n[package.metadata.offload]\ndependencies = ['outer']";
    let fixture = Fixture::new(
        "deep-feature",
        more,
        &gated("const VALUE: u32 = 7000000 + outer::FACTOR;"),
    );
    fixture.write(
        "outer/Cargo.toml",
        &bare_manifest("outer", "inner.path = '../inner'"),
    );
    fixture.write("outer/src/lib.rs", "#![no_std] pub use inner::FACTOR;");
    fixture.write(
        "inner/Cargo.toml",
        &bare_manifest("inner", "[features]\ndouble = []"),
    );
    fixture.write(
        "inner/src/lib.rs",
        "#![no_std] pub const FACTOR: u32 = 1 + cfg!(feature = \"double\") as u32;",
    );
    assert_mentions(&fixture.fails(BUILD), &["the feature `double` of `inner`"]);
    fixture.edit("Cargo.toml", "['outer']", "['outer', 'inner']");
    fixture.assert_stores(&fixture.succeeds("run --gpu sm_90"), 7000002);

    fixture.edit("src/main.rs", GATE, "");
    fixture.edit("Cargo.toml", "['outer', 'inner']", "[]");
    fixture.assert_stores(&fixture.succeeds("run --gpu sm_90"), 7000002);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn undefined_symbols_are_named_for_both_vendors() {
    let main =
        gated("unsafe extern \"C\" { safe fn getpid() -> u32; }").replace("VALUE", "getpid()");
    let fixture = Fixture::new("undefined", "", &main);
    for gpu in ["sm_90", "gfx942"] {
        assert_mentions(
            &fixture.fails(&format!("build --gpu {gpu}")),
            &["`getpid`", "--> src/main.rs:8:"],
        );
    }
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_listed_dependency_may_be_all_that_names_a_gpu() {
    let more = "libfast.path = 'libfast'\n[package.metadata.offload]\ndependencies = ['libfast']";
    let fixture = Fixture::new(
        "by-dependency",
        more,
        &program("const VALUE: u32 = libfast::VALUE;"),
    );
    fixture.write("libfast/Cargo.toml", &bare_manifest("libfast", ""));
    let library = r#"#![no_std] pub const VALUE: u32 = if cfg!(target_arch = "nvptx64") { 7000001 } else { 3 };"#;
    fixture.write("libfast/src/lib.rs", library);
    assert_eq!(fixture.succeeds("r --gpu sm_90").stdout, "3\n");
    assert_mentions(&fixture.images()[0].text, &["7000001"]);
}
