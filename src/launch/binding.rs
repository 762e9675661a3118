//! Gives each parameter of a kernel its argument, and finds what the launch does with its buffers.
//!
//! An optimised build has this inlined into each typed launch, where little of it remains.

use std::{iter, ptr};

use offload_rt_kernel::abi::{MAX_PLANE_SIDE, ParamDef, Passing, shared_offset, unpack_plane};
use offload_rt_kernel::single_pass;
use smallvec::SmallVec;

use super::definition::KernelDef;
use super::spans::Patched;
use super::{Operand, Shape};
use crate::device::{ALIGN, Device, RawArgument};
use crate::error::{Error, Result};
use crate::queue::{Access, Use};

/// Launches with up to this many arguments allocate no lists for them.
pub(super) const USUAL_ARGUMENTS: usize = 8;

/// A launch's operands, as the executor and the queue take them.
// In another order the flags would be zeroed in one store with part of a length, and loading that would stall.
#[repr(C)]
pub(super) struct Binding<'a> {
    /// Whether a buffer has to be zeroed first.
    pub has_output: bool,
    /// With this or the next, the arguments have yet to be [completed](Self::complete).
    pub has_host_data: bool,
    pub has_spans: bool,
    /// The dynamic shared memory to launch with: what the user asked for, then the `Shared` arrays.
    pub shared_bytes: usize,
    pub arguments: SmallVec<[RawArgument<'a>; USUAL_ARGUMENTS]>,
    pub uses: SmallVec<[Use<'a>; USUAL_ARGUMENTS]>,
}

impl<'a> Binding<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(shape: Shape) -> Self {
        Self {
            shared_bytes: shape.shared_bytes(),
            arguments: SmallVec::new(),
            uses: SmallVec::new(),
            has_output: false,
            has_host_data: false,
            has_spans: false,
        }
    }

    /// For a kernel from `#[offload_kernel]`. Any operands after its arguments are the buffers that those lead to.
    pub(super) fn add_declared(
        &mut self,
        device: Device,
        def: &KernelDef,
        operands: &'a [Operand<'a>],
    ) -> Result<()> {
        let mut params = self.add_shared(def.definition.params);
        for (index, operand) in operands.iter().enumerate() {
            match params.is_empty() {
                true => self.add_part(device, operand)?,
                false => self.add_passed(device, def, &mut params, index, operand)?,
            }
        }
        Ok(())
    }

    /// Binds the `Shared` arrays at the start of `params`, and gives the rest.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_shared<'p>(&mut self, mut params: &'p [ParamDef]) -> &'p [ParamDef] {
        while let [param, rest @ ..] = params
            && !KernelDef::is_passed(param)
        {
            let offset = shared_offset(self.shared_bytes);
            self.shared_bytes = offset.saturating_add(param.size);
            self.arguments.push(RawArgument::Shared(offset));
            params = rest;
        }
        params
    }

    /// Takes the first of `params` for this argument, and binds the `Shared` arrays after it. Checks what the types could not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_passed(
        &mut self,
        device: Device,
        def: &KernelDef,
        params: &mut &[ParamDef],
        index: usize,
        operand: &'a Operand<'a>,
    ) -> Result<()> {
        let (param, rest) = params.split_first().expect("it has a parameter");
        self.add(device, operand, Some(param.align), param.passing.extents())?;
        let is_slice = matches!(param.passing, Passing::Slice | Passing::SliceMut);
        if !(param.passing.is_value() || is_slice && param.align <= ALIGN) {
            check_fit(def, index, param, operand)?;
        }
        *params = self.add_shared(rest);
        Ok(())
    }

    /// For a kernel from another compiler, which takes memory as a pointer.
    pub(super) fn add_foreign(
        &mut self,
        device: Device,
        operands: &'a [Operand<'a>],
    ) -> Result<()> {
        operands
            .iter()
            .try_for_each(|it| self.add(device, it, None, 0))
    }

    /// Memory is passed with this many of its `extents`. With an `align`, empty memory gets an address that a reference may have.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(
        &mut self,
        device: Device,
        operand: &'a Operand<'a>,
        align: Option<usize>,
        extents: usize,
    ) -> Result<()> {
        if let Some(bytes) = operand.as_value() {
            self.arguments.push(RawArgument::Value(bytes));
            for (_, span) in operand.spans {
                self.has_spans = true;
                self.add_part(device, span)?;
            }
            return Ok(());
        }
        let (address, bytes) = self.add_memory(device, operand)?;
        let address = align
            .filter(|_| bytes == 0)
            .map_or(address, ptr::without_provenance_mut);
        self.arguments
            .push(RawArgument::Memory(address, operand.extents, extents));
        Ok(())
    }

    #[inline(never)]
    fn add_part(&mut self, device: Device, operand: &Operand<'a>) -> Result<()> {
        self.add_memory(device, operand).map(drop)
    }

    /// Gives its size, after its address if it is a buffer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_memory(&mut self, device: Device, operand: &Operand<'a>) -> Result<(*mut u8, usize)> {
        if let Some(buffer) = operand.on_device() {
            device.check_owns("buffer", buffer.device)?;
            self.has_output |= buffer.access() == Access::Overwrite;
            self.uses.push(buffer.as_use());
            return Ok((buffer.address(), buffer.len()));
        }
        self.has_host_data |= operand.on_host().is_some();
        Ok((ptr::null_mut(), operand.memory_bytes().unwrap_or(0)))
    }

    /// `locate` says where the kernel finds an operand's memory, and `patched` stand for the values that have spans.
    pub(super) fn complete(
        &mut self,
        operands: &[Operand<'_>],
        patched: &'a [Patched],
        locate: impl Fn(&Operand<'_>) -> *mut u8,
    ) {
        let passed = self
            .arguments
            .iter_mut()
            .filter(|it| !matches!(it, RawArgument::Shared(_)));
        let mut patched = patched.iter();
        for (argument, operand) in iter::zip(passed, operands) {
            match argument {
                RawArgument::Value(bytes) if !operand.spans.is_empty() => {
                    *bytes = patched.next().expect("each has been patched");
                }
                RawArgument::Memory(address, ..) if address.is_null() => *address = locate(operand),
                _ => {}
            }
        }
    }
}

impl KernelDef {
    /// The parameters that a launch passes.
    #[cfg(feature = "implicit")]
    pub(crate) fn passed_params(&self) -> impl Iterator<Item = &ParamDef> {
        self.definition
            .params
            .iter()
            .filter(|param| Self::is_passed(param))
    }

    #[inline]
    pub(super) fn is_passed(param: &ParamDef) -> bool {
        param.passing != Passing::Shared
    }
}

/// Whether this shape and these operands make a [single pass](single_pass).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_single_pass(params: &[ParamDef], shape: Shape, operands: &[Operand<'_>]) -> bool {
    let Some((grid, block)) = shape.blocks() else {
        return false;
    };
    let mut index = 0;
    for param in params {
        if !KernelDef::is_passed(param) {
            continue;
        }
        let extents = operands[index].extents;
        if extents[0] > single_pass::MAX_LEN
            || param
                .single_pass
                .is_some_and(|suits| !suits(grid, block, extents))
        {
            return false;
        }
        index += 1;
    }
    true
}

