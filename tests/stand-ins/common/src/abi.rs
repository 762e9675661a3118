//! The C interface between a stand-in driver and the host twins of kernels.

use std::ffi::c_char;

/// Runs a kernel on the host, on a thread of the driver. Device addresses can be dereferenced.
pub type Twin = unsafe extern "C" fn(launch: &Launch) -> Outcome;

/// What a twin made of a launch.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The kernel ran.
    Handled = 0,
    /// The twin does not know this kernel.
    Unknown = 1,
    /// The kernel touched memory that is not its own.
    Fault = 2,
    /// The kernel ran a trap instruction.
    Trap = 3,
}

/// One launch, as the hardware would see it. Its pointers are valid until the twin returns.
#[repr(C)]
pub struct Launch {
    /// The kernel's symbol.
    pub name: *const c_char,
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads of a block along each axis.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The explicit parameters, in order.
    pub parameters: *const Bytes,
    /// How many `parameters` there are.
    pub parameter_count: usize,
    /// The whole argument block, with padding and hidden arguments.
    pub arguments: Bytes,
}

/// A borrowed run of bytes.
#[repr(C)]
pub struct Bytes {
    /// The first byte.
    pub start: *const u8,
    /// How many there are.
    pub length: usize,
}

impl Launch {
    /// The kernel's symbol.
    ///
    /// # Safety
    /// `self` is what a driver gave to a twin.
    pub unsafe fn name(&self) -> &str {
        // SAFETY: the driver made the name from a `String`.
        unsafe { str::from_utf8_unchecked(std::ffi::CStr::from_ptr(self.name).to_bytes()) }
    }

    /// The bytes of each explicit parameter.
    ///
    /// # Safety
    /// `self` is what a driver gave to a twin.
    pub unsafe fn parameters(&self) -> Vec<&[u8]> {
        // SAFETY: the driver made each pointer and length from a slice that outlives `self`.
        unsafe {
            std::slice::from_raw_parts(self.parameters, self.parameter_count)
                .iter()
                .map(|bytes| std::slice::from_raw_parts(bytes.start, bytes.length))
                .collect()
        }
    }
}
