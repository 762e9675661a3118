//! What may be passed for each kind of kernel parameter.

#![allow(unsafe_code)]

use std::slice;

use offload_rt_kernel::Element;
use offload_rt_kernel::abi::pack_plane;

use super::Operand;
use super::kind;
use crate::error::Result;
use crate::memory::{Buffer, HostData, Resident, View, ViewMut};
use crate::queue::Access;

/// A value that a launch may pass for a parameter of kind `P`.
///
/// | the kernel takes | pass |
/// |---|---|
/// | a value | the same, which is `Copy` and `Sync` |
/// | `&[T]` | `&[T]`, `&[T; N]`, `&Vec<T>`, `&Box<[T]>`, `&`[`Buffer`], [`View`], `&`[`Resident`], or any of the next row's |
/// | `Disjoint<T>`, `&mut [T]` | `&mut` of any of those that own their elements, `&mut [T]`, [`ViewMut`], or [`Output`] of one |
/// | `Disjoint<T, D2>` | [`Rows`] of one of those |
/// | `Disjoint<T, D3>` | [`Planes`] of one of those |
/// | `Disjoint<T, Soa<N>>`, `Disjoint<T, PerBlock>` | one of those itself |
/// | `ManuallyDrop<T>` | also [`WithSpans`](super::WithSpans) of a `T` |
/// | `&T`, `&mut T` | the same, or a buffer or view for its first element |
/// | `*const T`, `*mut T` | the same or a reference, for one `T`; or what a slice takes, for all its elements |
///
/// Host data is uploaded for each launch, with all that its references lead to, and copied back if it is mutable or atomic. A GPU changes a
/// copy of host atomics: one that a host thread changes meanwhile too ends with the kernel's value.
///
/// # Safety
///
/// Only this crate implements it: the operand must fit `P`, and be borrowed for its access.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for the kernel parameter `{P}`",
    label = "does not fit the parameter",
    note = "a value must be `Copy` and `Sync`: pass any other by reference",
    note = "a `Disjoint<T>` takes `&mut y`, and a `Disjoint<T, D2>` takes `Rows(&mut y, width)`",
    note = "values and elements must have exactly the kernel's types"
)]
pub unsafe trait Argument<P> {
    #[doc(hidden)]
    fn operand(&mut self) -> Operand<'_>;
}

/// A tuple with an [`Argument`] for each parameter of a kernel, up to 32.
///
/// # Safety
///
/// Only this crate implements it: there must be an operand for each of `P`.
#[diagnostic::on_unimplemented(
    message = "the kernel takes the arguments `{P}`, not `{Self}`",
    label = "wrong number of arguments",
    note = "pass a tuple with one element for each parameter except `Shared` ones; a single argument is `(x,)`"
)]
pub unsafe trait Arguments<P> {
    #[doc(hidden)]
    fn operands(&mut self) -> impl AsRef<[Operand<'_>]>;

    /// A loop over their indices, written out so that each step is compiled for its own argument.
    #[doc(hidden)]
    fn try_each(step: impl FnMut(usize) -> Result<()>) -> Result<()>;
}

/// An output whose old contents the kernel does not need, so that they are not uploaded.
///
/// The kernel sees zeros, and an element that it does not write comes back as zero. A launch with an
/// empty grid leaves it as it is. Its elements are those of which zero is a value: see [`Element`].
#[derive(Debug)]
pub struct Output<A>(pub A);

/// Elements as rows of the given width, for a `Disjoint<T, D2>`. The width must divide their number.
#[derive(Debug)]
pub struct Rows<A>(pub A, pub usize);

/// Elements as planes of the given width and height, for a `Disjoint<T, D3>`. They must fill whole planes, whose
/// sides must each be under 2^32.
#[derive(Debug)]
pub struct Planes<A>(pub A, pub [usize; 2]);

/// A run of elements that a launch can read, or whose atomics it can change.
pub trait Lend {
    type Element;

