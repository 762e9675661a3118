//! Reads and writes LLVM's offload container (`llvm/Object/OffloadBinary.h`).
//!
//! All numbers are little-endian, and offsets count from the start of the container.
//!
//! | part | fields |
//! |---|---|
//! | header | magic, `u32` version, size, offset of the entries, size of the entry (1) or their count (2) |
//! | entry | `u16` image kind, `u16` producer, `u32` flags, offset and count of the notes, offset and size of the image |
//! | note | offsets of the key and the value, and in version 2 the value's size |

use std::collections::HashSet;
use std::ffi::CStr;

use super::bare::{Entry, read_bare};
use super::budget::Budget;
use super::error::{ImageError, Result};
use super::{Format, Image, MAX_BYTES};

pub(super) const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const FORMAT: &str = "offload container";
const HEADER_BYTES: usize = 32;
const ENTRY_BYTES: usize = 40;
const ALIGNMENT: usize = 8;
const PRODUCER_OPENMP: u16 = 1;
/// The flag of a version 2 entry that has notes and no image.
const NOTES_ONLY: u64 = 1;

/// Reads containers laid end to end, with any zeros that a linker put between them.
pub(super) fn read_all(mut bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    ImageError::check_size("the bundle of images", bytes.len(), MAX_BYTES)?;
    let mut entries = Vec::new();
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        let (container, rest) = Container::split_off(&bytes[start..])?;
        entries.extend(container.entries()?);
        bytes = rest;
    }
    Ok(entries)
}

struct Container<'a> {
    bytes: &'a [u8],
    version: u64,
    budget: Budget,
}

impl<'a> Container<'a> {
    fn split_off(bytes: &'a [u8]) -> Result<(Self, &'a [u8])> {
        if !bytes.starts_with(&MAGIC) {
            return Err(malformed("other data lies where a container should start"));
        }
        let [identity, size] = words(bytes)?;
        let version = identity >> 32;
        if !matches!(version, 1 | 2) {
            let found = format!("an offload container of version {version}");
            return Err(ImageError::unsupported(
                found,
                "give the image inside it, or a container of version 1 or 2",
            ));
        }
        let (bytes, rest) = usize::try_from(size)
            .ok()
            .and_then(|size| bytes.split_at_checked(size))
            .ok_or_else(|| {
                malformed(format!(
                    "only {} of its {size} bytes are there",
                    bytes.len()
                ))
            })?;
        let budget = Budget::new(FORMAT, bytes);
        Ok((
            Self {
                bytes,
                version,
                budget,
            },
            rest,
        ))
    }

    fn entries(&self) -> Result<Vec<Entry<'a>>> {
        let [_, _, offset, count] = words(self.bytes)?;
        let count = if self.version == 1 { 1 } else { count };
        let mut entries = Vec::new();
        for entry in self.table(offset, count, ENTRY_BYTES)? {
            let [kinds_and_flags, notes_offset, note_count, offset, size] = words(entry)?;
            if self.version == 2 && kinds_and_flags >> 32 & NOTES_ONLY != 0 {
                continue;
            }
            let notes = self.notes(notes_offset, note_count)?;
            // The kind that the entry states follows the file's extension, so it is often wrong.
            entries
                .push(read_bare(self.range(offset, size)?).map(|image| Image { notes, ..image }));
        }
        if entries.is_empty() {
            let found = "an offload container that holds no image";
            entries.push(Err(ImageError::unsupported(
                found,
                "package the device code into it",
            )));
        }
        Ok(entries)
    }

    /// Leaves out notes that are not text, which version 2 allows.
    fn notes(&self, offset: u64, count: u64) -> Result<Vec<(&'a str, &'a str)>> {
        let mut notes = Vec::new();
        for note in self.table(offset, count, if self.version == 1 { 16 } else { 24 })? {
            let [key, value] = words(note)?;
            let value = match words(note) {
                Ok([_, _, size]) => self.range(value, size)?,
                Err(_) => self.string(value)?,
            };
            if let (Ok(key), Ok(value)) = (str::from_utf8(self.string(key)?), str::from_utf8(value))
            {
                notes.push((key, value));
            }
        }
        Ok(notes)
    }

    fn table(
        &self,
        offset: u64,
        rows: u64,
        row_bytes: usize,
    ) -> Result<impl Iterator<Item = &'a [u8]>> {
        Ok(self
            .range(offset, rows.saturating_mul(row_bytes as u64))?
            .chunks_exact(row_bytes))
    }

    fn range(&self, offset: u64, size: u64) -> Result<&'a [u8]> {
        let range = usize::try_from(size)
            .ok()
            .and_then(|size| self.tail(offset)?.get(..size));
        self.budget
            .pay_for(range.ok_or_else(|| malformed("a part of it lies past its end"))?)
    }

    fn string(&self, offset: u64) -> Result<&'a [u8]> {
        let string = self
            .tail(offset)
            .and_then(|tail| CStr::from_bytes_until_nul(tail).ok());
        self.budget.pay_for(
            string
                .ok_or_else(|| malformed("a string runs past its end"))?
                .to_bytes(),
        )
    }

    fn tail(&self, offset: u64) -> Option<&'a [u8]> {
        self.bytes.get(usize::try_from(offset).ok()?..)
    }
}

