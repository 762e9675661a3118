//! Machines that the stand-in drivers make up: several GPUs, both vendors, and failing calls.
//!
//! Each test starts children on the real liboffload. They need `cargo offload test` with the
//! architectures of `scripts/test`.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

include!("../support/all.rs");

#[path = "../implicit/calls.rs"]
#[allow(dead_code, reason = "the implicit runtime's own tests use the rest")]
mod calls;

mod amd;
mod faults;
mod logs;
mod nvidia;
mod pools;
mod selection;
mod several;
mod staging;
mod stalls;

use std::sync::LazyLock;
use std::{env, fs};

use offload_rt::image::{self, Image};

fn own_images() -> Vec<Image<'static>> {
    static PROGRAM: LazyLock<Vec<u8>> =
        LazyLock::new(|| fs::read(env::current_exe().unwrap()).unwrap());
    image::find_embedded(&PROGRAM).unwrap()
}

/// LLVM 22, for a program that has images for all the architectures that the tests use.
fn llvm() -> tools::Llvm {
    let images = own_images();
    let has = |name: &&str| {
        images
            .iter()
            .any(|image| image.architecture().processor() == *name)
    };
    let has_all = ["sm_90", "gfx90a", "gfx942", "gfx1100"].iter().all(has);
    tools::needs(
        has_all,
        "`cargo offload test --gpu sm_90,gfx90a,gfx942,gfx1100`",
    );
    tools::llvm(22)
}

/// Every supported release, for such a program.
fn llvms() -> [tools::Llvm; 3] {
    llvm();
    tools::llvms()
}

/// All devices, with twins for their kernels.
fn devices() -> Vec<offload_rt::Device> {
    foreign::device();
    offload_rt::Device::all().unwrap()
}
