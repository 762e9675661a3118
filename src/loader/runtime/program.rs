//! Programs, their symbols, and launches.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr;

use super::{CallError, Gpu, Runtime, call, call_for, info};
use crate::image::{Param, Vendor};
use crate::loader::error::JitError;
use crate::loader::{drivers, has_forked};
use crate::sys::Launch;
use crate::sys::types::{
    ErrorCode, LaunchSize, ProgramHandle, QueueHandle, SymbolHandle, SymbolInfo, SymbolKind,
};

/// A kernel, which lives as long as its program.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KernelHandle(SymbolHandle);

impl Runtime {
    /// Gives a cubin for `gpu`. It takes no lock, since it does not call liboffload.
    pub fn compile_ptx(&self, gpu: &Gpu, ptx: &[u8]) -> Result<Vec<u8>, JitError> {
        const FUNCTION: &str = "cuLinkCreate";
        if has_forked() {
            return Err(CallError::forked(FUNCTION).into());
        }
        match drivers().ok().and_then(|drivers| drivers.cuda()) {
            Some(cuda) if gpu.vendor == Vendor::Nvidia => cuda.compile(gpu, ptx),
            _ => Err(CallError::new(
                FUNCTION,
                ErrorCode::INVALID_BINARY,
                "PTX runs only on NVIDIA GPUs",
            )
            .into()),
        }
    }

    /// `image` is a cubin or a code object that suits `gpu`. It is copied.
    pub unsafe fn create_program(
        &self,
        gpu: &Gpu,
        image: &[u8],
    ) -> Result<ProgramHandle, CallError> {
        // SAFETY: the caller vouches for the image, and the device is a GPU.
        call_for("olCreateProgram", ProgramHandle::NULL, |program| unsafe {
            (self.common().olCreateProgram)(gpu.handle, image.as_ptr().cast(), image.len(), program)
        })
    }

    /// Does not wait for the program's kernels.
    pub unsafe fn destroy_program(&self, program: ProgramHandle) -> Result<(), CallError> {
        // SAFETY: the caller has finished with the program.
        call("olDestroyProgram", || unsafe {
            (self.common().olDestroyProgram)(program)
        })
    }

    pub unsafe fn kernel(
        &self,
        program: ProgramHandle,
        name: &CStr,
    ) -> Result<KernelHandle, CallError> {
        // SAFETY: the caller vouches for the program.
        unsafe { self.symbol(program, name, SymbolKind::KERNEL) }.map(KernelHandle)
    }

    /// The device address and the size of a global variable.
    pub unsafe fn global(
        &self,
        program: ProgramHandle,
        name: &CStr,
    ) -> Result<(*mut u8, usize), CallError> {
        // SAFETY: the caller vouches for the program, and each property is read as its type.
        unsafe {
            let symbol = self.symbol(program, name, SymbolKind::GLOBAL_VARIABLE)?;
            let get = self.common().olGetSymbolInfo;
            let property = |property| move |size, value| get(symbol, property, size, value);
            Ok((
                info(
                    "olGetSymbolInfo",
                    ptr::null_mut(),
                    property(SymbolInfo::GLOBAL_VARIABLE_ADDRESS),
                )?,
                info(
                    "olGetSymbolInfo",
                    0,
                    property(SymbolInfo::GLOBAL_VARIABLE_SIZE),
                )?,
            ))
        }
    }

    unsafe fn symbol(
        &self,
        program: ProgramHandle,
        name: &CStr,
        kind: SymbolKind,
    ) -> Result<SymbolHandle, CallError> {
        // SAFETY: the caller vouches for the program.
        call_for("olGetSymbol", SymbolHandle::NULL, |symbol| unsafe {
            (self.common().olGetSymbol)(program, name.as_ptr(), kind, symbol)
        })
    }

    /// `params` must be the kernel's own, and `block` must end where the last of them does.
    #[expect(clippy::too_many_arguments, reason = "it mirrors olLaunchKernel")]
    pub unsafe fn launch(
        &self,
        queue: QueueHandle,
        gpu: &Gpu,
        kernel: KernelHandle,
        block: &[MaybeUninit<u8>],
        params: &[Param],
        grid: [u32; 3],
        threads: [u32; 3],
        shared_bytes: u32,
    ) -> Result<(), CallError> {
        const FUNCTION: &str = "olLaunchKernel";
        // Past its limit, LLVM 21 would skip the kernel and report success.
        if shared_bytes > gpu.max_shared_bytes {
            let details = format!(
                "{shared_bytes} bytes of shared memory are more than the {} that LLVM {} can give on {}",
                gpu.max_shared_bytes,
                self.library.version(),
                gpu.name,
            );
            return Err(CallError::new(FUNCTION, ErrorCode::UNSUPPORTED, details));
        }
        let size = LaunchSize {
            dimensions: 3,
            num_groups: grid.into(),
            group_size: threads.into(),
            dyn_shared_memory: shared_bytes as usize,
        };
        let launch = Launch {
            queue,
            vendor: gpu.vendor,
            device: gpu.handle,
            kernel: kernel.0,
            block,
            params,
            size,
        };
        // SAFETY: the caller vouches for the handles, the arguments and what the kernel does.
        call(FUNCTION, || unsafe { self.dialect().launch(&launch) })
    }
}
