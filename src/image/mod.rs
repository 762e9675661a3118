//! What PTX, cubins, AMD code objects and LLVM's offload containers hold.

mod architecture;
mod kernel;

pub use architecture::{Architecture, ParseArchitectureError, Vendor};
pub use kernel::{Behaviour, KernelEntry, Param};
