//! The runtime's result codes, with its words for them.

use std::ffi::c_char;

use stand_in_common::{Out, Status};

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        $(pub const $name: Status = $code;)*

        fn describe(status: Status) -> Option<&'static str> {
            match status {
                SUCCESS => Some("HSA_STATUS_SUCCESS: The function has been executed successfully.\0"),
                ERROR => Some("HSA_STATUS_ERROR: A generic error has occurred.\0"),
                $($name => Some(concat!("HSA_STATUS_ERROR_", stringify!($name), ": ", $text, "\0")),)*
                _ => None,
            }
        }
    };
}

pub const SUCCESS: Status = 0;
pub const ERROR: Status = 0x1000;

statuses! {
    INVALID_ARGUMENT = 0x1001, "One of the actual arguments does not meet a precondition stated in the documentation of the corresponding formal argument.";
    INVALID_ALLOCATION = 0x1003, "The requested allocation is not valid.";
    INVALID_AGENT = 0x1004, "The agent is invalid.";
    INVALID_QUEUE = 0x1007, "The queue is invalid.";
    OUT_OF_RESOURCES = 0x1008, "The runtime failed to allocate the necessary resources. This error may also occur when the core runtime library needs to spawn threads or create internal OS-specific events.";
    NOT_INITIALIZED = 0x100B, "An API other than hsa_init has been invoked while the reference count of the HSA runtime is zero.";
    INCOMPATIBLE_ARGUMENTS = 0x100D, "The arguments passed to a functions are not compatible.";
    INVALID_CODE_OBJECT = 0x1010, "The code object is invalid.";
    INVALID_EXECUTABLE = 0x1011, "The executable is invalid.";
    INVALID_SYMBOL_NAME = 0x1013, "There is no symbol with the given name.";
    VARIABLE_UNDEFINED = 0x1015, "The variable is undefined.";
    EXCEPTION = 0x1016, "An HSAIL operation resulted in a hardware exception.";
}

/// Succeeds if `condition` holds.
pub fn require(condition: bool, otherwise: Status) -> Result<(), Status> {
    condition.then_some(()).ok_or(otherwise)
}

// This is not an entry point that can be made to fail: it describes the failures.
#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, text: Out<*const c_char>) -> Status {
    describe(status).map_or(INVALID_ARGUMENT, |description| {
        text.write(description.as_ptr().cast());
        SUCCESS
    })
}
