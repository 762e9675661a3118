//! The rows of the direct API. All sides launch the same PTX with the same arguments.

use std::ffi::{CString, c_void};
use std::hint::black_box;
use std::path::Path;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::{CudaContext, CudaStream, LaunchConfig, PushKernelArg};
use offload_rt::raw::{
    self, DeviceHandle, LaunchSize, ProgramHandle, QueueHandle, SymbolHandle, SymbolKind, Versioned,
};
use offload_rt::{Buffer, Device, Queue, Shape};

use crate::timing::median;
use crate::{Row, embedded_ptx};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn accumulate(x: &[f32], y: Disjoint<f32>) {
        for (i, y) in y {
            *y += x[i];
        }
    }

    #[offload_kernel]
    pub fn nothing(_x: &[f32], _y: Disjoint<f32>) {}

    #[offload_kernel]
    pub fn churn(steps: u64, state: Disjoint<u64>) {
        for (_, state) in state {
            for _ in 0..steps {
                *state = (*state ^ *state >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
        }
    }
}

const LEN: usize = 32;
const SHAPE: Shape = Shape::new([1, 1, 1], [LEN as u32, 1, 1]);
/// Launches timed together. The driver's queue has room for them, so none blocks.
const BURST: usize = 100;
const ROUNDS: usize = 301;

pub struct Direct {
    device: Device,
    queue: Queue,
    ptx: String,
    cudarc: Arc<CudaStream>,
}

/// One way to launch the kernel, and to wait.
struct Side<'a> {
    launch: Box<dyn FnMut() + 'a>,
    wait: Box<dyn Fn() + 'a>,
}

impl Direct {
    pub fn new(program: &Path) -> Result<Self> {
        let device = Device::gpu()?;
        let queue = Queue::new(&device)?;
        Ok(Self {
            device,
            queue,
            ptx: embedded_ptx(program, "accumulate")?,
            cudarc: CudaContext::new(0)?.new_stream()?,
        })
    }

    /// Against two uploads and a download of pinned memory, with no kernel between them.
    pub fn pinned_row(&self, ours: f64) -> Result<Row> {
        const LEN: usize = 1 << 26;
        let stream = &self.cudarc;
        // SAFETY: only the driver reads the memory.
        let [x, mut y] = [(); 2]
            .map(|()| unsafe { stream.context().alloc_pinned_with_flags::<f32>(LEN, 0) }.unwrap());
        let (mut device_x, mut device_y) = (
            stream.alloc_zeros::<f32>(LEN)?,
            stream.alloc_zeros::<f32>(LEN)?,
        );
        let copies = median(|| {
            stream.memcpy_htod(&x, &mut device_x).unwrap();
            stream.memcpy_htod(&y, &mut device_y).unwrap();
            stream.memcpy_dtoh(&device_y, &mut y).unwrap();
            stream.synchronize().unwrap();
        });
        let peers = vec![("the driver's copies".into(), copies)];
        Ok(Row {
            work: "`y += x`, 256 MiB pinned",
            ours,
            peers,
            target: 1.0 / 1.1,
        })
    }

    pub fn launch_rows(&self) -> Result<[Row; 3]> {
        let [enqueue, round_trip] = self.launches("nothing", 0.0, |x, y| {
            self.queue.launch::<gpu::nothing>(SHAPE, (x, y))
        })?;
        let [_, with_work] = self.launches("accumulate", 1.0, |x, y| {
            self.queue.launch::<gpu::accumulate>(SHAPE, (x, y))
        })?;
        let row = |work, [ours, raw, polled, cudarc]: [f64; 4], target| Row {
            work,
            ours,
            peers: vec![
                ("raw liboffload".into(), raw),
                ("the same, polling".into(), polled),
                ("cudarc".into(), cudarc),
            ],
            target,
        };
        Ok([
            row("direct API: enqueue an empty kernel", enqueue, 1.0 / 1.1),
            row("direct API: launch it and wait", round_trip, 2.5),
            row("direct API: the same, adding 32 numbers", with_work, 1.0),
        ])
    }

    /// Each side's seconds to enqueue a kernel that adds `step` to `y`, and to wait for it too.
    fn launches(
        &self,
        kernel: &str,
        step: f32,
        launch: impl Fn(&Buffer<f32>, &mut Buffer<f32>) -> offload_rt::Result<()>,
    ) -> Result<[[f64; 4]; 2]> {
        let (x, mut y) = (
            Buffer::from_slice(&self.device, &[1.0_f32; LEN])?,
            Buffer::<f32>::zeroed(&self.device, LEN)?,
        );
        let (x_address, y_address) = (
            x.view().as_ptr()?.addr() as u64,
            y.view_mut().as_mut_ptr()?.addr() as u64,
        );
        // The kernel cannot panic on these, so it needs no report.
        let arguments = [0, 0, x_address, LEN as u64, y_address, LEN as u64];
        let images = offload_rt::image::read(self.ptx.as_bytes())?;
        let mut names = images[0]
            .kernels()
            .iter()
            .map(|kernel| kernel.name.as_str());
        let name = names
            .find(|name| name.contains(kernel) && name.ends_with("_single_pass"))
            .context("no kernel")?;
        let ours = Side {
            launch: Box::new(|| launch(&x, &mut y).unwrap()),
            wait: Box::new(|| self.queue.wait().unwrap()),
        };
        let [sleeping, polling] =
            [false, true].map(|polls| self.liboffload(name, arguments, polls));
        let mut sides = [ours, sleeping?, polling?, self.cudarc(name, arguments)?];

        let enqueue = take_turns(&mut sides, |side| (0..BURST).for_each(|_| (side.launch)()))
            .map(|seconds| seconds / BURST as f64);
        let round_trip = take_turns(&mut sides, |side| {
            for _ in 0..BURST / 10 {
                (side.launch)();
                (side.wait)();
            }
        })
        .map(|seconds| seconds / (BURST / 10) as f64);
        drop(sides);
        ensure!(
            y.to_vec()? == [step * (4 * ROUNDS * (BURST + BURST / 10)) as f32; LEN],
            "some launches did not run"
        );
        Ok([enqueue, round_trip])
    }

