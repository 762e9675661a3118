//! Which images a GPU can run, and which of them suits it best.

use std::cmp::Reverse;

use super::architecture::{Model, Scope};
use super::{Architecture, Format, Image};

impl Image<'_> {
    /// Whether a GPU of the architecture `gpu` can run this image.
    ///
    /// | image | runs on |
    /// |---|---|
    /// | PTX for `sm_80` | `sm_80` and all later GPUs |
    /// | a cubin for `sm_86`, PTX for `sm_100f` | that GPU and later ones of its major version |
    /// | either for `sm_90a` | `sm_90` alone |
    /// | `gfx90a` | that processor, whatever its `xnack` and `sramecc` settings |
    /// | `gfx90a:xnack+` | that processor with that setting |
    /// | `gfx11-generic` | the processors of that family |
    ///
    /// ```
    /// # use offload_rt_image as image;
    /// let ptx = b".version 7.0 .target sm_80 .address_size 64 .visible .entry step() { ret; }";
    /// let image = &image::read(ptx)?[0];
    /// assert!(image.runs_on(&"sm_90".parse()?));
    /// assert!(!image.runs_on(&"sm_70".parse()?));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn runs_on(&self, gpu: &Architecture) -> bool {
        let built_for = &self.architecture;
        let agrees = |needed: Option<bool>, actual| needed.is_none() || needed == actual;
        processor_runs(gpu.model, self.format, built_for.model)
            && agrees(built_for.sramecc(), gpu.sramecc())
            && agrees(built_for.xnack(), gpu.xnack())
    }

    /// Orders the images that one GPU can run; the greatest is best.
    fn merit(&self) -> impl Ord + use<> {
        let architecture = &self.architecture;
        let liboffload_runs_it = self.format != Format::CodeObject || self.version.0 >= 5;
        let closeness = match architecture.model {
            Model::Sm { number, scope } => Some((number, scope)),
            Model::Gfx { number } => Some((number, Scope::Exact)),
            Model::GfxGeneric { .. } => None,
        };
        let settings = [architecture.sramecc(), architecture.xnack()]
            .iter()
            .flatten()
            .count();
        (
            liboffload_runs_it,
            self.format != Format::Ptx,
            closeness,
            settings,
        )
    }
}

fn processor_runs(gpu: Model, format: Format, built_for: Model) -> bool {
    match (gpu, built_for) {
        (Model::Sm { number: gpu, .. }, Model::Sm { number, scope }) => match scope {
            Scope::Exact => gpu == number,
            Scope::Portable if format == Format::Ptx => gpu >= number,
            Scope::Portable => gpu >= number && gpu / 10 == number / 10,
            Scope::Family => gpu >= number && family(gpu) == family(number),
        },
        (Model::Gfx { number }, Model::GfxGeneric { members }) => members
            .iter()
            .any(|&(first, last)| (first..=last).contains(&number)),
        _ => gpu == built_for,
    }
}

/// A family is a major version, except that sm_101 is the earlier name of sm_110.
fn family(number: u16) -> u16 {
    if number == 101 { 11 } else { number / 10 }
}

/// Chooses the best of the images that [run on](Image::runs_on) `gpu`, or returns `None` if none does.
///
/// It prefers machine code to PTX, then the architecture that is closest to the GPU's, and then the earlier image. An
/// AMD code object that is too old for liboffload comes last.
///
/// ```
/// # use offload_rt_image as image;
/// let mut images = image::read(b".version 7.0 .target sm_70 .address_size 64")?;
/// images.extend(image::read(b".version 7.0 .target sm_80 .address_size 64")?);
///
/// let best = image::best_for(&images, &"sm_90".parse()?).expect("both run on it");
/// assert_eq!(best.architecture().processor(), "sm_80");
/// assert!(image::best_for(&images, &"gfx942".parse()?).is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn best_for<'i, 'a>(
    images: impl IntoIterator<Item = &'i Image<'a>>,
    gpu: &Architecture,
) -> Option<&'i Image<'a>> {
    let runnable = images.into_iter().filter(|image| image.runs_on(gpu));
    runnable.min_by_key(|image| Reverse(image.merit()))
}
