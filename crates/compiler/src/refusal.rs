//! What a GPU cannot do. Each use of such a thing becomes a use of a declaration, whose name says why.
//!
//! Whether a kernel is at fault is judged only after optimising, which removes most of them.

use crate::llvm::{Module, Type, Value};
use crate::names;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    Allocation,
    Lock,
    Printing,
    System,
    Foreign,
    Assembly,
    Instruction,
    ThreadLocal,
    ForeignStatic,
    StaticContents,
}

const PREFIX: &str = "refused.";

/// The starts of paths.
const FUNCTIONS: &[(Refusal, &[&str])] = &[
    (
        Refusal::Allocation,
        &["__rustc::__rust_alloc", "__rustc::__rust_realloc"],
    ),
    (
        Refusal::Lock,
        &[
            "std::sync::",
            "std::sys::sync::",
            "parking_lot",
            "once_cell::imp::",
        ],
    ),
    (Refusal::Printing, &["std::io::stdio::"]),
    (Refusal::ThreadLocal, &["std::thread::local::"]),
    (
        Refusal::System,
        &[
            "std::sys::",
            "std::thread::",
            "std::fs::",
            "std::net::",
            "std::env::",
            "std::process::",
            "std::time::",
        ],
    ),
    (
        Refusal::System,
        &["std::panicking::", "std::rt::", "std::backtrace"],
    ),
];

impl Refusal {
    const ALL: [Self; 10] = [
        Self::Allocation,
        Self::Lock,
        Self::Printing,
        Self::System,
        Self::Foreign,
        Self::Assembly,
        Self::Instruction,
        Self::ThreadLocal,
        Self::ForeignStatic,
        Self::StaticContents,
    ];

    pub fn of_function(path: &str) -> Option<Self> {
        let path = path.trim_start_matches('<');
        let found = FUNCTIONS
            .iter()
            .find(|(_, starts)| starts.iter().any(|start| path.starts_with(start)));
        found.map(|&(refusal, _)| refusal)
    }

    /// `what` is for the message.
    pub fn declare(self, module: Module, what: &str, ty: Type) -> Value {
        module.function(&self.symbol(what), ty)
    }

    pub fn symbol(self, what: &str) -> String {
        names::ours(&format!("{PREFIX}{}.{what}", self as usize))
    }

    /// Why a GPU cannot have a global that is only declared, and what that is.
    pub fn of_declaration(symbol: &str) -> Option<(Self, String)> {
        if let Some((number, what)) = symbol
            .strip_prefix(&names::ours(PREFIX))
            .and_then(|rest| rest.split_once('.'))
        {
            return Some((Self::ALL[number.parse::<usize>().ok()?], what.into()));
        }
        match symbol
            .strip_prefix("llvm.")
            .map(|rest| rest.split('.').next())
        {
            Some(Some("x86" | "aarch64" | "arm" | "ppc" | "riscv" | "s390" | "loongarch")) => {
                Some((Self::Instruction, symbol.into()))
            }
            Some(_) => None,
            None => Some((Self::Foreign, names::path(symbol))),
        }
    }

    /// What the kernel does, and what to do instead.
    pub fn explain(self, what: &str) -> (String, &'static str) {
        match self {
            Self::Allocation => (
                "allocates memory".into(),
                "use an array, or let the host pass room in a `Disjoint`",
            ),
            Self::Lock => (
                "takes a lock".into(),
                "use atomics, or let the host take the lock and pass a reference to the data",
            ),
            Self::Printing => (
                format!("uses a standard stream through `{what}`"),
                "use `print!`, `eprint!` or `dbg!`, which work in a kernel",
            ),
            Self::System => (
                format!("needs the operating system for `{what}`"),
                "do that on the host, and pass the result to the kernel",
            ),
            Self::Foreign => (
                format!("uses `{what}`, which is foreign code or a system call"),
                "use Rust code for it, or call it on the host and pass the result",
            ),
            Self::Assembly => (
                format!("holds the host's assembly `{what}`"),
                "write it in Rust, or turn off the feature of the crate that chooses it",
            ),
            Self::Instruction => (
                format!("uses the host's instruction `{what}`"),
                "write it in portable Rust, or put it behind a run-time test for the feature; `-Ctarget-cpu=native` removes such tests",
            ),
            Self::ThreadLocal => (
                "uses a thread-local variable".into(),
                "use a local variable, or pass the value to the kernel",
            ),
            Self::ForeignStatic => (
                format!(
                    "uses the static `{what}`, which can change and is in a crate that does not depend on offload-rt"
                ),
                "pass a reference to it as an argument",
            ),
            Self::StaticContents => (
                format!("uses the static {what}"),
                "a static that can change may hold only atomics and data without pointers; pass a reference to the data as an argument",
            ),
        }
    }
}
