//! Which device runs a launch that names none.

use std::sync::{Once, OnceLock};

use offload_rt_image::{Image, Vendor};

use super::definition::defined_kernels;
use super::images::{self, ImageSet};
use crate::config::{self, DeviceRequest};
use crate::device::{Device, Survey, cpu_device};
use crate::error::{Error, Result, write_to_stderr};
use crate::trace;

impl Device {
    /// The device that launches use when they name none. It is chosen once, on first use.
    ///
    /// `OFFLOAD_RT_DEVICE` decides if it is set. Otherwise this is a GPU that the program has code for, or else the CPU device.
    /// Under `mpirun` or `srun`, the ranks on one machine take its GPUs in turn. If the machine has a GPU that cannot be used,
    /// the reason is printed once on standard error.
    ///
    /// ```
    /// # use offload_rt::*;
    /// assert!(Device::all()?.contains(&Device::current()?));
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::BadVariable`] if `OFFLOAD_RT_DEVICE`, `OFFLOAD_RT_IMAGE`, `OFFLOAD_RT_STACK` or `OFFLOAD_RT_TRACE` cannot be
    ///   honoured.
    /// - [`Error::NoDevice`] if the device that was asked for cannot be used, or if no GPU can and the `cpu` feature is off.
    /// - [`Error::NoLibrary`] if a liboffload that the user has named cannot be used.
    /// - [`Error::BadImage`] if the device code in the program is damaged.
    #[inline]
    pub fn current() -> Result<Self> {
        let selection = selection()?;
        match &selection.gpu_problem {
            Some(problem) => fall_back_to_cpu(problem),
            None => Ok(selection.device),
        }
    }

    /// The usable GPUs, then the CPU device. A device's place here is its index in `offload!`, in
    /// `OFFLOAD_RT_DEVICE` and in `cargo offload doctor`.
    ///
    /// A GPU whose driver or liboffload does not work is left out, without an error. [`Device`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::NoLibrary`] if a liboffload that the user has named cannot be used, and [`Error::BadVariable`] if
    /// `OFFLOAD_RT_TRACE` names a file that cannot be written.
    pub fn all() -> Result<Vec<Self>> {
        trace::check()?;
        Ok(Survey::get()?
            .gpus
            .iter()
            .copied()
            .chain(Device::cpu().ok())
            .collect())
    }

    /// A GPU, or an error that says why there is none. It is [`current`](Self::current) if that is a GPU.
    ///
    /// ```
    /// # use offload_rt::*;
    /// match Device::gpu() {
    ///     Ok(gpu) => assert_ne!(gpu.properties().backend, Backend::Cpu),
    ///     Err(error) => println!("{error}"),
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoDevice`] if there is no usable GPU, and otherwise those of [`current`](Self::current).
    pub fn gpu() -> Result<Self> {
        let current = selection()?.device;
        if current == cpu_device() {
            gpu(None, "GPU work")
        } else {
            Ok(current)
        }
    }

    /// The device that runs kernels on the host's cores. It needs no liboffload.
    ///
    /// ```
    /// # use offload_rt::*;
    /// assert_eq!(Device::cpu()?.properties().backend, Backend::Cpu);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoDevice`] if the crate was built without its `cpu` feature, and [`Error::BadVariable`] if `OFFLOAD_RT_TRACE`
    /// names a file that cannot be written.
    pub fn cpu() -> Result<Self> {
        trace::check()?;
        if cfg!(feature = "cpu") {
            return Ok(cpu_device());
        }
        let reason = "offload-rt was built without its `cpu` feature".into();
        Err(Error::NoDevice {
            request: "the CPU".into(),
            reason,
        })
    }
}

/// The default device, and how it came to be that.
pub(crate) struct Selection {
    pub device: Device,
    /// Whether `OFFLOAD_RT_DEVICE` chose it, so that nothing may fall back from it.
    pub was_asked_for: bool,
    /// Why the machine's GPU is not used, and what to do.
    pub gpu_problem: Option<String>,
}

/// Made once, on first use.
#[inline]
pub(crate) fn selection() -> Result<&'static Selection> {
    static SELECTION: OnceLock<Result<Selection>> = OnceLock::new();
    SELECTION.get_or_init(select).as_ref().map_err(Error::clone)
}

/// The CPU device in place of a GPU that cannot be used. The user hears why once.
pub(super) fn fall_back_to_cpu(problem: &str) -> Result<Device> {
    static TOLD: Once = Once::new();
    let cpu = Device::cpu().map_err(|_| Error::NoDevice {
        request: "GPU work".into(),
        reason: problem.into(),
    })?;
    TOLD.call_once(|| {
        write_to_stderr(format_args!(
            "running on the CPU, not the GPU (OFFLOAD_RT_DEVICE=cpu hides this): {problem}"
        ));
    });
    Ok(cpu)
}

