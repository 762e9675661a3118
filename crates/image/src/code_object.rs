//! Reads AMDHSA code objects, as LLVM's "User Guide for AMDGPU Backend" describes them.

use std::collections::HashMap;

use object::elf::SHT_DYNSYM;
use rmpv::ValueRef;

use super::elf::{Elf, Symbol};
use super::error::{ImageError, Result};
use super::ptx::StackSize;
use super::{Architecture, Format, Image, KernelEntry, Param, Resources};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;

/// Decoded metadata is many times the size of its encoding. This is room for thousands of kernels.
const MAX_METADATA_BYTES: usize = 8 << 20;
/// rmpv counts two or three for each level of nesting, and the metadata has five levels.
const MAX_METADATA_DEPTH: usize = 32;

/// The processors by `EF_AMDGPU_MACH`, from 0x20 on. A dash stands for a number that is not in use.
const PROCESSORS: &str = "\
    gfx600 gfx601 gfx700 gfx701 gfx702 gfx703 gfx704 - \
    gfx801 gfx802 gfx803 gfx810 gfx900 gfx902 gfx904 gfx906 \
    gfx908 gfx909 gfx90c gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 \
    gfx1032 gfx1033 gfx602 gfx705 gfx805 gfx1035 gfx1034 gfx90a \
    - gfx1100 gfx1013 gfx1150 gfx1103 gfx1036 gfx1101 gfx1102 \
    gfx1200 gfx1250 gfx1151 - gfx942 - gfx1201 gfx950 \
    gfx1310 gfx9-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx1152 - gfx1154 \
    gfx1153 gfx12-generic gfx1251 gfx12-5-generic gfx1172 gfx1170 gfx1171 gfx9-4-generic \
    - - gfx11-7-generic gfx13-generic";

// In a kernel descriptor, which the HSA runtime reads in place of the metadata.
const STACK_BYTES_FIELD: usize = 4;
const PROPERTIES_FIELD: usize = 56;
const USES_DYNAMIC_STACK: u32 = 1 << 11;

pub(super) fn read(bytes: &[u8]) -> Result<Image<'_>> {
    let elf = Elf::parse(Format::CodeObject.name(), bytes)?;
    elf.check_loadable("link it with `ld.lld -shared`, or build it without -c and -fgpu-rdc")?;
    let version = version(&elf)?;
    let metadata = metadata(&elf)?;

    let described = metadata
        .iter()
        .filter_map(|note| array(note, "amdhsa.kernels"))
        .flatten();
    let kernels = described.map(|description| {
        kernel(description).ok_or_else(|| {
            let name = string(description, ".name").unwrap_or_default();
            elf.malformed(format!("the metadata of the kernel {name:?} is incomplete"))
        })
    });
    let symbols = elf.symbols(SHT_DYNSYM)?;
    Ok(Image {
        format: Format::CodeObject,
        version: (version, 0),
        architecture: architecture(&elf, &metadata)?,
        bytes,
        kernels: kernels.collect::<Result<_>>()?,
        undefined_symbols: symbols
            .iter()
            .filter(|symbol| symbol.is_needed())
            .map(Symbol::name)
            .collect(),
        notes: Vec::new(),
    })
}

pub(super) fn resources(bytes: &[u8]) -> Result<HashMap<String, Resources>> {
    let metadata = metadata(&Elf::parse(Format::CodeObject.name(), bytes)?)?;
    let read = |description: &ValueRef| {
        let count = |key| field(description, key).and_then(number);
        let spills = count(".vgpr_spill_count").zip(count(".sgpr_spill_count"));
        let resources = Resources {
            registers: count(".vgpr_count"),
            scalar_registers: count(".sgpr_count"),
            stack_bytes: count(".private_segment_fixed_size"),
            spill_bytes: None,
            spilled_registers: spills.map(|(vector, scalar)| vector.saturating_add(scalar)),
        };
        Some((kernel(description)?.name, resources))
    };
    let lists = metadata
        .iter()
        .filter_map(|note| array(note, "amdhsa.kernels"));
    Ok(lists.flatten().filter_map(read).collect())
}

/// A copy of a code object in which each kernel whose stack has no bound may use its frames and `extra` bytes more.
/// Also gives the stacks of those kernels.
///
/// A thread can pass that limit by two frames before its next check, so it gets room for those too, up to `most` in all.
pub fn fix_stacks(
    bytes: &[u8],
    extra: u32,
    most: u32,
) -> Result<(Vec<u8>, HashMap<String, StackSize>)> {
    let elf = Elf::parse(Format::CodeObject.name(), bytes)?;
    let (mut fixed, mut stacks) = (bytes.to_vec(), HashMap::new());
    for symbol in elf.symbols(SHT_DYNSYM)? {
        let Some(kernel) = symbol.name().strip_suffix(".kd").map(String::from) else {
            continue;
        };
        let descriptor = elf.offset_of(&symbol).and_then(|at| fixed.get_mut(at..));
        let Some((words, _)) = descriptor
            .and_then(|rest| rest.get_mut(..PROPERTIES_FIELD + 4))
            .map(<[u8]>::as_chunks_mut)
        else {
            return Err(elf.malformed(format!("the descriptor of {kernel:?} is not in the file")));
        };
        let [stack, properties] = [STACK_BYTES_FIELD, PROPERTIES_FIELD].map(|field| field / 4);
        let [frames, flags] = [stack, properties].map(|word| u32::from_le_bytes(words[word]));
        if flags & USES_DYNAMIC_STACK != 0 {
            let limit = frames.saturating_add(extra);
            let total = limit
                .saturating_add(frames.saturating_mul(2))
                .min(most)
                .max(limit);
            words[stack] = total.to_le_bytes();
            words[properties] = (flags & !USES_DYNAMIC_STACK).to_le_bytes();
            let (bytes, floor) = (total.into(), Some(limit.into()));
            stacks.insert(kernel, StackSize { bytes, floor });
        }
    }
    Ok((fixed, stacks))
}

