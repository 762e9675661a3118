//! What PTX, cubins, AMD code objects and LLVM's offload containers hold.
//!
//! ```
//! use offload_rt_image::{self as image, Param};
//!
//! let ptx = "
//!     .version 7.0
//!     .target sm_70
//!     .address_size 64
//!     .visible .entry scale(.param .f32 factor, .param .u64 data) { ret; }";
//! let images = image::read(ptx.as_bytes())?;
//!
//! let image = image::best_for(&images, &"sm_90".parse()?).expect("later GPUs run this PTX");
//! let scale = &image.kernels()[0];
//! assert_eq!(scale.name, "scale");
//! assert_eq!(scale.params[1], Param { offset: 8, size: 8 });
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Limits
//!
//! The readers take any bytes: they do not panic, and need time and memory in proportion to their
//! input. They refuse more than [`MAX_BYTES`] at once, more than 8 MiB of metadata in a code
//! object, and a kernel with more than 1 MiB of parameters. They read declarations and do not
//! validate machine code, so a driver may still refuse an image that they accept.

#![forbid(unsafe_code)]

mod architecture;
mod bare;
mod budget;
mod code_object;
mod container;
mod cubin;
mod elf;
mod error;
mod file;
mod format;
mod image;
mod kernel;
pub mod layout;
mod matching;
pub mod notes;
pub mod ptx;
mod resources;

pub use architecture::{Architecture, ParseArchitectureError, Vendor};
pub use bare::Entry;
pub use code_object::fix_stacks;
pub use container::write_container;
pub use error::ImageError;
pub use file::{find_embedded, list, read};
pub use format::Format;
pub use image::{Image, MAX_BYTES, is_cuda_system_call};
pub use kernel::{Behaviour, KernelEntry, Param, Resources};
pub use matching::best_for;
