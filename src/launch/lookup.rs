//! Finds the code of a kernel from `#[offload_kernel]` for a device.

use std::iter;

use offload_rt_image::layout::{FLAT, Layout};
use offload_rt_kernel::symbol::SIZES_SUFFIX;
use offload_rt_kernel::{abi, single_pass};

use super::binding::is_single_pass;
use super::definition::{Code, KernelDef};
use super::images::{self, CarriedImage, ImageSet};
use super::shape::max_threads;
use super::{Operand, Shape, load, selection};
use crate::device::{Device, RawProgram};
use crate::error::{Error, Result};
use crate::memory::{BytesMut, DeviceData};
use crate::queue::{Access, Pending};

impl KernelDef {
    /// The code to run for this launch.
    pub(crate) fn code_for(
        &'static self,
        device: Device,
        shape: Shape,
        operands: &[Operand<'_>],
    ) -> Result<&'static Code> {
        self.entry_for(
            device,
            shape,
            is_single_pass(self.definition.params, shape, operands),
        )
    }

    /// The same, once the operands have been looked at.
    #[inline(always)]
    pub(super) fn entry_for(
        &'static self,
        device: Device,
        shape: Shape,
        is_single_pass: bool,
    ) -> Result<&'static Code> {
        if is_single_pass
            && let Some(code) = self
                .single_pass
                .get_or_try_init(device, || self.load_single_pass(device))?
            && shape.block_threads() <= max_threads(device, &code.kernel)
        {
            return Ok(code);
        }
        let loaded = self
            .loaded
            .get_or_try_init(device, || match self.load_general(device) {
                Err(error) if !is_missing(&error) => Err(error),
                lasting => Ok(lasting),
            })?;
        loaded.as_ref().map_err(Error::clone)
    }

    /// The same for the default device, or for the CPU if nobody asked for a GPU that it has no code for.
    #[inline]
    pub(crate) fn default_code(
        &'static self,
        shape: Shape,
        operands: &[Operand<'_>],
    ) -> Result<(Device, &'static Code)> {
        let on = |device| Ok((device, self.code_for(device, shape, operands)?));
        match on(Device::current()?) {
            Err(missing) if is_missing(&missing) && !selection::selection()?.was_asked_for => on(
                selection::fall_back_to_cpu(&format!("for `{self}`, {missing}"))?,
            ),
            code => code,
        }
    }

    fn load_general(&self, device: Device) -> Result<Code> {
        match device
            .executor()
            .host_kernel(self.definition.entry, self.to_string())
        {
            Some(kernel) => Ok(Code {
                kernel,
                layout: None,
                program: None,
            }),
            None => self.load(device, self.image(device)?, &self.symbol()),
        }
    }

    /// Where there is no image, the general entry says why.
    fn load_single_pass(&self, device: Device) -> Result<Option<Code>> {
        let symbol = self.symbol() + single_pass::SUFFIX;
        let carried = device.gpu_index().and_then(|_| self.image(device).ok());
        let carried = carried.filter(|it| it.image.kernel(&symbol).is_some());
        carried.map(|it| self.load(device, it, &symbol)).transpose()
    }

    fn image(&self, device: Device) -> Result<&'static CarriedImage> {
        images::find(
            device,
            &[ImageSet::linked()?],
            &self.symbol(),
            &self.to_string(),
        )
    }

    fn load(&self, device: Device, image: &CarriedImage, symbol: &str) -> Result<Code> {
        let (params, program) = (self.definition.params, image.program_with(device, symbol)?);
        let kernel = load::kernel(device, program.clone(), symbol, self.to_string())?;
        let compiled = kernel.entry.params.iter().map(|param| param.size);
        let is_sized_alike = |layout: &Layout| {
            iter::zip(params, &layout.params).all(|(param, datum)| param.size == datum.size)
        };
        let layout = Layout::from_words(&read_words(
            device,
            &*program,
            &format!("{symbol}{SIZES_SUFFIX}"),
        )?);
        let Some(layout) = layout
            .filter(|layout| is_sized_alike(layout) && compiled.eq(abi::device_sizes(params)))
        else {
            let reason = format!(
                "`{self}` has other parameters there than in this program, or is from another release; rebuild the image"
            );
            return Err(Error::BadImage { reason });
        };
        let is_flat =
            layout.statics.is_empty() && layout.params.iter().all(|datum| datum.ty == FLAT);
        Ok(Code {
            kernel,
            layout: (!is_flat).then_some(layout),
            program: Some(program),
        })
    }
}

fn is_missing(error: &Error) -> bool {
    matches!(
        error,
        Error::WrongArchitecture { .. } | Error::NoSuchKernel { .. }
    )
}

fn read_words(device: Device, program: &dyn RawProgram, global: &str) -> Result<Vec<u64>> {
    let pending = Pending::default();
    let global = DeviceData::global(device, program, global, &pending, Access::Read)?;
    let mut bytes = vec![0_u8; global.len()];
    global.read(BytesMut::of_pod(&mut bytes))?;
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u64::from_le_bytes)
        .collect())
}
