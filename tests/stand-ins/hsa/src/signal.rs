//! Signals. Loading one is how the plugin polls, so loads make queued work run.

use std::time::Duration;

use stand_in_common::schedule::{self, Work};
use stand_in_common::{Handle, Out, entry_points, misuse};

use crate::{call, queue};

fn require_test_for_zero(condition: u32, value: i64) {
    const EQUAL: u32 = 0;
    if (condition, value) != (EQUAL, 0) {
        misuse!("waiting for anything but a signal's reaching zero is not modelled");
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_scacquire(signal: Handle) -> i64 {
    schedule::poll(signal)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_wait_scacquire(
    signal: Handle,
    condition: u32,
    value: i64,
    nanoseconds: u64,
    _hint: u32,
) -> i64 {
    require_test_for_zero(condition, value);
    schedule::wait(signal, Duration::from_nanos(nanoseconds))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_relaxed(signal: Handle, value: i64) {
    if !queue::ring(signal, value as u64) {
        schedule::update_signal(signal, |_| value);
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_screlease(signal: Handle, value: i64) {
    hsa_signal_store_relaxed(signal, value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_subtract_screlease(signal: Handle, amount: i64) {
    schedule::update_signal(signal, |value| value - amount);
}

entry_points!(
    fn hsa_amd_signal_create(
        value: i64,
        _consumer_count: u32,
        _consumers: usize,
        _attributes: u64,
        signal: Out<Handle>,
    ) {
        signal.write(schedule::create_signal(value));
    }

    fn hsa_signal_destroy(signal: Handle) {
        schedule::destroy_signal(signal);
    }

    fn hsa_amd_signal_async_handler(
        signal: Handle,
        condition: u32,
        value: i64,
        handler: extern "C" fn(i64, usize) -> bool,
        data: usize,
    ) {
        require_test_for_zero(condition, value);
        let run = move || {
            if handler(0, data) {
                misuse!("handlers that ask to be called again are not modelled");
            }
        };
        Work::on_host(run).after([signal]).submit();
    }
);
