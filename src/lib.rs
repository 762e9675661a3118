//! GPU offload for stock Rust.

#![deny(unsafe_code)]

mod config;

pub mod image;
