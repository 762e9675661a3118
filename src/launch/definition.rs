//! What `#[offload_kernel]` tells the runtime about a kernel.

#![allow(unsafe_code)]

use std::fmt;

use offload_rt_kernel::cpu::Entry;
use offload_rt_kernel::symbol::Symbol;

use super::LoadedKernels;

/// A kernel defined with `#[offload_kernel]`. The attribute implements this trait.
///
/// # Safety
///
/// `Params` and the definition must describe the kernel's compiled code exactly.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel",
    note = "mark the function `#[offload_kernel]`; a generic one needs this instance in `#[offload_kernel(instances(..))]`"
)]
pub unsafe trait KernelFn {
    /// A tuple with one of [`kind`]'s types for each parameter that a launch passes.
    #[doc(hidden)]
    type Params;

    #[doc(hidden)]
    fn definition() -> &'static KernelDef;
}

/// A kernel that is not an `unsafe fn`, so that launching it is safe.
///
/// # Safety
///
/// No arguments and no shape may make the kernel cause undefined behaviour.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a safe kernel",
    note = "launch an `unsafe fn` kernel with `launch_unchecked`"
)]
pub unsafe trait SafeKernel: KernelFn {}

/// One kernel, or one instance of a generic kernel.
pub struct KernelDef {
    /// Its name in device images.
    pub symbol: Symbol<'static>,
    /// The host function's linker name, by which rustc's intrinsic refers to it.
    pub host_symbol: Option<&'static str>,
    /// Every declared parameter, `Shared` ones included.
    pub params: &'static [ParamDef],
    /// The device images of its crate; empty after a plain `cargo build`.
    pub bundle: fn() -> &'static [u8],
    /// Runs threads of a block on the CPU device.
    pub cpu_entry: Entry,
    /// Starts as `LoadedKernels::new()`.
    pub loaded: LoadedKernels,
}

impl fmt::Display for KernelDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.symbol.module_path, self.symbol.name)
    }
}

/// The entry of a kernel in the list that rustc's intrinsic is served from.
pub struct Registration(pub &'static KernelDef);

#[cfg(feature = "macros")]
inventory::collect!(Registration);

/// One declared parameter.
#[derive(Clone, Copy, Debug)]
pub struct ParamDef {
    /// The pattern, as written.
    pub name: &'static str,
    /// The type, as written.
    pub type_name: &'static str,
    /// How it travels.
    pub passing: Passing,
    /// The size of the value, the pointee, one element, or the whole shared array.
    pub size: usize,
    /// The alignment of the same.
    pub align: usize,
    /// Whether the kernel can write to it through a shared reference.
    pub atomic: bool,
}

/// How a parameter travels to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A number, `bool` or `char`.
    Scalar,
    /// An array or a struct, by value.
    Aggregate,
    /// `&T` or `*const T`.
    Ref,
    /// `&mut T` or `*mut T`.
    RefMut,
    /// `&[T]`.
    Slice,
    /// `&mut [T]` or `Disjoint<T>`.
    SliceMut,
    /// `Disjoint<T, D2>`.
    Rows,
    /// `Shared<T, N>`, which the runtime supplies.
    Shared,
}

/// Parameter types with their lifetimes erased. They decide what a launch accepts.
pub mod kind {
    use std::marker::PhantomData;

    /// `T`, by value.
    pub struct Value<T>(PhantomData<T>);
    /// `&T`.
    pub struct Ref<T>(PhantomData<T>);
    /// `&mut T`.
    pub struct RefMut<T>(PhantomData<T>);
    /// `*const T`.
    pub struct Pointer<T>(PhantomData<T>);
    /// `*mut T`.
    pub struct PointerMut<T>(PhantomData<T>);
    /// `&[T]`.
    pub struct Slice<T>(PhantomData<T>);
    /// `&mut [T]` or `Disjoint<T>`.
    pub struct SliceMut<T>(PhantomData<T>);
    /// `Disjoint<T, D2>`.
    pub struct Rows<T>(PhantomData<T>);
}

/// Proof that the caller may launch `K`: `K::__permit()` is `unsafe` when the kernel is.
pub struct Permit<K>(std::marker::PhantomData<K>);

impl<K: KernelFn> Permit<K> {
    /// # Safety
    ///
    /// The launch that takes the permit must meet the kernel's own safety conditions.
    pub const unsafe fn new() -> Self {
        Self(std::marker::PhantomData)
    }
}