    fn lend(&mut self) -> Operand<'_>;
}

/// One that it can write.
pub trait LendMut: Lend {
    /// An output's old contents are not needed.
    fn lend_mut(&mut self, is_output: bool) -> Operand<'_>;
}

macro_rules! lend {
    (|$this:ident, $access:ident| $([$($generics:tt)*] $type:ty => $shared:expr $(, $exclusive:expr)?;)*) => {$(
        impl<$($generics)*> Lend for $type {
            type Element = T;

            #[inline]
            fn lend(&mut self) -> Operand<'_> {
                let $this = self;
                $shared
            }
        }
        lend!(@exclusive |$this, $access| [$($generics)*] $type $(=> $exclusive)?);
    )*};
    (@exclusive |$this:ident, $access:ident| [$($generics:tt)*] $type:ty) => {};
    (@exclusive |$this:ident, $access:ident| [$($generics:tt)*] $type:ty => $exclusive:expr) => {
        impl<$($generics)*> LendMut for $type {
            #[inline]
            fn lend_mut(&mut self, is_output: bool) -> Operand<'_> {
                let ($this, $access) = (self, if is_output { Access::Overwrite } else { Access::Write });
                $exclusive
            }
        }
    };
}

lend! { |this, access|
    [T: Sync] &[T] => shared(this);
    [T: Sync, const N: usize] &[T; N] => shared(*this);
    [T: Sync] &Vec<T> => shared(this);
    [T: Sync] &Box<[T]> => shared(this);
    [T: Send + Sync] &mut Vec<T> => shared(this), exclusive(this, access);
    [T: Send + Sync] &mut Box<[T]> => shared(this), exclusive(this, access);
    [T: Copy + Send + Sync + 'static] &Resident<T> => Operand::host(this.len(), Resident::lend(this));
    [T: Sync, M] &Buffer<T, M> => of_view(this.view());
    [T: Sync] View<'_, T> => of_view(*this);
    [T: Send + Sync] &mut [T] => shared(this), exclusive(this, access);
    [T: Send + Sync, const N: usize] &mut [T; N] => shared(*this), exclusive(*this, access);
    [T: Copy + Send + Sync + 'static] &mut Resident<T> => Operand::host(this.len(), Resident::lend(this)), Operand::host(this.len(), Resident::lend_mut(this, access));
    [T: Send + Sync, M] &mut Buffer<T, M> => of_view(this.view()), Operand::device(this.len(), this.view_mut().lend_mut(access));
    [T: Send + Sync] ViewMut<'_, T> => of_view(this.view()), Operand::device(this.view().len(), this.slice_mut(..).lend_mut(access));
}

#[inline]
fn shared<T>(elements: &[T]) -> Operand<'_> {
    Operand::host(elements.len(), HostData::shared(elements))
}

#[inline]
fn exclusive<T>(elements: &mut [T], access: Access) -> Operand<'_> {
    Operand::host(elements.len(), HostData::exclusive(elements, access))
}

#[inline]
fn of_view<T>(view: View<'_, T>) -> Operand<'_> {
    Operand::device(view.len(), view.lend())
}

#[inline]
fn of_pointer<'a, T>(pointer: *const T, access: Access) -> Operand<'a> {
    // SAFETY: only unsafe kernels take a pointer, and their launch vouches for it.
    Operand::host(1, unsafe { HostData::at(pointer, 1, access) })
}

impl<A: LendMut<Element: Element>> Lend for Output<A> {
    type Element = A::Element;

    #[inline]
    fn lend(&mut self) -> Operand<'_> {
        self.0.lend_mut(true)
    }
}

impl<A: LendMut<Element: Element>> LendMut for Output<A> {
    #[inline]
    fn lend_mut(&mut self, _: bool) -> Operand<'_> {
        self.0.lend_mut(true)
    }
}

macro_rules! argument {
    (|$this:ident| $([$($generics:tt)*] $kind:ident<$element:ty $(, $count:ident)?> = $type:ty => $operand:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: each row lends the kind's type.
        unsafe impl<$($generics)*> Argument<kind::$kind<$element $(, $count)?>> for $type {
            #[inline]
            fn operand(&mut self) -> Operand<'_> {
                let $this = self;
                $operand
            }
        }
    )*};
}

