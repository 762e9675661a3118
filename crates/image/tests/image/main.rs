//! The image readers, on the output of real tools (see `fixtures/build`) and on generated input.

mod architecture;
mod behaviour;
mod containers;
mod damage;
mod invariants;
mod machine_code;
mod matching;
mod notes;
mod ptx;
mod ptxas;
mod samples;
#[path = "../../../../tests/support/tools.rs"]
mod tools;
