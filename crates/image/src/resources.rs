//! Reads what each thread of a kernel takes of a GPU.

use std::collections::HashMap;

use crate::error::Result;
use crate::{Format, Image, Resources, code_object, cubin};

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
