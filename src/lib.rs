//! GPU offload for stock Rust.

#![deny(unsafe_code)]

mod config;
#[allow(dead_code, unused_imports)]
mod loader;
#[allow(dead_code)]
mod sys;

pub mod image;
pub use loader::raw;
