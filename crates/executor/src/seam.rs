//! The seam between the runtime and an executor.
//!
//! An executor checks what only it needs checked. Order, lifetimes, bounds and arguments are for the layers above,
//! which know it only through this file.

#![allow(unsafe_code)]

use std::any::Any;
use std::borrow::Cow;
use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use offload_rt_image::notes::KernelNote;
use offload_rt_image::ptx::StackSize;
use offload_rt_image::{Image, KernelEntry, Param};
use offload_rt_kernel::cpu::Entry;

use crate::error::{Error, Result};
use crate::{Health, Properties};

/// The alignment of every allocation, on every device.
pub const ALIGN: usize = 256;

/// One device's executor. The `Raw` traits are the objects that it makes.
pub trait Executor: Shareable {
    /// How messages name its device.
    fn label(&self) -> &str;

    /// What its device is, and the limits of a launch.
    fn properties(&self) -> &Properties;

    /// Whether its device can still be used.
    fn health(&self) -> &Health;

    /// What the runtime has to allow for.
    fn capabilities(&self) -> Capabilities;

    /// `bytes` must not be 0. The memory is not zeroed.
    fn allocate(&'static self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn RawMemory>>;

    /// A queue without work.
    fn create_queue(&'static self) -> Result<Box<dyn RawQueue>>;

    /// The kernel whose body the host has compiled, if it can run that. Otherwise it needs an image.
    fn host_kernel(&'static self, entry: Entry, name: String) -> Option<LoadedKernel>;

    /// What its images have to be built for, in the driver's words. Fails if it takes none.
    fn architecture(&self) -> Result<&str>;

    /// Prepares an image of its architecture. This can take long, but holds up no other work.
    fn compile<'a>(&self, image: &Image<'a>) -> Result<Binary<'a>>;

    /// Puts what [`compile`](Self::compile) gave on the device.
    fn load(&'static self, binary: &Binary<'_>) -> Result<Arc<dyn RawProgram>>;
}

/// What the public types promise of themselves, and so need of all that they hold.
pub trait Shareable: Any + Send + Sync + UnwindSafe + RefUnwindSafe {}

impl<T: Any + Send + Sync + UnwindSafe + RefUnwindSafe> Shareable for T {}

/// How executors differ, as far as the layers above have to allow for it.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Its memory is the host's, so kernels use host data where it is.
    pub shares_host_memory: bool,
    /// The submissions that may be unfinished in a queue. With 0, each is done when its call returns.
    pub queue_depth: u64,
    /// What its queues can wait for.
    pub events: Events,
    /// Freeing memory or loading code waits for all the device's work, and holds up every thread meanwhile.
    pub changes_wait_for_work: bool,
    /// A failed call on a queue leaves no way to wait for the work before it.
    pub failures_strand_work: bool,
    /// Its queues can copy straight to another device of the same backend.
    pub copies_to_peers: bool,
    /// The limit on a block's size times the grid's, along each axis. It is at least `u32::MAX`.
    pub max_threads_along_axis: u64,
}

/// What a queue's events are good for. A queue that has any can also call the host.
#[derive(Clone, Copy, PartialEq)]
pub enum Events {
    /// There are none.
    None,
    /// Other queues can wait for them.
    ForQueues,
    /// The host can also ask whether they are complete.
    Polled,
}

/// Where memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// The device's own.
    Device,
    /// Host memory that the device reaches at the same address.
    Pinned,
    /// Memory that the driver moves to whichever side touches it.
    Managed,
}

impl MemoryKind {
    pub(crate) fn exhausted(self, device: &str, bytes: usize) -> Error {
        let memory = match self {
            Self::Device => "device",
            Self::Pinned => "pinned host",
            Self::Managed => "managed",
        };
        Error::OutOfMemory {
            device: device.into(),
            memory,
            bytes,
        }
    }
}

/// Memory that stays where it is until it is freed. Dropping it leaks it.
pub trait RawMemory: Shareable {
    /// Its first byte.
    fn address(&self) -> *mut u8;

    /// Gives it back to the driver.
    fn free(self: Box<Self>) -> Result<()>;
}

/// One side of a copy.
#[derive(Clone, Copy)]
pub struct Address {
    /// The first byte.
    pub pointer: *mut u8,
    /// The index of the GPU whose memory it is. `None` is the host's, which has to be pinned for a GPU.
    pub gpu: Option<usize>,
}

/// Work that runs in order. No call waits for earlier work, as long as that is within [`Capabilities::queue_depth`].
pub trait RawQueue: Shareable {
    /// How many of its first `submitted` submissions are known to be done.
    fn progress(&self, submitted: u64) -> Result<u64>;

    /// # Safety
    ///
    /// The ranges are disjoint, and stay valid and free of conflicting use until the queue has passed the copy.
    unsafe fn copy(&self, from: Address, to: Address, bytes: usize) -> Result<()>;

    /// Zeroes as much from the start of its device's memory at `address` as one call can, and says how much that is.
    ///
    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    unsafe fn zero_start(&self, address: *mut u8, bytes: usize) -> Result<usize>;

