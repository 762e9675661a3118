//! Device memory that another library owns or is lent. A buffer's own address stands for that library's.

use offload_rt::*;

use crate::kernels::gpu;
use crate::{device, queue};

fn over(first: *mut u32, len: usize) -> Buffer<u32> {
    // SAFETY: each test keeps the owner, and leaves it alone meanwhile.
    unsafe { Buffer::foreign(&device(), first, len) }.unwrap()
}

#[test]
fn kernels_and_copies_reach_foreign_memory_and_nothing_frees_it() -> Result<()> {
    let (queue, mut owner) = (
        queue(),
        Buffer::from_slice(&device(), &[1_u32, 2, 3, 4, 5, 6])?,
    );
    let first = owner.view_mut().as_mut_ptr()?;
    let (x, mut y) = (over(first, 2), over(first.wrapping_add(3), 2));
    queue.launch::<gpu::add>(Shape::covering(2), (&x, &mut y))?;
    assert_eq!(y.to_vec()?, [5, 7]);
    queue.launch::<gpu::add>(Shape::covering(2), (&x, &mut y))?;
    drop(y);
    queue.free(x)?;
    // SAFETY: it is written before it is read.
    let mut scratch = unsafe { queue.allocate::<u32>(2)? };
    queue.fill(&mut scratch, 99)?;
    queue.wait()?;
    assert_eq!(owner.to_vec()?, [1, 2, 3, 6, 9, 6]);
    Ok(())
}

#[test]
fn an_address_that_elements_cannot_have_is_refused() {
    let at = std::ptr::without_provenance_mut::<u32>;
    for (first, len) in [
        (at(0), 1),
        (at(4098), 1),
        (at(4096), usize::MAX / 2),
        (at(usize::MAX - 3), 2),
    ] {
        // SAFETY: each is refused.
        let error = unsafe { Buffer::foreign(&device(), first, len) }.unwrap_err();
        assert!(
            error.to_string().contains("of `u32` cannot lie at"),
            "{error}"
        );
    }
    assert!(over(at(0), 0).to_vec().unwrap().is_empty());
}

#[test]
fn a_resident_and_another_library_see_each_other() -> Result<()> {
    let (x, mut y) = (Resident::new([1_u32, 2]), Resident::new([10_u32, 20]));
    let add = |y: &mut Resident<u32>| offload! { kernel = gpu::add, over = 2, device = device(), args = (&x, y) };
    assert_eq!(
        over(y.device_ptr(&device())?.cast_mut(), 2).to_vec()?,
        [10, 20]
    );
    add(&mut y);
    assert_eq!(
        over(y.device_ptr(&device())?.cast_mut(), 2).to_vec()?,
        [11, 22]
    );
    assert_eq!(y[0], 11);

    over(y.device_mut_ptr(&device())?, 1).copy_from_slice(&[100])?;
    assert_eq!(y[..], [100, 22]);
    y.as_mut_slice()?[1] = 200;
    over(y.device_mut_ptr(&device())?, 1).copy_from_slice(&[300])?;
    add(&mut y);
    assert_eq!(y.into_vec()?, [301, 202]);
    assert!(Resident::<u32>::new([]).device_ptr(&device())?.is_aligned());
    Ok(())
}
