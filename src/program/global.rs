//! A program's global variables.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::Program;
use crate::error::{Error, Result};
use crate::memory::{Bytes, BytesMut, DeviceData, check_lengths};
use crate::queue::Access;

/// A global variable of a [`Program`], seen as an array of `T`. Each copy first waits for the program's queued launches.
///
/// ```no_run
/// # use offload_rt::*;
/// // The image has `__device__ float weights[3];`.
/// let program = Program::load(&Device::gpu()?, &std::fs::read("filter.ptx")?)?;
/// let weights = program.global::<f32>("weights")?;
/// weights.copy_from_slice(&[0.25, 0.5, 0.25])?;
/// assert_eq!(weights.to_vec()?, [0.25, 0.5, 0.25]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Global<T> {
    program: Program,
    name: String,
    bytes: usize,
    marker: PhantomData<T>,
}

impl Program {
    /// The global variable with this symbol, as an array of `T`. [`Global`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchGlobal`] if the program has none of that name, and [`Error::Unsupported`] if its size is not a whole number
    /// of `T`.
    pub fn global<T: Pod>(&self, name: &str) -> Result<Global<T>> {
        let bytes = self.lend(name, Access::Read)?.len();
        if size_of::<T>() == 0 || !bytes.is_multiple_of(size_of::<T>()) {
            let element = std::any::type_name::<T>();
            return Err(Error::Unsupported {
                what: format!(
                    "`{name}` has {bytes} bytes, which is no whole number of `{element}`"
                ),
            });
        }
        Ok(Global {
            program: self.clone(),
            name: name.into(),
            bytes,
            marker: PhantomData,
        })
    }

    fn lend(&self, global: &str, access: Access) -> Result<DeviceData<'_>> {
        DeviceData::global(
            self.device(),
            &*self.0.raw,
            global,
            &self.0.launches,
            access,
        )
    }
}

impl<T: Pod> Global<T> {
    /// Copies the variable to the host. [`Global`] has an example.
    ///
    /// # Errors
    ///
    /// Only the [errors of any call](crate::Error#errors-of-any-call).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = vec![T::zeroed(); self.bytes / size_of::<T>()];
        let data = self.program.lend(&self.name, Access::Read)?;
        // Any launch may write it.
        self.program.0.launches.wait()?;
        data.read(BytesMut::of_pod(&mut elements))
            .map(|()| elements)
    }

    /// Sets the variable from a slice. [`Global`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if the lengths differ.
    pub fn copy_from_slice(&self, from: &[T]) -> Result<()> {
        check_lengths(from.len(), self.bytes / size_of::<T>())?;
        self.program
            .lend(&self.name, Access::Overwrite)?
            .write(Bytes::of_copy(from))
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Global")
            .field("bytes", &self.bytes)
            .finish_non_exhaustive()
    }
}
