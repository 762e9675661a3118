//! Device code for one architecture.

use std::fmt;

use crate::{Architecture, Format, KernelEntry};

/// The size limit, 256 MiB, of what [`read`](crate::read) takes and of each section that [`find_embedded`](crate::find_embedded) reads.
pub const MAX_BYTES: usize = 256 << 20;

/// Device code for one architecture, borrowed from the bytes that it was read from.
///
/// [`read`](crate::read) and [`find_embedded`](crate::find_embedded) make one.
///
/// ```
/// # use offload_rt_image as image;
/// let ptx = b".version 7.0 .target sm_80 .address_size 64 .visible .entry step() { ret; }";
/// let image = &image::read(ptx)?[0];
/// assert_eq!(image.format(), image::Format::Ptx);
/// assert_eq!(image.version(), (7, 0));
/// assert_eq!(image.architecture().processor(), "sm_80");
/// assert_eq!(image.bytes(), ptx);
/// assert_eq!(image.kernels().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Image<'a> {
    pub(crate) format: Format,
    pub(crate) version: (u32, u32),
    pub(crate) architecture: Architecture,
    pub(crate) bytes: &'a [u8],
    pub(crate) kernels: Vec<KernelEntry>,
    pub(crate) undefined_symbols: Vec<String>,
    pub(crate) notes: Vec<(&'a str, &'a str)>,
}

impl<'a> Image<'a> {
    /// Returns what kind of code it is. See [the type's example](Image).
    pub fn format(&self) -> Format {
        self.format
    }

    /// Returns the major and minor version of its format. See [the type's example](Image).
    ///
    /// For PTX that is the version of the instruction set, and for a cubin that of the ELF ABI (7 or 8). An AMD code
    /// object has a version from 4 to 6, of which liboffload runs 5 and 6.
    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    /// Returns the architecture that it was compiled for. This is read from the code itself, and not from its
    /// container. See [the type's example](Image).
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Returns the code as the driver gets it: without a container, and for PTX without a byte-order mark or a trailing
    /// NUL. See [the type's example](Image).
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Returns its kernels, in the order that the image has them. See [the type's example](Image).
    pub fn kernels(&self) -> &[KernelEntry] {
        &self.kernels
    }

    /// Returns the kernel called `name`, if there is one.
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// let ptx = b".version 7.0 .target sm_80 .address_size 64 .visible .entry fill(.param .u64 data) { ret; }";
    /// let image = &image::read(ptx)?[0];
    /// assert_eq!(image.kernel("fill").map(|kernel| kernel.params[0].size), Some(8));
    /// assert!(image.kernel("drain").is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn kernel(&self, name: &str) -> Option<&KernelEntry> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// Returns the symbols that the image needs, and that neither it nor the driver defines. An image that has any
    /// cannot be loaded.
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// let ptx = b"
    ///     .version 7.0 .target sm_80 .address_size 64
    ///     .extern .func helper();
    ///     .visible .entry step() { call helper, (); ret; }";
    /// assert_eq!(image::read(ptx)?[0].undefined_symbols(), ["helper"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn undefined_symbols(&self) -> &[String] {
        &self.undefined_symbols
    }

    /// Returns the string that the image's container stores under `key`, such as `"triple"`. It is `None` if there is
    /// no such note, or no container. [`write_container`](crate::write_container) has an example.
    pub fn note(&self, key: &str) -> Option<&'a str> {
        let &(_, value) = self.notes.iter().find(|(name, _)| *name == key)?;
        Some(value)
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image")
            .field("format", &self.format)
            .field("architecture", &self.architecture)
            .field("bytes", &self.bytes.len())
            .field("kernels", &self.kernels)
            .finish_non_exhaustive()
    }
}

/// The functions that NVIDIA's driver links into any module that calls them.
pub fn is_cuda_system_call(name: &str) -> bool {
    const NAMES: [&str; 7] = [
        "vprintf",
        "vfprintf",
        "malloc",
        "free",
        "__assertfail",
        "__profile",
        "cudaGraphLaunch",
    ];
    NAMES.contains(&name) || name.starts_with("__cuda_syscall") || name.starts_with("cnp")
}
