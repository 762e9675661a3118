//! NVIDIA's driver: whether it works, and what its GPUs are.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

use super::jit::Linker;
use super::{Driver, DriverFile, Gpu, text_in};
use crate::image::Vendor;
use crate::loader::error::CallError;
use crate::loader::os::{Binding, SharedObject};
use crate::sys::types::DeviceHandle;

pub(super) const LIBRARY: &str = "libcuda.so";

/// Where containers, WSL and NixOS keep the driver, not always with the loader's knowledge.
const FOLDERS: [&str; 3] = [
    "/usr/local/nvidia/lib64",
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
];

/// The driver opens this by name when it first compiles PTX.
const PTX_COMPILER: &str = "libnvidia-ptxjitcompiler.so.1";

const ERROR_STUB_LIBRARY: c_int = 34;
const ERROR_NO_DEVICE: c_int = 100;

/// `CUdevice_attribute`.
#[derive(Clone, Copy)]
enum Attribute {
    ThreadsPerBlock = 1,
    BlockX = 2,
    BlockY = 3,
    BlockZ = 4,
    GridX = 5,
    GridY = 6,
    GridZ = 7,
    SharedBytes = 8,
    WarpSize = 10,
    Multiprocessors = 16,
    Major = 75,
    Minor = 76,
    SharedBytesOnRequest = 97,
}

driver_table! {
    Functions {
        fn cuInit(c_uint);
        fn cuGetErrorString(c_int, *mut *const c_char);
        fn cuDriverGetVersion(*mut c_int);
        fn cuDeviceGetCount(*mut c_int);
        fn cuDeviceGet(*mut c_int, c_int);
        fn cuDeviceGetName(*mut c_char, c_int, c_int);
        fn cuDeviceTotalMem_v2(*mut usize, c_int);
        fn cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        fn cuDevicePrimaryCtxRetain(*mut *mut c_void, c_int);
        fn cuCtxSetCurrent(*mut c_void);
    }
}

/// A driver that has started.
pub(in crate::loader) struct Cuda {
    functions: Functions,
    /// Or the function that it lacks.
    pub(super) linker: Result<Linker, &'static str>,
}

pub(super) fn probe() -> (Driver, Option<Cuda>) {
    let file = match DriverFile::open(LIBRARY, "cuInit", &FOLDERS.map(PathBuf::from)) {
        Ok(file) => file,
        Err(error) => {
            let problem = format!(
                "no NVIDIA driver loads ({error}); install it, or start the container with access to the GPUs"
            );
            return (Driver::absent(Vendor::Nvidia, problem), None);
        }
    };
    if let Some(folder) = file.unlisted_folder() {
        // If it is not there, compiling PTX reports that.
        let _ =
            SharedObject::open(&folder.join(PTX_COMPILER), Binding::Lazy).map(SharedObject::keep);
    }
    match Cuda::start(&file) {
        Ok((cuda, gpus)) => (Driver::probed(Vendor::Nvidia, file, Ok(gpus)), Some(cuda)),
        Err(problem) => (Driver::probed(Vendor::Nvidia, file, Err(problem)), None),
    }
}

impl Cuda {
    fn start(file: &DriverFile) -> Result<(Self, Vec<Gpu>), String> {
        let path = file.path.display();
        let functions = Functions::bind(&file.object)
            .map_err(|name| format!("{path} lacks {name}; install a current NVIDIA driver"))?;
        let cuda = Self {
            functions,
            linker: Linker::bind(&file.object),
        };
        // SAFETY: the call takes only flags.
        let gpus = match unsafe { (cuda.functions.cuInit)(0) } {
            ERROR_STUB_LIBRARY => return Err(stub_problem(&file.path)),
            ERROR_NO_DEVICE => Ok(Vec::new()),
            status => cuda.check("cuInit", status).and_then(|()| cuda.gpus()),
        };
        match gpus {
            Ok(gpus) if !gpus.is_empty() => Ok((cuda, gpus)),
            Ok(_) => Err(format!(
                "the NVIDIA driver {path} sees no GPU; check CUDA_VISIBLE_DEVICES and what nvidia-smi says"
            )),
            Err(error) => Err(format!(
                "the NVIDIA driver {path} does not start ({error}); check what nvidia-smi says, and \
                 reboot if the driver was just updated"
            )),
        }
    }

    pub(super) fn check(&self, function: &'static str, status: c_int) -> Result<(), CallError> {
        super::check(self.functions.cuGetErrorString, function, status)
    }

    /// Makes the context in which liboffload runs a GPU the calling thread's.
    pub(super) fn enter(&self, gpu: &Gpu) -> Result<(), CallError> {
        let (cu, device) = (&self.functions, self.device(gpu.index)?);
        let mut context = ptr::null_mut();
        // SAFETY: the device is the driver's own. The context is never released, by liboffload either.
        unsafe {
            driver_call!(self, cu.cuDevicePrimaryCtxRetain(&mut context, device))?;
            driver_call!(self, cu.cuCtxSetCurrent(context))
        }
    }

    fn device(&self, index: usize) -> Result<c_int, CallError> {
        let (cu, mut device) = (&self.functions, 0);
        // SAFETY: the driver checks the index, and writes one integer.
        unsafe { driver_call!(self, cu.cuDeviceGet(&mut device, index as c_int))? };
        Ok(device)
    }

    fn gpus(&self) -> Result<Vec<Gpu>, CallError> {
        let (cu, mut version, mut count) = (&self.functions, 0, 0);
        // SAFETY: each call writes one integer.
        unsafe {
            driver_call!(self, cu.cuDriverGetVersion(&mut version))?;
            driver_call!(self, cu.cuDeviceGetCount(&mut count))?;
        }
        let version = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
        (0..count)
            .map(|index| self.describe(index as usize, &version))
            .collect()
    }

    fn describe(&self, index: usize, driver_version: &str) -> Result<Gpu, CallError> {
        use Attribute::*;
        let (cu, device) = (&self.functions, self.device(index)?);
        let (mut name, mut memory_bytes) = ([0u8; 256], 0);
        // SAFETY: the driver writes no more than the length that it is given, and one size.
        unsafe {
            driver_call!(
                self,
                cu.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device)
            )?;
            driver_call!(self, cu.cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
        }
        let get = |attribute: Attribute| {
            let mut value = 0;
            // SAFETY: the call writes one integer.
            unsafe {
                driver_call!(
                    self,
                    cu.cuDeviceGetAttribute(&mut value, attribute as c_int, device)
                )
            }
            .map(|()| value as u32)
        };
        Ok(Gpu {
            handle: DeviceHandle::NULL,
            vendor: Vendor::Nvidia,
            name: text_in(&name),
            architecture: format!("sm_{}{}", get(Major)?, get(Minor)?),
            driver_version: driver_version.to_owned(),
            memory_bytes: memory_bytes as u64,
            compute_units: get(Multiprocessors)?,
            warp_size: get(WarpSize)?,
            max_threads_per_block: get(ThreadsPerBlock)?,
            max_block: [get(BlockX)?, get(BlockY)?, get(BlockZ)?],
            max_grid: [get(GridX)?, get(GridY)?, get(GridZ)?],
            max_shared_bytes: get(SharedBytes)?.max(get(SharedBytesOnRequest)?),
            index,
        })
    }
}

fn stub_problem(path: &Path) -> String {
    format!(
        "{} is the CUDA toolkit's stub, which is only for linking; take its folder off \
         LD_LIBRARY_PATH, and install the NVIDIA driver if it is missing",
        path.display()
    )
}
