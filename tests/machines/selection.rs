//! Which device a program gets, and what it is told.

use crate::child::{Child, Run, child};
use crate::kernels::add;
use crate::stand_in::StandIn;
use crate::{foreign, llvm};

/// Launches twice on the default device, and prints it or the error.
fn launcher() -> Child {
    child(|| match offload_rt::Device::current() {
        Ok(_) => {
            let (device, mut y) = (foreign::device(), [1]);
            (0..2).for_each(|_| add(&[2], &mut y).unwrap());
            assert_eq!(y, [5]);
            println!("ran on {device}");
        }
        Err(error) => println!("error: {error}"),
    })
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn the_variable_chooses_as_users_type_it() {
    let child = launcher();
    let llvm = llvm();
    let machine = [StandIn::cuda().gpus(2), StandIn::hsa()];
    let cases = [
        ("", "ran on GPU 0 (NVIDIA"),
        ("GPU", "ran on GPU 0 (NVIDIA"),
        (" Cuda ", "ran on GPU 0 (NVIDIA"),
        ("amdgpu\r\n", "ran on GPU 2 (AMD"),
        ("1", "ran on GPU 1 (NVIDIA"),
        ("3", "ran on the CPU device"),
        ("cpu", "ran on the CPU device"),
        (
            "4",
            "error: no device for OFFLOAD_RT_DEVICE=4: there are 3 usable GPUs",
        ),
        ("-1", "error: OFFLOAD_RT_DEVICE: \"-1\" is not cpu, gpu"),
    ];
    for (value, expected) in cases {
        child
            .on(&llvm, &machine)
            .env("OFFLOAD_RT_DEVICE", value)
            .run()
            .has(expected)
            .lacks("offload-rt:");
    }
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn each_local_rank_takes_its_own_gpu() {
    let child = launcher();
    let llvm = llvm();
    let on = |variables: &[(&str, &str)]| {
        child
            .on(&llvm, &[StandIn::cuda().gpus(3)])
            .envs(variables.iter().copied())
            .run()
    };
    on(&[("SLURM_LOCALID", "2")]).has("ran on GPU 2");
    on(&[("SLURM_LOCALID", "0"), ("OMPI_COMM_WORLD_LOCAL_RANK", "4")]).has("ran on GPU 1");
    on(&[("SLURM_LOCALID", "2"), ("OFFLOAD_RT_DEVICE", "gpu")]).has("ran on GPU 2");
    on(&[("SLURM_LOCALID", "2"), ("OFFLOAD_RT_DEVICE", "0")]).has("ran on GPU 0");
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn a_gpu_without_an_image_is_explained_once_and_passed_over() {
    let child = launcher();
    let llvm = llvm();
    let old = StandIn::cuda().architecture("sm_80");
    let output = child.on(&llvm, std::slice::from_ref(&old)).run();
    output
        .has("ran on the CPU device")
        .has("is sm_80, but the device code is for gfx1100")
        .has("--gpu sm_80");
    assert_eq!(output.0.matches("running on the CPU").count(), 1);

    child
        .on(&llvm, &[old.clone(), StandIn::hsa()])
        .run()
        .has("ran on GPU 1 (AMD")
        .lacks("offload-rt:");
    let asked = child
        .on(&llvm, &[old])
        .env("OFFLOAD_RT_DEVICE", "gpu")
        .output()
        .unwrap();
    assert!(
        !asked.status.success() && String::from_utf8_lossy(&asked.stderr).contains("--gpu sm_80")
    );
}

#[test]
#[ignore = "needs a machine with no GPU software"]
fn on_a_bare_machine_a_gpu_without_a_library_is_explained_and_never_replaced_on_request() {
    let child = launcher();
    llvm();
    crate::tools::needs(
        offload_rt::raw::library().is_err(),
        "a machine without a liboffload of its own",
    );
    let bare = |device| {
        StandIn::cuda()
            .apply(&mut child.bare())
            .env("OFFLOAD_RT_DEVICE", device)
            .run()
    };
    bare("")
        .has("ran on the CPU device")
        .has("cargo offload setup");
    bare("gpu")
        .has("error: no device for OFFLOAD_RT_DEVICE=gpu")
        .has("cargo offload setup");
    bare("0").has("error: no device for OFFLOAD_RT_DEVICE=0");
}

#[test]
fn overrides_that_cannot_be_honoured_are_errors_without_a_gpu_too() {
    let child = launcher();
    child
        .bare()
        .env("OFFLOAD_RT_LIBRARY", "/no/such/library")
        .run()
        .has("error: OFFLOAD_RT_LIBRARY");
    child
        .bare()
        .env("OFFLOAD_RT_IMAGE", "/no/such/image")
        .run()
        .has("error: OFFLOAD_RT_IMAGE: /no/such/image");
    child
        .bare()
        .env("OFFLOAD_RT_IMAGE", "/dev/zero")
        .run()
        .has("error: OFFLOAD_RT_IMAGE: /dev/zero");
    let mut no_gpu = child.bare();
    no_gpu
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("OFFLOAD_RT_DEVICE", "cuda");
    no_gpu
        .run()
        .has("error: no device for OFFLOAD_RT_DEVICE=cuda");
}
