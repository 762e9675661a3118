//! Gathering items into a new array.

#![allow(unsafe_code)]

use std::ops::Range;

use offload_rt::{Buffer, Queue, Resident, Result, Span};

use crate::algorithm::launch::{blocking, cpu_cores, device_of, fetch};
use crate::algorithm::{drain, select};
use crate::plumbing::{Arrays, Portable};

/// What a filter might keep is given at most this much room at a time, and at most an eighth of a GPU's memory.
const BATCH_BYTES: u64 = 1 << 32;

/// What can be collected: an iterator whose items are [`Portable`], or a [`Scan`](crate::Scan).
///
/// # Safety
///
/// Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "the items of this iterator cannot be brought back from the device",
    note = "they must be `Copy` values, or shared references to elements of a host slice: `copied` or `map` can make them values",
    note = "in a generic function, add `+ Portable` to the iterator's bound"
)]
pub unsafe trait Sequence: Arrays {
    /// What it yields.
    type Output;
    /// The form in which the device writes an item. See [`Portable::Stored`].
    type Stored: Copy + Send + Sync;

    /// Its positions, and whether each has an item.
    #[doc(hidden)]
    fn extent(&self) -> (usize, bool);

    /// Has the queue write the items of these positions to the start of a mutable span with room for them, and gives their number.
    /// No position is asked for twice, and a dense sequence is asked for all at once.
    #[doc(hidden)]
    unsafe fn write(
        &self,
        queue: &Queue,
        positions: Range<usize>,
        output: &Span<'_, Self::Stored>,
    ) -> Result<usize>;

    /// `write` has written the value.
    #[doc(hidden)]
    unsafe fn bring_back(&self, stored: Self::Stored) -> Self::Output;
}

// SAFETY: both kernels write as many items as this says.
unsafe impl<I: Portable> Sequence for I {
    type Output = I::Item;
    type Stored = I::Stored;

    fn extent(&self) -> (usize, bool) {
        (self.positions(), I::IS_DENSE)
    }

    unsafe fn write(
        &self,
        queue: &Queue,
        positions: Range<usize>,
        output: &Span<'_, I::Stored>,
    ) -> Result<usize> {
        // SAFETY: the caller vouches for the positions and the output.
        unsafe {
            if const { I::IS_DENSE } {
                drain::write(queue, self, output).map(|()| positions.len())
            } else {
                fetch(queue, |count| {
                    select::enqueue(queue, self, positions, output, count)
                })
            }
        }
    }

    unsafe fn bring_back(&self, stored: I::Stored) -> I::Item {
        // SAFETY: the kernel has stored it.
        unsafe { self.restore(stored) }
    }
}

/// A collection that the items of `S` can be gathered into. [`collect`](crate::GpuIterator::collect) is the usual way
/// to call it.
pub trait FromGpuIterator<S> {
    /// Runs the chain, waits for it, and returns its items in their order.
    ///
    /// ```
    /// use offload_rt_iter::FromGpuIterator;
    /// use offload_rt_iter::prelude::*;
    ///
    /// let numbers = Vec::from_gpu_iter((0..3).into_gpu_iter());
    /// assert_eq!(numbers, [0, 1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the work fails, [as any consumer does](crate::GpuIterator#panics).
    fn from_gpu_iter(items: S) -> Self;
}

impl<S: Sequence> FromGpuIterator<S> for Vec<S::Output> {
    #[track_caller]
    fn from_gpu_iter(items: S) -> Self {
        let stored = blocking(device_of(&items), |queue| to_vec(queue, &items));
        // SAFETY: it has written each.
        stored
            .into_iter()
            .map(|it| unsafe { items.bring_back(it) })
            .collect()
    }
}

impl<S: Sequence> FromGpuIterator<S> for Box<[S::Output]> {
    #[track_caller]
    fn from_gpu_iter(items: S) -> Self {
        Vec::from_gpu_iter(items).into()
    }
}

/// The items are copied to the host first. Collect into a `Buffer` to keep them on the device.
impl<T: Copy + Send + Sync + 'static, S: Sequence<Output = T>> FromGpuIterator<S> for Resident<T> {
    #[track_caller]
    fn from_gpu_iter(items: S) -> Self {
        Self::new(Vec::from_gpu_iter(items))
    }
}

impl<T: Copy + Send + Sync, S: Sequence<Output = T, Stored = T>> FromGpuIterator<S> for Buffer<T> {
    #[track_caller]
    fn from_gpu_iter(items: S) -> Self {
        blocking(device_of(&items), |queue| to_buffer(queue, &items))
    }
}

/// There is always one.
fn batches<S: Sequence>(queue: &Queue, items: &S) -> impl Iterator<Item = Range<usize>> + use<S> {
    let (positions, is_dense) = items.extent();
    let bytes = queue
        .device()
        .properties()
        .memory_bytes
        .map_or(BATCH_BYTES, |all| BATCH_BYTES.min(all / 8));
    let fitting =
        usize::try_from(bytes / size_of::<S::Stored>().max(1) as u64).unwrap_or(usize::MAX);
    let each = if is_dense { usize::MAX } else { fitting.max(1) };
    (0..positions.max(1))
        .step_by(each)
        .map(move |start| start..positions.min(start.saturating_add(each)))
}

/// A buffer for one batch, and how much of it is written once the queue has been waited for.
///
/// # Safety
///
/// None of the positions has been asked for.
unsafe fn fill<S: Sequence>(
    queue: &Queue,
    items: &S,
    positions: Range<usize>,
) -> Result<(Buffer<S::Stored>, usize)> {
    // SAFETY: the callers read only what has been written.
    unsafe {
        let mut room = queue.allocate(positions.len())?;
        let len = items.write(queue, positions, &Span::from(&mut room))?;
        Ok((room, len))
    }
}

/// The caller consumes the items, as in the next.
fn to_vec<S: Sequence>(queue: &Queue, items: &S) -> Result<Vec<S::Stored>> {
    let mut all = Vec::new();
    for positions in batches(queue, items) {
        // SAFETY: batches do not overlap. The vector has room, and takes the items only when they are written.
        unsafe {
            if cpu_cores(queue).is_some() {
                all.reserve(positions.len());
                let room = Span::from_raw_parts(
                    all.spare_capacity_mut().as_mut_ptr().cast(),
                    positions.len(),
                );
                let len = items.write(queue, positions, &room)?;
                queue.wait()?;
                all.set_len(all.len() + len);
            } else {
                let (room, len) = fill(queue, items, positions)?;
                match room.slice(..len).to_vec()? {
                    first if all.is_empty() => all = first,
                    more => all.extend(more),
                }
            }
        }
    }
    all.shrink_to_fit();
    Ok(all)
}

fn to_buffer<S: Sequence>(queue: &Queue, items: &S) -> Result<Buffer<S::Stored>> {
    let mut all: Option<Buffer<_>> = None;
    for positions in batches(queue, items) {
        // SAFETY: batches do not overlap.
        let (room, len) = unsafe { fill(queue, items, positions)? };
        all = Some(match all {
            None if len == room.len() => room,
            earlier => {
                let start = earlier.as_ref().map_or(0, Buffer::len);
                // SAFETY: the two copies write all of it.
                let mut joined = unsafe { queue.allocate(start + len)? };
                earlier
                    .iter()
                    .try_for_each(|earlier| queue.copy(earlier, joined.slice_mut(..start)))?;
                queue.copy(room.slice(..len), joined.slice_mut(start..))?;
                joined
            }
        });
    }
    Ok(all.expect("there is always a batch"))
}