fn check_fit(def: &KernelDef, index: usize, param: &ParamDef, operand: &Operand<'_>) -> Result<()> {
    misfit(param, operand).map_or(Ok(()), |given| {
        Err(Error::WrongArgument {
            kernel: def.to_string(),
            index,
            expected: param.to_string(),
            given,
        })
    })
}

/// What is wrong with the operand's memory as this parameter, if anything.
fn misfit(param: &ParamDef, operand: &Operand<'_>) -> Option<String> {
    let (bytes, [len, width]) = (operand.memory_bytes()?, operand.extents);
    match param.passing {
        _ if param.align > ALIGN => Some(format!(
            "aligned to {} bytes, and device memory only to {ALIGN}",
            param.align
        )),
        Passing::Ref | Passing::RefMut
            if bytes < param.size && !param.type_name.starts_with('*') =>
        {
            Some(format!("{bytes} bytes long"))
        }
        Passing::Rows if !len.is_multiple_of(width) => {
            Some(format!("{len} elements, which do not fill rows of {width}"))
        }
        Passing::Planes => match unpack_plane(width) {
            [width, height] if len.is_multiple_of(width * height) => None,
            [0, _] | [_, 0] => Some(format!(
                "in planes whose sides are not both from 1 to {MAX_PLANE_SIDE}"
            )),
            [width, height] => Some(format!(
                "{len} elements, which do not fill planes of {width} by {height}"
            )),
        },
        Passing::Arrays if !len.is_multiple_of(width) => Some(format!(
            "{len} elements, which do not make {width} arrays of one length"
        )),
        _ => None,
    }
}
