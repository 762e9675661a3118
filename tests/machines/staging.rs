//! Large copies through the staging ring. Its workers need more CPUs than a test machine may have.

use std::env;

use offload_rt::Device;

use crate::child::{Run, child};
use crate::kernels::{add, assert_sums, pattern};
use crate::stand_in::{Driver, StandIn};
use crate::{devices, llvm, tools};

/// Set it to make a child believe that it has that many CPUs, up to seven.
pub const CPUS: &str = "OFFLOAD_TEST_CPUS";

/// Takes the place of the C library's function in this program.
#[unsafe(no_mangle)]
unsafe extern "C" fn sched_getaffinity(
    process: libc::pid_t,
    bytes: usize,
    set: *mut u8,
) -> libc::c_int {
    // SAFETY: the caller gives a set of this many bytes.
    unsafe {
        set.write_bytes(0, bytes);
        if let Ok(cpus) = env::var(CPUS) {
            set.write((1 << cpus.parse::<u32>().unwrap()) - 1);
            return 0;
        }
        libc::syscall(libc::SYS_sched_getaffinity, process, bytes, set).min(0) as libc::c_int
    }
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn several_laps_of_the_ring_arrive_whole_in_bounded_pinned_memory() {
    let child = child(|| {
        let cpus = Device::cpu().unwrap().properties().compute_units;
        let wanted: u32 = env::var(CPUS).unwrap().parse().unwrap();
        tools::needs(cpus >= wanted, "a CPU quota of seven or more, or none");
        devices();
        let driver = Driver::ALL
            .into_iter()
            .find_map(Driver::in_this_process)
            .unwrap();
        for len in [140_001, 9_000_001] {
            let (x, y) = (pattern(len, 1), pattern(len, 2));
            let mut sums = y.clone();
            add(&x, &mut sums).unwrap();
            assert_sums(&sums, &x, &y);
        }
        assert_eq!(
            driver.report().pinned.bytes >> 20,
            16,
            "MiB of pinned memory"
        );
    });
    let llvm = llvm();
    // With three the caller copies too, through half of the ring.
    for (driver, cpus) in [(Driver::Cuda, "3"), (Driver::Cuda, "7"), (Driver::Hsa, "7")] {
        child
            .on(&llvm, &[StandIn::new(driver)])
            .env(CPUS, cpus)
            .run();
    }
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn without_workers_long_arrays_arrive_whole_at_any_alignment() {
    let child = child(|| {
        assert_eq!(Device::cpu().unwrap().properties().compute_units, 1);
        devices();
        let (x, y) = (pattern(9_000_001, 1), pattern(9_000_001, 2));
        for start in [0, 1, 4] {
            let mut sums = y.clone();
            add(&x[start..], &mut sums[start..]).unwrap();
            assert_sums(&sums[start..], &x[start..], &y[start..]);
            assert_eq!(sums[..start], y[..start]);
        }
    });
    child
        .on(&llvm(), &[StandIn::new(Driver::Cuda)])
        .env(CPUS, "1")
        .run();
}
