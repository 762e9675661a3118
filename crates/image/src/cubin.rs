//! Reads cubins.
//!
//! NVIDIA does not document the attribute sections. The numbers here are those that
//! `cuobjdump -elf` names, and the tests compare the result with the PTX that ptxas was given.

use std::collections::HashMap;

use object::elf::{SHT_SYMTAB, STT_FUNC};
use object::{Bytes, LittleEndian as LE};

use super::elf::{Elf, Section, Symbol};
use super::error::{ImageError, Result};
use super::image::is_cuda_system_call;
use super::{Architecture, Format, Image, KernelEntry, Param, Resources};

/// The bit of `st_other` that tells a kernel from a device function.
const STO_CUDA_ENTRY: u8 = 0x10;

const EIFMT_SVAL: u8 = 4;
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_REQNTID: u8 = 0x10;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_KPARAM_INFO: u8 = 0x17;
const EIATTR_REGCOUNT: u8 = 0x2f;
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;
const EICOMPAT_ATTR_CUDA_ACCELERATOR_TARGET: u8 = 0x09;

/// From sm_90 on, a kernel's shared section starts with this much for the system's own use.
const RESERVED_SHARED_BYTES: u64 = 1024;

pub(super) fn read(bytes: &[u8]) -> Result<Image<'_>> {
    let (cubin, symbols) = Cubin::parse(bytes)?;
    let kernels = symbols.iter().filter(|symbol| is_kernel(symbol));
    let needed = symbols
        .iter()
        .filter(|symbol| symbol.is_needed())
        .map(Symbol::name);
    Ok(Image {
        format: Format::Cubin,
        version: (cubin.elf.abi_version().into(), 0),
        architecture: cubin.architecture()?,
        bytes,
        kernels: kernels
            .map(|symbol| cubin.kernel(symbol))
            .collect::<Result<_>>()?,
        undefined_symbols: needed.filter(|name| !is_supplied_by_driver(name)).collect(),
        notes: Vec::new(),
    })
}

pub(super) fn resources(bytes: &[u8]) -> Result<HashMap<String, Resources>> {
    let ((cubin, symbols), mut all) = (Cubin::parse(bytes)?, HashMap::<_, Resources>::new());
    // These two have the index of a symbol, and then a count.
    for (attribute, value) in cubin.attributes(b".nv.info")? {
        let Some([symbol, count]) = value
            .as_chunks()
            .0
            .first_chunk()
            .map(|it| it.map(u32::from_le_bytes))
        else {
            continue;
        };
        let name = symbols
            .get(symbol as usize)
            .filter(|it| is_kernel(it))
            .map(Symbol::name);
        match (attribute, name) {
            (EIATTR_REGCOUNT, Some(name)) => all.entry(name).or_default().registers = Some(count),
            // All ones stand for a stack without a bound.
            (EIATTR_MIN_STACK_SIZE, Some(name)) if count != u32::MAX => {
                all.entry(name).or_default().stack_bytes = Some(count)
            }
            _ => {}
        }
    }
    Ok(all)
}

fn is_kernel(Symbol { entry, .. }: &Symbol) -> bool {
    entry.st_type() == STT_FUNC
        && entry.st_other & STO_CUDA_ENTRY != 0
        && entry.st_shndx.get(LE) != 0
}

fn is_supplied_by_driver(name: &str) -> bool {
    is_cuda_system_call(name) || name.starts_with(".nv.")
}

struct Cubin<'a> {
    elf: Elf<'a>,
    sections: HashMap<&'a [u8], &'a Section>,
    reserves_shared: bool,
}

impl<'a> Cubin<'a> {
    fn parse(bytes: &'a [u8]) -> Result<(Self, Vec<Symbol<'a>>)> {
        let elf = Elf::parse(Format::Cubin.name(), bytes)?;
        elf.check_loadable("link it with nvlink, or build it without -rdc")?;
        let sections = elf
            .sections()
            .map(|section| Ok((elf.section_name(section)?, section)));
        let symbols = elf.symbols(SHT_SYMTAB)?;
        let reserves_shared = symbols
            .iter()
            .any(|symbol| symbol.name.starts_with(b".nv.reservedSmem."));
        let cubin = Self {
            sections: sections.collect::<Result<_>>()?,
            reserves_shared,
            elf,
        };
        Ok((cubin, symbols))
    }