argument! { |this|
    [T: Copy + Sync] Value<T> = T => Operand::value(this);

    [A: Lend] Slice<A::Element> = A => Lend::lend(this);
    [A: LendMut] SliceMut<A::Element> = A => LendMut::lend_mut(this, false);
    [A: LendMut] Rows<A::Element> = Rows<A> => this.0.lend_mut(false).with_width(this.1);
    // No elements fill a plane without sides, so one that is too large is refused.
    [A: LendMut] Planes<A::Element> = Planes<A> => this.0.lend_mut(false).with_width(pack_plane(this.1).unwrap_or(0));
    [A: LendMut, const N: usize] Arrays<A::Element, N> = A => LendMut::lend_mut(this, false).with_width(N);

    [T: Sync] Ref<T> = &T => shared(slice::from_ref(*this));
    [T: Sync] Ref<T> = &mut T => shared(slice::from_ref(*this));
    [T: Sync, M] Ref<T> = &Buffer<T, M> => Lend::lend(this);
    [T: Send + Sync, M] Ref<T> = &mut Buffer<T, M> => Lend::lend(this);
    [T: Sync] Ref<T> = View<'_, T> => Lend::lend(this);
    [T: Send + Sync] RefMut<T> = &mut T => exclusive(slice::from_mut(*this), Access::Write);
    [T: Send + Sync, M] RefMut<T> = &mut Buffer<T, M> => LendMut::lend_mut(this, false);
    [T: Send + Sync] RefMut<T> = ViewMut<'_, T> => LendMut::lend_mut(this, false);

    [T: Sync] Pointer<T> = *const T => of_pointer(*this, Access::Read);
    [T: Sync] Pointer<T> = *mut T => of_pointer(*this, Access::Read);
    [T: Sync] Pointer<T> = &T => shared(slice::from_ref(*this));
    [T: Sync] Pointer<T> = &[T] => Lend::lend(this);
    [T: Copy + Send + Sync + 'static] Pointer<T> = &Resident<T> => Lend::lend(this);
    [T: Sync, M] Pointer<T> = &Buffer<T, M> => Lend::lend(this);
    [T: Sync] Pointer<T> = View<'_, T> => Lend::lend(this);
    [T: Send + Sync] PointerMut<T> = *mut T => of_pointer(*this, Access::Write);
    [T: Send + Sync] PointerMut<T> = &mut T => exclusive(slice::from_mut(*this), Access::Write);
    [T: Send + Sync] PointerMut<T> = &mut [T] => LendMut::lend_mut(this, false);
    [T: Copy + Send + Sync + 'static] PointerMut<T> = &mut Resident<T> => LendMut::lend_mut(this, false);
    [T: Send + Sync, M] PointerMut<T> = &mut Buffer<T, M> => LendMut::lend_mut(this, false);
    [T: Send + Sync] PointerMut<T> = ViewMut<'_, T> => LendMut::lend_mut(this, false);
}

/// Calls `$implement!` with `INDEX ARGUMENT PARAM` for each element of every tuple up to 32.
macro_rules! for_each_arity {
    ($implement:ident) => {
        for_each_arity!($implement []
            0 A0 P0 1 A1 P1 2 A2 P2 3 A3 P3 4 A4 P4 5 A5 P5 6 A6 P6 7 A7 P7
            8 A8 P8 9 A9 P9 10 A10 P10 11 A11 P11 12 A12 P12 13 A13 P13 14 A14 P14 15 A15 P15
            16 A16 P16 17 A17 P17 18 A18 P18 19 A19 P19 20 A20 P20 21 A21 P21 22 A22 P22 23 A23 P23
            24 A24 P24 25 A25 P25 26 A26 P26 27 A27 P27 28 A28 P28 29 A29 P29 30 A30 P30 31 A31 P31);
    };
    ($implement:ident [$($done:tt)*]) => {
        $implement!($($done)*);
    };
    ($implement:ident [$($done:tt)*] $index:tt $argument:ident $param:ident $($rest:tt)*) => {
        $implement!($($done)*);
        for_each_arity!($implement [$($done)* $index $argument $param] $($rest)*);
    };
}

pub(crate) use for_each_arity;

macro_rules! arguments {
    ($($index:tt $argument:ident $param:ident)*) => {
        // SAFETY: each parameter gets the operand of its own argument.
        unsafe impl<$($param, $argument: Argument<$param>),*> Arguments<($($param,)*)> for ($($argument,)*) {
            #[inline]
            fn operands(&mut self) -> impl AsRef<[Operand<'_>]> {
                [$(self.$index.operand()),*]
            }

            #[inline(always)]
            #[allow(unused_mut, unused_variables, reason = "a tuple may be empty")]
            fn try_each(mut step: impl FnMut(usize) -> Result<()>) -> Result<()> {
                $(step($index)?;)*
                Ok(())
            }
        }
    };
}

for_each_arity!(arguments);