fn version(elf: &Elf) -> Result<u32> {
    if elf.os_abi() != ELFOSABI_AMDGPU_HSA {
        let found = "AMD code for a runtime other than HSA";
        return Err(ImageError::unsupported(
            found,
            "build it for the target amdgcn-amd-amdhsa",
        ));
    }
    match u32::from(elf.abi_version()) + 2 {
        version @ 4..=6 => Ok(version),
        version => Err(ImageError::unsupported(
            format!("a code object of version {version}"),
            "build it with -mcode-object-version=5 or 6",
        )),
    }
}

/// There is one note for each object file that was linked in.
fn metadata<'a>(elf: &Elf<'a>) -> Result<Vec<ValueRef<'a>>> {
    let notes = elf.notes(b"AMDGPU", NT_AMDGPU_METADATA)?;
    if notes.is_empty() {
        return Err(elf.malformed("it has no metadata note"));
    }
    let size = notes.iter().map(|note| note.len()).sum();
    ImageError::check_size("the code object's metadata", size, MAX_METADATA_BYTES)?;
    let decode = |mut note| {
        rmpv::decode::read_value_ref_with_max_depth(&mut note, MAX_METADATA_DEPTH)
            .map_err(|error| elf.malformed(format!("its metadata does not decode ({error})")))
    };
    notes.into_iter().map(decode).collect()
}

fn architecture(elf: &Elf, metadata: &[ValueRef]) -> Result<Architecture> {
    let flags = elf.flags();
    let machine = flags as usize & 0xff;
    let listed = machine
        .checked_sub(0x20)
        .and_then(|index| PROCESSORS.split(' ').nth(index));
    // Assembly kernels often leave the target out of their metadata, but it covers newer processors.
    let named = || {
        let target = metadata
            .iter()
            .find_map(|note| string(note, "amdhsa.target"))?;
        target.split_once("--")?.1.split(':').next()
    };
    let processor = listed
        .filter(|&name| name != "-")
        .or_else(named)
        .unwrap_or_default();

    // Two bits each: unsupported, either, off, on.
    let sramecc = ["", "", ":sramecc-", ":sramecc+"][flags as usize >> 10 & 3];
    let xnack = ["", "", ":xnack-", ":xnack+"][flags as usize >> 8 & 3];
    Architecture::amd(&format!("{processor}{sramecc}{xnack}")).ok_or_else(|| {
        let found = format!("a code object for the unknown processor {machine:#x}");
        ImageError::unsupported(found, "build it for the GPU's own name, such as gfx942")
    })
}

fn kernel(description: &ValueRef) -> Option<KernelEntry> {
    let mut kernel = KernelEntry {
        // liboffload finds a kernel by appending `.kd`, so the symbol counts and `.name` does not.
        name: string(description, ".symbol")?
            .strip_suffix(".kd")?
            .to_owned(),
        static_shared_bytes: number(field(description, ".group_segment_fixed_size")?)?,
        max_threads: field(description, ".max_flat_workgroup_size").and_then(number),
        ..KernelEntry::default()
    };
    for argument in array(description, ".args").unwrap_or_default() {
        if !string(argument, ".value_kind")?.starts_with("hidden_") {
            let offset = number(field(argument, ".offset")?)? as usize;
            let size = number(field(argument, ".size")?)? as usize;
            kernel.params.push(Param { offset, size });
        }
    }
    if let Some([x, y, z]) = array(description, ".reqd_workgroup_size") {
        let shape = [number(x)?, number(y)?, number(z)?];
        if shape != [0; 3] {
            kernel.require_threads(shape);
        }
    }
    Some(kernel)
}

fn field<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> Option<&'v ValueRef<'a>> {
    let ValueRef::Map(fields) = map else {
        return None;
    };
    let (_, value) = fields.iter().find(|(name, _)| text(name) == Some(key))?;
    Some(value)
}

fn array<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> Option<&'v [ValueRef<'a>]> {
    match field(map, key)? {
        ValueRef::Array(items) => Some(items),
        _ => None,
    }
}

fn string<'v>(map: &'v ValueRef, key: &str) -> Option<&'v str> {
    text(field(map, key)?)
}

fn text<'v>(value: &'v ValueRef) -> Option<&'v str> {
    match value {
        ValueRef::String(text) => text.as_str(),
        _ => None,
    }
}

fn number(value: &ValueRef) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