/// The device at this place in [`Device::all`].
pub(crate) fn by_index(index: usize, request: impl FnOnce() -> String) -> Result<Device> {
    let (devices, survey) = (Device::all()?, Survey::get()?);
    // A GPU that cannot be used leaves its number to the CPU, which is not what was meant.
    let is_meant = |_: &&Device| survey.problems.is_empty() || !survey.gpus.is_empty();
    devices
        .get(index)
        .filter(is_meant)
        .copied()
        .ok_or_else(|| Error::NoDevice {
            request: request(),
            reason: format!(
                "there are {} usable GPUs; {}",
                survey.gpus.len(),
                survey.explain_absence()
            ),
        })
}

/// This process's GPU among those of `vendor`, or of any.
fn gpu(vendor: Option<Vendor>, request: &str) -> Result<Device> {
    trace::check()?;
    let survey = Survey::get()?;
    let is_wanted =
        |gpu: &Device| vendor.is_none_or(|vendor| gpu.properties().backend == vendor.into());
    let gpus: Vec<_> = survey.gpus.iter().copied().filter(is_wanted).collect();
    if gpus.is_empty() {
        return Err(Error::NoDevice {
            request: request.into(),
            reason: survey.explain_absence(),
        });
    }
    Ok(for_this_rank(
        &with_code(&gpus, &carried_images()?).unwrap_or(gpus),
    ))
}

/// The device for a kernel that has no body on the host: the one that was named, or else a GPU.
#[cfg(feature = "implicit")]
pub(crate) fn for_image(named: Option<Device>) -> Result<Device> {
    let selection = selection()?;
    match named.unwrap_or(selection.device) {
        device if device != cpu_device() => Ok(device),
        _ if named.is_none() && !selection.was_asked_for => gpu(None, "a kernel that has no body for the CPU"),
        _ => Err(Error::Unsupported {
            what: "it has no body for the CPU device; choose a GPU, or define it with `#[offload_kernel]`".into(),
        }),
    }
}

/// The number of GPUs, or 1 where the CPU device stands in for them.
#[cfg(feature = "implicit")]
pub(crate) fn count() -> Result<usize> {
    Ok(Device::all()?.len().min(Survey::get()?.gpus.len().max(1)))
}

fn select() -> Result<Selection> {
    trace::check()?;
    config::stack_bytes()?;
    ImageSet::from_environment()?;
    let Some((request, text)) = config::device()? else {
        let (device, gpu_problem) = match best_gpu()? {
            Ok(gpu) => (gpu, None),
            Err(None) if !cfg!(feature = "cpu") => (gpu(None, "GPU work")?, None),
            Err(problem) => (cpu_device(), problem),
        };
        return Ok(Selection {
            device,
            was_asked_for: false,
            gpu_problem,
        });
    };
    let device = match request {
        DeviceRequest::Cpu => Device::cpu()?,
        DeviceRequest::Gpu(vendor) => gpu(vendor, &text)?,
        DeviceRequest::Index(index) => by_index(index, || text)?,
    };
    Ok(Selection {
        device,
        was_asked_for: true,
        gpu_problem: None,
    })
}

/// A GPU that can run this program. Otherwise why not, unless the machine has none.
fn best_gpu() -> Result<Result<Device, Option<String>>> {
    if !Survey::has_hardware() {
        return Survey::check_override().map(|()| Err(None));
    }
    let images = carried_images()?;
    if images.is_empty() && defined_kernels().next().is_some() {
        Survey::check_override()?;
        return Ok(Err(Some(
            "this program has no device code; build it with `cargo offload`".into(),
        )));
    }
    let survey = Survey::get()?;
    if survey.gpus.is_empty() {
        return Ok(Err(Some(survey.explain_absence())));
    }
    let gpus = with_code(&survey.gpus, &images);
    Ok(gpus
        .map(|gpus| for_this_rank(&gpus))
        .map_err(|error| Some(error.to_string())))
}

/// The GPUs that one of `images` suits. A program with no images brings its own later.
fn with_code(gpus: &[Device], images: &[&Image<'_>]) -> Result<Vec<Device>> {
    let check = |gpu| {
        if images.is_empty() {
            Ok(())
        } else {
            images::best_for(gpu, images.iter().copied()).map(drop)
        }
    };
    let suited: Vec<_> = gpus
        .iter()
        .copied()
        .filter(|&gpu| check(gpu).is_ok())
        .collect();
    if suited.is_empty() {
        check(gpus[0])?;
    }
    Ok(suited)
}

/// Ranks that outnumber the GPUs share them in turn.
fn for_this_rank(gpus: &[Device]) -> Device {
    gpus[config::local_rank().unwrap_or(0) % gpus.len()]
}

fn carried_images() -> Result<Vec<&'static Image<'static>>> {
    let sets = [ImageSet::from_environment()?, ImageSet::linked()?];
    Ok(sets.into_iter().flat_map(ImageSet::images).collect())
}
