//! The names of GPU architectures.

use std::fmt;
use std::str::FromStr;

/// The maker of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vendor {
    /// Runs PTX and cubins.
    Nvidia,
    /// Runs AMDHSA code objects.
    Amd,
}

impl Vendor {
    /// Returns the name of the target that rustc and LLVM compile this vendor's device code for.
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// assert_eq!(image::Vendor::Nvidia.triple(), "nvptx64-nvidia-cuda");
    /// ```
    pub fn triple(self) -> &'static str {
        match self {
            Self::Nvidia => "nvptx64-nvidia-cuda",
            Self::Amd => "amdgcn-amd-amdhsa",
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        })
    }
}

/// The architecture of a GPU, or the one that an image was compiled for, such as `sm_90` or `gfx942`.
///
/// Parsing ignores letter case and spaces, and fails with [`ParseArchitectureError`] if the text does not have the form
/// of an NVIDIA or an AMD name. `Display` gives LLVM's spelling.
///
/// ```
/// use offload_rt_image::{Architecture, Vendor};
///
/// let hopper: Architecture = "SM90".parse()?;
/// assert_eq!(hopper.to_string(), "sm_90");
///
/// let mi250: Architecture = "gfx90a:xnack+".parse()?;
/// assert_eq!((mi250.vendor(), mi250.processor()), (Vendor::Amd, "gfx90a"));
/// # Ok::<(), offload_rt_image::ParseArchitectureError>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Architecture {
    pub(super) model: Model,
    processor: String,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

/// A processor's name, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Model {
    /// `sm_90` has the number 90: ten times the major version, plus the minor.
    Sm { number: u16, scope: Scope },
    /// `gfx90a` has the number 0x90a.
    Gfx { number: u16 },
    /// `gfx11-generic` and its kin, each for the processors in an inclusive range of numbers.
    GfxGeneric { members: &'static [(u16, u16)] },
}

/// Which later NVIDIA GPUs keep the instructions that a target may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scope {
    /// No suffix: all of them.
    Portable,
    /// `f`: those of the same family.
    Family,
    /// `a`: none.
    Exact,
}

/// The table "AMDGPU Generic Processors" of LLVM's AMDGPU guide.
const GENERIC_PROCESSORS: &[(&str, &[(u16, u16)])] = &[
    (
        "gfx9-generic",
        &[(0x900, 0x906), (0x909, 0x909), (0x90c, 0x90c)],
    ),
    ("gfx9-4-generic", &[(0x942, 0x942), (0x950, 0x950)]),
    ("gfx10-1-generic", &[(0x1010, 0x1013)]),
    ("gfx10-3-generic", &[(0x1030, 0x1036)]),
    ("gfx11-generic", &[(0x1100, 0x1103), (0x1150, 0x1154)]),
    ("gfx11-7-generic", &[(0x1170, 0x1172)]),
    ("gfx12-generic", &[(0x1200, 0x1201)]),
    ("gfx12-5-generic", &[(0x1250, 0x1251)]),
    ("gfx13-generic", &[(0x1310, 0x1310)]),
];

impl Architecture {
    /// Returns the maker of the GPUs that have this architecture. See [the type's example](Architecture).
    pub fn vendor(&self) -> Vendor {
        match self.model {
            Model::Sm { .. } => Vendor::Nvidia,
            Model::Gfx { .. } | Model::GfxGeneric { .. } => Vendor::Amd,
        }
    }

