//! The PTX compiler that comes with NVIDIA's driver, so that no toolkit is needed.
//!
//! It compiles a whole program. The driver's linker would make relocatable code, which goes wrong
//! after recursive calls and calls that do not return. And liboffload passes PTX through only by
//! accident: it cannot unload it, and builds with assertions abort on it.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{fs, ptr};

use offload_rt_loader::DriverFile;
use once_cell::sync::OnceCell;

use crate::ffi::text_in;

const LIBRARY: &str = "libnvidia-ptxjitcompiler.so";

/// Under WSL it lies in one of the folders here, apart from libcuda.
const WSL_DRIVERS: &str = "/usr/lib/wsl/drivers";

type Handle = *mut c_void;

function_table! {
    Functions {
        fn nvPTXCompilerCreate(*mut Handle, usize, *const u8);
        fn nvPTXCompilerCompile(Handle, c_int, *const *const c_char);
        fn nvPTXCompilerGetCompiledProgramSize(Handle, *mut usize);
        fn nvPTXCompilerGetCompiledProgram(Handle, *mut u8);
        fn nvPTXCompilerGetErrorLogSize(Handle, *mut usize);
        fn nvPTXCompilerGetErrorLog(Handle, *mut u8);
        fn nvPTXCompilerGetInfoLogSize(Handle, *mut usize);
        fn nvPTXCompilerGetInfoLog(Handle, *mut u8);
        fn nvPTXCompilerDestroy(*mut Handle);
    }
}

pub(crate) struct PtxCompiler {
    functions: Functions,
}

/// What the compiler makes of PTX.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Compiled {
    pub cubin: Vec<u8>,
    /// Its account of each function's registers and stack.
    pub log: String,
}

/// What the driver's compiler says of each function's registers and stack. It needs no GPU.
pub fn compiler_log(ptx: &[u8], processor: &str) -> Result<String, String> {
    let compiled = PtxCompiler::beside(Path::new(""))?.compile(ptx, processor, false)?;
    Ok(compiled.log)
}

impl PtxCompiler {
    /// The one that belongs to `libcuda`, or why there is none.
    pub fn beside(libcuda: &Path) -> Result<&'static Self, String> {
        static COMPILER: OnceCell<PtxCompiler> = OnceCell::new();
        COMPILER.get_or_try_init(|| Self::open(libcuda)).map_err(|error| {
            format!(
                "its PTX compiler does not load ({error}); install the rest of the driver (Debian: apt \
                 install libnvidia-ptxjitcompiler1), or give the container the `compute` capability"
            )
        })
    }

    fn open(libcuda: &Path) -> Result<Self, String> {
        let under_wsl = fs::read_dir(WSL_DRIVERS).into_iter().flatten().flatten();
        let folders: Vec<_> = (libcuda.parent().map(PathBuf::from).into_iter())
            .chain(under_wsl.map(|entry| entry.path()))
            .collect();
        // SAFETY: it is a part of the driver.
        let file = unsafe { DriverFile::open(LIBRARY, "nvPTXCompilerCreate", &folders)? };
        let file = &*Box::leak(Box::new(file));
        let path = file.path();
        let functions =
            Functions::bind(file).map_err(|name| format!("{} lacks {name}", path.display()))?;
        Ok(Self { functions })
    }

    /// `processor` is such as `sm_90`. An error is the compiler's log.
    pub fn compile(
        &self,
        ptx: &[u8],
        processor: &str,
        has_lines: bool,
    ) -> Result<Compiled, String> {
        let (nv, mut handle) = (&self.functions, ptr::null_mut());
        let text = [ptx, b"\0"].concat();
        let gpu = CString::new(format!("--gpu-name={processor}")).map_err(|e| e.to_string())?;
        let mut options = vec![gpu.as_ptr(), c"--verbose".as_ptr()];
        options.extend(has_lines.then_some(c"--generate-line-info".as_ptr()));
        // SAFETY: the text and the options outlive the handle, which is destroyed once. Each output
        // is read with its own pair of functions.
        unsafe {
            check((nv.nvPTXCompilerCreate)(
                &mut handle,
                ptx.len(),
                text.as_ptr(),
            ))?;
            let status =
                (nv.nvPTXCompilerCompile)(handle, options.len() as c_int, options.as_ptr());
            let log = |size, get| output(handle, size, get).map(|log| text_in(&log));
            let compiled = match check(status) {
                Ok(()) => output(
                    handle,
                    nv.nvPTXCompilerGetCompiledProgramSize,
                    nv.nvPTXCompilerGetCompiledProgram,
                )
                .and_then(|cubin| {
                    let log = log(nv.nvPTXCompilerGetInfoLogSize, nv.nvPTXCompilerGetInfoLog)?;
                    Ok(Compiled { cubin, log })
                }),
                Err(code) => log(nv.nvPTXCompilerGetErrorLogSize, nv.nvPTXCompilerGetErrorLog)
                    .and_then(|log| Err(format!("{code}\n{log}"))),
            };
            (nv.nvPTXCompilerDestroy)(&mut handle);
            compiled
        }
    }
}

/// # Safety
/// `handle` is live, and `size` tells how much `get` writes, apart from a NUL.
unsafe fn output(
    handle: Handle,
    size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
    get: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
) -> Result<Vec<u8>, String> {
    let mut len = 0;
    // SAFETY: the caller vouches for the handle.
    check(unsafe { size(handle, &mut len) })?;
    let mut bytes = vec![0; len + 1];
    // SAFETY: as above, and there is room for the NUL.
    check(unsafe { get(handle, bytes.as_mut_ptr()) })?;
    bytes.truncate(len);
    Ok(bytes)
}

/// The library has no words for its `nvPTXCompileResult`.
fn check(status: c_int) -> Result<(), String> {
    match status {
        0 => Ok(()),
        3 => Err("the PTX is wrong".into()),
        5 => Err("the compiler ran out of memory".into()),
        7 => Err("the PTX is of a newer version than the driver knows; update the driver".into()),
        _ => Err(format!("the compiler failed with error {status}")),
    }
}
