//! Kernels that are looked up by name, and their launches.

#![allow(unsafe_code)]

use std::{fmt, iter};

use offload_rt_image::KernelEntry;
use offload_rt_kernel::{Element, Plain};

use super::Program;
use crate::device::LoadedKernel;
use crate::error::{Error, Result};
use crate::launch::{Launch, Lend, LendMut, Operand, Shape, Signature, for_each_arity, load};
use crate::memory::{Buffer, View, ViewMut};
use crate::queue::Queue;

/// A kernel of a [`Program`], for [`Queue::launch_kernel`].
pub struct Kernel {
    loaded: LoadedKernel,
    program: Program,
}

impl Program {
    /// The kernel with this symbol. C++ mangles the name unless the kernel is `extern "C"`. [`Program`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchKernel`] if the program has none of that name, and [`Error::StackTooLarge`] if the GPU cannot give its
    /// threads the stack that they need.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let loaded = load::kernel(self.device(), self.0.raw.clone(), name, name.into())?;
        Ok(Kernel {
            loaded,
            program: self.clone(),
        })
    }
}

impl Queue {
    /// Queues a kernel that was looked up by name. The number and the sizes of the arguments are
    /// checked against the image.
    ///
    /// ```no_run
    /// use offload_rt::{Buffer, Device, Program, Queue, Shape};
    ///
    /// let device = Device::gpu()?;
    /// let program = Program::load(&device, &std::fs::read("scale.ptx")?)?;
    /// let mut data = Buffer::from_slice(&device, &[1.0f32; 1000])?;
    /// // SAFETY: the kernel is `scale(float factor, float *data, unsigned n)`, and stays below `n`.
    /// unsafe {
    ///     let arguments = (2.0f32, &mut data, 1000u32);
    ///     Queue::new(&device)?.launch_kernel(&program.kernel("scale")?, Shape::covering(1000), arguments)?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::WrongArgumentCount`] or [`Error::WrongArgument`] if the number or a size of the arguments differs from the
    ///   image's.
    /// - [`Error::WrongDevice`] if the kernel or a buffer belongs to another device.
    /// - [`Error::BadShape`] if the shape is beyond the limits of the device or the kernel.
    /// - [`Error::Unsupported`] if the arguments together are too large for a launch.
    ///
    /// # Safety
    ///
    /// The arguments must have the types that the kernel was written for. With them and this shape,
    /// it must stay inside its buffers, write only those passed as mutable or as atomics, leave
    /// valid elements there, and have no data race.
    #[inline]
    pub unsafe fn launch_kernel(
        &self,
        kernel: &Kernel,
        shape: Shape,
        mut arguments: impl ForeignArguments,
    ) -> Result<()> {
        let operands = arguments.operands();
        kernel.check(operands.as_ref())?;
        self.checked()?;
        let Kernel { loaded, program } = kernel;
        let signature = Signature::Fields(&loaded.entry.params, Some(&program.0.launches));
        // SAFETY: the operands have the sizes of its parameters, and the rest is the caller's.
        unsafe {
            Launch::new(
                program.device(),
                loaded,
                signature,
                shape,
                operands.as_ref(),
            )
        }
        .enqueue(self)
    }
}

impl Kernel {
    /// Its name, parameters and limits. [`Program`] has an example.
    pub fn entry(&self) -> &KernelEntry {
        &self.loaded.entry
    }

    /// Fails unless `operands` fit its parameters.
    #[inline]
    fn check(&self, operands: &[Operand<'_>]) -> Result<()> {
        let KernelEntry { name, params, .. } = self.entry();
        if operands.len() != params.len() {
            return Err(Error::WrongArgumentCount {
                kernel: name.clone(),
                expected: params.len(),
                given: operands.len(),
            });
        }
        for (index, (param, operand)) in iter::zip(params, operands).enumerate() {
            let (what, size) = operand
                .as_value()
                .map_or(("a pointer", size_of::<u64>()), |value| {
                    ("a value", value.len())
                });
            if size != param.size {
                let (expected, given) = (
                    format!("{} bytes", param.size),
                    format!("{what} of {size} bytes"),
                );
                return Err(Error::WrongArgument {
                    kernel: name.clone(),
                    index,
                    expected,
                    given,
                });
            }
        }
        Ok(())
    }
}

/// An argument of a kernel that was looked up by name: a [`Plain`] value, or a [`Buffer`],
/// [`View`] or [`ViewMut`], which arrives as a pointer alone.
///
/// # Safety
///
/// Only this crate implements it: the operand must be borrowed for its access.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel that was looked up by name",
    note = "pass a number, a `#[derive(Plain)]` struct, `&buffer`, `&mut buffer` or a view; copy host data into a `Buffer` first"
)]
pub unsafe trait ForeignArgument {
    #[doc(hidden)]
    fn operand(&mut self) -> Operand<'_>;
}

#[diagnostic::do_not_recommend]
// SAFETY: a value is only read.
unsafe impl<T: Plain> ForeignArgument for T {
    #[inline]
    fn operand(&mut self) -> Operand<'_> {
        Operand::value(self)
    }
}

macro_rules! foreign_memory {
    (|$this:ident| $([$($generic:ident)?] $type:ty => $operand:expr;)*) => {$(
        // SAFETY: it is borrowed for the access that it is lent for.
        unsafe impl<T: Element, $($generic)?> ForeignArgument for $type {
            #[inline]
            fn operand(&mut self) -> Operand<'_> {
                let $this = self;
                $operand
            }
        }
    )*};
}

foreign_memory! { |this|
    [M] &Buffer<T, M> => Lend::lend(this);
    [] View<'_, T> => Lend::lend(this);
    [M] &mut Buffer<T, M> => LendMut::lend_mut(this, false);
    [] ViewMut<'_, T> => LendMut::lend_mut(this, false);
}

/// A tuple of up to 32 [`ForeignArgument`]s.
///
/// # Safety
///
/// Only this crate implements it: the operands must be its elements'.
pub unsafe trait ForeignArguments {
    #[doc(hidden)]
    fn operands(&mut self) -> impl AsRef<[Operand<'_>]>;
}

macro_rules! foreign_arguments {
    ($($index:tt $argument:ident $_param:ident)*) => {
        // SAFETY: each element gives its own operand.
        unsafe impl<$($argument: ForeignArgument),*> ForeignArguments for ($($argument,)*) {
            #[inline]
            fn operands(&mut self) -> impl AsRef<[Operand<'_>]> {
                [$(self.$index.operand()),*]
            }
        }
    };
}

for_each_arity!(foreign_arguments);

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.entry().name)
            .field("device", &format_args!("{}", self.program.device()))
            .finish()
    }
}
