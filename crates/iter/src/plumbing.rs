//! What the iterators are made of. You need it only to write a new kind of source or adaptor.
//!
//! An iterator is a chain of [`Stage`]s. It has a number of positions, and can give the item at any one of them. A
//! consumer copies the whole chain to the device as one argument, and its kernel asks for each position once. That is
//! how a chain of any length runs as one kernel.
//!
//! This adaptor moves the first item to the end. As a [`Stage`] it has the methods of
//! [`GpuIterator`](crate::GpuIterator). [`Indexed`] adds those that need indices, and [`Portable`] lets it be
//! collected.
//!
//! ```
//! use offload_rt_iter::plumbing::{Arrays, Indexed, Stage, Visitor};
//! use offload_rt_iter::prelude::*;
//!
//! struct Rotated<I>(I);
//!
//! // SAFETY: it holds only the stage before, and shows that stage's arrays.
//! unsafe impl<I: Indexed> Arrays for Rotated<I> {
//!     fn visit<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
//!         self.0.visit(visitor);
//!     }
//! }
//!
//! // SAFETY: each of its positions stands for a different position of the stage before.
//! unsafe impl<I: Indexed> Stage for Rotated<I> {
//!     type Item = I::Item;
//!     const IS_DENSE: bool = I::IS_DENSE;
//!     const ELEMENT_BYTES: usize = I::ELEMENT_BYTES;
//!
//!     fn positions(&self) -> usize {
//!         self.0.positions()
//!     }
//!
//!     unsafe fn get(&self, position: usize) -> Option<I::Item> {
//!         // SAFETY: the next position exists, and no other position leads to it.
//!         unsafe { self.0.get((position + 1) % self.positions()) }
//!     }
//! }
//!
//! impl<I: Indexed> Indexed for Rotated<I> {}
//!
//! // SAFETY: its items are those of the stage before, which stores and restores them.
//! unsafe impl<I: Indexed + Portable> Portable for Rotated<I> {
//!     type Stored = I::Stored;
//!
//!     fn store(&self, item: I::Item) -> I::Stored {
//!         self.0.store(item)
//!     }
//!
//!     unsafe fn restore(&self, stored: I::Stored) -> I::Item {
//!         // SAFETY: the stage before has stored the value.
//!         unsafe { self.0.restore(stored) }
//!     }
//! }
//!
//! let rotated: Vec<i32> = Rotated((1..5).into_gpu_iter()).collect();
//! assert_eq!(rotated, [2, 3, 4, 1]);
//! ```

#![allow(unsafe_code)]

use offload_rt::Span;

/// Receives each array in a chain from [`Arrays::visit`], so that a launch can make it available on the device.
pub trait Visitor<'a> {
    /// Receives an array that the launch cannot find unless it is told of it.
    fn span<T>(&mut self, span: &'a Span<'_, T>);
    /// Receives a shared slice, which the launch also finds by itself.
    fn slice<T>(&mut self, slice: &'a [T]);
}

/// A value that goes to a kernel together with the arrays that it borrows.
///
/// # Safety
///
/// The value has no interior mutability in its own bytes, and `visit` shows every [`Span`] in those bytes. `visit`
/// calls no barrier, shuffle or ballot, even indirectly.
pub unsafe trait Arrays: Sync {
    /// Shows each array to the visitor.
    fn visit<'a>(&'a self, visitor: &mut impl Visitor<'a>);
}

/// A source, or an adaptor together with all that comes before it in the chain.
///
/// # Safety
///
/// `positions` gives the same number in every copy of the stage, and calls no barrier, shuffle or ballot, even
/// indirectly. No two positions give the same mutable borrow. If `IS_DENSE` is true, `get` never gives `None`.
pub unsafe trait Stage: Arrays + Sized {
    /// What it yields.
    type Item;
    /// Whether every position has an item.
    const IS_DENSE: bool;
    /// The total size of the elements that are read for one position. It decides how many neighbouring positions one
    /// thread takes.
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

/// A stage whose items can be brought back from the device. A reference to the device's memory means nothing to the
/// host, so an item travels in a stored form that has none.
///
/// # Safety
///
/// `restore` gives back the item that was passed to `store`, even if another copy of the stage has yielded and stored
/// it.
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

    /// Turns a stored form back into the item, on the host or in a kernel.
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

    /// Returns the `len` elements from `start` on.
    ///
    /// # Safety
    ///
    /// The conditions of [`get`](Stage::get) hold for each of the positions, except that elements which are borrowed
    /// immutably may be asked for again.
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