    /// Returns the name without AMD's settings, as `-Ctarget-cpu` takes it: `sm_90a` or `gfx942`. See [the type's
    /// example](Architecture).
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// Returns NVIDIA's compute capability as a major and a minor version, or `None` for an AMD architecture.
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// let ampere: image::Architecture = "sm_86".parse()?;
    /// assert_eq!(ampere.compute_capability(), Some((8, 6)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compute_capability(&self) -> Option<(u32, u32)> {
        match self.model {
            Model::Sm { number, .. } => Some((u32::from(number / 10), u32::from(number % 10))),
            Model::Gfx { .. } | Model::GfxGeneric { .. } => None,
        }
    }

    /// Returns AMD's `sramecc` setting, which says whether the GPU corrects errors in its on-chip memory. It is `None`
    /// if the name has no such setting, and for an image that means that either will do.
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// let mi250: image::Architecture = "gfx90a:sramecc+".parse()?;
    /// assert_eq!((mi250.sramecc(), mi250.xnack()), (Some(true), None));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    /// Returns AMD's `xnack` setting, which says whether the GPU retries a memory access after a page fault. It is
    /// `None` if the name has no such setting, and for an image that means that either will do.
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// let mi250: image::Architecture = "gfx90a:xnack-".parse()?;
    /// assert_eq!(mi250.xnack(), Some(false));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    pub(super) fn nvidia(name: &str) -> Option<Self> {
        let version = name.strip_prefix("sm").or(name.strip_prefix("compute"))?;
        let version = version.strip_prefix(['_', '-']).unwrap_or(version);
        let (digits, suffix) = version.split_at(version.trim_end_matches(['a', 'f']).len());
        let number = parse_digits(digits, 10, 2..=3)?;
        let scope = match suffix {
            "" => Scope::Portable,
            "f" if number >= 100 => Scope::Family,
            "a" if number >= 90 => Scope::Exact,
            _ => return None,
        };
        Some(Self {
            model: Model::Sm { number, scope },
            processor: format!("sm_{number}{suffix}"),
            sramecc: None,
            xnack: None,
        })
    }

    pub(super) fn amd(name: &str) -> Option<Self> {
        let mut parts = name.split(':');
        let processor = parts.next()?.replace('_', "-");
        let mut architecture = Self {
            model: amd_model(&processor)?,
            processor,
            sramecc: None,
            xnack: None,
        };
        for part in parts {
            let setting = match part.strip_suffix(['+', '-'])? {
                "sramecc" => &mut architecture.sramecc,
                "xnack" => &mut architecture.xnack,
                _ => return None,
            };
            if setting.replace(part.ends_with('+')).is_some() {
                return None;
            }
        }
        Some(architecture)
    }
}

fn amd_model(processor: &str) -> Option<Model> {
    if let Some(&(_, members)) = GENERIC_PROCESSORS
        .iter()
        .find(|(name, _)| *name == processor)
    {
        return Some(Model::GfxGeneric { members });
    }
    let number = parse_digits(processor.strip_prefix("gfx")?, 16, 3..=4)?;
    Some(Model::Gfx { number })
}

/// Stricter than `from_str_radix`, which also takes a sign and leading zeros.
fn parse_digits(digits: &str, radix: u32, length: std::ops::RangeInclusive<usize>) -> Option<u16> {
    let plausible =
        length.contains(&digits.len()) && digits.starts_with(|c| matches!(c, '1'..='9'));
    u16::from_str_radix(digits, radix)
        .ok()
        .filter(|_| plausible)
}

impl FromStr for Architecture {
    type Err = ParseArchitectureError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text
            .split_whitespace()
            .collect::<String>()
            .to_ascii_lowercase();
        Self::nvidia(&name)
            .or_else(|| Self::amd(&name))
            .ok_or_else(|| ParseArchitectureError(text.trim().chars().take(64).collect()))
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setting = |name, value| match value {
            Some(true) => format!(":{name}+"),
            Some(false) => format!(":{name}-"),
            None => String::new(),
        };
        let (sramecc, xnack) = (
            setting("sramecc", self.sramecc),
            setting("xnack", self.xnack),
        );
        f.pad(&format!("{}{sramecc}{xnack}", self.processor))
    }
}

impl fmt::Debug for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A text that names no [`Architecture`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a GPU architecture; write it like sm_80, sm_90a or sm_100f for NVIDIA \
     (compute capability 8.0 is sm_80), and like gfx942, gfx90a:sramecc+:xnack- or gfx11-generic for AMD"
)]
pub struct ParseArchitectureError(String);
