//! What each thread of a kernel takes of a GPU.

use std::collections::HashMap;

use crate::error::Result;
use crate::{Format, Image, code_object, cubin};

/// Each is `None` where the image or the log does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// On AMD, the vector registers.
    pub registers: Option<u32>,
    /// AMD's, which a warp has in common.
    pub scalar_registers: Option<u32>,
    /// Without what recursion or a call through a pointer may add.
    pub stack_bytes: Option<u32>,
    /// NVIDIA counts the bytes of the instructions that store a register on the stack.
    pub spill_bytes: Option<u32>,
    /// AMD counts the registers.
    pub spilled_registers: Option<u32>,
}

impl Resources {
    /// By kernel. PTX says nothing until it is compiled.
    ///
    /// # Errors
    ///
    /// If the parts of the image that say this are damaged.
    pub fn of(image: &Image<'_>) -> Result<HashMap<String, Self>> {
        match image.format() {
            Format::Ptx => Ok(HashMap::new()),
            Format::Cubin => cubin::resources(image.bytes()),
            Format::CodeObject => code_object::resources(image.bytes()),
        }
    }
}
