//! The devices of this process, and what stands in the way of the GPUs that are missing.

use std::sync::{LazyLock, OnceLock};

use offload_rt_executor::cpu;
use offload_rt_executor::gpu::{self, Driver};
use offload_rt_loader as loader;

use super::Device;
use crate::error::{Error, Result, from_load_error};

pub(crate) fn cpu_device() -> Device {
    static CPU: LazyLock<Device> = LazyLock::new(|| Device::new(cpu(), None));
    *CPU
}

pub(crate) struct Survey {
    /// Those that work.
    pub gpus: Vec<Device>,
    /// Each with its remedy. Empty on a machine that has no GPU.
    pub problems: Vec<String>,
}

impl Survey {
    /// Opens liboffload on the first call, if a driver has a GPU for it.
    pub(crate) fn get() -> Result<&'static Self> {
        static SURVEY: OnceLock<Result<Survey>> = OnceLock::new();
        static NONE: Survey = Survey::without_gpus(Vec::new());
        if loader::has_forked() {
            return match SURVEY.get() {
                Some(Ok(survey)) if survey.gpus.is_empty() => Ok(survey),
                None if gpu::found_none() => Ok(&NONE),
                _ => Err(Error::Forked),
            };
        }
        let survey = SURVEY.get_or_init(Self::take);
        survey.as_ref().map_err(Error::clone)
    }

    /// Whether the machine has a GPU, usable or not. This does not open liboffload.
    pub(crate) fn has_hardware() -> bool {
        !gpu::installed_gpus().is_empty() || gpu::drivers().is_ok_and(gpu::any_gpu)
    }

    /// Fails if the user named a library that cannot be used, although no GPU may need it.
    pub(crate) fn check_override() -> Result<()> {
        if loader::has_override() {
            loader::library().map_err(from_load_error)?;
        }
        Ok(())
    }

    /// Why no GPU of the kind that someone asked for is here.
    pub(crate) fn explain_absence(&self) -> String {
        let mut reasons = self.problems.clone();
        if reasons.is_empty() {
            let drivers = gpu::drivers().unwrap_or_default();
            reasons.extend(drivers.iter().filter_map(Driver::problem).map(String::from));
        }
        reasons.push("`cargo offload doctor` lists the devices".into());
        reasons.join("\n")
    }

    fn take() -> Result<Self> {
        let installed = gpu::installed_gpus();
        Self::check_override()?;
        let drivers = gpu::drivers().map_err(from_load_error)?;
        let expected = drivers
            .iter()
            .filter(|driver| installed.contains(&driver.vendor()));
        let mut problems: Vec<_> = expected
            .filter_map(Driver::problem)
            .map(String::from)
            .collect();
        if !gpu::any_gpu(drivers) {
            return Ok(Self::without_gpus(problems));
        }
        let started = match gpu::start() {
            Ok(started) => started,
            Err(error) => return Ok(Self::without_gpus(vec![error.to_string()])),
        };
        let is_new = |problem: &&String| {
            drivers
                .iter()
                .all(|driver| driver.problem() != Some(problem))
        };
        problems.extend(started.problems.iter().filter(is_new).cloned());
        let count = started.executors.len();
        let gpus = (started.executors.iter().enumerate())
            .map(|(index, executor)| Device::new(&**executor, Some((index, count))));
        Ok(Self {
            gpus: gpus.collect(),
            problems,
        })
    }

    const fn without_gpus(problems: Vec<String>) -> Self {
        Self {
            gpus: Vec::new(),
            problems,
        }
    }
}
