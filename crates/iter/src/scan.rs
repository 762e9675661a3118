//! Running totals.

#![allow(unsafe_code)]

use std::ops::Range;

use offload_rt::{Queue, Result, Span};

use crate::algorithm::launch::{blocking, device_of};
use crate::algorithm::scan;
use crate::collect::{FromGpuIterator, Sequence};
use crate::plumbing::{Indexed, Stage, arrays_in};
use crate::queued::Queued;
use crate::source::Destination;

/// The running totals of an iterator, which can only be collected. The chain and the scan run as one kernel.
/// [`inclusive_scan`](crate::IndexedGpuIterator::inclusive_scan) and
/// [`exclusive_scan`](crate::IndexedGpuIterator::exclusive_scan) make one.
///
/// The order in which it combines items depends only on their number and size, so the same floats give the same bits on
/// every run and every device. It combines all the items, even the last of an exclusive scan, and a GPU calls the
/// operator several times with some pairs. A scan of items that are larger than 512 bytes does not compile.
///
/// ```
/// use offload_rt_iter::prelude::*;
///
/// let mut records = [0; 5];
/// [2, 1, 4, 3, 5].into_gpu_iter().inclusive_scan(u32::max).collect_into(&mut records);
/// assert_eq!(records, [2, 2, 4, 4, 5]);
/// ```
#[derive(Debug)]
#[must_use = "a scan does nothing until it is collected"]
pub struct Scan<I: Stage, F, const IS_EXCLUSIVE: bool> {
    input: I,
    first: Option<I::Item>,
    op: F,
}

impl<I: Indexed, F, const IS_EXCLUSIVE: bool> Scan<I, F, IS_EXCLUSIVE> {
    pub(crate) fn new(input: I, first: Option<I::Item>, op: F) -> Self {
        const { assert!(I::IS_DENSE, "an indexed stage must be dense") };
        Self { input, first, op }
    }

    /// Gathers the totals into a `Vec`, a boxed slice, a `Buffer` or a `Resident`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let lowest: Vec<u32> = [4, 5, 2, 3].into_gpu_iter().inclusive_scan(u32::min).collect();
    /// assert_eq!(lowest, [4, 4, 2, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the work fails, [as any consumer does](crate::GpuIterator#panics).
    #[track_caller]
    pub fn collect<C: FromGpuIterator<Self>>(self) -> C {
        C::from_gpu_iter(self)
    }

    /// Overwrites the elements of an existing array with the totals.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let mut lowest = [0; 4];
    /// [4, 5, 2, 3].into_gpu_iter().inclusive_scan(u32::min).collect_into(&mut lowest);
    /// assert_eq!(lowest, [4, 4, 2, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the length of the destination is not the number of items, or if the work fails, [as any consumer
    /// does](crate::GpuIterator#panics).
    #[track_caller]
    pub fn collect_into<'a, T: Copy + Send + Sync + 'a>(self, destination: impl Destination<'a, T>)
    where
        Self: Sequence<Output = T, Stored = T>,
    {
        let destination = destination.into_gpu_iter();
        blocking(device_of(&self).or(device_of(&destination)), |queue| {
            self.on(queue).collect_into(destination)
        });
    }

    /// Chooses the queue, and so the device, that runs the scan. [`Queued::collect_into`] then starts it, and returns a
    /// `Result`.
    ///
    /// ```
    /// use offload_rt_iter::prelude::*;
    ///
    /// let queue = Queue::new(&Device::current()?)?;
    /// let mut lowest = [0; 4];
    /// [4, 5, 2, 3].into_gpu_iter().inclusive_scan(u32::min).on(&queue).collect_into(&mut lowest)?;
    /// assert_eq!(lowest, [4, 4, 2, 2]);
    /// # Ok::<(), offload_rt::Error>(())
    /// ```
    pub fn on(self, queue: &Queue) -> Queued<'_, Self> {
        Queued::new(queue, self)
    }
}

arrays_in!(input: [I: Stage<Item: Copy + Sync>, F: Copy + Sync, const IS_EXCLUSIVE: bool] Scan<I, F, IS_EXCLUSIVE>);

// SAFETY: a scan writes a total for each position.
unsafe impl<I, F, const IS_EXCLUSIVE: bool> Sequence for Scan<I, F, IS_EXCLUSIVE>
where
    I: Indexed<Item: Copy + Send + Sync>,
    F: Fn(I::Item, I::Item) -> I::Item + Copy + Sync,
{
    type Output = I::Item;
    type Stored = I::Item;

    fn extent(&self) -> (usize, bool) {
        (self.input.positions(), true)
    }

    unsafe fn write(
        &self,
        queue: &Queue,
        positions: Range<usize>,
        output: &Span<'_, I::Item>,
    ) -> Result<usize> {
        // SAFETY: the input is dense, and the caller vouches for the rest.
        unsafe {
            scan::enqueue::<I, F, IS_EXCLUSIVE>(queue, &self.input, self.first, self.op, output)?
        };
        Ok(positions.len())
    }

    unsafe fn bring_back(&self, stored: I::Item) -> I::Item {
        stored
    }
}
