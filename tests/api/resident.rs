//! Data that stays on the device.

use offload_rt::*;

use crate::child::{Run, child};
use crate::device;
use crate::kernels::{self, gpu};

fn add(x: &Resident<u32>, y: &mut Resident<u32>, device: Device) {
    offload! { kernel = gpu::add, thread_dim = [64, 1, 1], device = device, args = (x, y) }
}

#[test]
fn a_thousand_launches_neither_copy_nor_allocate() {
    let child = child(|| {
        let (x, mut y) = (Resident::new(vec![1; 100]), Resident::new(vec![0; 100]));
        add(&x, &mut y, device());
        let before = counters();
        (0..1000).for_each(|_| add(&x, &mut y, device()));
        let after = counters();
        assert_eq!(after.launches, before.launches + 1000);
        let costs = |counters: Counters| {
            (
                counters.allocations,
                counters.bytes_uploaded,
                counters.bytes_downloaded,
            )
        };
        assert_eq!(costs(after), costs(before));
        assert_eq!(y.into_vec().unwrap(), [1001; 100]);
    });
    child.alike().run();
}

#[test]
fn the_host_sees_what_kernels_wrote_and_they_see_what_it_did() -> Result<()> {
    let (x, mut y) = (Resident::new([1, 2]), Resident::new([10, 20]));
    add(&x, &mut y, device());
    assert_eq!(y.as_slice()?, [11, 22]);
    add(&x, &mut y, device());
    y.as_mut_slice()?[0] = 100;
    add(&x, &mut y, device());
    assert_eq!(y.into_vec()?, [101, 26]);
    Ok(())
}

#[test]
fn its_slices_are_ordinary_host_data() -> Result<()> {
    let (x, mut y) = (Resident::new([1, 2]), Resident::new([10, 20]));
    add(&x, &mut y, device());
    let slice = y.as_mut_slice()?;
    kernels::add(x.as_slice()?, slice)?;
    assert_eq!(slice, [12, 24]);
    Ok(())
}

#[test]
fn it_follows_launches_from_device_to_device() -> Result<()> {
    let (x, mut y) = (Resident::new([1, 2]), Resident::new([0, 0]));
    for device in [Device::cpu()?, device(), Device::cpu()?, device()] {
        add(&x, &mut y, device);
    }
    assert_eq!(y.as_slice()?, [4, 8]);
    Ok(())
}

#[test]
fn a_dropped_or_forgotten_one_leaves_nothing_behind() -> Result<()> {
    for round in 0..4 {
        let (x, mut y) = (Resident::new(vec![round; 9]), Resident::new(vec![1; 9]));
        add(&x, &mut y, device());
        std::mem::forget(x);
        drop(y);
        // Most likely at the address that was just freed.
        let mut fresh = vec![5; 9];
        kernels::add(&[1; 9], &mut fresh)?;
        assert_eq!(fresh, [6; 9]);
    }
    let mut empty = Resident::new([]);
    add(&Resident::new([]), &mut empty, device());
    assert!(empty.into_vec()?.is_empty());
    Ok(())
}
