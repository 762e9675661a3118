//! The part of LLVM's C API that the stages use.
//!
//! Handles are plain pointers. One is good until its object is erased or linked away, and the compiler cannot check
//! that, so LLVM runs in a process of its own, whose end also frees everything.

#![allow(unsafe_code)]

#[macro_use]
mod ffi;

mod builder;
mod debug;
mod disassembler;
mod handles;
mod line_table;
mod module;
mod value;

use std::ffi::c_char;
use std::path::Path;

use anyhow::Result;

pub(crate) use self::builder::Builder;
pub(crate) use self::debug::{Kind, Tag};
pub(crate) use self::disassembler::Disassembler;
use self::ffi::c_text;
pub(crate) use self::handles::{
    Block, Context, DataLayout, Machine, Metadata, Module, Type, Value,
};
pub(crate) use self::line_table::LineTable;
pub(crate) use self::value::{FUNCTION, FloatFlags, Linkage, Opcode, Ordering, RESULT};

/// Opens the library, with these of LLVM's own options.
pub(crate) fn start(library: &Path, options: &[&str]) -> Result<()> {
    ffi::open(library)?;
    for target in ["NVPTX", "AMDGPU"] {
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
            // SAFETY: these take nothing and return nothing.
            unsafe {
                ffi::function::<unsafe extern "C" fn()>(&format!("LLVMInitialize{target}{part}"))()
            };
        }
    }
    call!(LLVMInitializeAMDGPUAsmParser());
    let options: Vec<_> = ["offload-rt"]
        .iter()
        .chain(options)
        .map(|option| c_text(option))
        .collect();
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    call!(LLVMParseCommandLineOptions(pointers.len() as u32 => u32, &pointers => &[*const c_char], c"" => &std::ffi::CStr));
    Ok(())
}
