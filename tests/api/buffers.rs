//! Buffers, their views, and blocking copies.

use std::sync::atomic::{AtomicU32, Ordering};

use offload_rt::*;

use crate::kernels::{assert_sums, gpu, pattern};
use crate::{device, queue};

#[test]
fn data_survives_a_round_trip_at_every_size() -> Result<()> {
    for len in [0, 1, 63, 2049, 131_073, 5_000_001] {
        let data = pattern(len, 1);
        assert!(
            Buffer::from_slice(&device(), &data)?.to_vec()? == data,
            "{len} elements"
        );
    }
    Ok(())
}

#[test]
fn reused_memory_is_zeroed() -> Result<()> {
    for len in [1, 7, 4099, 1 << 20] {
        drop(Buffer::from_slice(&device(), &vec![0xff_u8; len])?);
        assert!(Buffer::<u8>::zeroed(&device(), len)?.to_vec()? == vec![0; len]);
        for make in [Buffer::<u8, _>::pinned, Buffer::managed] {
            make(&device(), len)?.as_mut_slice()?.fill(0xff);
            assert!(make(&device(), len)?.as_slice()? == vec![0; len]);
        }
    }
    Ok(())
}

#[test]
fn views_reach_only_their_range() -> Result<()> {
    let mut buffer = Buffer::from_slice(&device(), &[0_u32, 1, 2, 3, 4, 5])?;
    buffer.slice_mut(1..=2).copy_from_slice(&[10, 20])?;
    assert_eq!(buffer.slice(2..).slice(..2).to_vec()?, [20, 3]);
    let (low, high) = buffer.view_mut().split_at_mut(3);
    queue().launch::<gpu::add>(Shape::covering(3), (low.view(), high))?;
    assert_eq!(buffer.to_vec()?, [0, 10, 20, 3, 14, 25]);
    assert_eq!(
        buffer.slice(2..).as_ptr()?,
        buffer.view().as_ptr()?.wrapping_add(2)
    );
    Ok(())
}

#[test]
#[should_panic(expected = "out of range for slice of length 4")]
fn a_view_past_the_end_is_refused() {
    Buffer::<u8>::zeroed(&device(), 4).unwrap().slice(2..5);
}

