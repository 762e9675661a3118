//! The methods of every chain.

#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::marker::PhantomData;

use offload_rt::Queue;

use crate::adaptor::{Cloned, Filter, FilterMap, Fold, Map};
use crate::algorithm::launch::{blocking, device_of, fetch};
use crate::algorithm::reduce::{self, Reduction};
use crate::collect::FromGpuIterator;
use crate::plumbing::{Portable, Stage};
use crate::queued::Queued;
use crate::reductions::{Add, Count, Extreme, ExtremeKey, GREATEST, LEAST, Multiply, Reduce};

/// An iterator whose items are worked on in parallel, on a device. It corresponds to rayon's `ParallelIterator`.
///
/// Adaptors such as [`map`](Self::map) only build a chain. A consumer such as [`sum`](Self::sum) runs the whole chain
/// as one kernel, which is a function that many of the device's threads run at once.
///
/// Closures may capture by reference, and may call whatever a kernel may. They must be `Copy`, as a closure is if it
/// captures only shared references and `Copy` values. Items that are combined or collected must be `Copy` too.
///
/// Items are combined in their order, in a tree that depends only on their positions. So an operator must be
/// associative but need not commute, and the same floats give the same bits on every run and every device.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let heights = [1.5, 0.25, 4.0, 2.0];
/// let tall: Vec<f64> = heights.gpu_iter().copied().filter(|&height| height > 1.0).collect();
/// assert_eq!(tall, [1.5, 4.0, 2.0]);
/// assert_eq!(heights.gpu_iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)), Some((2, &4.0)));
/// assert_eq!(heights.gpu_iter().copied().reduce(|| f64::INFINITY, f64::min), 0.25);
/// ```
///
/// # Panics
///
/// Every consumer waits for its result, and panics if the work fails. That happens if a closure panics, if the default
/// device cannot be opened, or for any other of the [reasons that `Queued` lists](Queued#errors). The contents of all
/// that the chain could write are then unspecified. [`on`](Self::on) gives consumers that return a `Result` instead.
pub trait GpuIterator: Stage {
    /// Applies a function to each item, and yields the results.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let squares: Vec<i32> = (1..5).into_gpu_iter().map(|n| n * n).collect();
    /// assert_eq!(squares, [1, 4, 9, 16]);
    /// ```
    fn map<R, F: Fn(Self::Item) -> R + Copy + Sync>(self, f: F) -> Map<Self, F> {
        Map(self, f)
    }

    /// Turns an iterator over references into one over copies of the values.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let masses = [1.5, 2.0];
    /// let copies: Vec<f64> = masses.gpu_iter().copied().collect();
    /// assert_eq!(copies, masses);
    /// ```
    fn copied<'a, T: Copy + 'a>(self) -> Cloned<Self>
    where
        Self: Stage<Item = &'a T>,
    {
        Cloned(self)
    }

    /// Turns an iterator over references into one over clones of the values. A GPU cannot allocate, so `clone` must
    /// not.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let spans = [0..3, 4..6];
    /// let totals: Vec<i32> = spans.gpu_iter().cloned().map(|span| span.sum()).collect();
    /// assert_eq!(totals, [3, 9]);
    /// ```
    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<Self>
    where
        Self: Stage<Item = &'a T>,
    {
        Cloned(self)
    }

    /// Keeps the items that pass a test. Methods that need indices, such as `zip` and `enumerate`, must come before it.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let even: Vec<i32> = (0..7).into_gpu_iter().filter(|n| n % 2 == 0).collect();
    /// assert_eq!(even, [0, 2, 4, 6]);
    /// ```
    fn filter<F: Fn(&Self::Item) -> bool + Copy + Sync>(self, is_kept: F) -> Filter<Self, F> {
        Filter(self, is_kept)
    }

    /// Applies a function to each item, and keeps the values of the results that are `Some`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let quotients: Vec<i32> = [4, 0, 3].into_gpu_iter().filter_map(|n| 12_i32.checked_div(n)).collect();
    /// assert_eq!(quotients, [3, 4]);
    /// ```
    fn filter_map<R, F: Fn(Self::Item) -> Option<R> + Copy + Sync>(
        self,
        f: F,
    ) -> FilterMap<Self, F> {
        FilterMap(self, f)
    }

    /// Yields partial results, for [`sum`](Self::sum) or [`reduce`](Self::reduce) to combine.
    ///
    /// Each partial result starts as `identity()`, and `op` adds at most one item to it. There is one for every item,
    /// even an item that a filter has dropped, and one if there are no items, so keep `T` small.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let bytes = [200_u8, 100, 50];
    /// let total: u32 = bytes.gpu_iter().fold(|| 0, |sum, &byte| sum + u32::from(byte)).sum();
    /// assert_eq!(total, 350);
    /// ```
    fn fold<T, G, F>(self, identity: G, op: F) -> Fold<Self, G, F>
    where
        G: Fn() -> T + Copy + Sync,
        F: Fn(T, Self::Item) -> T + Copy + Sync,
    {
        Fold {
            input: self,
            identity,
            op,
        }
    }

