//! Opens a file that has been identified, and binds its functions.

#![allow(unsafe_code)]

use std::ffi::c_uint;
use std::fmt;
use std::path::{Path, PathBuf};

use super::identify::Identity;
use super::os::{Binding, SharedObject};
use super::refusal::Refusal;
use super::version::Version;
use crate::sys::{Release, Vtable};
use crate::{elf, platform};

/// An open liboffload whose version is established. It is never closed.
pub struct Library {
    path: PathBuf,
    object: &'static SharedObject,
    version: Version,
    vtable: Vtable,
    pub(super) release: &'static Release,
}

impl Library {
    /// The file, as the search found it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The libLLVM that the system's loader bound it to, unless LLVM is linked in statically.
    pub fn llvm_path(&self) -> Option<PathBuf> {
        self.object.file_defining("LLVMGetVersion")
    }

    /// Its LLVM version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Its functions.
    pub fn vtable(&self) -> &Vtable {
        &self.vtable
    }

    /// The most dynamic shared memory with which this release launches a kernel on NVIDIA.
    pub fn max_cuda_shared_bytes(&self) -> u32 {
        self.release.max_cuda_shared_bytes
    }

    /// Why it sees none of NVIDIA's GPUs, if the driver's age is the reason. The search takes such a library only as a last resort.
    pub fn old_driver(&self) -> Option<Refusal> {
        platform::old_driver(self.release)
    }

    pub(super) fn open(path: &Path, identity: &Identity) -> Result<Self, Refusal> {
        // Loaded first, its own libLLVM wins over one of the same name on the library path.
        let llvm =
            own_llvm(path, identity).map(|it| open_with_neighbours(&it, Binding::Lazy, MAX_DEPTH));
        // Binding now makes a symbol that libLLVM lacks an error here, not a crash later.
        let object = open_with_neighbours(path, Binding::Now, MAX_DEPTH)
            .map_err(|error| Refusal::Unloadable(llvm.and_then(Result::err).unwrap_or(error)))?;
        let version = match reported_version(&object) {
            Some(reported) => identity.confirm(reported)?,
            None => identity.version,
        };
        let object = object.keep();
        // SAFETY: every witness has named this release, and the library now stays loaded.
        let vtable = unsafe { Vtable::bind(identity.release, &|name| object.address(name)) }
            .map_err(|name| Refusal::Unloadable(format!("undefined symbol: {name}")))?;
        Ok(Self {
            path: path.to_owned(),
            object,
            version,
            vtable,
            release: identity.release,
        })
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Library")
            .field("path", &self.path)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

/// Of a chain of libraries that need each other. It ends a circle.
const MAX_DEPTH: u32 = 6;

/// What the system lacks of the libraries that the file needs is taken from its own folder, where the system's loader would not look.
fn open_with_neighbours(path: &Path, binding: Binding, depth: u32) -> Result<SharedObject, String> {
    let first_try = SharedObject::open(path, binding);
    if first_try.is_ok() || depth == 0 {
        return first_try;
    }
    let open_needed = |name: &String| {
        let neighbour = Some(path.with_file_name(name)).filter(|it| it.is_file())?;
        let of_system = SharedObject::open(Path::new(name), Binding::Lazy);
        Some(of_system.or_else(|_| open_with_neighbours(&neighbour, Binding::Lazy, depth - 1)))
    };
    let needed = elf::read(path).map(|it| it.needed).unwrap_or_default();
    let _open: Vec<_> = needed
        .iter()
        .filter_map(open_needed)
        .collect::<Result<_, _>>()?;
    SharedObject::open(path, binding)
}

/// The libLLVM that was installed with a liboffload: beside it, or in its Rust sysroot's `lib`.
fn own_llvm(path: &Path, identity: &Identity) -> Option<PathBuf> {
    let name = identity.llvm.as_ref()?;
    let real_path = &identity.real_path;
    let rustlib = real_path
        .ancestors()
        .find(|folder| folder.ends_with("lib/rustlib"));
    let folders = [
        real_path.parent(),
        path.parent(),
        rustlib.and_then(Path::parent),
    ];
    folders
        .into_iter()
        .flatten()
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
}

fn reported_version(object: &SharedObject) -> Option<Version> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: LLVM's C interface has had this signature since the function was added.
    unsafe { object.function::<GetVersion>("LLVMGetVersion")?(&mut major, &mut minor, &mut patch) };
    Some(Version {
        major,
        minor: Some(minor),
        patch: Some(patch),
    })
}
