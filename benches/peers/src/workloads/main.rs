//! Work through rustc's intrinsic. One source and one device code are linked to both runtimes.
//!
//! Each argument names a workload. Its result is checked, and its seconds for a call are printed.

#![cfg_attr(
    offload_intrinsic,
    feature(core_intrinsics, abi_gpu_kernel),
    allow(internal_features, unused_features)
)]
#![cfg_attr(target_arch = "nvptx64", feature(stdarch_nvptx), no_std, no_main)]

#[cfg(not(target_arch = "nvptx64"))]
mod host;
mod kernels;
#[cfg(libomptarget)]
mod libomptarget;
#[cfg(not(any(libomptarget, target_arch = "nvptx64")))]
mod safe;
#[cfg(not(target_arch = "nvptx64"))]
#[path = "../timing.rs"]
mod timing;

#[cfg(not(target_arch = "nvptx64"))]
fn main() {
    for name in std::env::args().skip(1) {
        println!("{name} {}", host::run(&name));
    }
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::intrinsics::abort()
}
