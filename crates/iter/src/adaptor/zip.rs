//! Several stages side by side.

use crate::plumbing::{Arrays, Indexed, Portable, Stage, Visitor};
use crate::source::IntoGpuIterator;

/// An iterator over tuples that have one item from each of several iterators. It is as long as the shortest of them.
/// See [`zip`](crate::IndexedGpuIterator::zip).
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Zip<T> {
    stages: T,
    len: usize,
}

macro_rules! zip {
    ($($index:tt $name:ident)*) => {
        // SAFETY: it shows the arrays of all its stages.
        unsafe impl<$($name: Stage),*> Arrays for Zip<($($name,)*)> {
            #[inline(always)]
            fn visit<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
                $(self.stages.$index.visit(visitor);)*
            }
        }

        // SAFETY: all its stages have its positions.
        unsafe impl<$($name: Indexed),*> Stage for Zip<($($name,)*)> {
            type Item = ($($name::Item,)*);
            const IS_DENSE: bool = $($name::IS_DENSE)&&*;
            const ELEMENT_BYTES: usize = 0 $(+ $name::ELEMENT_BYTES)*;

            #[inline(always)]
            fn positions(&self) -> usize {
                self.len
            }

            #[inline(always)]
            unsafe fn get(&self, position: usize) -> Option<Self::Item> {
                // SAFETY: the caller vouches for the position.
                unsafe { Some(($(self.stages.$index.get(position)?,)*)) }
            }
        }

        impl<$($name: Indexed),*> Indexed for Zip<($($name,)*)> {}

        // SAFETY: each stage stores its own item.
        unsafe impl<$($name: Indexed + Portable),*> Portable for Zip<($($name,)*)> {
            type Stored = ($($name::Stored,)*);

            #[inline(always)]
            fn store(&self, item: Self::Item) -> Self::Stored {
                ($(self.stages.$index.store(item.$index),)*)
            }

            #[inline(always)]
            unsafe fn restore(&self, stored: Self::Stored) -> Self::Item {
                // SAFETY: each has stored its own.
                unsafe { ($(self.stages.$index.restore(stored.$index),)*) }
            }
        }

        impl<$($name: IntoGpuIterator<Iter: Indexed>),*> IntoGpuIterator for ($($name,)*) {
            type Item = ($($name::Item,)*);
            type Iter = Zip<($($name::Iter,)*)>;

            fn into_gpu_iter(self) -> Self::Iter {
                let stages = ($(self.$index.into_gpu_iter(),)*);
                Zip { len: usize::MAX$(.min(stages.$index.positions()))*, stages }
            }
        }

        zip!(@borrowed [] $($index $name)*);
        zip!(@borrowed [mut] $($index $name)*);
    };
    (@borrowed $mutability:tt $($index:tt $name:ident)*) => {
        impl<'a, $($name),*> IntoGpuIterator for zip!(@reference $mutability 'a ($($name,)*))
        where
            $(zip!(@reference $mutability 'a $name): IntoGpuIterator<Iter: Indexed>),*
        {
            type Item = <Self::Iter as Stage>::Item;
            type Iter = Zip<($(<zip!(@reference $mutability 'a $name) as IntoGpuIterator>::Iter,)*)>;

            #[allow(non_snake_case)]
            fn into_gpu_iter(self) -> Self::Iter {
                let ($($name,)*) = self;
                ($($name,)*).into_gpu_iter()
            }
        }
    };
    (@reference [$($mutability:ident)?] $lifetime:lifetime $target:ty) => { &$lifetime $($mutability)? $target };
}

macro_rules! zips {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $index:tt $name:ident $($rest:tt)*) => {
        zip!($($done)* $index $name);
        zips!([$($done)* $index $name] $($rest)*);
    };
}

zips!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);
