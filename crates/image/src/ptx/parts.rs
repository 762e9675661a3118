//! Takes one kernel out of a crate's PTX, so that its first launch need not compile the others.

use super::Source;
use crate::{Format, Image};

/// PTX whose kernels can be compiled apart.
pub struct Parts<'a> {
    source: Source<'a>,
    /// The statics that kernels may write.
    writable: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    /// `None` unless it is PTX whose `writable` note names those statics.
    pub fn of(image: &Image<'a>) -> Option<Self> {
        let writable = image
            .note("writable")
            .filter(|_| image.format() == Format::Ptx)?;
        let source = Source::outline(image.bytes())
            .ok()
            .filter(Source::is_divisible)?;
        Some(Self {
            source,
            writable: writable.split_whitespace().collect(),
        })
    }

    /// Whether the kernel uses a writable static. All that do have to stay together, to share it.
    pub fn is_shared(&self, kernel: &str) -> bool {
        self.source.reaches(kernel, &self.writable)
    }

    /// A module of these kernels, the variable that has each one's name and `suffix`, and all that they need.
    pub fn extract<'k>(&self, kernels: impl IntoIterator<Item = &'k str>, suffix: &str) -> Vec<u8> {
        let with_variable = |kernel: &str| [kernel.to_owned(), format!("{kernel}{suffix}")];
        let roots: Vec<_> = kernels.into_iter().flat_map(with_variable).collect();
        self.source.extract(roots.iter().map(String::as_str))
    }
}
