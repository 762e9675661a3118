//! A stand-in for AMD's `libhsa-runtime64.so.1`: as much of the HSA runtime as liboffload and
//! offload-rt call. See README.md in the parent folder.

#![cfg(target_os = "linux")]

mod agent;
mod code_object;
mod dispatch;
mod executable;
mod memory;
mod queue;
mod signal;
mod status;

use stand_in_common::{Status, control, not_modelled, read_variables_on_load};

read_variables_on_load!("OFFLOAD_STAND_IN_HSA");

/// What every entry point that returns a status goes through.
fn call(function: &'static str, body: impl FnOnce() -> Result<(), Status>) -> Status {
    let usual_failure = match function {
        "hsa_amd_memory_pool_allocate" | "hsa_amd_memory_lock" => status::OUT_OF_RESOURCES,
        _ => status::ERROR,
    };
    let result = control::enter(function, usual_failure).and_then(|()| match function {
        "hsa_init" => body(),
        _ => agent::require_init().and_then(|()| body()),
    });
    result.err().unwrap_or(status::SUCCESS)
}

not_modelled!(
    hsa_amd_profiling_get_dispatch_time,
    hsa_amd_vmem_address_free,
    hsa_amd_vmem_address_reserve,
    hsa_amd_vmem_handle_create,
    hsa_amd_vmem_handle_release,
    hsa_amd_vmem_map,
    hsa_amd_vmem_set_access,
    hsa_amd_vmem_unmap,
    hsa_executable_iterate_symbols,
    hsa_memory_copy,
    hsa_signal_create,
    hsa_code_object_deserialize,
    hsa_code_object_destroy,
    hsa_executable_create,
    hsa_executable_load_code_object,
);