    /// This and the next two need [`Events`].
    fn record(&self) -> Result<Arc<dyn RawEvent>>;

    /// `event` must be of the same device.
    fn wait_for(&self, event: &dyn RawEvent) -> Result<()>;

    /// `function` runs on a driver's thread, where it must neither panic nor use a device.
    fn call_host(&self, function: Box<dyn FnOnce() + Send>) -> Result<()>;
}

/// A point in a queue.
pub trait RawEvent: Shareable {
    /// Needs [`Events::Polled`].
    fn is_complete(&self) -> Result<bool>;
}

/// An image as the driver is to get it.
pub struct Binary<'a> {
    pub(crate) bytes: Cow<'a, [u8]>,
    pub(crate) kernels: Vec<KernelEntry>,
    /// By kernel, where the driver would not get it right by itself.
    pub(crate) stacks: HashMap<String, StackSize>,
    /// By kernel, for those from `#[offload_kernel]`.
    pub(crate) notes: HashMap<String, Arc<KernelNote>>,
}

impl<'a> Binary<'a> {
    /// The image as it is.
    pub(crate) fn of(image: &Image<'a>) -> Self {
        let note = |kernel: &KernelEntry| {
            Some((
                kernel.name.clone(),
                KernelNote::of(image, &kernel.name)?.into(),
            ))
        };
        Self {
            notes: image.kernels().iter().filter_map(note).collect(),
            bytes: image.bytes().into(),
            kernels: image.kernels().to_vec(),
            stacks: HashMap::new(),
        }
    }
}

/// A loaded image. Dropping it and all its kernels unloads the code.
pub trait RawProgram: Shareable {
    /// What the image says of its kernels.
    fn kernels(&self) -> &[KernelEntry];

    /// The kernel `symbol`, which messages will call `name`.
    fn kernel(self: Arc<Self>, symbol: &str, name: String) -> Result<LoadedKernel>;

    /// The device address and the size of a global variable.
    fn global(&self, name: &str) -> Result<(*mut u8, usize)>;
}

/// A kernel's code on one device.
pub struct LoadedKernel {
    /// What messages call it.
    pub name: String,
    /// What its image says. Of a body that the host has compiled nothing is known.
    pub entry: KernelEntry,
    /// The most shared memory that a block can have, static and dynamic together.
    pub max_shared_bytes: u32,
    /// Whether each of its launches holds a log until its verdict is asked for.
    pub has_log: bool,
    /// What launches it.
    pub raw: Box<dyn RawKernel>,
}

/// What only the executor can do with a kernel.
pub trait RawKernel: Shareable {
    /// Whether the device gives its threads the stack that they need. It must before a launch.
    fn has_stack(&self) -> Result<bool> {
        Ok(true)
    }

    /// Makes the device give them that.
    fn reserve_stack(&self) -> Result<()> {
        Ok(())
    }

    /// Queues it, or has queued nothing if memory runs out. There is no verdict if it is known to have succeeded.
    ///
    /// # Safety
    ///
    /// The queue is of its device, and the kernel is sound for this launch. The memory that it uses, and its
    /// program, stay valid until the queue has passed it, and the verdict is not asked for before then.
    unsafe fn launch(&self, queue: &dyn RawQueue, launch: RawLaunch<'_>)
    -> Result<Option<Verdict>>;
}

/// Says whether a launch failed by itself.
pub type Verdict = Box<dyn RawVerdict>;

/// A closure would do, but an executor could not use its box again.
pub trait RawVerdict: Send {
    /// The launch's error, if it has one.
    fn give(self: Box<Self>) -> Option<Error>;
}

impl<F: FnOnce() -> Option<Error> + Send> RawVerdict for F {
    fn give(self: Box<Self>) -> Option<Error> {
        self()
    }
}

/// A launch whose data is already where the kernel finds it.
#[derive(Clone, Copy)]
pub struct RawLaunch<'a> {
    /// Its threads and their shared memory.
    pub shape: &'a CheckedShape,
    /// In the order of the kernel's parameters.
    pub arguments: &'a [RawArgument<'a>],
    /// For a kernel from another compiler, where each argument goes. One from `#[offload_kernel]` follows
    /// [`offload_rt_kernel::abi`].
    pub fields: Option<&'a [Param]>,
}

/// What a kernel gets for one parameter.
#[derive(Clone, Copy)]
pub enum RawArgument<'a> {
    /// Its bytes may include padding.
    Value(&'a [MaybeUninit<u8>]),
    /// An address, a length and a width, and how many of those two the kernel takes.
    Memory(*mut u8, [usize; 2], usize),
    /// An offset into the block's shared memory.
    Shared(usize),
}

/// A launch's shape, within the device's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckedShape {
    /// The blocks along each axis.
    pub grid: [u32; 3],
    /// The threads of a block along each axis.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

impl CheckedShape {
    /// Those of the whole grid.
    #[inline]
    pub fn threads(&self) -> u64 {
        let product = |[x, y, z]: [u32; 3]| (u64::from(x) * u64::from(y)).saturating_mul(z.into());
        product(self.grid).saturating_mul(product(self.block))
    }
}
