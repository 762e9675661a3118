//! The table that `OFFLOAD_RT_TRACE=1` prints at exit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::time::Duration;

use super::{Activity, Direction, Interval, counters};

/// Host ranges that are followed. The limit keeps the memory of a long run flat.
const MAX_RANGES: usize = 4096;
/// Uploads of one range from which it is pointed out.
const OFTEN: u64 = 10;
/// Less is such as what a closure has captured, which costs little and cannot stay on the device.
const LEAST_BYTES: usize = 1024;
const RANGES_SHOWN: usize = 5;

#[derive(Default)]
pub(super) struct Summary {
    kernels: BTreeMap<(String, String), Calls>,
    uploading: Duration,
    downloading: Duration,
    loading: Duration,
    uploads: HashMap<(usize, usize), Uploads>,
}

#[derive(Default)]
struct Calls {
    count: u64,
    time: Duration,
}

struct Uploads {
    count: u64,
    first_kernel: String,
}

impl Summary {
    pub(super) fn record(&mut self, interval: &Interval<'_>) {
        let total = match interval.activity {
            Activity::Kernel(name) => {
                let calls = self
                    .kernels
                    .entry((name.into(), interval.device.into()))
                    .or_default();
                calls.count += 1;
                &mut calls.time
            }
            Activity::Copy(Direction::Upload, _) => &mut self.uploading,
            Activity::Copy(Direction::Download, _) => &mut self.downloading,
            Activity::Load => &mut self.loading,
        };
        *total += interval.end - interval.start;
    }

    pub(super) fn note_upload(&mut self, kernel: &str, address: usize, bytes: usize) {
        if let Some(uploads) = self.uploads.get_mut(&(address, bytes)) {
            uploads.count += 1;
        } else if self.uploads.len() < MAX_RANGES {
            self.uploads.insert(
                (address, bytes),
                Uploads {
                    count: 1,
                    first_kernel: kernel.into(),
                },
            );
        }
    }

    fn write_repeats(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut repeats: Vec<_> = self
            .uploads
            .iter()
            .filter(|((_, bytes), uploads)| uploads.count >= OFTEN && *bytes >= LEAST_BYTES)
            .collect();
        if repeats.is_empty() {
            return Ok(());
        }
        repeats.sort_by_key(|((_, bytes), uploads)| Reverse(*bytes as u64 * uploads.count));
        write!(
            f,
            "\nuploaded again and again; a `Resident` or a `Buffer` would keep it on the device:"
        )?;
        for (
            (address, bytes),
            Uploads {
                count,
                first_kernel,
            },
        ) in repeats.into_iter().take(RANGES_SHOWN)
        {
            let (size, kernel) = (Bytes(*bytes as u64), short(first_kernel));
            write!(
                f,
                "\n  {size} at {address:#x}, {count} times, first for {kernel}"
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "trace\n{:>9} {:>11} {:>11}  kernel",
            "calls", "total", "mean"
        )?;
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, calls)| Reverse(calls.time));
        for ((name, device), Calls { count, time }) in kernels {
            let mean = time.div_f64(*count as f64);
            writeln!(
                f,
                "{count:>9} {time:>11.2?} {mean:>11.2?}  {} on {device}",
                short(name)
            )?;
        }
        let totals = counters();
        write!(
            f,
            "uploaded {} in {:.2?}, downloaded {} in {:.2?}, loaded device code in {:.2?}",
            Bytes(totals.bytes_uploaded),
            self.uploading,
            Bytes(totals.bytes_downloaded),
            self.downloading,
            self.loading,
        )?;
        self.write_repeats(f)
    }
}

/// Without the modules of the types among its arguments, which would fill lines for an iterator's kernel.
fn short(name: &str) -> String {
    let name = name.replace("'_, ", "");
    let parts = name.split_inclusive(['<', '(', '[', '&', ' ']).enumerate();
    let short = parts.map(|(index, part)| match part.rsplit_once("::") {
        Some((_, last)) if index > 0 && last.starts_with(char::is_uppercase) => last,
        _ => part,
    });
    String::from_iter(short).escape_debug().to_string()
}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(30, "GiB"), (20, "MiB"), (10, "KiB")]
            .into_iter()
            .find(|(shift, _)| self.0 >> shift > 0)
        {
            Some((shift, unit)) => write!(f, "{:.1} {unit}", self.0 as f64 / f64::from(1 << shift)),
            None => write!(f, "{} B", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kernel_and_its_closure_keep_their_paths() {
        let name = "iter::for_each<iter::map::Map<iter::Zip<(iter::IterMut<'_, f64>, iter::Range<usize>)>, app::main::{{closure}}>>";
        let expected =
            "iter::for_each<Map<Zip<(IterMut<f64>, Range<usize>)>, app::main::{{closure}}>>";
        assert_eq!(super::short(name), expected);
    }
}
