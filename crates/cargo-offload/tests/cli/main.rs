//! The `cargo offload` program, run as users run it.

mod inspect;
