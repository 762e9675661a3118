//! A closure that fails must neither hang the blocks that wait for it, nor let garbage pass for an item.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use offload_rt::Error;
use offload_rt_iter::prelude::*;

use crate::data::*;

const LEN: u32 = 40_000;

pub fn message_of(work: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(work))
        .unwrap_err()
        .downcast()
        .unwrap()
}

#[track_caller]
fn assert_fails_here(work: impl FnOnce()) {
    let message = message_of(work);
    assert!(
        message.contains("failures.rs") && message.contains(": a bad item (block "),
        "{message}"
    );
    assert_eq!((0..100).into_gpu_iter().sum::<i32>(), 4950);
}

fn unless(bad: [u32; 2], item: u32) -> u32 {
    assert!(item < bad[0] || item >= bad[1], "a bad item");
    item
}

/// One lane, a whole tile, the last item, and all.
const BAD: [[u32; 2]; 4] = [[77, 78], [0, 8192], [LEN - 1, LEN], [0, LEN]];

#[test]
fn in_a_chain() {
    device();
    for bad in BAD {
        let items = || (0..LEN).into_gpu_iter().map(move |it| unless(bad, it));
        assert_fails_here(|| items().for_each(drop));
        assert_fails_here(|| _ = items().max());
        assert_fails_here(|| _ = items().filter(|it| it % 2 == 0).collect::<Vec<_>>());
        assert_fails_here(|| _ = items().inclusive_scan(u32::max).collect::<Buffer<_>>());
    }
}

#[test]
fn in_an_operator() {
    device();
    // These are totals only between lanes, teams or tiles.
    for total in [64, 2048, 16_384] {
        let add = move |a: u32, b: u32| unless([total, total + 1], a + b);
        assert_fails_here(|| _ = (0..LEN).into_gpu_iter().map(|_| 1).reduce_with(add));
        assert_fails_here(|| {
            _ = (0..LEN)
                .into_gpu_iter()
                .map(|_| 1)
                .exclusive_scan(0, add)
                .collect::<Vec<_>>()
        });
    }
}

#[test]
fn in_a_sort_whose_elements_stay_valid() {
    let original: Vec<_> = (0..LEN).map(|it| it * 7919 % LEN).collect();
    for bad in BAD {
        let mut data = Buffer::new(&device(), &original).unwrap();
        assert_fails_here(|| data.gpu_sort_by_key(|&it| unless(bad, it)));
        assert!(matches!(data.to_vec(), Err(Error::KernelPanic { .. })));
        assert_fails_here(|| data.gpu_sort_by(|&a, &b| unless(bad, a).cmp(&unless(bad, b))));
        // Having had the error, this thread may use the contents again.
        assert!(data.gpu_iter_mut().all(|it| *it < LEN));
    }
}

#[test]
fn an_order_that_changes_gives_a_panic_or_valid_elements() {
    let (original, calls) = (Vec::from_iter(1000..1000 + LEN / 2), AtomicU32::new(0));
    let noise = || calls.fetch_add(1, Relaxed).wrapping_mul(0x9E37_79B9) >> 16;
    let queue = Queue::new(&device()).unwrap();
    let mut data = Buffer::new(&device(), &original).unwrap();
    for by_key in [true, false] {
        let elements = data.gpu_iter_mut().on(&queue);
        let result = if by_key {
            elements.sort_by_key(|_| noise())
        } else {
            elements.sort_by(|_, _| noise().cmp(&30_000))
        };
        assert!(matches!(
            queue.wait().and(result),
            Ok(()) | Err(Error::KernelPanic { .. })
        ));
        assert!(
            data.gpu_iter_mut()
                .all(|it| (1000..1000 + LEN / 2).contains(it))
        );
    }
}

#[test]
fn running_out_of_stack_ends_the_wait_too() {
    fn depth(left: u32) -> u32 {
        match left {
            0 => 0,
            _ => depth(left - 1).wrapping_mul(3) ^ depth(left / u32::MAX) ^ left,
        }
    }
    device();
    let items = (0..LEN)
        .into_gpu_iter()
        .map(|it| depth(if it == 5 { 50_000_000 } else { 1 }));
    let message = message_of(|| _ = items.inclusive_scan(u32::max).collect::<Vec<_>>());
    assert!(message.contains("OFFLOAD_RT_STACK"), "{message}");
}

#[test]
fn on_a_queue_a_failure_spoils_the_result_and_nothing_else() {
    let queue = Queue::new(&device()).unwrap();
    let [mut spoiled, mut fine] = [(); 2].map(|()| Buffer::<u32>::zeroed(&device(), 1).unwrap());
    for (bad, result) in [([9, 10], &mut spoiled), ([0, 0], &mut fine)] {
        (0..100)
            .into_gpu_iter()
            .map(move |it| unless(bad, it))
            .on(&queue)
            .sum_into(result)
            .unwrap();
    }
    assert!(matches!(queue.wait(), Err(Error::KernelPanic { .. })));
    assert!(matches!(spoiled.to_vec(), Err(Error::KernelPanic { .. })));
    assert_eq!(fine.to_vec().unwrap(), [4950]);
}

#[test]
fn what_cannot_be_counted_is_refused() {
    device();
    assert!(message_of(|| _ = (0..=u64::MAX).into_gpu_iter()).contains("more numbers than"));
    assert!(message_of(|| _ = (0..u64::MAX).into_gpu_iter().count()).contains("at most 2^48"));
    assert!(message_of(|| _ = [1].gpu_iter().zip_eq(0..2)).contains("differ in length"));
}
