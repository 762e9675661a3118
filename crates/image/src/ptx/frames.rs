//! Works out how much stack a kernel needs.

use std::collections::HashMap;

use super::Calls;
use crate::Resources;

/// The stack that each thread of a kernel needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackSize {
    /// All of it.
    pub bytes: u64,
    /// If the kernel recurses and checks its depth, how far it may go: on NVIDIA from its own frame, and on AMD in all.
    pub floor: Option<u64>,
}

/// The sizes of stack frames and the registers, which only the compiler's log has.
#[derive(Default)]
pub struct Frames<'a> {
    /// Each kernel's own frame, and the most that it needs with its direct calls.
    kernels: HashMap<&'a str, (u64, u64)>,
    functions: HashMap<&'a str, u64>,
    /// Of each kernel, but for its stack.
    resources: HashMap<&'a str, Resources>,
}

impl<'a> Frames<'a> {
    /// `log` is that of a compilation with `--verbose`.
    pub fn read(log: &'a str) -> Self {
        let (mut frames, mut kernel, mut function) = (Self::default(), "", "");
        for line in log.lines() {
            let after = |words| line.split_once(words).map(|(_, rest)| rest.trim());
            let before = |words| line.split_once(words)?.0.rsplit(' ').next()?.parse().ok();
            let count = |words| before(words).and_then(|it: u64| it.try_into().ok());
            if let Some(registers) = count(" registers") {
                frames.resources.entry(kernel).or_default().registers = Some(registers);
            } else if let Some(bytes) = count(" bytes spill stores").filter(|_| function == kernel)
            {
                frames.resources.entry(kernel).or_default().spill_bytes = Some(bytes);
            }
            if let Some(rest) = after("Compiling entry function '") {
                kernel = rest.split('\'').next().unwrap_or(rest);
            } else if let Some(name) = after("Function properties for") {
                function = name;
            } else if let Some(bytes) = before(" bytes stack frame") {
                if function == kernel {
                    frames.kernels.insert(kernel, (bytes, bytes));
                } else {
                    // Each kernel has its own copy of a function.
                    let largest = frames.functions.entry(function).or_default();
                    *largest = bytes.max(*largest);
                }
            } else if let Some(bytes) = before(" bytes cumulative stack size") {
                frames.kernels.entry(kernel).and_modify(|it| it.1 = bytes);
            }
        }
        frames
    }

    /// Those of each kernel that the log names.
    pub fn resources(&self) -> impl Iterator<Item = (String, Resources)> {
        self.resources.iter().map(|(&kernel, &resources)| {
            let stack_bytes = self.kernels.get(kernel).and_then(|it| it.1.try_into().ok());
            (
                kernel.into(),
                Resources {
                    stack_bytes,
                    ..resources
                },
            )
        })
    }

    /// The stack of a kernel that the log names, with `for_recursion` bytes more if it recurses.
    pub fn stack_of(&self, kernel: &str, calls: Calls, for_recursion: u32) -> Option<StackSize> {
        let &(own, cumulative) = self.kernels.get(kernel)?;
        // No chain of calls without a cycle can be deeper than this.
        let chain: u64 = self.functions.values().sum();
        let bounded = |bytes| StackSize { bytes, floor: None };
        Some(match calls {
            Calls::Direct => bounded(cumulative),
            Calls::Indirect => bounded(own + chain),
            Calls::Recursive => {
                let floor = chain + u64::from(for_recursion);
                // Below the floor lie the calls from the last check that passed to the next.
                StackSize {
                    bytes: own + floor + chain,
                    floor: Some(floor),
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As driver 580 words it.
    const LOG: &str = "\
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'k' for 'sm_90'
ptxas info    : Function properties for k
ptxas         .     8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 26 registers, used 0 barriers, 108 bytes cumulative stack size
ptxas info    : Function properties for walk
ptxas         .     40 bytes stack frame, 32 bytes spill stores, 32 bytes spill loads
ptxas info    : Function properties for leaf
ptxas         .     100 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";

    #[test]
    fn stacks_follow_from_the_log_and_the_kind_of_calls() {
        let frames = Frames::read(LOG);
        let stack = |calls| {
            frames
                .stack_of("k", calls, 1000)
                .map(|it| (it.bytes, it.floor))
        };
        assert_eq!(stack(Calls::Direct), Some((108, None)));
        assert_eq!(stack(Calls::Indirect), Some((148, None)));
        assert_eq!(stack(Calls::Recursive), Some((8 + 1140 + 140, Some(1140))));
        let (_, used) = frames.resources().next().unwrap();
        assert_eq!(
            [used.registers, used.stack_bytes, used.spill_bytes],
            [26, 108, 0].map(Some)
        );
        assert!(frames.stack_of("other", Calls::Direct, 0).is_none());
    }
}
