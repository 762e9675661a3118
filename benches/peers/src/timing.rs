//! How every row is timed.

use std::time::{Duration, Instant};

/// The median seconds of a call, after a warm-up, over at least 7 calls and a quarter of a second.
pub fn median(mut call: impl FnMut()) -> f64 {
    call();
    call();
    let (began, mut seconds) = (Instant::now(), Vec::new());
    while seconds.len() < 7 || began.elapsed() < Duration::from_millis(250) {
        let start = Instant::now();
        call();
        seconds.push(start.elapsed().as_secs_f64());
    }
    middle(seconds)
}

pub fn middle(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}
