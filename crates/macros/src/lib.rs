//! The macros of `offload-rt`, which re-exports and documents them in context.

mod definition;
mod entry;
mod expand;
mod generics;
mod kernel;
mod package;
mod param;
mod plain;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use syn::{Error, Item, ItemMod};

use kernel::Kernel;

/// Marks an inline module whose code may depend on the target, as through `#[cfg(target_arch = "nvptx64")]`.
///
/// `cargo offload` compiles such a module again for each GPU's own target, as `no_std` Rust. On a module without
/// such a `cfg` the attribute changes nothing.
#[proc_macro_attribute]
pub fn kernels(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let (arguments, item) = (Tokens::from(arguments), Tokens::from(item));
    let checked = syn::parse2(item.clone()).and_then(|parsed| match parsed {
        _ if !arguments.is_empty() => Err(Error::new_spanned(arguments, "`#[kernels]` takes no arguments")),
        Item::Mod(ItemMod { content: Some(_), .. }) => Ok(item.clone()),
        other => Err(Error::new_spanned(
            other,
            "`#[kernels]` goes on an inline module: `mod gpu { .. }`; bring other files in with `include!`",
        )),
    });
    or_error(checked, item)
}

/// Makes a function a kernel, which every thread of a launch runs.
///
/// It takes `Copy` data by value, `&T`, `&[T]`, `Disjoint<T>` and `Shared<T, N>`, and returns nothing. To take `&mut`,
/// a raw pointer or a named lifetime it must be an `unsafe fn`. A generic kernel is compiled for the arguments of each
/// launch, and for those that it lists, as in `#[offload_kernel(instances(<f32>, <f64>))]`. With `max_registers = N` a
/// thread on NVIDIA gets at most that many registers. With `fast_math` a GPU may fuse and approximate float operations.
#[proc_macro_attribute]
pub fn offload_kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = Tokens::from(item);
    let kernel = Kernel::parse(arguments.into(), item.clone());
    or_error(kernel.map(|kernel| expand::expand(&kernel)), item)
}

/// Lets a `#[repr(C)]` struct of plain fields start as zeros, lie in shared memory, and go to other compilers' kernels.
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
