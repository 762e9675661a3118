//! The file that `OFFLOAD_RT_TRACE=PATH` writes: the Trace Event Format's JSON array, which Perfetto opens.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use super::{Activity, Direction, Interval};

/// Events go to the file as they happen, so a long run needs no more memory than a short one.
pub(super) struct Timeline {
    file: BufWriter<File>,
    start: Instant,
    /// A device's place in this list is its process number in the file.
    devices: Vec<String>,
    status: io::Result<()>,
}

impl Timeline {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        file.write_all(b"[")?;
        Ok(Self {
            file,
            start: Instant::now(),
            devices: Vec::new(),
            status: Ok(()),
        })
    }

    pub(super) fn record(&mut self, interval: &Interval<'_>) {
        if self.status.is_ok() {
            self.status = self.write(interval);
        }
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.status?;
        self.file.write_all(b"\n]\n")?;
        self.file.flush()
    }

    fn write(&mut self, interval: &Interval<'_>) -> io::Result<()> {
        let process = self.process_of(interval.device)?;
        let (category, name, args) = match interval.activity {
            Activity::Kernel(name) => ("kernel", name, String::new()),
            Activity::Copy(Direction::Upload, bytes) => {
                ("copy", "upload", format!(r#""bytes":{bytes}"#))
            }
            Activity::Copy(Direction::Download, bytes) => {
                ("copy", "download", format!(r#""bytes":{bytes}"#))
            }
            Activity::Load => ("load", "load device code", String::new()),
        };
        let microseconds = |from: Instant, to: Instant| (to - from).as_secs_f64() * 1e6;
        write!(
            self.file,
            ",\n{{\"ph\":\"X\",\"cat\":\"{category}\",\"name\":{},\"pid\":{process},\"tid\":{},\"ts\":{:.3},\"dur\":{:.3},\"args\":{{{args}}}}}",
            Quoted(name),
            interval.stream,
            microseconds(self.start, interval.start),
            microseconds(interval.start, interval.end),
        )
    }

    fn process_of(&mut self, device: &str) -> io::Result<usize> {
        if let Some(index) = self.devices.iter().position(|known| known == device) {
            return Ok(index + 1);
        }
        let separator = if self.devices.is_empty() { "" } else { "," };
        self.devices.push(device.into());
        let process = self.devices.len();
        write!(
            self.file,
            "{separator}\n{{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":{process},\"args\":{{\"name\":{}}}}}",
            Quoted(device),
        )?;
        Ok(process)
    }
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("trace.json");
        let name = "k\"},{\\\n\u{1}é";
        let mut timeline = Timeline::create(&path).unwrap();
        for device in ["a \"GPU\"", "CPU", "CPU"] {
            let now = Instant::now();
            timeline.record(&Interval {
                activity: Activity::Kernel(name),
                device,
                stream: 1,
                start: now,
                end: now,
            });
        }
        timeline.finish().unwrap();

        let events: Vec<serde_json::Value> =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(events.len(), 5);
        assert_eq!(events[0]["args"]["name"], "a \"GPU\"");
        assert_eq!(
            (&events[4]["name"], &events[4]["pid"]),
            (&name.into(), &2.into())
        );
    }
}
