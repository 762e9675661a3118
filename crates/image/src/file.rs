//! Finds the images in a file.

use object::elf::{EM_AMDGPU, EM_CUDA};

use super::bare::{Entry, FROM_BUNDLE, FROM_FATBIN, read_bare};
use super::elf::{self, Elf};
use super::error::{ImageError, Result};
use super::{Image, container};

/// Where `cargo offload` and LLVM's tools put containers in a host program.
const SECTIONS: [&[u8]; 2] = [b"offload_rt_images", b".llvm.offloading"];

/// Reads PTX, a cubin, an AMD code object, or any number of offload containers laid end to end.
///
/// A container's entries of other kinds, such as bitcode, are left out.
///
/// ```
/// # use offload_rt_image as image;
/// let ptx = b".version 7.0 .target sm_80 .address_size 64 .visible .entry step() { ret; }";
/// let images = image::read(ptx)?;
/// assert_eq!(images.len(), 1);
/// assert_eq!(images[0].kernels()[0].name, "step");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// - [`ImageError::Unsupported`] if the bytes hold no usable image, as with a CUDA fatbin or a host program. So the
///   result is never empty.
/// - [`ImageError::Malformed`] if an image or a container is cut short or inconsistent.
/// - [`ImageError::TooLarge`] if there are more than [`MAX_BYTES`](crate::MAX_BYTES), or a part is over one of the
///   other [limits](crate#limits).
pub fn read(bytes: &[u8]) -> Result<Vec<Image<'_>>> {
    usable(entries(bytes)?)
}

/// Reads the images that an ELF program, library or object file carries. The result is empty if it carries none.
///
/// ```
/// # use offload_rt_image as image;
/// # if cfg!(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")) {
/// let program = std::fs::read(std::env::current_exe()?)?;
/// for image in image::find_embedded(&program)? {
///     println!("{} for {}", image.format(), image.architecture());
/// }
/// # }
/// assert!(image::find_embedded(b"not a program").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If `program` is not a valid 64-bit little-endian ELF file, if an image is damaged or too large, or if the file has
/// offload containers and none of them holds a usable image.
pub fn find_embedded(program: &[u8]) -> Result<Vec<Image<'_>>> {
    usable(embedded_entries(&Elf::parse("ELF file", program)?)?)
}

/// Lists all the device code in a file that [`read`] or [`find_embedded`] takes. Code that cannot be used has an entry
/// too, with the reason.
///
/// ```
/// # use offload_rt_image as image;
/// let ptx = b".version 7.0 .target sm_80 .address_size 64 .visible .entry step() { ret; }";
/// let entries = image::list(ptx)?;
/// assert!(matches!(&entries[..], [Ok(image)] if image.format() == image::Format::Ptx));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the file is of neither kind, is too large, or has a damaged structure of its own. A bad image inside a container
/// is not an error of the whole, but an `Err` among the entries.
pub fn list(bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    if matches!(elf::machine(bytes), None | Some(EM_CUDA | EM_AMDGPU)) {
        return entries(bytes);
    }
    let program = Elf::parse("ELF file", bytes)?;
    let mut entries = embedded_entries(&program)?;
    for section in program.sections() {
        match program.section_name(section)? {
            b".nv_fatbin" => {
                entries.push(Err(ImageError::unsupported("a CUDA fatbin", FROM_FATBIN)))
            }
            b".hip_fatbin" => {
                entries.push(Err(ImageError::unsupported("a HIP fatbin", FROM_BUNDLE)))
            }
            _ => {}
        }
    }
    Ok(entries)
}

fn entries(bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    if bytes.starts_with(&container::MAGIC) {
        container::read_all(bytes)
    } else {
        Ok(vec![Ok(read_bare(bytes)?)])
    }
}

fn embedded_entries<'a>(elf: &Elf<'a>) -> Result<Vec<Entry<'a>>> {
    let mut entries = Vec::new();
    for section in elf.sections() {
        if SECTIONS.contains(&elf.section_name(section)?) {
            entries.extend(container::read_all(elf.section_data(section)?)?);
        }
    }
    Ok(entries)
}

/// Passes over foreign entries, unless they are all there is. Damage is never passed over.
fn usable(entries: Vec<Entry<'_>>) -> Result<Vec<Image<'_>>> {
    let any_usable = entries.iter().any(Entry::is_ok);
    let is_foreign = |entry: &Entry| matches!(entry, Err(ImageError::Unsupported { .. }));
    entries
        .into_iter()
        .filter(|entry| !(any_usable && is_foreign(entry)))
        .collect()
}
