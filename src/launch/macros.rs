//! `offload!` and `try_offload!`.

use super::typed::{KernelFn, Permit};
use super::{Arguments, Operand, ProblemSize, Shape, selection, typed};
use crate::device::Device;
use crate::error::{Error, Result};

/// Runs a kernel and waits for it, moving host data to the device and back.
///
/// The fields are those of `core::offload::offload!` and `over`, in any order:
///
/// | field | what | if left out |
/// |---|---|---|
/// | `kernel` | the path of an `#[offload_kernel]` function, whose generic arguments may be left out | required |
/// | `args` | a tuple; [`Argument`](crate::Argument) lists what it may hold | required |
/// | `over` | a [`ProblemSize`](crate::ProblemSize) to give a thread for each point of, in place of `workgroup_dim` | |
/// | `workgroup_dim` | the blocks along x, y and z, as `[u32; 3]` | `[1, 1, 1]` |
/// | `thread_dim` | the threads of a block along x, y and z | `[1, 1, 1]` |
/// | `dyn_cache` | the bytes of dynamic shared memory for each block, as `u32` | `0` |
/// | `device` | a [`Device`], or its index in [`Device::all`] | that of the buffers among the arguments, or [`Device::current`] |
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn add(x: &[i32], y: Disjoint<i32>) {
///     for (i, y) in y {
///         *y += x[i];
///     }
/// }
///
/// # fn main() {
/// let (x, mut y) = (vec![1, 2, 3], vec![10, 20, 30]);
/// offload! { kernel = add, over = y.len(), args = (&x, &mut y) }
/// assert_eq!(y, [11, 22, 33]);
/// # }
/// ```
///
/// A kernel that is an `unsafe fn` needs an `unsafe` block round the macro. A raw pointer among its
/// arguments must then be valid as a reference would be.
///
/// # Panics
///
/// If the launch fails, or the kernel panics. [`try_offload!`](crate::try_offload) returns the error.
#[macro_export]
macro_rules! offload {
    ($($fields:tt)*) => {
        $crate::__private::expect_success($crate::try_offload!($($fields)*))
    };
}

/// Like [`offload!`], but returns a [`Result`](crate::Result).
///
/// ```
/// # use offload_rt::*;
/// #[kernel::offload_kernel]
/// fn check(x: f32) {
///     assert!(x >= 0.0);
/// }
///
/// # fn main() {
/// assert!(try_offload! { kernel = check, args = (1.0,) }.is_ok());
/// assert!(matches!(try_offload! { kernel = check, args = (-1.0,) }, Err(Error::KernelPanic { .. })));
/// # }
/// ```
///
/// # Errors
///
/// - Those of [`Queue::launch`](crate::Queue::launch), always including the kernel's own failure, since the macro waits for it.
/// - Those of [`Device::current`] if it has to choose the device, and those of [`Device::all`] if `device` is an index.
/// - [`Error::NoDevice`] if no usable device has that index.
/// - [`Error::Unsupported`] if both `over` and `workgroup_dim` are given.
#[macro_export]
macro_rules! try_offload {
    ($($fields:tt)*) => {
        $crate::__offload_fields!([] [] [] $($fields)*)
    };
}

/// Sorts the fields into `[kernel] [args] [the rest]`. The rest become a struct's, so that the
/// compiler reports one that is repeated.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_fields {
    ([$marker:expr] [$args:expr] [$($fields:tt)*]) => {
        $crate::__private::Options { $($fields)* ..$crate::__private::Options::DEFAULT }.run($marker.__permit(), $args)
    };
    // Unlike a type, a path in an expression can leave its generic arguments out.
    ([] $args:tt $fields:tt kernel = $($segment:ident)::+ $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!([$($segment)::+::__MARKER] $args $fields $($($rest)*)?)
    };
    ([] $args:tt $fields:tt kernel = $kernel:ty $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!([<$kernel>::__MARKER] $args $fields $($($rest)*)?)
    };
    ($kernel:tt $args:tt [$($fields:tt)*] over = $size:expr $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!($kernel $args [$($fields)* over: ::core::option::Option::Some($crate::ProblemSize::from($size)),] $($($rest)*)?)
    };
    ($kernel:tt [] $fields:tt args = $args:expr $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!($kernel [$args] $fields $($($rest)*)?)
    };
    ($kernel:tt $args:tt [$($fields:tt)*] device = $device:expr $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!($kernel $args [$($fields)* device: $crate::__private::DeviceChoice::from($device),] $($($rest)*)?)
    };
    ($kernel:tt $args:tt [$($fields:tt)*] workgroup_dim = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!($kernel $args [$($fields)* workgroup_dim: ::core::option::Option::Some($value),] $($($rest)*)?)
    };
    ($kernel:tt $args:tt [$($fields:tt)*] thread_dim = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!($kernel $args [$($fields)* thread_dim: ::core::option::Option::Some($value),] $($($rest)*)?)
    };
    ($kernel:tt $args:tt [$($fields:tt)*] dyn_cache = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__offload_fields!($kernel $args [$($fields)* dyn_cache: $value,] $($($rest)*)?)
    };
    ($($other:tt)*) => {
        ::core::compile_error!(
            "expected `kernel = PATH` and `args = (..)` once each, and optionally `over`, `workgroup_dim`, `thread_dim`, `dyn_cache` and `device`"
        )
    };
}

