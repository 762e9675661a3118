//! Arguments that are values with [`Span`]s in them.

#![allow(unsafe_code)]

use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

use smallvec::SmallVec;

use super::kind;
use super::{Argument, Operand};
use crate::device::{ALIGN, Device};
use crate::memory::{Lent, Span};

/// An argument that holds [`Span`]s, for a parameter of the type `ManuallyDrop<T>`. See [`Span`] for an example.
///
/// Each thread gets a copy of the value's bytes, in which the spans that were [added](Self::add) point to where the kernel finds their elements.
pub struct WithSpans<'a, T> {
    value: &'a T,
    spans: SmallVec<[(usize, Operand<'a>); 4]>,
}

impl<'a, T: Sync> WithSpans<'a, T> {
    /// Makes an argument of `value`, with none of its spans [added](Self::add) yet. [`Span`] has an example.
    ///
    /// # Safety
    ///
    /// The value must have no interior mutability in its own bytes, and the kernel must use it only by shared reference. The
    /// kernel must leave valid elements in the spans, and its threads must not race for them.
    pub unsafe fn new(value: &'a T) -> Self {
        Self {
            value,
            spans: SmallVec::new(),
        }
    }

    /// Has the launch treat the span's elements as it would an argument of their own. [`Span`] has an example.
    ///
    /// # Panics
    ///
    /// If the span is not a part of the value's own bytes.
    pub fn add<E>(&mut self, span: &'a Span<'_, E>) {
        let offset = span
            .place_of_address()
            .wrapping_sub(ptr::from_ref(self.value).addr());
        assert!(offset < size_of::<T>(), "the span lies outside the value");
        let memory = match span.lend() {
            Lent::Host(data) => Operand::host(span.len(), data),
            Lent::Device(data) => Operand::device(span.len(), data),
        };
        self.spans.push((offset, memory));
    }

    /// The device of the first buffer among the added spans, or `None` if there is no buffer among them.
    ///
    /// ```
    /// # use offload_rt::*;
    /// let buffer = Buffer::<f32>::zeroed(&Device::current()?, 4)?;
    /// let span = Span::from(&buffer);
    /// // SAFETY: a span has no interior mutability, and no kernel is given it.
    /// let mut argument = unsafe { WithSpans::new(&span) };
    /// argument.add(&span);
    /// assert_eq!(argument.device(), Some(buffer.device()));
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    pub fn device(&self) -> Option<Device> {
        let mut memories = self.spans.iter().map(|(_, memory)| memory);
        memories
            .find_map(Operand::on_device)
            .map(|buffer| buffer.device)
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: the bytes are those of a `T`, and the caller of `new` vouches for their copies.
unsafe impl<T: Sync> Argument<kind::Value<ManuallyDrop<T>>> for WithSpans<'_, T> {
    #[inline]
    fn operand(&mut self) -> Operand<'_> {
        // SAFETY: the value is borrowed, and nothing changes its bytes.
        let bytes =
            unsafe { slice::from_raw_parts(ptr::from_ref(self.value).cast(), size_of::<T>()) };
        Operand {
            spans: &self.spans,
            ..Operand::bytes(bytes)
        }
    }
}

impl<T> fmt::Debug for WithSpans<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithSpans")
            .field("spans", &self.spans.len())
            .finish_non_exhaustive()
    }
}

/// The bytes of a value, as its kernel gets them.
pub(super) type Patched = Vec<MaybeUninit<u8>>;

/// Copies the values that have spans, and gives each span the address that `locate` has for it.
#[inline]
pub(super) fn patch(
    operands: &[Operand<'_>],
    locate: impl Fn(&Operand<'_>) -> *mut u8,
) -> Vec<Patched> {
    let patch = |operand: &Operand<'_>| {
        let mut bytes = operand.as_value().unwrap_or_default().to_vec();
        for (offset, memory) in operand.spans {
            let address = match memory.memory_bytes() {
                Some(0) => ALIGN,
                _ => locate(memory).expose_provenance(),
            };
            bytes[*offset..][..size_of::<usize>()].write_copy_of_slice(&address.to_ne_bytes());
        }
        bytes
    };
    operands
        .iter()
        .filter(|operand| !operand.spans.is_empty())
        .map(patch)
        .collect()
}
