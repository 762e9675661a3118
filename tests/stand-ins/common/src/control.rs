//! What tests set and what they read back. README.md in the parent folder lists both.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt::Write;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, OnceLock};

use crate::{Status, Text, launch, memory, misuse, schedule};

const SETTINGS: [&str; 7] = ["GPUS", "ARCH", "MEMORY", "INIT", "FAIL", "TWINS", "REPORT"];

/// The machine that the driver pretends to run on.
pub struct Settings {
    /// How many GPUs there are.
    pub gpus: usize,
    /// Their architecture, where it is not the driver's default.
    pub architecture: Option<String>,
    /// The memory of each.
    pub memory_bytes: usize,
    /// What the driver's first function returns.
    pub init_status: Status,
    pub(crate) twins: Option<PathBuf>,
    report: Option<PathBuf>,
    failure: Option<Failure>,
}

/// A call that is going to fail.
struct Failure {
    /// The function whose calls are counted, or `*` for all.
    function: String,
    calls_left: u64,
    status: Option<Status>,
}

static CURRENT: Mutex<Settings> = Mutex::new(Settings {
    gpus: 1,
    architecture: None,
    memory_bytes: 4 << 30,
    init_status: 0,
    twins: None,
    report: None,
    failure: None,
});

static COUNTS: Mutex<BTreeMap<(&str, &str), u64>> = Mutex::new(BTreeMap::new());

/// The process that read the variables; a child forked from it writes no report.
static OWNER: OnceLock<u32> = OnceLock::new();

/// The current settings.
pub fn settings() -> MutexGuard<'static, Settings> {
    CURRENT.lock().unwrap()
}

/// Reads the variables that start with `prefix`. Each driver calls this when it is loaded.
pub fn start(prefix: &str) {
    OWNER.get_or_init(std::process::id);
    for name in SETTINGS {
        if let Ok(value) = std::env::var(format!("{prefix}_{name}")) {
            set(name, &value);
        }
    }
    // SAFETY: the library is linked so that it is never unloaded.
    unsafe { libc::atexit(write_report) };
}

fn set(name: &str, value: &str) {
    let given = Some(value).filter(|value| !value.trim().is_empty());
    let mut settings = settings();
    match (name, given) {
        ("FAIL", _) => settings.failure = given.map(parse_failure),
        (_, None) => {}
        ("GPUS", _) => settings.gpus = number(value),
        ("ARCH", _) => settings.architecture = Some(value.trim().to_lowercase()),
        ("MEMORY", _) => settings.memory_bytes = number(value),
        ("INIT", _) => settings.init_status = number(value),
        ("TWINS", _) => settings.twins = Some(value.into()),
        ("REPORT", _) => settings.report = Some(value.into()),
        _ => misuse!("there is no setting {name}; there are {SETTINGS:?}"),
    }
}

fn number<T: FromStr>(text: &str) -> T {
    (text.trim().parse()).unwrap_or_else(|_| misuse!("a setting has {text:?} for a number"))
}

fn parse_failure(text: &str) -> Failure {
    let mut parts = text.split(':');
    Failure {
        function: parts.next().unwrap_or_default().trim().to_owned(),
        calls_left: parts.next().map_or(1, number),
        status: parts.next().map(number),
    }
}

/// Adds to one line of the report.
pub fn count(group: &'static str, name: &'static str, amount: usize) {
    *COUNTS.lock().unwrap().entry((group, name)).or_default() += amount as u64;
}

/// Counts a call, and fails it with `usual` or the chosen status if its turn has come.
pub fn enter(function: &'static str, usual: Status) -> Result<(), Status> {
    count("calls", function, 1);
    let due = settings().failure.take_if(|failure| {
        let counted = failure.function == function || failure.function == "*";
        failure.calls_left = failure.calls_left.saturating_sub(counted.into());
        counted && failure.calls_left == 0
    });
    let Some(failure) = due else { return Ok(()) };
    count("failed", function, 1);
    // The failure may end the process without its exit handlers.
    write_report();
    Err(failure.status.unwrap_or(usual))
}

/// One fact a line: `GROUP NAME VALUE`.
fn report() -> String {
    let mut text = String::new();
    for ((group, name), count) in COUNTS.lock().unwrap().iter() {
        let _ = writeln!(text, "{group} {name} {count}");
    }
    let _ = writeln!(text, "queued work {}", schedule::queued());
    text + &memory::report() + &launch::report()
}

extern "C" fn write_report() {
    if OWNER.get() != Some(&std::process::id()) {
        return;
    }
    let path = settings().report.clone();
    if let Some(path) = path
        && let Err(error) = std::fs::write(&path, report())
    {
        misuse!("cannot write the report to {}: {error}", path.display());
    }
}

/// Changes a setting as its variable would.
#[unsafe(no_mangle)]
extern "C" fn offload_stand_in_set(name: Text, value: Text) {
    set(&name.read(), &value.read());
}

/// Lends the report to `receive`.
#[unsafe(no_mangle)]
extern "C" fn offload_stand_in_report(
    receive: extern "C" fn(text: *const u8, length: usize, context: *mut c_void),
    context: *mut c_void,
) {
    let text = report();
    receive(text.as_ptr(), text.len(), context);
}

/// Runs [`start`] with the given prefix when the library is loaded.
#[macro_export]
macro_rules! read_variables_on_load {
    ($prefix:literal) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: extern "C" fn() = {
            extern "C" fn on_load() {
                $crate::control::start($prefix);
            }
            on_load
        };
    };
}
