//! What `#[offload_kernel]` tells the runtime about a kernel.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use offload_rt_image::layout::Layout;
use offload_rt_kernel::definition::Definition;

use crate::device::{LoadedKernel, PerDevice, RawProgram};
use crate::error::Result;
use crate::sync::lock;

/// One kernel, or one instance of a generic kernel.
pub struct KernelDef {
    /// What the macro has said.
    pub definition: &'static Definition,
    /// The host function's linker name, by which rustc's intrinsic refers to it.
    pub host_symbol: Option<&'static str>,
    /// For an instance that the kernel does not list, and whose name therefore lacks its arguments.
    path: Option<&'static str>,
    /// Its code on each device, or the lasting reason why it has none.
    pub(super) loaded: PerDevice<Result<Code>>,
    /// Its entry for a single pass, where it has one.
    pub(super) single_pass: PerDevice<Option<Code>>,
}

/// A kernel as one device runs it.
pub(crate) struct Code {
    pub kernel: LoadedKernel,
    /// `None` if the data is used where it is, or has nothing to follow and nothing to copy back.
    pub(super) layout: Option<Layout>,
    pub(super) program: Option<Arc<dyn RawProgram>>,
}

impl KernelDef {
    /// Nothing is loaded before the first launch.
    pub const fn new(definition: &'static Definition, host_symbol: Option<&'static str>) -> Self {
        Self {
            definition,
            host_symbol,
            path: None,
            loaded: PerDevice::new(),
            single_pass: PerDevice::new(),
        }
    }

    /// Its name in device images.
    pub fn symbol(&self) -> String {
        self.definition
            .symbol()
            .salted((self.definition.salt)())
            .to_string()
    }
}

impl fmt::Display for KernelDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path {
            Some(path) => f.write_str(path),
            None => write!(
                f,
                "{}::{}",
                self.definition.module_path, self.definition.name
            ),
        }
    }
}

/// The instances of a generic kernel. A static cannot be generic, so each is made at its first launch.
pub struct Instances {
    listed: &'static [&'static KernelDef],
    launched: OnceLock<Box<Instance>>,
}

struct Instance {
    identity: u64,
    def: KernelDef,
    next: OnceLock<Box<Instance>>,
}

/// Those of all generic kernels.
static LAUNCHED: Mutex<Vec<&KernelDef>> = Mutex::new(Vec::new());

impl Instances {
    /// `listed` are those of `instances(..)`.
    pub const fn new(listed: &'static [&'static KernelDef]) -> Self {
        Self {
            listed,
            launched: OnceLock::new(),
        }
    }

    /// The instance with this definition, which messages will call `path`.
    pub fn get(
        &'static self,
        definition: &'static Definition,
        path: &'static str,
    ) -> &'static KernelDef {
        let identity = (definition.identity)();
        if let Some(listed) = self
            .listed
            .iter()
            .find(|def| (def.definition.identity)() == identity)
        {
            return listed;
        }
        let mut link = &self.launched;
        loop {
            let mut is_new = false;
            let instance = link.get_or_init(|| {
                is_new = true;
                let def = KernelDef {
                    path: Some(path),
                    ..KernelDef::new(definition, None)
                };
                Box::new(Instance {
                    identity,
                    def,
                    next: OnceLock::new(),
                })
            });
            if is_new {
                lock(&LAUNCHED).push(&instance.def);
            }
            if instance.identity == identity {
                return &instance.def;
            }
            link = &instance.next;
        }
    }
}

/// The entry of a kernel in the list that rustc's intrinsic is served from.
pub struct Registration(pub &'static KernelDef);

#[cfg(feature = "macros")]
inventory::collect!(Registration);

/// Every `#[offload_kernel]` in the program, with the instances that are listed or have been launched.
pub fn defined_kernels() -> impl Iterator<Item = &'static KernelDef> {
    let launched = lock(&LAUNCHED).clone().into_iter();
    #[cfg(feature = "macros")]
    let launched = launched.chain(
        inventory::iter::<Registration>
            .into_iter()
            .map(|registration| registration.0),
    );
    launched
}