fn words<const N: usize>(bytes: &[u8]) -> Result<[u64; N]> {
    let words = bytes
        .as_chunks()
        .0
        .first_chunk()
        .ok_or_else(|| malformed("its header is cut short"))?;
    Ok(words.map(u64::from_le_bytes))
}

fn malformed(reason: impl ToString) -> ImageError {
    ImageError::malformed(FORMAT, reason)
}

/// Wraps PTX, a cubin or a code object in a version 1 container, which LLVM's tools also read.
///
/// A note is a key and a value that are stored beside the image. The notes `triple` and `arch` are added to `notes`.
/// The length of the result is a multiple of 8, so containers can be laid end to end.
///
/// ```
/// # use offload_rt_image as image;
/// let ptx = b".version 7.0 .target sm_80 .address_size 64 .visible .entry step() { ret; }";
/// let container = image::write_container(ptx, &[("solver", "jacobi")])?;
/// let image = &image::read(&container)?[0];
/// assert_eq!(image.note("solver"), Some("jacobi"));
/// assert_eq!(image.note("arch"), Some("sm_80"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// - The errors of [`read`](crate::read), if `image` is not one usable image without a container.
/// - [`ImageError::InvalidNote`] if a note contains a NUL, repeats a key, or has the key `triple` or `arch`.
/// - [`ImageError::TooLarge`] if the container would have more than [`MAX_BYTES`].
pub fn write_container(image: &[u8], notes: &[(&str, &str)]) -> Result<Vec<u8>> {
    let image = read_bare(image)?;
    let arch = image.architecture.to_string();
    let triple = image.architecture.vendor().triple();
    let notes = [&[("triple", triple), ("arch", &arch)], notes].concat();
    check_notes(&notes)?;

    let notes_offset = HEADER_BYTES + ENTRY_BYTES;
    let strings_offset = notes_offset + 16 * notes.len();
    let (mut string_offsets, mut strings) = (Vec::new(), Vec::new());
    for text in notes.iter().flat_map(|&(key, value)| [key, value]) {
        string_offsets.push(strings_offset + strings.len());
        strings.extend(text.bytes().chain([0]));
    }
    let image_offset = (strings_offset + strings.len()).next_multiple_of(ALIGNMENT);
    let size = (image_offset + image.bytes.len()).next_multiple_of(ALIGNMENT);
    ImageError::check_size("the container", size, MAX_BYTES)?;

    let mut out = Vec::with_capacity(size);
    out.extend(MAGIC);
    out.extend(1u32.to_le_bytes());
    push_words(&mut out, &[size, HEADER_BYTES, ENTRY_BYTES]);
    out.extend(image_kind(image.format).to_le_bytes());
    out.extend(PRODUCER_OPENMP.to_le_bytes());
    out.extend(0u32.to_le_bytes());
    push_words(
        &mut out,
        &[notes_offset, notes.len(), image_offset, image.bytes.len()],
    );
    push_words(&mut out, &string_offsets);
    out.extend(strings);
    out.resize(image_offset, 0);
    out.extend(image.bytes);
    out.resize(size, 0);
    Ok(out)
}

fn check_notes(notes: &[(&str, &str)]) -> Result<()> {
    let mut keys = HashSet::new();
    match notes
        .iter()
        .find(|(key, value)| !keys.insert(*key) || key.contains('\0') || value.contains('\0'))
    {
        Some(&(key, _)) => Err(ImageError::InvalidNote(key.to_owned())),
        None => Ok(()),
    }
}

fn image_kind(format: Format) -> u16 {
    match format {
        Format::CodeObject => 1,
        Format::Cubin => 3,
        Format::Ptx => 5,
    }
}

fn push_words(out: &mut Vec<u8>, words: &[usize]) {
    out.extend(words.iter().flat_map(|&word| (word as u64).to_le_bytes()));
}
