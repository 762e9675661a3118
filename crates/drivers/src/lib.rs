//! Asks the vendors' own libraries for what liboffload lacks: facts about GPUs, stacks, and compiling PTX.
//!
//! No work goes to a GPU through these. Programs reach this crate through offload-rt.

#![deny(unsafe_code)]

#[macro_use]
mod ffi;

mod cubin_cache;
pub mod cuda;
mod environment;
mod facts;
pub mod hsa;
mod ptx_compiler;
mod whole_program;

pub use environment::with_variables;
pub use facts::Facts;
pub use ptx_compiler::compiler_log;
pub use whole_program::{CompileError, Cubin, PtxJob};
