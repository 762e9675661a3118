//! LLVM's disassembler for AMD.

use std::ffi::CStr;

use super::ffi::c_text;
use super::handles::Opaque;

pub(crate) struct Disassembler(Opaque);

impl Disassembler {
    pub fn new(triple: &str, processor: &str) -> Option<Self> {
        call!(LLVMInitializeAMDGPUDisassembler());
        let made = call!(LLVMCreateDisasmCPU(
            &c_text(triple) => &CStr, &c_text(processor) => &CStr, None => Option<Opaque>, 0 => u32, None => Option<Opaque>, None => Option<Opaque>
        ) -> Option<Opaque>);
        made.map(Self)
    }

    /// The first instruction, and its bytes.
    pub fn read(&self, code: &[u8], address: u64) -> Option<(String, usize)> {
        let mut line = [0; 512];
        let len = call!(LLVMDisasmInstruction(
            self.0 => Opaque, code => &[u8], code.len() as u64 => u64, address => u64, line.as_mut_ptr() => *mut u8, line.len() => usize
        ) -> usize);
        let text = CStr::from_bytes_until_nul(&line).ok()?.to_string_lossy();
        (len > 0).then(|| (text.into(), len))
    }
}
