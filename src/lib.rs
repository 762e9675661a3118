//! GPU offload for stock Rust.
