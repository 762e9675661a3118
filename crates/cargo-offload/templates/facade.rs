//! What `offload_rt` names in code that is compiled for a GPU.
#![no_std]

pub use offload_rt_kernel::__private;
pub use offload_rt_macros::kernels;

pub mod kernel {
    pub use offload_rt_kernel::kernel::*;
    pub use offload_rt_macros::{Plain, offload_kernel};
}
