//! Each driver call fails in turn, under each door.
//!
//! A run must end with the right result or a clear error. It must not crash, hang or leak.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::{env, thread};

use offload_rt::*;
use offload_rt_kernel::report::Report;

use crate::calls::{self, NEWEST, input, output, scalar};
use crate::child::{Child, child};
use crate::kernels::{add, assert_sums, gpu, pattern};
use crate::stand_in::{Driver, Loaded, StandIn};
use crate::{devices, llvm};

/// One size for each route of host data.
const LENGTHS: [usize; 2] = [100, 140_000];

/// liboffload loses the memory that it was allocating or freeing when one of these fails.
const LEAKS_IN_THE_PLUGIN: [&str; 4] = [
    "cuMemFree_v2",
    "hsa_amd_memory_pool_free",
    "hsa_amd_agent_memory_pool_get_info",
    "hsa_amd_agents_allow_access",
];
/// These come first in the making of a stream, whose failure leaves a null one in liboffload's pool.
const MAKE_STREAMS: [&str; 2] = ["cuCtxSetCurrent", "cuStreamCreate"];

fn through_the_macro(_: Device) -> Result<()> {
    LENGTHS.into_iter().try_for_each(|len| {
        let (x, y) = (pattern(len, 1), pattern(len, 2));
        let mut sums = y.clone();
        add(&x, &mut sums).map(|()| assert_sums(&sums, &x, &y))
    })
}

fn through_the_api(device: Device) -> Result<()> {
    const LEN: usize = 3000;
    let (x, first, second) = (pattern(LEN, 1), Queue::new(&device)?, Queue::new(&device)?);
    let (addend, mut sums, mut pinned) = (
        Buffer::from_slice(&device, &x)?,
        Buffer::zeroed(&device, LEN)?,
        Buffer::pinned(&device, LEN)?,
    );
    first.fill(&mut sums, 5)?;
    second.launch::<gpu::add>(Shape::covering(LEN), (&addend, &mut sums))?;
    first.wait_for(&second.record()?)?;
    first.copy(&sums, &mut pinned)?;
    assert_sums(pinned.as_slice()?, &x, &[5; LEN]);
    Ok(())
}

fn through_the_intrinsic(_: Device) -> Result<()> {
    let name = &*Box::leak(
        CString::new(gpu::add::definition().host_symbol.unwrap())
            .unwrap()
            .into_boxed_c_str(),
    );
    calls::__tgt_register_lib(calls::descriptor(&[name], &[]));
    for (len, is_nested) in [(100, false), (3000, true)] {
        let (x, y) = (pattern(len, 1), pattern(len, 2));
        let mut sums = y.clone();
        let slots = [
            input(&x),
            scalar(len as u64, 8),
            output(&mut sums),
            scalar(len as u64, 8),
        ];
        let outer = if is_nested { &slots[..] } else { &[] };
        calls::begin(outer);
        NEWEST.offload(name, &slots);
        calls::end(outer);
        assert_sums(&sums, &x, &y);
    }
    Ok(())
}

/// Runs the door with `FAIL=FUNCTION:N`. Without that it prints the driver's calls.
fn victim(driver: Driver, door: fn(Device) -> Result<()>) -> Child {
    child(|| {
        let (device, driver) = (devices()[0], driver.in_this_process().unwrap());
        let before = driver.report().calls;
        let Ok(failure) = env::var("FAIL") else {
            door(device).unwrap();
            let new = |(function, count): (String, u64)| {
                println!(
                    "calls {function} {}",
                    count - before.get(&function).unwrap_or(&0)
                )
            };
            return driver.report().calls.into_iter().for_each(new);
        };
        let (function, nth) = failure.split_once(':').unwrap();
        driver.fail(function, nth.parse().unwrap());
        let outcome = door(device);
        driver.fail_nothing();
        check_recovery(device, driver, function, outcome, door);
    })
}

/// After an error the device either works again, with no memory lost, or says that it is lost.
fn check_recovery(
    device: Device,
    driver: Loaded,
    function: &str,
    outcome: Result<()>,
    door: fn(Device) -> Result<()>,
) {
    // The error of a drop comes out of the next call.
    let errors: Vec<_> = [outcome, device.trim()]
        .into_iter()
        .filter_map(Result::err)
        .collect();
    errors
        .iter()
        .for_each(|error| assert!(error.to_string().contains(&device.to_string()), "{error}"));
    if matches!(errors.last(), Some(Error::DeviceLost { .. })) {
        return assert_eq!(door(device).as_ref().err(), errors.last());
    }
    if let Err(error) = door(device).and_then(|()| device.trim()) {
        return assert!(
            MAKE_STREAMS.contains(&function)
                && error.to_string().contains("invalid resource handle"),
            "{error}"
        );
    }
    // The reports for panics stay.
    let left = driver.report().device.bytes;
    let is_freeing = function == "cuCtxSetCurrent"
        && errors
            .iter()
            .any(|error| error.to_string().contains("olMemFree"));
    assert!(
        left <= 128 * size_of::<Report>() as u64
            || is_freeing
            || LEAKS_IN_THE_PLUGIN.contains(&function),
        "{left} bytes leaked"
    );
}

fn fail_each_call(driver: Driver, door: fn(Device) -> Result<()>) {
    let child = victim(driver, door);
    let llvm = llvm();
    let run = |failure: Option<&str>| {
        let mut command = child.on(&llvm, &[StandIn::new(driver)]);
        command
            .env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0")
            .envs(failure.map(|failure| ("FAIL", failure)));
        let output = command.env(crate::staging::CPUS, "4").output().unwrap();
        (
            output.status,
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    };
    let (_, census) = run(None);
    let counts: BTreeMap<_, u64> = census
        .lines()
        .filter_map(|line| line.strip_prefix("calls ")?.split_once(' '))
        .map(|(function, count)| (function, count.parse().unwrap()))
        .collect();
    let failures: Vec<_> = counts
        .into_iter()
        .flat_map(|(function, count)| (1..=count).map(move |nth| format!("{function}:{nth}")))
        .collect();
    assert!(failures.len() > 10, "{census}");

    let check = |failure: &String| {
        let (status, text) = run(Some(failure));
        let is_loud_exit =
            status.code() == Some(1) && text.contains("offload-rt: ") && text.contains("GPU 0");
        assert!(
            status.success() || is_loud_exit,
            "{failure}: {status}\n{text}"
        );
    };
    thread::scope(|scope| {
        failures
            .chunks(failures.len().div_ceil(2))
            .for_each(|half| drop(scope.spawn(|| half.iter().for_each(check))))
    });
}

macro_rules! each_call {
    ($($name:ident: $driver:ident, $door:ident;)*) => {$(
        #[test]
        #[ignore = "needs liboffload, and `cargo offload test`"]
        fn $name() {
            fail_each_call(Driver::$driver, $door);
        }
    )*};
}

each_call! {
    nvidia_under_the_macro: Cuda, through_the_macro;
    nvidia_under_the_api: Cuda, through_the_api;
    nvidia_under_the_intrinsic: Cuda, through_the_intrinsic;
    amd_under_the_macro: Hsa, through_the_macro;
    amd_under_the_api: Hsa, through_the_api;
    amd_under_the_intrinsic: Hsa, through_the_intrinsic;
}
