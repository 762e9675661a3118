//! Laying arguments out as the compiled kernel expects them.

use std::mem::MaybeUninit;
use std::slice;

use offload_rt_image::Param;
use offload_rt_kernel::abi::PIECE_BYTES;

use crate::error::{Error, Result};
use crate::seam::RawArgument;

/// The most that every CUDA driver takes.
const MAX_BLOCK_BYTES: usize = 4096;
const USUAL_BLOCK_BYTES: usize = 96;

/// An argument block, filled field by field.
pub(super) struct Packer<'a> {
    space: &'a mut ArgumentSpace,
    /// The size of the block.
    bytes: usize,
    fields: slice::Iter<'a, Param>,
}

/// Space for any block, on the stack.
pub(super) struct ArgumentSpace([MaybeUninit<u8>; MAX_BLOCK_BYTES]);

impl ArgumentSpace {
    #[inline]
    pub(super) fn new() -> Self {
        Self([MaybeUninit::uninit(); MAX_BLOCK_BYTES])
    }
}

impl<'a> Packer<'a> {
    /// A zeroed block for `params`, whose bytes arrive in the order of `fields`.
    ///
    /// It ends exactly where the last parameter does: CUDA refuses tail padding, and AMD would
    /// put the hidden arguments behind it.
    #[inline]
    pub(super) fn new(
        space: &'a mut ArgumentSpace,
        params: &[Param],
        fields: &'a [Param],
    ) -> Result<Self> {
        let bytes = params.last().map_or(0, |last| last.offset + last.size);
        // A constant length takes no call.
        space.0[..USUAL_BLOCK_BYTES].fill(MaybeUninit::new(0));
        if bytes > USUAL_BLOCK_BYTES {
            let rest = space.0.get_mut(USUAL_BLOCK_BYTES..bytes);
            rest.ok_or_else(|| too_large(bytes))?
                .fill(MaybeUninit::new(0));
        }
        Ok(Self {
            space,
            bytes,
            fields: fields.iter(),
        })
    }

    /// Puts an argument into the next fields. The kernels of `#[offload_kernel]` take a value `in_pieces`.
    #[inline]
    pub(super) fn push_argument(&mut self, argument: &RawArgument<'_>, in_pieces: bool) {
        match *argument {
            RawArgument::Value(bytes) if in_pieces => {
                bytes.chunks(PIECE_BYTES).for_each(|piece| self.push(piece))
            }
            RawArgument::Value(bytes) => self.push(bytes),
            RawArgument::Memory(address, [len, width], count) => {
                self.push_address(address);
                if count > 0 {
                    self.push_u64(len as u64);
                }
                if count > 1 {
                    self.push_u64(width as u64);
                }
            }
            RawArgument::Shared(offset) => {
                self.push(&(offset as u32).to_ne_bytes().map(MaybeUninit::new))
            }
        }
    }

    /// Puts `bytes` at the start of the next field.
    #[inline]
    fn push(&mut self, bytes: &[MaybeUninit<u8>]) {
        let field = self
            .fields
            .next()
            .expect("the arguments were checked against the fields");
        self.space.0[field.offset..][..field.size][..bytes.len()].copy_from_slice(bytes);
    }

    #[inline]
    pub(super) fn push_u64(&mut self, value: u64) {
        self.push(&value.to_ne_bytes().map(MaybeUninit::new));
    }

    #[inline]
    pub(super) fn push_address(&mut self, address: *mut u8) {
        self.push_u64(address.expose_provenance() as u64);
    }

    #[inline]
    pub(super) fn finish(self) -> &'a [MaybeUninit<u8>] {
        &self.space.0[..self.bytes]
    }
}

#[cold]
fn too_large(bytes: usize) -> Error {
    Error::Unsupported {
        what: format!(
            "a kernel's parameters may take {MAX_BLOCK_BYTES} bytes, not {bytes}; pass large values by reference"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[allow(unsafe_code)]
    fn every_byte_lands_in_its_field_and_gaps_are_zero() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut params, mut values, mut expected) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..random.usize(0..20) {
                let align = 1 << random.u32(0..5);
                let size = align * random.usize(1..5);
                let value: Vec<_> = (0..random.usize(1..=size))
                    .map(|_| random.u8(1..))
                    .collect();
                let offset = expected.len().next_multiple_of(align);
                expected.resize(offset, 0);
                expected.extend(&value);
                expected.resize(offset + size, 0);
                params.push(Param { offset, size });
                values.push(value.into_iter().map(MaybeUninit::new).collect::<Vec<_>>());
            }

            let mut space = ArgumentSpace([MaybeUninit::new(0xff); MAX_BLOCK_BYTES]);
            let mut packer = Packer::new(&mut space, &params, &params).unwrap();
            values.iter().for_each(|value| packer.push(value));
            // SAFETY: the space and all values were initialised.
            let block = unsafe { packer.finish().assume_init_ref() };
            assert_eq!(block, expected, "seed {seed}");
        }
    }

    #[test]
    fn a_block_past_the_limit_is_refused() {
        let params = [Param {
            offset: 8,
            size: MAX_BLOCK_BYTES,
        }];
        assert!(matches!(
            Packer::new(&mut ArgumentSpace::new(), &params, &params),
            Err(Error::Unsupported { .. })
        ));
    }
}
