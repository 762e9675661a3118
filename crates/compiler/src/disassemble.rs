//! Turns an AMD code object back into text.

use std::fmt::Write;

use anyhow::{Context, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use offload_rt_image::Vendor;

use crate::job::Listing;
use crate::llvm::{self, Disassembler};
use crate::toolchain::Llvm;

pub(crate) fn run(llvm: &Llvm, listing: &Listing) -> Result<String> {
    llvm::start(&llvm.library, &[])?;
    let disassembler =
        Disassembler::new(Vendor::Amd.triple(), &listing.processor).with_context(|| {
            format!(
                "this toolchain's LLVM cannot disassemble {}",
                listing.processor
            )
        })?;
    let file = ElfFile64::<LittleEndian>::parse(&*listing.code_object)?;
    let mut functions: Vec<_> = file.symbols().chain(file.dynamic_symbols()).collect();
    functions.retain(|it| it.kind() == SymbolKind::Text && it.size() > 0);
    functions.sort_by_key(ObjectSymbol::address);
    functions.dedup_by_key(|it| it.address());
    let mut text = String::new();
    for function in functions {
        let (name, start) = (function.name()?, function.address());
        if listing.skipped.iter().any(|it| it == name) {
            continue;
        }
        let section = file.section_by_index(
            function
                .section_index()
                .context("a function has no section")?,
        )?;
        let code = section
            .data_range(start, function.size())?
            .context("a function lies outside its section")?;
        writeln!(text, "\n{}:", name.escape_debug())?;
        let mut offset = 0;
        while offset < code.len() {
            let address = start + offset as u64;
            // Every instruction has a multiple of four bytes.
            let (line, len) = disassembler
                .read(&code[offset..], address)
                .unwrap_or(("(unknown)".into(), 4));
            writeln!(text, "{address:8x}  {}", line.trim())?;
            offset += len;
        }
    }
    Ok(text)
}
