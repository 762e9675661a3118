//! The consumers that take a queue.

#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::marker::PhantomData;

use offload_rt::{Error, Queue, Result, Span};

use crate::adaptor::Map;
use crate::algorithm::reduce::{self, Reduction};
use crate::algorithm::{By, ByKey, Natural, Order, drain, select, sort};
use crate::collect::Sequence;
use crate::plumbing::{Portable, Stage};
use crate::reductions::{Add, Count, Extreme, GREATEST, LEAST, Multiply, Reduce};
use crate::source::{Destination, IterMut};

/// A chain together with the queue that is to run it, as [`on`](crate::GpuIterator::on) makes. Its consumers return a
/// `Result`, and write their output to a [`Destination`], which can be on the device.
///
/// They behave as [`Queue::launch`] does. If the chain and the destination have only buffers, and the closures capture
/// only values and buffers, the call queues the work and does not wait for it. With any host data, even a reference to
/// a local variable, the call waits.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let device = Device::current()?;
/// let queue = Queue::new(&device)?;
/// let mut x = Buffer::new(&device, &[3.0_f32, 4.0])?;
/// let mut square = Buffer::<f32>::zeroed(&device, 1)?;
///
/// x.gpu_iter().map(|x| x * x).on(&queue).sum_into(&mut square)?;
/// let square = square.view();
/// x.gpu_iter_mut().on(&queue).for_each(move |x| *x /= square[0].sqrt())?;
/// assert_eq!(x.to_vec()?, [0.6, 0.8]); // the first wait
/// # Ok::<(), offload_rt::Error>(())
/// ```
///
/// # Errors
///
/// Every consumer and every sort can fail as a launch does. The usual errors are these:
///
/// - [`Error::WrongDevice`] if a buffer belongs to another device than the queue.
/// - [`Error::OutOfMemory`] if the device has no room for the host data or for scratch memory.
/// - [`Error::WrongArchitecture`] or [`Error::NoSuchKernel`] if the program was not built for the queue's GPU.
/// - [`Error::KernelPanic`] if a closure panics, and [`Error::StackOverflow`] if one recurses too deeply.
/// - [`Error::DeviceLost`] or [`Error::Driver`] if the GPU or its driver fails.
/// - The error of an earlier launch, if that failed and could write data that this one reads.
///
/// A call that does not wait cannot report what goes wrong while its kernel runs. That error comes from the queue's
/// next [`wait`](Queue::wait), and from whatever reads the output.
///
/// A consumer that reduces the items to one value, such as [`sum_into`](Self::sum_into), has two more errors:
///
/// - [`Error::LengthMismatch`] unless its destination has exactly one element.
/// - [`Error::Unsupported`] if there are more than 2^48 items, counting those that a filter drops.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Queued<'q, I> {
    queue: &'q Queue,
    items: I,
}