    /// `olLaunchKernel`, then `olSyncQueue` or a bare loop that polls the queue, which no wait can beat.
    fn liboffload(&self, name: &str, arguments: [u64; 6], polls: bool) -> Result<Side<'_>> {
        unsafe extern "C" fn first(device: DeviceHandle, slot: *mut c_void) -> bool {
            // SAFETY: `slot` is the handle below.
            unsafe { slot.cast::<DeviceHandle>().write(device) };
            false
        }
        let vtable = raw::start()?.vtable();
        let (Versioned::V22(v22), Some(since_22)) = (vtable.versioned, vtable.since_22) else {
            bail!("the first folder must be LLVM 22's");
        };
        let (mut device, mut queue) = (DeviceHandle::NULL, QueueHandle::NULL);
        let (mut program, mut kernel, name) =
            (ProgramHandle::NULL, SymbolHandle::NULL, CString::new(name)?);
        let size = LaunchSize {
            dimensions: 1,
            num_groups: [1; 3].into(),
            group_size: [LEN as u32, 1, 1].into(),
            dyn_shared_memory: 0,
        };
        let check = |status: raw::Status| assert!(status.is_null(), "a raw call failed");
        // SAFETY: the calls follow liboffload's header, and no other thread makes any.
        unsafe {
            check((vtable.common.olIterateDevices)(
                first,
                ptr::from_mut(&mut device).cast(),
            ));
            check((vtable.common.olCreateQueue)(device, &mut queue));
            check((vtable.common.olCreateProgram)(
                device,
                self.ptx.as_ptr().cast(),
                self.ptx.len(),
                &mut program,
            ));
            check((vtable.common.olGetSymbol)(
                program,
                name.as_ptr(),
                SymbolKind::KERNEL,
                &mut kernel,
            ));
            let bytes = size_of_val(&arguments);
            Ok(Side {
                launch: Box::new(move || {
                    check((v22.olLaunchKernel)(
                        queue,
                        device,
                        kernel,
                        arguments.as_ptr().cast(),
                        bytes,
                        &size,
                    ))
                }),
                wait: Box::new(move || {
                    if !polls {
                        return check((since_22.olSyncQueue)(queue));
                    }
                    let mut is_empty = false;
                    while !is_empty {
                        check((vtable.common.olGetQueueInfo)(
                            queue,
                            raw::QueueInfo::EMPTY,
                            1,
                            ptr::from_mut(&mut is_empty).cast(),
                        ));
                    }
                }),
            })
        }
    }

    fn cudarc(&self, name: &str, arguments: [u64; 6]) -> Result<Side<'_>> {
        let function = self
            .cudarc
            .context()
            .load_module(self.ptx.as_str().into())?
            .load_function(name)?;
        let config = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (LEN as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        let launch = move || {
            let mut builder = self.cudarc.launch_builder(&function);
            arguments
                .iter()
                .for_each(|argument| _ = builder.arg(argument));
            // SAFETY: these are the kernel's arguments.
            unsafe { builder.launch(config) }.unwrap();
        };
        Ok(Side {
            launch: Box::new(launch),
            wait: Box::new(|| self.cudarc.synchronize().unwrap()),
        })
    }

    /// The length of a wait of about a second, and the share of a core that it used.
    pub fn cost_of_waiting(&self) -> Result<(f64, f64)> {
        const TRIAL_STEPS: u64 = 1 << 20;
        let mut state = Buffer::from_slice(&self.device, &[1_u64])?;
        let mut churn = |steps| {
            self.queue
                .time(|| self.queue.launch::<gpu::churn>(SHAPE, (steps, &mut state)))
        };
        churn(1)?;
        let steps = TRIAL_STEPS as f64 / churn(TRIAL_STEPS)?.as_secs_f64();
        let before = cpu_seconds();
        let seconds = churn(steps as u64)?.as_secs_f64();
        Ok((seconds, (cpu_seconds() - before) / seconds))
    }

    pub fn cost_of_idling(&self) -> Result<f64> {
        black_box(Buffer::from_slice(&self.device, &vec![1_u8; 64 << 20])?);
        std::thread::sleep(Duration::from_millis(10));
        let before = cpu_seconds();
        std::thread::sleep(Duration::from_secs(1));
        Ok(cpu_seconds() - before)
    }
}

/// The median seconds of `work` on each side. The sides alternate, so that drift hits all alike.
fn take_turns<const N: usize>(sides: &mut [Side<'_>; N], work: impl Fn(&mut Side<'_>)) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        for (side, times) in sides.iter_mut().zip(&mut times) {
            let start = Instant::now();
            work(side);
            times.push(start.elapsed().as_secs_f64());
            (side.wait)();
        }
    }
    times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1)
}

/// The processor time of all this process's threads.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
