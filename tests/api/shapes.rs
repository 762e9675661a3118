//! Launch shapes against the device's limits.

use std::sync::atomic::AtomicU32;

use offload_rt::*;

use crate::kernels::gpu;
use crate::{device, queue};

/// The number of blocks that ran, counted once for each row of threads.
fn blocks_run(shape: Shape) -> Result<u32> {
    let total = AtomicU32::new(0);
    queue().launch::<gpu::count>(shape, (&total,))?;
    Ok(total.into_inner())
}

#[test]
fn a_large_grid_is_exact() {
    assert_eq!(
        blocks_run(Shape::new([1 << 22, 1, 1], [1, 1, 1])),
        Ok(1 << 22)
    );
    assert_eq!(blocks_run(Shape::new([5, 3, 2], [4, 1, 1])), Ok(30));
}

#[test]
fn an_empty_grid_does_nothing() {
    assert_eq!(blocks_run(Shape::new([7, 0, 1], [32, 1, 1])), Ok(0));
    assert_eq!(blocks_run(Shape::covering(0)), Ok(0));
}

#[test]
fn a_covering_shape_has_a_thread_for_each_point() {
    assert_eq!(blocks_run(Shape::covering(257)), Ok(2));
    assert_eq!(blocks_run(Shape::covering([33, 9])), Ok(2 * 2 * 8));
    assert_eq!(blocks_run(Shape::covering([1, 1, 3])), Ok(2 * 8));
}

#[test]
fn a_shape_past_a_limit_is_refused_with_the_limit() {
    let limits = device().properties();
    let (threads, shared) = (limits.max_threads_per_block, limits.max_shared_bytes);
    let one = Shape::new([1; 3], [1; 3]);
    let cases = [
        (
            Shape::new([1; 3], [65_536 + 256, 1, 1]),
            limits.max_block[0],
        ),
        (Shape::new([1; 3], [64, 64, 1]), threads),
        (Shape::new([1; 3], [32, 0, 1]), limits.max_block[1]),
        (Shape::new([u32::MAX, 1, 1], [2, 1, 1]), limits.max_grid[0]),
        (Shape::new([4, 0, 0], [32, 1, 1]), limits.max_grid[1]),
        (Shape::covering(usize::MAX), limits.max_grid[0]),
        (one.with_shared_bytes(shared as usize + 1), shared),
        (one.with_shared_bytes((1 << 32) + 16), shared),
        (one.with_shared_bytes(usize::MAX), shared),
    ];
    for (shape, expected) in cases {
        let error = blocks_run(shape).unwrap_err();
        assert!(
            matches!(error, Error::BadShape { limit, .. } if limit == u64::from(expected)),
            "{shape:?}: {error}"
        );
    }
    assert_eq!(blocks_run(Shape::new([1; 3], [threads, 1, 1])), Ok(1));
}

#[test]
fn shared_memory_works_up_to_its_limit() {
    // A kernel on NVIDIA has 16 bytes of its own.
    let most = device().properties().max_shared_bytes as usize - 16;
    for bytes in [49_136, 49_140, 49_152, most]
        .into_iter()
        .filter(|bytes| *bytes <= most)
    {
        assert_eq!(
            blocks_run(Shape::covering(1).with_shared_bytes(bytes)),
            Ok(1),
            "{bytes} bytes"
        );
    }
}
