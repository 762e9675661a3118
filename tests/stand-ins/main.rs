//! Tests of the stand-in drivers themselves: other tests prove nothing unless these checks fire.

#![cfg(target_os = "linux")]

#[path = "../support/stand_in.rs"]
mod stand_in;

/// Calls a driver's function with integers and pointers, and gives the low half of its result.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        $crate::invoke($driver, stringify!($name), &[$($argument as usize),*])
    };
}

/// Calls a function that must succeed; with `->`, returns what it writes to the named parameter.
macro_rules! ok {
    ($driver:expr, $name:ident($($argument:expr),*) $(-> $out:ident)?) => {{
        $(let mut result = 0_usize;
        let $out = &raw mut result;)?
        assert_eq!(call!($driver, $name($($argument),*)), 0, stringify!($name));
        $(let _ = $out;
        result)?
    }};
}

mod checks {
    mod cuda;
    mod hsa;
}

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use stand_in::{Driver, StandIn};

fn invoke(driver: Driver, name: &str, arguments: &[usize]) -> u32 {
    #[rustfmt::skip]
    type Function = unsafe extern "C" fn(
        usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
    ) -> u32;
    let [a, b, c, d, e, f, g, h, i, j, k] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: on 64-bit Linux each integer or pointer takes one slot and spare ones are ignored.
    // The tests pass valid pointers, except where the stand-in is to abort before using them.
    unsafe {
        let library = libloading::Library::new(driver.soname()).unwrap();
        library.get::<Function>(name).unwrap()(a, b, c, d, e, f, g, h, i, j, k)
    }
}

/// Reads a number from memory that a driver gave out.
fn peek<T: bytemuck::Pod>(address: usize) -> T {
    // SAFETY: the stand-ins' memory is initialised host memory, and the tests stay inside it.
    unsafe { (address as *const T).read_volatile() }
}

/// Writes to memory that a driver gave out.
fn poke<T: bytemuck::Pod>(address: usize, value: T) {
    // SAFETY: as in `peek`.
    unsafe { (address as *mut T).write_unaligned(value) }
}

/// Runs `body` in a process of its own, by running the current test there again.
fn in_child(stand_in: StandIn, body: impl FnOnce()) -> Output {
    const MARK: &str = "OFFLOAD_TEST_IS_CHILD";
    if std::env::var_os(MARK).is_some() {
        body();
        std::process::exit(0);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args([&test, "--exact", "--nocapture"])
        .env(MARK, "1");
    stand_in.apply(&mut command).output().unwrap()
}

fn passes(stand_in: StandIn, body: impl FnOnce()) {
    let output = in_child(stand_in, || {
        body();
        println!("the body ran");
    });
    let ran = String::from_utf8_lossy(&output.stdout).contains("the body ran");
    assert!(ran, "{}", String::from_utf8_lossy(&output.stderr));
}

fn aborts(stand_in: StandIn, complaint: &str, body: impl FnOnce()) {
    let output = in_child(stand_in, body);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{errors}");
    assert!(errors.contains(complaint), "{errors}");
}
