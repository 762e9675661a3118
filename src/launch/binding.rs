//! Gives each declared parameter of a kernel from `#[offload_kernel]` its argument.

use std::{iter, ptr};

use offload_rt_kernel::abi::{MAX_PLANE_SIDE, ParamDef, Passing, shared_offset, unpack_plane};
use offload_rt_kernel::single_pass;

use super::Operand;
use super::definition::KernelDef;
use super::spans::Patched;
use crate::device::{ALIGN, RawArgument};
use crate::error::{Error, Result};

impl KernelDef {
    /// The parameters that a launch passes.
    #[inline]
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

    /// Checks what the types could not.
    #[inline]
    pub(super) fn check(&self, operands: &[Operand<'_>]) -> Result<()> {
        for (index, (param, operand)) in iter::zip(self.passed_params(), operands).enumerate() {
            if let Some(given) = misfit(param, operand) {
                return Err(Error::WrongArgument {
                    kernel: self.to_string(),
                    index,
                    expected: param.to_string(),
                    given,
                });
            }
        }
        Ok(())
    }

    /// Whether these blocks and operands make a [single pass](single_pass).
    #[inline]
    pub(super) fn is_single_pass(
        &self,
        grid: [u32; 3],
        block: [u32; 3],
        operands: &[Operand<'_>],
    ) -> bool {
        iter::zip(self.passed_params(), operands).all(|(param, &Operand { extents, .. })| {
            extents[0] <= single_pass::MAX_LEN
                && param
                    .single_pass
                    .is_none_or(|suits| suits(grid, block, extents))
        })
    }

    /// The dynamic shared memory to launch with: what the user asked for, then the `Shared` arrays.
    #[inline]
    pub(super) fn shared_bytes(&self, dynamic_bytes: usize) -> usize {
        let arrays = self
            .definition
            .params
            .iter()
            .filter(|param| param.passing == Passing::Shared);
        arrays.fold(dynamic_bytes, |end, array| {
            shared_offset(end).saturating_add(array.size)
        })
    }

    /// `patched` stand for the values that have spans, and `locate` says where the kernel finds an operand's memory.
    #[inline]
    pub(super) fn bind<'a>(
        &self,
        operands: &'a [Operand<'a>],
        patched: &'a [Patched],
        dynamic_bytes: usize,
        locate: impl Fn(&Operand<'_>) -> *mut u8,
    ) -> impl Iterator<Item = RawArgument<'a>> {
        let (mut operands, mut patched, mut shared_end) =
            (operands.iter(), patched.iter(), dynamic_bytes);
        self.definition.params.iter().map(move |param| {
            if param.passing == Passing::Shared {
                let offset = shared_offset(shared_end);
                shared_end = offset + param.size;
                return RawArgument::Shared(offset);
            }
            let operand = operands.next().expect("every argument is passed");
            let address = match (operand.as_value(), operand.memory_bytes()) {
                _ if !operand.spans.is_empty() => {
                    return RawArgument::Value(patched.next().expect("each has been patched"));
                }
                (Some(value), _) => return RawArgument::Value(value),
                // Empty memory gets an address that a reference may have.
                (_, Some(0)) => ptr::without_provenance_mut(param.align),
                _ => locate(operand),
            };
            RawArgument::Memory(address, operand.extents, param.passing.extents())
        })
    }
}

/// What is wrong with the operand's memory as this parameter, if anything.
#[inline]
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
