//! Reads what a shared library exports and needs, without running any of it.

use std::fs::{self, File};
use std::path::Path;

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};
use object::read::{ReadCache, ReadRef, StringTable};
use object::{Endianness, SectionIndex};

use super::refusal::Refusal;

/// The `e_machine` of libraries that this process can load.
pub(super) const MACHINE: u16 = if cfg!(target_arch = "x86_64") {
    elf::EM_X86_64
} else if cfg!(target_arch = "aarch64") {
    elf::EM_AARCH64
} else {
    elf::EM_NONE
};

const DAMAGED: Refusal = Refusal::WrongFormat("is damaged or cut short");

/// The parts of a library's dynamic tables that identify a liboffload.
#[derive(Default)]
pub(super) struct Summary {
    pub soname: Option<String>,
    /// The names under which it asks for other libraries.
    pub needed: Vec<String>,
    /// Its `ol*` functions, without their `WithCodeLoc` twins.
    pub functions: Vec<String>,
}

impl Summary {
    pub fn llvm(&self) -> Option<&String> {
        self.needed.iter().find(|it| it.starts_with("libLLVM.so"))
    }
}

pub(super) fn read(path: &Path) -> Result<Summary, Refusal> {
    let unreadable = |error: std::io::Error| Refusal::Unreadable(error.to_string());
    // Opening a pipe would block.
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err(Refusal::WrongFormat("is not a regular file"));
    }
    let file = &ReadCache::new(File::open(path).map_err(unreadable)?);
    summarise(header(file)?, file).ok_or(DAMAGED)
}

fn header<'a>(file: impl ReadRef<'a>) -> Result<&'a FileHeader64<Endianness>, Refusal> {
    let wrong = |what| Err(Refusal::WrongFormat(what));
    match file.read_bytes_at(0, 5) {
        Ok([0x7f, b'E', b'L', b'F', elf::ELFCLASS64]) => {}
        Ok([0x7f, b'E', b'L', b'F', _]) => {
            return wrong("is a 32-bit file; a 64-bit library is needed");
        }
        _ => return wrong("is not a shared library: it is no ELF file"),
    }
    let header = FileHeader64::parse(file).map_err(|_| DAMAGED)?;
    let endian = header.endian().map_err(|_| DAMAGED)?;
    if header.e_machine(endian) != MACHINE {
        return wrong("is built for another processor");
    }
    if header.e_type(endian) != elf::ET_DYN {
        return wrong("is an ELF file, but not a shared library");
    }
    Ok(header)
}

/// The section table ends the file, so this also catches the cut files on which `dlopen` crashes.
fn summarise<'a>(header: &FileHeader64<Endianness>, file: impl ReadRef<'a>) -> Option<Summary> {
    let endian = header.endian().ok()?;
    let sections = header.section_headers(endian, file).ok()?;
    let of_type = |wanted| {
        sections
            .iter()
            .find(|section| section.sh_type(endian) == wanted)
    };
    let (symbols, dynamic) = (of_type(elf::SHT_DYNSYM)?, of_type(elf::SHT_DYNAMIC)?);
    let SectionIndex(strings) = symbols.link(endian);
    // One read for all the names, where the file's own string table would make one for each.
    let strings = sections.get(strings)?.data(endian, file).ok()?;
    let strings = StringTable::new(strings, 0, strings.len() as u64);

    let mut summary = Summary::default();
    for entry in dynamic
        .data_as_array::<elf::Dyn64<_>, _>(endian, file)
        .ok()?
    {
        let name =
            || Some(String::from_utf8_lossy(entry.string(endian, strings).ok()?).into_owned());
        match entry.tag32(endian) {
            Some(elf::DT_SONAME) => summary.soname = name(),
            Some(elf::DT_NEEDED) => summary.needed.push(name()?),
            _ => {}
        }
    }
    for symbol in symbols
        .data_as_array::<elf::Sym64<_>, _>(endian, file)
        .ok()?
    {
        let name = symbol.name(endian, strings).ok()?;
        if is_offload_function(name) && !symbol.is_undefined(endian) {
            summary
                .functions
                .push(String::from_utf8_lossy(name).into_owned());
        }
    }
    Some(summary)
}

fn is_offload_function(name: &[u8]) -> bool {
    matches!(name, [b'o', b'l', b'A'..=b'Z', ..]) && !name.ends_with(b"WithCodeLoc")
}
