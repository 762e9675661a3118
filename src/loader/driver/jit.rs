//! Turns PTX into a cubin with the driver's own linker, so that no toolkit is needed.
//!
//! liboffload passes PTX through only by accident: it cannot unload it, and builds with
//! assertions abort on it. This way also yields the compiler's log.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::{ptr, slice};

use super::{Cuda, Gpu, text_in};
use crate::loader::error::{CallError, JitError};
use crate::loader::os::SharedObject;
use crate::sys::types::ErrorCode;

const OPTION_ERROR_LOG: c_int = 5;
const OPTION_ERROR_LOG_BYTES: c_int = 6;
const INPUT_PTX: c_int = 1;
const LOG_BYTES: usize = 16 * 1024;

type LinkState = *mut c_void;

driver_table! {
    Functions {
        fn cuLinkCreate_v2(c_uint, *mut c_int, *mut *mut c_void, *mut LinkState);
        fn cuLinkAddData_v2(LinkState, c_int, *mut c_void, usize, *const c_char, c_uint, *mut c_int, *mut *mut c_void);
        fn cuLinkComplete(LinkState, *mut *mut c_void, *mut usize);
        fn cuLinkDestroy(LinkState);
    }
}

pub(super) struct Linker(Functions);

impl Linker {
    pub fn bind(driver: &SharedObject) -> Result<Self, &'static str> {
        Functions::bind(driver).map(Self)
    }
}

impl Cuda {
    pub fn compile(&self, gpu: &Gpu, ptx: &[u8]) -> Result<Vec<u8>, JitError> {
        let Linker(cu) = self.linker.as_ref().map_err(|name| {
            CallError::new(
                name,
                ErrorCode::UNSUPPORTED,
                "this NVIDIA driver lacks it; install a current one",
            )
        })?;
        self.enter(gpu)?;

        let mut log = vec![0u8; LOG_BYTES];
        let mut options = [OPTION_ERROR_LOG, OPTION_ERROR_LOG_BYTES];
        let mut values = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(LOG_BYTES),
        ];
        let (count, mut state) = (options.len() as c_uint, ptr::null_mut());
        // SAFETY: the log and both arrays outlive the state, which is destroyed once.
        let cubin = unsafe {
            driver_call!(
                self,
                cu.cuLinkCreate_v2(count, options.as_mut_ptr(), values.as_mut_ptr(), &mut state)
            )?;
            let cubin = self.link(cu, state, ptx);
            (cu.cuLinkDestroy)(state);
            cubin
        };
        cubin.map_err(|cause| JitError {
            cause,
            log: text_in(&log),
        })
    }

    /// # Safety
    /// `state` must be a live link state.
    unsafe fn link(
        &self,
        cu: &Functions,
        state: LinkState,
        ptx: &[u8],
    ) -> Result<Vec<u8>, CallError> {
        let mut text = [ptx, b"\0"].concat();
        let (text, bytes, name) = (
            text.as_mut_ptr().cast(),
            text.len(),
            c"kernels.ptx".as_ptr(),
        );
        let (mut cubin, mut cubin_bytes) = (ptr::null_mut(), 0);
        // SAFETY: the text ends with NUL, and the cubin is copied while the state still owns it.
        unsafe {
            let (no_options, no_values) = (ptr::null_mut(), ptr::null_mut());
            driver_call!(
                self,
                cu.cuLinkAddData_v2(
                    state, INPUT_PTX, text, bytes, name, 0, no_options, no_values
                )
            )?;
            driver_call!(self, cu.cuLinkComplete(state, &mut cubin, &mut cubin_bytes))?;
            Ok(slice::from_raw_parts(cubin.cast::<u8>(), cubin_bytes).to_vec())
        }
    }
}