/// The optional fields.
#[doc(hidden)]
pub struct Options {
    pub over: Option<ProblemSize>,
    pub workgroup_dim: Option<[u32; 3]>,
    pub thread_dim: Option<[u32; 3]>,
    pub dyn_cache: u32,
    pub device: DeviceChoice,
}

/// What the `device` field holds.
#[doc(hidden)]
pub enum DeviceChoice {
    Default,
    Index(i128),
    Device(Device),
}

impl Options {
    pub const DEFAULT: Self = Self {
        over: None,
        workgroup_dim: None,
        thread_dim: None,
        dyn_cache: 0,
        device: DeviceChoice::Default,
    };

    #[doc(hidden)]
    pub fn run<K: KernelFn>(
        self,
        permit: Permit<K>,
        arguments: impl Arguments<K::Params>,
    ) -> Result<()> {
        let shape = match (self.over, self.workgroup_dim, self.thread_dim) {
            (None, grid, block) => Shape::new(grid.unwrap_or([1; 3]), block.unwrap_or([1; 3])),
            (Some(size), None, None) => Shape::covering(size),
            (Some(size), None, Some(block)) => Shape::covering_with(size, block),
            (Some(_), Some(_), _) => {
                let what = "`over` chooses the number of blocks, so leave out either it or `workgroup_dim`".into();
                return Err(Error::Unsupported { what });
            }
        };
        let shape = shape.with_shared_bytes(self.dyn_cache as usize);
        typed::run(
            permit,
            |operands| self.device.resolve(operands),
            shape,
            arguments,
        )
    }
}

impl DeviceChoice {
    fn resolve(&self, operands: &[Operand<'_>]) -> Result<Option<Device>> {
        Ok(match *self {
            // -1 is how rustc says "the default".
            Self::Default | Self::Index(-1) => operands
                .iter()
                .flat_map(Operand::with_parts)
                .find_map(Operand::on_device)
                .map(|buffer| buffer.device),
            Self::Index(index) => Some(selection::by_index(
                index.try_into().unwrap_or(usize::MAX),
                || format!("`device = {index}`"),
            )?),
            Self::Device(device) => Some(device),
        })
    }
}

macro_rules! from_index {
    ($($type:ty),*) => {$(
        impl From<$type> for DeviceChoice {
            fn from(index: $type) -> Self {
                Self::Index(index as i128)
            }
        }
    )*};
}

from_index!(i32, u32, usize);

impl From<Device> for DeviceChoice {
    fn from(device: Device) -> Self {
        Self::Device(device)
    }
}

impl From<&Device> for DeviceChoice {
    fn from(device: &Device) -> Self {
        Self::Device(*device)
    }
}

#[doc(hidden)]
#[track_caller]
pub fn expect_success(result: Result<(), Error>) {
    if let Err(error) = result {
        panic!("{error}");
    }
}
