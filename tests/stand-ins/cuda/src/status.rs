//! The driver's result codes, with its words for them.

use std::ffi::{CStr, c_char};

use stand_in_common::{Out, Status};

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        $(#[allow(dead_code, reason = "tests choose some by number")]
        pub const $name: Status = $code;)*

        /// Each code with its name, which ends in NUL, and its description.
        const ALL: &[(Status, &str, &CStr)] =
            &[$(($code, concat!("CUDA_ERROR_", stringify!($name), "\0"), $text)),*];
    };
}

pub const SUCCESS: Status = 0;

statuses! {
    INVALID_VALUE = 1, c"invalid argument";
    OUT_OF_MEMORY = 2, c"out of memory";
    NOT_INITIALIZED = 3, c"initialization error";
    STUB_LIBRARY = 34, c"CUDA driver is a stub library";
    NO_DEVICE = 100, c"no CUDA-capable device is detected";
    INVALID_DEVICE = 101, c"invalid device ordinal";
    INVALID_IMAGE = 200, c"device kernel image is invalid";
    INVALID_CONTEXT = 201, c"invalid device context";
    NO_BINARY_FOR_GPU = 209, c"no kernel image is available for execution on the device";
    INVALID_PTX = 218, c"a PTX JIT compilation failed";
    INVALID_HANDLE = 400, c"invalid resource handle";
    NOT_FOUND = 500, c"named symbol not found";
    NOT_READY = 600, c"device not ready";
    ILLEGAL_ADDRESS = 700, c"an illegal memory access was encountered";
    LAUNCH_FAILED = 719, c"unspecified launch failure";
    SYSTEM_DRIVER_MISMATCH = 803, c"system has unsupported display driver / cuda driver combination";
    UNKNOWN = 999, c"unknown error";
}

/// Succeeds if `condition` holds.
pub fn require(condition: bool, otherwise: Status) -> Result<(), Status> {
    condition.then_some(()).ok_or(otherwise)
}

fn describe(status: Status, answer: Out<*const c_char>, as_name: bool) -> Status {
    let mut known = ALL
        .iter()
        .chain(&[(SUCCESS, "CUDA_SUCCESS\0", c"no error")]);
    let text = known
        .find(|entry| entry.0 == status)
        .map(|entry| match as_name {
            true => entry.1.as_ptr().cast(),
            false => entry.2.as_ptr(),
        });
    answer.write(text.unwrap_or(std::ptr::null()));
    text.map_or(INVALID_VALUE, |_| SUCCESS)
}

// These two are not entry points that can be made to fail: they describe the failures.
#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, text: Out<*const c_char>) -> Status {
    describe(status, text, false)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, name: Out<*const c_char>) -> Status {
    describe(status, name, true)
}
