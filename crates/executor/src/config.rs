//! The environment variables that executors read.
//!
//! An empty value counts as unset, and a set-uid program sees no variable at all.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::LazyLock;

use offload_rt_loader::variable;

use crate::error::{Error, Result};

/// The stack that recursion gets unless `OFFLOAD_RT_STACK` says otherwise. A GPU reserves it for every thread that it can hold.
const DEFAULT_STACK_BYTES: u32 = 16 << 10;

/// The bytes of stack for each thread of a kernel that recurses.
pub fn stack_bytes() -> Result<u32> {
    Ok(chosen_stack_bytes()?.unwrap_or(DEFAULT_STACK_BYTES))
}

/// `OFFLOAD_RT_STACK`.
pub(crate) fn chosen_stack_bytes() -> Result<Option<u32>> {
    const NAME: &str = "OFFLOAD_RT_STACK";
    static BYTES: LazyLock<Result<Option<u32>>> = LazyLock::new(|| {
        let read = |value: String| {
            size(&value).ok_or_else(|| Error::BadVariable {
                variable: NAME,
                reason: format!(
                    "{value:?} is not a size from 1 byte to 1 GiB, such as 65536, 64K or 2M"
                ),
            })
        };
        word(NAME).map(read).transpose()
    });
    BYTES.clone()
}

/// What `OFFLOAD_RT_TRACE` asks for.
pub(crate) enum TraceRequest {
    Summary,
    Timeline(PathBuf),
}

/// `OFFLOAD_RT_TRACE`.
pub(crate) fn trace() -> Option<TraceRequest> {
    const NAME: &str = "OFFLOAD_RT_TRACE";
    match word(NAME)?.as_str() {
        word if is_off(word) => None,
        "1" | "true" | "yes" | "on" => Some(TraceRequest::Summary),
        _ => variable(NAME).map(|path| TraceRequest::Timeline(path.into())),
    }
}

/// A count of bytes, or of KiB, MiB or GiB under any of their usual names.
fn size(text: &str) -> Option<u32> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match &text[digits.len()..] {
        "" | "b" | "bytes" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    let count: u32 = digits.trim_end().replace('_', "").parse().ok()?;
    (count.checked_mul(1 << shift)).filter(|bytes| (1..=1 << 30).contains(bytes))
}

/// Whether a variable's [`word`] switches something off.
fn is_off(word: &str) -> bool {
    matches!(word, "0" | "false" | "no" | "off")
}

/// What the CPU device does about races.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RaceCheck {
    Off,
    Warn,
    /// It also varies the order of threads.
    Fail {
        seed: u64,
    },
}

/// `OFFLOAD_RT_CHECK`, or what the build's profile implies.
pub(crate) fn race_check() -> Result<RaceCheck> {
    const NAME: &str = "OFFLOAD_RT_CHECK";
    static CHECK: LazyLock<Result<RaceCheck>> = LazyLock::new(|| match word(NAME) {
        None if cfg!(debug_assertions) => Ok(RaceCheck::Warn),
        None => Ok(RaceCheck::Off),
        Some(value) => parse_check(&value).ok_or_else(|| Error::BadVariable {
            variable: NAME,
            reason: format!("{value:?} is not `races`, `races:SEED` with a whole number, or `off`"),
        }),
    });
    CHECK.clone()
}

fn parse_check(text: &str) -> Option<RaceCheck> {
    let seed = match text.split_once(':') {
        None if is_off(text) || text == "none" => return Some(RaceCheck::Off),
        None if text == "races" => RandomState::new().hash_one(()) % 1_000_000,
        Some((name, seed)) if name.trim() == "races" => seed.trim().parse().ok()?,
        _ => return None,
    };
    Some(RaceCheck::Fail { seed })
}

/// `OFFLOAD_RT_CACHE`, or the usual place: the folder for compiled PTX, if there is to be one.
pub(crate) fn cache() -> Option<PathBuf> {
    const NAME: &str = "OFFLOAD_RT_CACHE";
    let absolute = |name| path(name).filter(|path| path.is_absolute());
    match word(NAME).as_deref() {
        Some(word) if is_off(word) => None,
        None | Some("1" | "true" | "yes" | "on") => {
            let caches =
                absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
            Some(caches?.join("offload-rt/cubins"))
        }
        Some(_) => path(NAME),
    }
}

/// This process's rank among those that `mpirun` or `srun` started on the same machine.
pub fn local_rank() -> Option<usize> {
    // Slurm comes last: the ranks of an `mpirun` inside a batch job all inherit the job's own number.
    [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "PALS_LOCAL_RANKID",
        "SLURM_LOCALID",
    ]
    .into_iter()
    .find_map(|name| word(name)?.parse().ok())
}

/// A variable that names a file or a folder.
fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

/// A variable in lower case, without the spaces round it.
pub fn word(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().trim().to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for text in ["65536", "65_536", "64k", "64 kib", "64kb", "65536 bytes"] {
            assert_eq!(size(text), Some(65536), "{text}");
        }
        assert_eq!(size("1g"), Some(1 << 30));
        for text in [
            "0", "-1", "k", "1.5m", "64,000", "2g", "4096m", "64 kilo", "0x400",
        ] {
            assert_eq!(size(text), None, "{text}");
        }
    }
}
