//! Launches of kernels from `#[offload_kernel]`, whose types say that the arguments fit.

#![allow(unsafe_code)]

use offload_rt_kernel::abi::ParamDef;

use super::binding::{Binding, is_single_pass};
use super::definition::KernelDef;
use super::{Arguments, DefinedLaunch, Operand, Shape};
use crate::device::Device;
use crate::error::Result;
use crate::queue::Queue;

/// A kernel defined with `#[offload_kernel]`. The attribute implements this trait.
///
/// # Safety
///
/// `Params` and the definition must describe the kernel's compiled code exactly.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel",
    note = "mark the function `#[offload_kernel]`"
)]
pub unsafe trait KernelFn {
    /// A tuple with one of [`kind`](super::kind)'s types for each parameter that a launch passes.
    #[doc(hidden)]
    type Params;

    #[doc(hidden)]
    fn definition() -> &'static KernelDef;

    /// Those of the definition. The attribute gives a constant, so that most of binding them is done while compiling.
    #[doc(hidden)]
    fn params() -> &'static [ParamDef] {
        Self::definition().definition.params
    }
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

impl Queue {
    /// Launches a kernel from `#[offload_kernel]`. [`Argument`](super::Argument) lists what it takes, and [`Queue`] has an
    /// example.
    ///
    /// With only values and buffers the launch is queued. With host data, such as a slice or a [`Resident`](crate::Resident), it
    /// waits for the queue and then for the kernel, because the data is borrowed only for the call.
    ///
    /// # Errors
    ///
    /// - [`Error::BadShape`](crate::Error::BadShape) if the shape is beyond the limits of the device or the kernel.
    /// - [`Error::WrongArgument`](crate::Error::WrongArgument) if an argument does not fit, such as [`Rows`](super::Rows) whose
    ///   width does not divide their length.
    /// - [`Error::WrongDevice`](crate::Error::WrongDevice) if a buffer belongs to another device.
    /// - [`Error::WrongArchitecture`](crate::Error::WrongArchitecture) or [`Error::NoSuchKernel`](crate::Error::NoSuchKernel) if
    ///   the program has no code of this kernel for the GPU.
    /// - [`Error::BadImage`](crate::Error::BadImage) or [`Error::Jit`](crate::Error::Jit) if that code does not match the
    ///   program, or cannot be loaded.
    /// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) or [`Error::StackTooLarge`](crate::Error::StackTooLarge) if there is
    ///   no room for the host data, the code or the threads' stacks.
    /// - [`Error::Unsupported`](crate::Error::Unsupported) if the values among the arguments are too large for a GPU's launch.
    /// - [`Error::BadVariable`](crate::Error::BadVariable) if an environment variable that the launch reads, such as
    ///   `OFFLOAD_RT_CHECK`, cannot be honoured.
    /// - With host data, [`Error::KernelPanic`](crate::Error::KernelPanic) or another
    ///   [failure of a kernel](crate::Error#failures-of-kernels). A queued launch leaves that to [`wait`](Self::wait).
    #[inline(always)]
    pub fn launch<K: SafeKernel>(
        &self,
        shape: Shape,
        arguments: impl Arguments<K::Params>,
    ) -> Result<()> {
        // SAFETY: a safe kernel has no conditions.
        unsafe { self.launch_unchecked::<K>(shape, arguments) }
    }

    /// Like [`launch`](Self::launch), for a kernel that is an `unsafe fn`. It makes the same checks.
    ///
    /// ```
    /// # use offload_rt::*;
    /// #[kernel::offload_kernel]
    /// unsafe fn store(value: u32, to: *mut u32) {
    ///     // SAFETY: the launch has one thread, and `to` is valid.
    ///     unsafe { to.write(value) }
    /// }
    ///
    /// # fn main() -> Result<()> {
    /// let (queue, mut result) = (Queue::new(&Device::current()?)?, 0);
    /// // SAFETY: there is one thread, and the pointer comes from a reference.
    /// unsafe { queue.launch_unchecked::<store>(Shape::new([1; 3], [1; 3]), (7, &mut result))? };
    /// assert_eq!(result, 7);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`launch`](Self::launch).
    ///
    /// # Safety
    ///
    /// The launch must meet the kernel's own conditions, and a raw pointer among the arguments must
    /// be valid as a reference would be.
    #[inline(always)]
    pub unsafe fn launch_unchecked<K: KernelFn>(
        &self,
        shape: Shape,
        arguments: impl Arguments<K::Params>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.launch_typed::<K, _>(shape, arguments) }
    }

    /// Binds the arguments where their types are known, so that little of it is left to run.
    ///
    /// # Safety
    ///
    /// As for [`launch_unchecked`](Self::launch_unchecked).
    #[inline(always)]
    unsafe fn launch_typed<K: KernelFn, A: Arguments<K::Params>>(
        &self,
        shape: Shape,
        mut arguments: A,
    ) -> Result<()> {
        let (def, operands) = (K::definition(), arguments.operands());
        let (operands, mut binding) = (operands.as_ref(), Binding::new(shape));
        let (device, mut params) = (self.device(), binding.add_shared(K::params()));
        A::try_each(
            #[inline(always)]
            |index| binding.add_passed(device, def, &mut params, index, &operands[index]),
        )?;
        let is_single_pass = is_single_pass(K::params(), shape, operands);
        // SAFETY: the arguments are the kernel's, and its own conditions are the caller's.
        unsafe { self.launch_bound(def, &shape, is_single_pass, operands, &mut binding) }
    }

    /// # Safety
    ///
    /// The operands have the kernel's types and meet its own conditions, and the rest has been made of them and the shape.
    unsafe fn launch_bound(
        &self,
        def: &'static KernelDef,
        shape: &Shape,
        is_single_pass: bool,
        operands: &[Operand<'_>],
        binding: &mut Binding<'_>,
    ) -> Result<()> {
        let device = self.checked()?.device;
        let code = def.entry_for(device, *shape, is_single_pass)?;
        // SAFETY: the caller vouches for it.
        unsafe {
            DefinedLaunch::new(device, def, code, *shape, operands).enqueue_bound(self, binding)
        }
    }
}

/// Launches and waits, on the device that `choose` gives for the operands, or else on the default one.
pub(super) fn run<K: KernelFn>(
    _: Permit<K>,
    choose: impl FnOnce(&[Operand<'_>]) -> Result<Option<Device>>,
    shape: Shape,
    mut arguments: impl Arguments<K::Params>,
) -> Result<()> {
    let (def, operands) = (K::definition(), arguments.operands());
    let (device, kernel) = match choose(operands.as_ref())? {
        Some(device) => (device, def.code_for(device, shape, operands.as_ref())?),
        None => def.default_code(shape, operands.as_ref())?,
    };
    // SAFETY: the arguments are the kernel's, and the permit stands for its own conditions.
    unsafe { DefinedLaunch::new(device, def, kernel, shape, operands.as_ref()) }.run()
}