    /// Chooses the queue, and so the device, that runs the chain. The consumers of the [`Queued`] chain return a
    /// `Result`, and can leave their output on the device.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut count = [0];
    /// (0..10).into_gpu_iter().on(&queue).count_into(&mut count)?;
    /// assert_eq!(count, [10]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    fn on(self, queue: &Queue) -> Queued<'_, Self> {
        Queued::new(queue, self)
    }

    /// Calls a function with each item, in no fixed order.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut lengths = [1.0, 2.5];
    /// lengths.gpu_iter_mut().for_each(|length| *length *= 2.0);
    /// assert_eq!(lengths, [2.0, 5.0]);
    /// ```
    #[track_caller]
    fn for_each<F: Fn(Self::Item) + Copy + Sync>(self, f: F) {
        blocking(device_of(&self), |queue| self.on(queue).for_each(f));
    }

    /// Adds the items, and gives zero if there are none.
    ///
    /// It adds neighbours, then neighbouring pairs, and so on. That keeps the rounding error of floats small, but the
    /// result may differ from that of a sequential loop.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let total: f64 = [0.5, 1.5, 2.0].gpu_iter().sum();
    /// assert_eq!(total, 4.0);
    /// ```
    #[track_caller]
    fn sum<S: Sum<Self::Item> + Sum + Copy + Send + Sync>(self) -> S {
        run(&self, Add(PhantomData))
    }

    /// Multiplies the items, and gives one if there are none.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let factorial: i32 = (1..=5).into_gpu_iter().product();
    /// assert_eq!(factorial, 120);
    /// ```
    #[track_caller]
    fn product<P: Product<Self::Item> + Product + Copy + Send + Sync>(self) -> P {
        run(&self, Multiply(PhantomData))
    }

    /// Combines the items with an associative operator. `identity` is called only if there are no items, and gives the
    /// result then.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let forces = [(1.0, 0.0), (0.5, 2.0), (-1.0, 1.0)];
    /// let net = forces.into_gpu_iter().reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    /// assert_eq!(net, (0.5, 3.0));
    /// ```
    #[track_caller]
    fn reduce<F, G>(self, identity: G, op: F) -> Self::Item
    where
        Self::Item: Copy + Send + Sync,
        F: Fn(Self::Item, Self::Item) -> Self::Item + Copy + Sync,
        G: Fn() -> Self::Item,
    {
        self.reduce_with(op).unwrap_or_else(identity)
    }

    /// Combines the items with an associative operator, or returns `None` if there are none.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let flags = [0b001, 0b100, 0b001];
    /// assert_eq!(flags.into_gpu_iter().reduce_with(|a, b| a | b), Some(0b101));
    /// ```
    #[track_caller]
    fn reduce_with<F>(self, op: F) -> Option<Self::Item>
    where
        Self::Item: Copy + Send + Sync,
        F: Fn(Self::Item, Self::Item) -> Self::Item + Copy + Sync,
    {
        run(&self, Reduce(op, std::convert::identity))
    }

    /// Returns the least item, or `None` if there are no items. If several are equally small, it returns the first.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([7, 2, 5].gpu_iter().min(), Some(&2));
    /// ```
    #[track_caller]
    fn min(self) -> Option<Self::Item>
    where
        Self: Portable<Item: Ord>,
    {
        self.min_by(Ord::cmp)
    }

    /// Like [`min`](Self::min), by a comparison such as `f64::total_cmp`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([0.5, -1.5, 2.0].into_gpu_iter().min_by(f64::total_cmp), Some(-1.5));
    /// ```
    #[track_caller]
    fn min_by<F>(self, compare: F) -> Option<Self::Item>
    where
        Self: Portable,
        F: Fn(&Self::Item, &Self::Item) -> Ordering + Copy + Sync,
    {
        find(self, Extreme::<F, LEAST>(compare))
    }

    /// Like [`min`](Self::min), by a key that is worked out once for each item.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([-7_i32, 2, -2].into_gpu_iter().min_by_key(|n| n.abs()), Some(2));
    /// ```
    #[track_caller]
    fn min_by_key<K, F>(self, key: F) -> Option<Self::Item>
    where
        Self: Portable,
        K: Ord + Copy + Send,
        F: Fn(&Self::Item) -> K + Copy + Sync,
    {
        find(self, ExtremeKey::<F, LEAST>(key))
    }

    /// Returns the greatest item, or `None` if there are no items. If several are equally great, it returns the last.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([7, 2, 5].gpu_iter().max(), Some(&7));
    /// ```
    #[track_caller]
    fn max(self) -> Option<Self::Item>
    where
        Self: Portable<Item: Ord>,
    {
        self.max_by(Ord::cmp)
    }

    /// Like [`max`](Self::max), by a comparison such as `f64::total_cmp`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([0.5, -1.5, 2.0].into_gpu_iter().max_by(f64::total_cmp), Some(2.0));
    /// ```
    #[track_caller]
    fn max_by<F>(self, compare: F) -> Option<Self::Item>
    where
        Self: Portable,
        F: Fn(&Self::Item, &Self::Item) -> Ordering + Copy + Sync,
    {
        find(self, Extreme::<F, GREATEST>(compare))
    }

    /// Like [`max`](Self::max), by a key that is worked out once for each item.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([7_i32, 2, -7].into_gpu_iter().max_by_key(|n| n.abs()), Some(-7));
    /// ```
    #[track_caller]
    fn max_by_key<K, F>(self, key: F) -> Option<Self::Item>
    where
        Self: Portable,
        K: Ord + Copy + Send,
        F: Fn(&Self::Item) -> K + Copy + Sync,
    {
        find(self, ExtremeKey::<F, GREATEST>(key))
    }

    /// Counts the items.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!([0.5, -1.0, 2.0].gpu_iter().filter(|&&x| x > 0.0).count(), 2);
    /// ```
    #[track_caller]
    fn count(self) -> usize {
        run(&self, Count)
    }

    /// Returns whether some item passes a test. It does not stop early: every item is tested.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert!([1.0, f64::NAN].into_gpu_iter().any(f64::is_nan));
    /// ```
    #[track_caller]
    fn any<F: Fn(Self::Item) -> bool + Copy + Sync>(self, test: F) -> bool {
        self.map(test).reduce(|| false, |a, b| a | b)
    }

    /// Returns whether all items pass a test, which is true if there are none. It does not stop early: every item is
    /// tested.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert!([1.0, 2.0].into_gpu_iter().all(f64::is_finite));
    /// ```
    #[track_caller]
    fn all<F: Fn(Self::Item) -> bool + Copy + Sync>(self, test: F) -> bool {
        self.map(test).reduce(|| true, |a, b| a & b)
    }

    /// Returns the first item that passes a test, if one does. Every item is tested.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!((1..20).into_gpu_iter().find_first(|n| n % 7 == 0), Some(7));
    /// ```
    #[track_caller]
    fn find_first<F: Fn(&Self::Item) -> bool + Copy + Sync>(self, test: F) -> Option<Self::Item>
    where
        Self: Portable,
    {
        self.filter(test).min_by(|_, _| Ordering::Equal)
    }

    /// Returns the last item that passes a test, if one does. Every item is tested.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// assert_eq!((1..20).into_gpu_iter().find_last(|n| n % 7 == 0), Some(14));
    /// ```
    #[track_caller]
    fn find_last<F: Fn(&Self::Item) -> bool + Copy + Sync>(self, test: F) -> Option<Self::Item>
    where
        Self: Portable,
    {
        self.filter(test).max_by(|_, _| Ordering::Equal)
    }

    /// Does the same as [`find_first`](Self::find_first), which has an example.
    #[track_caller]
    fn find_any<F: Fn(&Self::Item) -> bool + Copy + Sync>(self, test: F) -> Option<Self::Item>
    where
        Self: Portable,
    {
        self.find_first(test)
    }

    /// Gathers the items in their order, into a `Vec`, a boxed slice, a `Buffer` or a `Resident`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let on_host: Vec<i32> = (0..3).into_gpu_iter().collect();
    /// let on_device: Buffer<i32> = (0..3).into_gpu_iter().collect();
    /// assert_eq!(on_host, [0, 1, 2]);
    /// assert_eq!(on_device.to_vec()?, on_host);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    #[track_caller]
    fn collect<C: FromGpuIterator<Self>>(self) -> C {
        C::from_gpu_iter(self)
    }
}

impl<I: Stage> GpuIterator for I {}

/// The caller consumes the input.
#[track_caller]
fn run<I: Stage, R: Reduction<I>>(input: &I, reduction: R) -> R::Output {
    // SAFETY: a reduction writes its result, and nothing else asks for the positions.
    blocking(device_of(input), |queue| unsafe {
        fetch(queue, |output| {
            reduce::enqueue(queue, input, reduction, output)
        })
    })
}

#[track_caller]
fn find<I: Portable>(
    input: I,
    reduction: impl Reduction<I, Output = Option<I::Stored>>,
) -> Option<I::Item> {
    // SAFETY: these reductions give one of the items that they have stored.
    run(&input, reduction).map(|stored| unsafe { input.restore(stored) })
}