    fn architecture(&self) -> Result<Architecture> {
        let flags = self.elf.flags();
        let (number, flagged_exact) = match self.elf.abi_version() {
            7 => (flags & 0xff, flags & 0x800 != 0),
            8 => (flags >> 8 & 0xff, flags & 0x8 != 0),
            version => {
                let found = format!("a cubin of ELF ABI version {version}");
                return Err(ImageError::unsupported(
                    found,
                    "build it with CUDA 11 to 13, or give PTX",
                ));
            }
        };
        // CUDA 13 moved the mark of an `a` target from the flags to an attribute.
        let exact = flagged_exact
            || self
                .attributes(b".nv.compat")?
                .iter()
                .any(|&(attribute, value)| {
                    attribute == EICOMPAT_ATTR_CUDA_ACCELERATOR_TARGET && value.first() == Some(&1)
                });
        let name = format!("sm_{number}{}", if exact { "a" } else { "" });
        name.parse().map_err(|_| {
            self.elf
                .malformed(format!("there is no architecture {name}"))
        })
    }

    fn kernel(&self, symbol: &Symbol) -> Result<KernelEntry> {
        let mut kernel = KernelEntry {
            name: symbol.name(),
            static_shared_bytes: self.static_shared_bytes(symbol.name),
            ..KernelEntry::default()
        };
        let invalid = |what| {
            self.elf
                .malformed(format!("the kernel {:?} has {what}", symbol.name()))
        };
        let info = [b".nv.info.", symbol.name].concat();
        if !self.sections.contains_key(&*info) {
            return Err(invalid("no .nv.info section"));
        }

        let mut params = Vec::new();
        for (attribute, value) in self.attributes(&info)? {
            let words =
                || three_words(value).ok_or_else(|| invalid("an attribute that is too short"));
            match attribute {
                EIATTR_KPARAM_INFO => params.push(param(words()?, |word| word >> 18)),
                EIATTR_KPARAM_INFO_V2 => params.push(param(words()?, |word| word & 0xffff)),
                EIATTR_MAX_THREADS => kernel.limit_threads(words()?),
                EIATTR_REQNTID => kernel.require_threads(words()?),
                _ => {}
            }
        }
        params.sort_unstable_by_key(|&(ordinal, _)| ordinal);
        if !params
            .iter()
            .map(|&(ordinal, _)| ordinal)
            .eq(0..params.len())
        {
            return Err(invalid("a gap in its parameter list"));
        }
        kernel.params = params.into_iter().map(|(_, param)| param).collect();
        Ok(kernel)
    }

    fn static_shared_bytes(&self, kernel: &[u8]) -> u32 {
        let section = self.sections.get(&*[b".nv.shared.", kernel].concat());
        let mut size = section.map_or(0, |section| section.sh_size.get(LE));
        if self.reserves_shared {
            size = size.saturating_sub(RESERVED_SHARED_BYTES);
        }
        size.try_into().unwrap_or(u32::MAX)
    }

    /// Each record is a format, an attribute and 16 bits: the value, or the length of one that follows.
    fn attributes(&self, section: &[u8]) -> Result<Vec<(u8, &'a [u8])>> {
        let Some(section) = self.sections.get(section) else {
            return Ok(Vec::new());
        };
        let mut records = Bytes(self.elf.section_data(section)?);
        let cut_short = |()| self.elf.malformed("an attribute runs past its section");
        let mut attributes = Vec::new();
        while !records.is_empty() {
            let head = records.read_slice::<u8>(4).map_err(cut_short)?;
            let value = match *head {
                [EIFMT_SVAL, _, low, high] => records
                    .read_slice(u16::from_le_bytes([low, high]).into())
                    .map_err(cut_short)?,
                _ => &head[2..],
            };
            attributes.push((head[1], value));
        }
        Ok(attributes)
    }
}

fn three_words(value: &[u8]) -> Option<[u32; 3]> {
    Some(value.as_chunks().0.first_chunk()?.map(u32::from_le_bytes))
}

/// A parameter and its position. The two forms differ in which bits of the last word hold the size.
fn param([_, place, last]: [u32; 3], size_in: fn(u32) -> u32) -> (usize, Param) {
    let (ordinal, offset) = (place & 0xffff, place >> 16);
    (
        ordinal as usize,
        Param {
            offset: offset as usize,
            size: size_in(last) as usize,
        },
    )
}
