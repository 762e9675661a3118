//! What the iterators are made of. Only a new kind of source or adaptor needs it.
//!
//! An iterator is a chain of [`Stage`]s. It has a number of positions, and can give the item at any one of them. A consumer
//! copies the whole chain to the device as one argument, and its kernel asks for each position once. That is what fuses a chain.

#![allow(unsafe_code)]

use offload_rt::Span;

/// Is shown the arrays in a chain.
pub trait Visitor<'a> {
    /// An array that the launch has to be told of.
    fn span<T>(&mut self, span: &'a Span<'_, T>);
    /// A shared slice, which the launch finds by itself.
    fn slice<T>(&mut self, slice: &'a [T]);
}

/// A value that goes to a kernel with its arrays.
///
/// # Safety
///
/// It has no interior mutability in its own bytes, and `visit` shows every [`Span`] in them. That reaches no barrier, shuffle or ballot.
pub unsafe trait Arrays: Sync {
    /// Shows each array to the visitor.
    fn visit<'a>(&'a self, visitor: &mut impl Visitor<'a>);
}

/// A source, or an adaptor with all that comes before it.
///
/// # Safety
///
/// `positions` is the same in every copy of it, and no two positions give the same mutable borrow. If `IS_DENSE`, `get` never gives `None`.
/// `positions` reaches no barrier, shuffle or ballot.
pub unsafe trait Stage: Arrays + Sized {
    /// What it yields.
    type Item;
    /// Whether every position has an item.
    const IS_DENSE: bool;
    /// The size of the elements that a position reads, together. It decides how many neighbouring positions one thread takes.
    const ELEMENT_BYTES: usize;

    /// The number of positions.
    fn positions(&self) -> usize;

    /// The item at a position, unless a filter has dropped it.
    ///
    /// # Safety
    ///
    /// The caller is a kernel that was lent the arrays. The position exists, and is asked for only once.
    unsafe fn get(&self, position: usize) -> Option<Self::Item>;
}

/// A stage without a filter, whose `IS_DENSE` is true.
#[diagnostic::on_unimplemented(
    message = "this iterator has a filter, so its items have no indices",
    note = "put the filter later in the chain, or collect what it keeps first"
)]
pub trait Indexed: Stage {}

/// A stage whose items can be brought back from the device, where a reference means nothing to the host.
///
/// # Safety
///
/// `restore` gives back an item that any copy of the stage has given and stored.
#[diagnostic::on_unimplemented(
    message = "the items of this iterator cannot be brought back from the device",
    note = "they must be `Copy` values, or shared references to elements of a host slice: `copied` or `map` can make them values",
    note = "in a generic function, add `+ Portable` to the iterator's bound"
)]
pub unsafe trait Portable: Stage {
    /// An item, with an index in place of each reference into a source.
    type Stored: Copy + Send + Sync;

    /// Turns an item of this stage into its stored form.
    fn store(&self, item: Self::Item) -> Self::Stored;

    /// The reverse, on the host or in a kernel.
    ///
    /// # Safety
    ///
    /// `store` has given the value for one of this stage's items.
    unsafe fn restore(&self, stored: Self::Stored) -> Self::Item;
}

/// A stage whose items are the elements of one array.
///
/// # Safety
///
/// A slice borrows only the elements that it is asked for.
pub unsafe trait Contiguous: Indexed {
    /// Neighbouring items together.
    type Slice;

    /// `len` elements from `start` on.
    ///
    /// # Safety
    ///
    /// As for [`get`](Stage::get), for each of the positions. Shared ones may be asked for again.
    unsafe fn slice(&self, start: usize, len: usize) -> Self::Slice;
}

// SAFETY: it shows itself.
unsafe impl<T: Sync> Arrays for Span<'_, T> {
    #[inline(always)]
    fn visit<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
        visitor.span(self);
    }
}

// SAFETY: it is only a reference.
unsafe impl<T: Sync> Arrays for &[T] {
    #[inline(always)]
    fn visit<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
        visitor.slice(self);
    }
}

/// Implements [`Portable`] for a stage whose items are stored as they are.
macro_rules! stored_as_it_is {
    ([$($generics:tt)*] $stage:ty) => {
        // SAFETY: nothing is changed.
        unsafe impl<$($generics)*> $crate::plumbing::Portable for $stage
        where
            Self: $crate::plumbing::Stage<Item: Copy + Send + Sync>,
        {
            type Stored = Self::Item;

            #[inline(always)]
            fn store(&self, item: Self::Item) -> Self::Item {
                item
            }

            #[inline(always)]
            unsafe fn restore(&self, stored: Self::Item) -> Self::Item {
                stored
            }
        }
    };
}

pub(crate) use stored_as_it_is;

/// Implements [`Arrays`] for a stage that has them all in one field, and otherwise only what is `Copy`.
macro_rules! arrays_in {
    ($field:tt: [$($generics:tt)*] $stage:ty) => {
        // SAFETY: the other fields are `Copy`, and so have neither spans nor cells.
        unsafe impl<$($generics)*> $crate::plumbing::Arrays for $stage {
            #[inline(always)]
            fn visit<'v>(&'v self, visitor: &mut impl $crate::plumbing::Visitor<'v>) {
                $crate::plumbing::Arrays::visit(&self.$field, visitor);
            }
        }
    };
}

pub(crate) use arrays_in;
