//! The macros of `offload-rt`, which re-exports and documents them in context.
//!
//! This crate is built twice. The ordinary build generates host code. `cargo offload` builds it again with
//! `--cfg offload_device`, and then it generates the GPU's entry points.
#![cfg_attr(offload_device, feature(proc_macro_expand))]
// Each build leaves the other's generator unused, but type-checks it.
#![cfg_attr(offload_device, allow(dead_code))]

mod device;
mod host;
mod kernel;
mod module;
mod param;
mod plain;
mod remainder;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;

use kernel::Kernel;

/// Marks an inline module as device code: `cargo offload` compiles it, and nothing else of the crate, for the GPU.
///
/// Inside it, write `no_std` Rust. It may use `core`, `offload_rt::kernel`, other kernels modules, files brought in
/// with `include!`, and the crates listed as `dependencies` in `[package.metadata.offload]`.
#[proc_macro_attribute]
pub fn kernels(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = Tokens::from(item);
    or_error(module::expand(arguments.into(), item.clone()), item)
}

/// Makes a function in a `#[kernels]` module a kernel, which every thread of a launch runs.
///
/// It takes plain data by value, `&T`, `&[T]`, `Disjoint<T>` and `Shared<T, N>`, and returns nothing. To take `&mut`,
/// a raw pointer or a named lifetime it must be an `unsafe fn`. A generic kernel lists the instances to compile, as
/// in `#[offload_kernel(instances(<f32>, <f64>))]`.
#[proc_macro_attribute]
pub fn offload_kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = Tokens::from(item);
    let expand = if cfg!(offload_device) {
        device::expand
    } else {
        host::expand
    };
    or_error(
        Kernel::parse(arguments.into(), item.clone()).and_then(|kernel| expand(&kernel)),
        item,
    )
}

/// Lets a `#[repr(C)]` struct of plain fields cross to a device, by value or in a slice.
#[proc_macro_derive(Plain)]
pub fn derive_plain(item: TokenStream) -> TokenStream {
    or_error(plain::expand(item.into()), Tokens::new())
}

/// Keeps the item beside an error, so that its users do not fail too and editors still understand it.
fn or_error(expansion: syn::Result<Tokens>, item: Tokens) -> TokenStream {
    expansion
        .unwrap_or_else(|error| Tokens::from_iter([error.into_compile_error(), item]))
        .into()
}
