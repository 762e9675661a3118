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
///
/// ```
/// #[offload_rt::kernels]
/// mod gpu {
///     use offload_rt::kernel::*;
///
///     #[cfg(target_arch = "amdgpu")]
///     const BATCH: u32 = 64;
///     #[cfg(not(target_arch = "amdgpu"))]
///     const BATCH: u32 = 32;
///
///     #[offload_kernel]
///     pub fn round_up(sizes: Disjoint<u32>) {
///         for (_, size) in sizes {
///             *size = size.next_multiple_of(BATCH);
///         }
///     }
/// }
///
/// fn main() {
///     let mut sizes = [50, 100];
///     offload_rt::offload! { kernel = gpu::round_up, over = 2, args = (&mut sizes,) }
///     assert_eq!(sizes, [64, 128]);
/// }
/// ```
///
/// It is a compile error to give the attribute arguments, or to put it on anything but an inline module.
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
/// A kernel returns nothing. It takes `Copy` data by value, reads `&T` and `&[T]`, writes its results to a
/// `Disjoint<T>` or to atomics, and shares data within a block of threads through `Shared<T, N>`. To take `&mut`, a raw
/// pointer or a named lifetime it must be an `unsafe fn`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
///     for (i, y) in y {
///         *y += a * x[i];
///     }
/// }
///
/// let (x, mut y) = ([1.0, 2.0], [0.5, 0.5]);
/// offload! { kernel = saxpy, over = 2, args = (3.0, &x, &mut y) }
/// assert_eq!(y, [3.5, 6.5]);
/// ```
///
/// The attribute takes these options:
///
/// | option | effect |
/// |---|---|
/// | `instances(<f32>, <f64>)` | A generic kernel is compiled for these arguments, as well as for those of each launch. |
/// | `max_registers = N` | A thread on an NVIDIA GPU gets at most `N` registers. |
/// | `fast_math` | A GPU may fuse and approximate float operations. |
///
/// # Panics
///
/// The function panics if the host calls it directly, outside a launch. A panic inside a kernel fails the launch with
/// `Error::KernelPanic`, which `offload!` turns into a panic on the host and `try_offload!` returns.
#[proc_macro_attribute]
pub fn offload_kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = Tokens::from(item);
    let kernel = Kernel::parse(arguments.into(), item.clone());
    or_error(kernel.map(|kernel| expand::expand(&kernel)), item)
}

/// Marks a struct as plain data, which means the same on the host and on every device.
///
/// Such a struct can start as zeros in a buffer or an output, and can be passed to kernels from other compilers. It can
/// also lie in shared memory if any bits are a valid value of each field, which rules out `bool` and `char`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::{Output, offload};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Plain)]
/// #[repr(C)]
/// struct Point {
///     x: f32,
///     y: f32,
/// }
///
/// #[offload_kernel]
/// fn parabola(points: Disjoint<Point>) {
///     for (i, point) in points {
///         let x = i as f32;
///         *point = Point { x, y: x * x };
///     }
/// }
///
/// // `Output` skips the copy to the device, and needs plain data.
/// let mut points = [Point { x: 0.0, y: 0.0 }; 3];
/// offload! { kernel = parabola, over = 3, args = (Output(&mut points),) }
/// assert_eq!(points[2], Point { x: 2.0, y: 4.0 });
/// ```
///
/// It is a compile error unless the type is a struct with `#[repr(C)]` or `#[repr(transparent)]` that is not packed,
/// and all its fields are plain.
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