#[test]
fn copies_of_unequal_length_change_nothing() -> Result<()> {
    let mut buffer = Buffer::from_slice(&device(), &[1, 2, 3])?;
    assert_eq!(
        buffer.copy_from_slice(&[9; 4]),
        Err(Error::LengthMismatch { from: 4, to: 3 })
    );
    assert_eq!(
        buffer.copy_to_slice(&mut [0; 2]),
        Err(Error::LengthMismatch { from: 3, to: 2 })
    );
    let short = Buffer::zeroed(&device(), 1)?;
    assert_eq!(
        queue().copy(&short, &mut buffer),
        Err(Error::LengthMismatch { from: 1, to: 3 })
    );
    assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn kernels_work_in_pinned_and_managed_memory() -> Result<()> {
    let (x, y) = (pattern(5000, 1), pattern(5000, 2));
    for make in [Buffer::pinned, Buffer::managed] {
        let mut sums = make(&device(), y.len())?;
        sums.as_mut_slice()?.copy_from_slice(&y);
        let (queue, on_device) = (queue(), Buffer::from_slice(&device(), &x)?);
        queue.launch::<gpu::add>(Shape::covering(y.len()), (&on_device, &mut sums))?;
        assert_sums(sums.as_slice()?, &x, &y);
    }
    Ok(())
}

#[test]
fn atomics_stay_on_the_device_and_can_be_reset() -> Result<()> {
    let (queue, mut total) = (
        queue(),
        Buffer::from_slice(&device(), &[AtomicU32::new(5)])?,
    );
    let read =
        |total: &Buffer<AtomicU32>| Ok::<_, Error>(total.to_vec()?[0].load(Ordering::Relaxed));
    queue.launch::<gpu::count>(Shape::new([3, 1, 1], [32, 1, 1]), (&total,))?;
    assert_eq!(read(&total)?, 8);
    queue.zero(&mut total)?;
    assert_eq!(read(&total)?, 0);

    let error = queue
        .launch::<gpu::count>(Shape::covering(1), (total.slice(..0),))
        .unwrap_err();
    assert!(
        matches!(error, Error::WrongArgument { index: 0, .. }),
        "{error}"
    );
    Ok(())
}

#[test]
fn running_out_of_memory_is_an_error_and_no_more() -> Result<()> {
    for len in [1 << 44, usize::MAX] {
        let error = Buffer::<u32>::zeroed(&device(), len).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    }
    assert_eq!(Buffer::from_slice(&device(), &[4])?.to_vec()?, [4]);
    Ok(())
}

#[test]
fn handles_can_be_sent_and_shared() {
    fn assert_send_sync<T: Send + Sync>() {}
    assert_send_sync::<(
        Device,
        Queue,
        Event,
        Timestamp,
        Program,
        Kernel,
        Global<u8>,
        Error,
        Shape,
    )>();
    assert_send_sync::<(
        Buffer<u8>,
        Buffer<u8, HostMemory>,
        View<u8>,
        ViewMut<u8>,
        Resident<u8>,
    )>();
}

#[test]
fn numbers_are_seen_as_atomics_and_atomics_as_numbers() -> Result<()> {
    let (queue, shape) = (queue(), Shape::new([3, 1, 1], [50, 1, 1]));
    let mut numbers = Buffer::from_slice(&device(), &[7_u32, 8])?;
    queue.launch::<gpu::count_first>(shape, (numbers.as_atomics(),))?;
    assert_eq!(numbers.to_vec()?, [157, 8]);

    let mut atomics = Buffer::<AtomicU32>::zeroed(&device(), 2)?;
    queue.launch::<gpu::count_first>(shape, (&atomics,))?;
    queue.launch::<gpu::add>(shape, (&numbers, atomics.as_numbers()))?;
    queue.launch::<gpu::count_first>(shape, (&atomics,))?;
    assert_eq!(atomics.as_numbers().view().to_vec()?, [457, 8]);
    Ok(())
}

#[test]
fn a_queue_reuses_what_it_has_freed_without_its_failure() -> Result<()> {
    let queue = queue();
    // SAFETY: nothing reads the elements before the fill.
    let mut first = unsafe { queue.allocate::<u32>(5000)? };
    let address = first.view().as_ptr()?;
    queue.fill(&mut first, 1)?;
    let too_short = Buffer::from_slice(&device(), &[1])?;
    queue.launch::<gpu::add>(Shape::covering(5000), (&too_short, &mut first))?;
    queue.free(first)?;

    // SAFETY: the elements are not read.
    let [huge, second] = unsafe { [queue.allocate::<u32>(500_000)?, queue.allocate(4000)?] };
    assert_ne!(huge.view().as_ptr()?, address);
    assert_eq!((second.view().as_ptr()?, second.len()), (address, 4000));
    assert!(matches!(queue.wait(), Err(Error::KernelPanic { .. })));
    Ok(())
}

#[test]
fn lent_zeros_are_zero_whatever_became_of_the_last() -> Result<()> {
    let (queues, too_short) = ([queue(), queue()], Buffer::from_slice(&device(), &[1])?);
    // Several times what is zeroed in advance, and some that are too large for that.
    for (round, len) in [0, 3, 30_000, 32_768, 32_769, 20_001]
        .repeat(12)
        .into_iter()
        .enumerate()
    {
        let (queue, mut seen) = (
            &queues[round / 5 % 2],
            Buffer::from_slice(&device(), &vec![1; len])?,
        );
        queue.with_zeroed::<u32, _>(len, |mut zeros| {
            queue.copy(zeros.view(), &mut seen)?;
            queue.fill(zeros.slice_mut(..), u32::MAX)?;
            queue.launch::<gpu::add>(Shape::covering(len.min(2)), (&too_short, zeros))
        })?;
        assert_eq!(seen.to_vec()?, vec![0; len], "round {round}");
        assert_eq!(queue.wait().is_err(), len > 1);
    }
    Ok(())
}

#[test]
fn zeros_that_are_lent_at_once_are_apart() -> Result<()> {
    fn nest(queue: &Queue, depth: u32) -> Result<()> {
        queue.with_zeroed::<u32, _>(100, |mut zeros| {
            assert_eq!(zeros.view().to_vec()?, [0; 100]);
            queue.fill(zeros.slice_mut(..), depth)?;
            if depth < 12 {
                nest(queue, depth + 1)?;
            }
            assert_eq!(zeros.view().to_vec()?, [depth; 100]);
            Ok(())
        })
    }
    nest(&queue(), 1)
}
