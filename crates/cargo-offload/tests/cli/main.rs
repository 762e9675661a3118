//! The `cargo offload` program, run as users run it.

mod barriers;
mod bundle;
mod code;
mod commands;
mod compilers;
mod debugging;
mod doctor;
mod errors;
#[path = "../../../../tests/support/fake.rs"]
mod fake;
mod fixture;
mod gated;
mod images;
mod inspect;
mod install;
mod intrinsic;
mod iterators;
mod outputs;
mod packages;
mod rebuilds;
mod rustc_kernels;
mod setup;
#[path = "../../../../tests/support/stand_in.rs"]
mod stand_in;
#[path = "../../../../tests/support/tools.rs"]
mod tools;