/// The destination as a mutable span of this length.
fn span_of<'a, T: 'a>(destination: impl Destination<'a, T>, len: usize) -> Result<Span<'a, T>> {
    match destination.into_gpu_iter() {
        IterMut(span) if span.len() == len => Ok(span),
        IterMut(span) => Err(Error::LengthMismatch {
            from: len,
            to: span.len(),
        }),
    }
}

impl<'q, I> Queued<'q, I> {
    pub(crate) fn new(queue: &'q Queue, items: I) -> Self {
        Self { queue, items }
    }

    /// Overwrites the elements of an array with the items of a scan, or of a chain without a filter.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut numbers = Buffer::<i32>::zeroed(&queue.device(), 3)?;
    /// (1..4).into_gpu_iter().on(&queue).collect_into(&mut numbers)?;
    /// assert_eq!(numbers.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if the length of the destination is not the number of items, and
    /// [`Error::Unsupported`] if the chain has a filter, which needs [`compact_into`](Self::compact_into). It can also
    /// [fail as a launch does](Queued#errors).
    pub fn collect_into<'a, T: Copy + Send + Sync + 'a>(
        self,
        destination: impl Destination<'a, T>,
    ) -> Result<()>
    where
        I: Sequence<Output = T, Stored = T>,
    {
        let (len, true) = self.items.extent() else {
            let what =
                "a filter may keep any number of items: use `compact_into`, which also gives that"
                    .into();
            return Err(Error::Unsupported { what });
        };
        // SAFETY: the items are consumed, and the span has room for them.
        unsafe {
            self.items
                .write(self.queue, 0..len, &span_of(destination, len)?)
        }
        .map(drop)
    }
}

impl<T, I: Stage<Item = T>> Queued<'_, I> {
    /// Calls a function with each item, in no fixed order.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut x = Buffer::new(&queue.device(), &[1.0, 2.0])?;
    /// x.gpu_iter_mut().on(&queue).for_each(|x| *x += 0.5)?;
    /// assert_eq!(x.to_vec()?, [1.5, 2.5]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// It can [fail as a launch does](Queued#errors).
    pub fn for_each(self, f: impl Fn(T) + Copy + Sync) -> Result<()> {
        // SAFETY: the items are consumed.
        unsafe { drain::drain(self.queue, &Map(self.items, f)) }
    }

    /// Writes the items, in their order, to the start of an array, and their number to `count`. This is how a queue
    /// collects a chain with a filter.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let (mut odd, mut count) = ([0; 6], [0]);
    /// (0..6).into_gpu_iter().filter(|n| n % 2 == 1).on(&queue).compact_into(&mut odd, &mut count)?;
    /// assert_eq!(odd[..count[0]], [1, 3, 5]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `count` has exactly one element. If the destination is too short for the items,
    /// the kernel panics, which gives [`Error::KernelPanic`]. It can also [fail as any launch does](Queued#errors).
    pub fn compact_into<'a, 'b>(
        self,
        destination: impl Destination<'a, T>,
        count: impl Destination<'b, usize>,
    ) -> Result<()>
    where
        I: Portable<Stored = T>,
        T: 'a,
    {
        let (IterMut(output), count) = (destination.into_gpu_iter(), span_of(count, 1)?);
        // SAFETY: the items are consumed, and both spans are mutable.
        unsafe {
            select::enqueue(
                self.queue,
                &self.items,
                0..self.items.positions(),
                &output,
                &count,
            )
        }
    }

    /// Writes the [`sum`](crate::GpuIterator::sum) of the items to `result`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut total = [0.0];
    /// [0.5, 1.5, 2.0].gpu_iter().on(&queue).sum_into(&mut total)?;
    /// assert_eq!(total, [4.0]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn sum_into<'a, S: Sum<T> + Sum + Copy + Send + Sync + 'a>(
        self,
        result: impl Destination<'a, S>,
    ) -> Result<()> {
        self.reduce(Add(PhantomData), result)
    }

    /// Writes the [`product`](crate::GpuIterator::product) of the items to `result`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut factorial = [0];
    /// (1..=5).into_gpu_iter().on(&queue).product_into(&mut factorial)?;
    /// assert_eq!(factorial, [120]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn product_into<'a, P: Product<T> + Product + Copy + Send + Sync + 'a>(
        self,
        result: impl Destination<'a, P>,
    ) -> Result<()> {
        self.reduce(Multiply(PhantomData), result)
    }

    /// Combines the items as [`reduce`](crate::GpuIterator::reduce) does, and writes the value to `result`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut flags = [0];
    /// [0b001, 0b100].into_gpu_iter().on(&queue).reduce_into(|| 0, |a, b| a | b, &mut flags)?;
    /// assert_eq!(flags, [0b101]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn reduce_into<'a>(
        self,
        identity: impl Fn() -> T + Copy + Sync,
        op: impl Fn(T, T) -> T + Copy + Sync,
        result: impl Destination<'a, T>,
    ) -> Result<()>
    where
        T: Copy + Send + Sync + 'a,
    {
        self.reduce(
            Reduce(op, move |total: Option<T>| total.unwrap_or_else(identity)),
            result,
        )
    }

    /// Writes the least item to `result`, or `None` if there are no items. See [`min_by`](crate::GpuIterator::min_by).
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut least = [None];
    /// [0.5, -1.5, 2.0].into_gpu_iter().on(&queue).min_by_into(f64::total_cmp, &mut least)?;
    /// assert_eq!(least, [Some(-1.5)]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn min_by_into<'a>(
        self,
        compare: impl Fn(&T, &T) -> Ordering + Copy + Sync,
        result: impl Destination<'a, Option<T>>,
    ) -> Result<()>
    where
        I: Portable<Stored = T>,
        T: Copy + Send + Sync + 'a,
    {
        self.reduce(Extreme::<_, LEAST>(compare), result)
    }

    /// Writes the greatest item to `result`, or `None` if there are no items. See
    /// [`max_by`](crate::GpuIterator::max_by).
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut greatest = [None];
    /// [0.5, -1.5, 2.0].into_gpu_iter().on(&queue).max_by_into(f64::total_cmp, &mut greatest)?;
    /// assert_eq!(greatest, [Some(2.0)]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn max_by_into<'a>(
        self,
        compare: impl Fn(&T, &T) -> Ordering + Copy + Sync,
        result: impl Destination<'a, Option<T>>,
    ) -> Result<()>
    where
        I: Portable<Stored = T>,
        T: Copy + Send + Sync + 'a,
    {
        self.reduce(Extreme::<_, GREATEST>(compare), result)
    }

    /// Writes the number of items to `result`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut count = [0];
    /// (0..10).into_gpu_iter().filter(|n| n % 3 == 0).on(&queue).count_into(&mut count)?;
    /// assert_eq!(count, [4]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn count_into<'a>(self, result: impl Destination<'a, usize>) -> Result<()> {
        self.reduce(Count, result)
    }

    /// Writes to `result` whether some item passes a test. See [`any`](crate::GpuIterator::any).
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut has_nan = [false];
    /// [1.0, f64::NAN].into_gpu_iter().on(&queue).any_into(f64::is_nan, &mut has_nan)?;
    /// assert_eq!(has_nan, [true]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn any_into<'a>(
        self,
        test: impl Fn(T) -> bool + Copy + Sync,
        result: impl Destination<'a, bool>,
    ) -> Result<()> {
        Queued::new(self.queue, Map(self.items, test)).reduce_into(|| false, |a, b| a | b, result)
    }

    /// Writes to `result` whether all items pass a test. See [`all`](crate::GpuIterator::all).
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut is_finite = [false];
    /// [1.0, 2.0].into_gpu_iter().on(&queue).all_into(f64::is_finite, &mut is_finite)?;
    /// assert_eq!(is_finite, [true]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `result` has exactly one element, and [the errors of any
    /// reduction](Queued#errors).
    pub fn all_into<'a>(
        self,
        test: impl Fn(T) -> bool + Copy + Sync,
        result: impl Destination<'a, bool>,
    ) -> Result<()> {
        Queued::new(self.queue, Map(self.items, test)).reduce_into(|| true, |a, b| a & b, result)
    }

    fn reduce<'a, R: Reduction<I, Output: 'a>>(
        self,
        reduction: R,
        result: impl Destination<'a, R::Output>,
    ) -> Result<()> {
        // SAFETY: the items are consumed, and the span is mutable and has an element.
        unsafe { reduce::enqueue(self.queue, &self.items, reduction, &span_of(result, 1)?) }
    }
}

