//! The C spelling of each Rust type in `offload_rt::raw`.

use std::ffi::{c_char, c_void};

use offload_rt::raw::{self, v23};

pub trait CType {
    fn c_type() -> String;
}

macro_rules! named {
    ($($type:ty = $name:literal,)*) => {$(
        impl CType for $type {
            fn c_type() -> String {
                $name.into()
            }
        }
    )*};
}

named! {
    () = "void",
    c_void = "void",
    c_char = "char",
    bool = "bool",
    u32 = "uint32_t",
    usize = "size_t",
    f32 = "float",
    raw::PlatformHandle = "ol_platform_handle_t",
    raw::DeviceHandle = "ol_device_handle_t",
    raw::QueueHandle = "ol_queue_handle_t",
    raw::EventHandle = "ol_event_handle_t",
    raw::ProgramHandle = "ol_program_handle_t",
    raw::SymbolHandle = "ol_symbol_handle_t",
    raw::ErrorRecord = "ol_error_struct_t",
    raw::Dimensions = "ol_dimensions_t",
    raw::LaunchSize = "ol_kernel_launch_size_args_t",
    raw::ErrorCode = "ol_errc_t",
    raw::PlatformInfo = "ol_platform_info_t",
    raw::Backend = "ol_platform_backend_t",
    raw::DeviceInfo = "ol_device_info_t",
    raw::DeviceType = "ol_device_type_t",
    raw::AllocType = "ol_alloc_type_t",
    raw::MemInfo = "ol_mem_info_t",
    raw::QueueInfo = "ol_queue_info_t",
    raw::EventInfo = "ol_event_info_t",
    raw::SymbolKind = "ol_symbol_kind_t",
    raw::SymbolInfo = "ol_symbol_info_t",
    v23::InitArgs = "ol_init_args_t",
    v23::LaunchProperty = "ol_kernel_launch_prop_t",
    v23::LaunchPropertyType = "ol_kernel_launch_prop_type_t",
    v23::EventFlags = "ol_event_flags_t",
}

impl<T: CType> CType for *const T {
    fn c_type() -> String {
        format!("{} const *", T::c_type())
    }
}

impl<T: CType> CType for *mut T {
    fn c_type() -> String {
        format!("{} *", T::c_type())
    }
}

macro_rules! function_pointers {
    ($(($($parameter:ident)*))*) => {$(
        impl<R: CType, $($parameter: CType),*> CType for unsafe extern "C" fn($($parameter),*) -> R {
            fn c_type() -> String {
                let parameters: &[String] = &[$($parameter::c_type()),*];
                let list = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
                format!("__typeof__({} (*)({list}))", R::c_type())
            }
        }
    )*};
}

function_pointers! {
    () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H)
}

/// The C type of the field that `select` picks.
pub fn of_field<S, F: CType>(_select: fn(S) -> F) -> String {
    F::c_type()
}
