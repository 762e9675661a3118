//! Compiles the kernels in a Rust program's own bitcode for NVIDIA and AMD GPUs, with the toolchain's LLVM.
//!
//! `pipeline.rs` lists the stages, and each has a file. The crate knows nothing of cargo. It serves `cargo offload`,
//! and its interface changes with that.

#![deny(unsafe_code)]

mod archive;
mod assembly;
mod check;
mod constant;
mod converge;
mod definition;
mod disassemble;
mod entry;
mod fast_math;
mod features;
mod formatting;
mod gather;
mod graph;
mod image;
mod inline;
mod job;
mod kernel;
mod lines;
mod llvm;
mod messages;
mod names;
mod neutral;
mod panics;
mod pipeline;
mod process;
mod refusal;
mod retarget;
mod single_pass;
mod sources;
mod stand_in;
mod statics;
mod substitute;
mod toolchain;
mod types;
mod unroll;

pub use archive::{exports, may_have_kernels};
pub use job::{Job, Kernel, Output, Place, Problem, Problems, Static};
pub use process::{Compiler, SERVE, serve};
pub use toolchain::Llvm;
