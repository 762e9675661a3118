#[offload_rt::kernel::offload_kernel] // error: must_be_inside_a_kernels_module
fn stray() {}

#[offload_rt::kernels]
fn function() {} // error: goes on an inline module