/// The sorts, as in `keys.gpu_iter_mut().on(&queue).sort()`.
impl<T: Copy + Send + Sync> Queued<'_, IterMut<'_, T>> {
    /// Sorts the elements in ascending order, and keeps the order of equal ones. See
    /// [`GpuSliceMut`](crate::GpuSliceMut).
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut keys = Buffer::new(&queue.device(), &[3, -1, 2])?;
    /// keys.gpu_iter_mut().on(&queue).sort()?;
    /// assert_eq!(keys.to_vec()?, [-1, 2, 3]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// It can [fail as a launch does](Queued#errors), and needs room for a second copy of the elements. It may give
    /// [`Error::KernelPanic`] if the order is not total, or if an element's key changes from one call to the next. Some
    /// elements may then be there twice in place of others.
    pub fn sort(self) -> Result<()>
    where
        T: Ord,
    {
        self.sort_in(Natural, true)
    }

    /// Like [`sort`](Self::sort), by a comparison such as `f64::total_cmp`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut times = [2.5, -1.0, 0.5];
    /// times.gpu_iter_mut().on(&queue).sort_by(f64::total_cmp)?;
    /// assert_eq!(times, [-1.0, 0.5, 2.5]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The same as for [`sort`](Self::sort).
    pub fn sort_by(self, compare: impl Fn(&T, &T) -> Ordering + Copy + Sync) -> Result<()> {
        self.sort_in(By(compare), true)
    }

    /// Like [`sort`](Self::sort), by a key that is worked out several times for each element.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut offsets = [-3_i32, 1, 2, -1];
    /// offsets.gpu_iter_mut().on(&queue).sort_by_key(|offset| offset.abs())?;
    /// assert_eq!(offsets, [1, -1, 2, -3]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The same as for [`sort`](Self::sort).
    pub fn sort_by_key<K: Ord>(self, key: impl Fn(&T) -> K + Copy + Sync) -> Result<()> {
        self.sort_in(ByKey(key), true)
    }

    /// Like [`sort`](Self::sort), which has an example, but equal elements may change their order.
    ///
    /// # Errors
    ///
    /// The same as for [`sort`](Self::sort).
    pub fn sort_unstable(self) -> Result<()>
    where
        T: Ord,
    {
        self.sort_in(Natural, false)
    }

    /// Like [`sort_by`](Self::sort_by), which has an example, but equal elements may change their order.
    ///
    /// # Errors
    ///
    /// The same as for [`sort`](Self::sort).
    pub fn sort_unstable_by(
        self,
        compare: impl Fn(&T, &T) -> Ordering + Copy + Sync,
    ) -> Result<()> {
        self.sort_in(By(compare), false)
    }

    /// Like [`sort_by_key`](Self::sort_by_key), which has an example, but elements with equal keys may change their
    /// order.
    ///
    /// # Errors
    ///
    /// The same as for [`sort`](Self::sort).
    pub fn sort_unstable_by_key<K: Ord>(self, key: impl Fn(&T) -> K + Copy + Sync) -> Result<()> {
        self.sort_in(ByKey(key), false)
    }

    fn sort_in(self, order: impl Order<T>, is_stable: bool) -> Result<()> {
        // SAFETY: the span is mutable.
        unsafe { sort::enqueue(self.queue, self.items.0, order, is_stable) }
    }
}
