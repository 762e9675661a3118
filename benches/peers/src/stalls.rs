//! Prints the tables of docs/performance.md on threads and queues, beside the bare CUDA driver.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use anyhow::{Context, Result, ensure};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, result, sys,
};
use offload_rt::kernel::AtomicU32;
use offload_rt::{Buffer, Device, Queue, Shape, image, offload};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn churn(steps: u64, total: &AtomicU32) {
        let stir = |state: u64, _| (state ^ state >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let is_zero = (0..steps).fold(1, stir) == 0;
        total.fetch_add(1 + u32::from(is_zero), Ordering::Relaxed);
    }
}

const ONE: Shape = Shape::new([1; 3], [1; 3]);
const GIB: usize = 1 << 30;
const QUEUES: usize = 2000;
const ROUNDS: usize = 3;

fn churn(queue: &Queue, steps: u64, total: &Buffer<AtomicU32>) {
    queue.launch::<gpu::churn>(ONE, (steps, total)).unwrap();
}

/// The same kernel through the driver alone.
struct Bare {
    context: std::sync::Arc<CudaContext>,
    kernel: CudaFunction,
    total: u64,
    /// The address of a count in pinned memory.
    pinned: usize,
}

impl Bare {
    fn new() -> Result<Self> {
        let program = std::fs::read(std::env::args().next().context("no name")?)?;
        let images = image::find_embedded(&program)?;
        let ptx = images
            .iter()
            .filter(|it| it.format() == image::Format::Ptx)
            .find(|it| it.kernels().iter().all(|it| it.name.contains("churn")))
            .context("no PTX")?;
        let context = CudaContext::new(0)?;
        let module = context.load_module(str::from_utf8(ptx.bytes())?.into())?;
        Ok(Self {
            kernel: module.load_function(&ptx.kernels()[0].name)?,
            // SAFETY: only the kernel's count goes there, which nothing reads.
            total: unsafe { result::malloc_sync(4)? },
            // SAFETY: only copies use it.
            pinned: unsafe { result::malloc_host(4, 0)? }.expose_provenance(),
            context,
        })
    }

    fn churn(&self, stream: &CudaStream, steps: u64) {
        let config = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (1, 1, 1),
            shared_mem_bytes: 0,
        };
        let mut launch = stream.launch_builder(&self.kernel);
        // SAFETY: these are the kernel's arguments. It cannot panic, so it needs no report.
        unsafe {
            launch
                .arg(&0_u64)
                .arg(&0_u64)
                .arg(&steps)
                .arg(&self.total)
                .launch(config)
        }
        .unwrap();
    }

    /// A short kernel, between two copies of its count if it `copies`, and a wait that polls.
    fn small(&self, stream: &CudaStream, copies: bool) {
        let (raw, pinned) = (
            stream.cu_stream(),
            ptr::with_exposed_provenance_mut(self.pinned),
        );
        self.context.bind_to_thread().unwrap();
        // SAFETY: the stream is alive, and both counts live for ever.
        unsafe {
            if copies {
                sys::cuMemcpyHtoDAsync_v2(self.total, pinned, 4, raw)
                    .result()
                    .unwrap();
            }
            self.churn(stream, 1);
            if copies {
                sys::cuMemcpyDtoHAsync_v2(pinned, self.total, 4, raw)
                    .result()
                    .unwrap();
            }
            while sys::cuStreamQuery(raw).result().is_err() {}
        }
    }
}

/// A small launch and the wait for it.
type Small<'a> = &'a (dyn Fn() + Sync);

/// The longest that one call of `small` takes while another thread runs `disturb`, in milliseconds.
fn worst(small: Small, disturb: impl FnOnce()) -> f64 {
    let (has_begun, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        let victim = scope.spawn(|| {
            small();
            has_begun.store(true, Ordering::Relaxed);
            let mut worst = Duration::ZERO;
            while !is_over.load(Ordering::Relaxed) {
                let start = Instant::now();
                small();
                worst = worst.max(start.elapsed());
            }
            worst
        });
        while !has_begun.load(Ordering::Relaxed) {
            thread::yield_now();
        }
        disturb();
        is_over.store(true, Ordering::Relaxed);
        victim.join().unwrap().as_secs_f64() * 1e3
    })
}

fn print_stalls(device: Device, bare: &Bare) -> Result<()> {
    let (queue, stream) = (Queue::new(&device)?, bare.context.new_stream()?);
    let total = Buffer::zeroed(&device, 1)?;
    churn(&queue, 1, &total);
    let trial = queue.time(|| queue.launch::<gpu::churn>(ONE, (1 << 22, &total)))?;
    let second = (f64::from(1 << 22) / trial.as_secs_f64()) as u64;

    let (own, other) = (Buffer::zeroed(&device, 1)?, bare.context.new_stream()?);
    let ours: [Small; 2] = [
        &|| offload! { kernel = gpu::churn, args = (1, &own) },
        &|| offload! { kernel = gpu::churn, args = (1, &AtomicU32::new(0)) },
    ];
    let theirs: [Small; 2] = [&|| bare.small(&other, false), &|| bare.small(&other, true)];
    println!(
        "| the other thread | on a buffer | the driver alone | on host data | the driver alone |\n|---|---|---|---|---|"
    );
    // Each side prepares its work, and then has it timed by the function that it is given.
    type Side<'a> = &'a mut dyn FnMut(&dyn Fn(&mut dyn FnMut()));
    let row = |what: &str, our_side: Side, their_side: Side| {
        let measure = |side: Side, small: Small| {
            let longest = Cell::new(0.0);
            for _ in 0..ROUNDS {
                side(&|work| longest.set(worst(small, work).max(longest.get())));
            }
            print!(" {:.2} ms |", longest.get());
        };
        print!("| {what} |");
        for (ours, theirs) in ours.into_iter().zip(theirs) {
            measure(our_side, ours);
            measure(their_side, theirs);
        }
        println!();
    };

    row(
        "waits for a kernel of 1 s",
        &mut |time| {
            time(&mut || offload! { kernel = gpu::churn, args = (second, &AtomicU32::new(0)) })
        },
        &mut |time| {
            time(&mut || {
                bare.churn(&stream, second);
                stream.synchronize().unwrap();
            })
        },
    );
    row(
        "queues 2,000 launches behind one of 0.1 s",
        &mut |time| {
            time(&mut || {
                churn(&queue, second / 10, &total);
                (0..2000).for_each(|_| churn(&queue, 1, &total));
                queue.wait().unwrap();
            })
        },
        &mut |time| {
            time(&mut || {
                bare.churn(&stream, second / 10);
                (0..2000).for_each(|_| bare.churn(&stream, 1));
                stream.synchronize().unwrap();
            })
        },
    );

    let (mut pageable, mut pinned) = (vec![1_u8; GIB], Buffer::pinned(&device, GIB)?);
    let (mut buffer, mut bare_buffer) = (
        Buffer::from_slice(&device, &pageable)?,
        stream.alloc_zeros(GIB)?,
    );
    for (what, host) in [
        ("copies 1 GiB each way", &mut pageable[..]),
        ("the same, of pinned memory", pinned.as_mut_slice()?),
    ] {
        let host = RefCell::new(host);
        row(
            what,
            &mut |time| {
                time(&mut || {
                    buffer.copy_from_slice(&host.borrow()).unwrap();
                    buffer.copy_to_slice(&mut host.borrow_mut()).unwrap();
                })
            },
            &mut |time| {
                time(&mut || {
                    let host = &mut **host.borrow_mut();
                    stream.memcpy_htod(host, &mut bare_buffer).unwrap();
                    stream.memcpy_dtoh(&bare_buffer, host).unwrap();
                    stream.synchronize().unwrap();
                })
            },
        );
    }

    // The pool keeps a quarter of the GPU's memory at most.
    let third = device.properties().memory_bytes.context("no GPU")? as usize / 3;
    for (what, bytes, steps) in [
        ("frees 1 GiB", GIB, 0),
        ("frees a third of the GPU's memory", third, 0),
        ("the same, during its kernel of 0.1 s", third, second / 10),
    ] {
        row(
            what,
            &mut |time| {
                let mut buffer = Some(Buffer::<u8>::zeroed(&device, bytes).unwrap());
                churn(&queue, steps, &total);
                time(&mut || drop(buffer.take()));
                queue.wait().and_then(|()| device.trim()).unwrap();
            },
            // SAFETY: the memory is never used, and is freed once.
            &mut |time| unsafe {
                let address = result::malloc_sync(bytes).unwrap();
                bare.churn(&stream, steps);
                time(&mut || result::free_sync(address).unwrap());
            },
        );
    }
    Ok(())
}

/// Each queue launches once on one buffer, and so has to wait for the one before it.
fn print_queues(device: Device, bare: &Bare) -> Result<()> {
    let (total, start) = (Buffer::<AtomicU32>::zeroed(&device, 1)?, Instant::now());
    let queues: Vec<_> = (0..QUEUES)
        .map(|_| Queue::new(&device))
        .collect::<Result<_, _>>()?;
    let made = start.elapsed();
    queues.iter().for_each(|queue| churn(queue, 1, &total));
    let count = total.to_vec()?[0].load(Ordering::Relaxed);
    let ours = start.elapsed();
    ensure!(count as usize == QUEUES, "only {count} launches ran");

    let start = Instant::now();
    let streams: Vec<_> = (0..QUEUES)
        .map(|_| bare.context.new_stream())
        .collect::<Result<_, _>>()?;
    let bare_made = start.elapsed();
    for (index, stream) in streams.iter().enumerate() {
        stream.join(&streams[index.saturating_sub(1)])?;
        bare.churn(stream, 1);
    }
    streams[QUEUES - 1].synchronize()?;
    let theirs = start.elapsed();
    println!(
        "\n{QUEUES} queues on one buffer take {ours:.0?}, of which {made:.0?} is making them. \
         The driver alone takes {theirs:.0?} and {bare_made:.0?}."
    );
    Ok(())
}

/// The cost of the event that lets a buffer wait for its own work only.
fn print_alternation(device: Device) -> Result<()> {
    const LAUNCHES: u32 = 20_000;
    let (queue, totals) = (
        Queue::new(&device)?,
        [Buffer::zeroed(&device, 1)?, Buffer::zeroed(&device, 1)?],
    );
    let each = |buffers: usize| {
        let all = || {
            (0..LAUNCHES as usize)
                .try_for_each(|i| queue.launch::<gpu::churn>(ONE, (1, &totals[i % buffers])))
        };
        queue.time(all).map(|time| time / LAUNCHES)
    };
    let (same, alternating) = (each(1)?, each(2)?);
    println!(
        "A queued launch takes {same:.2?} on the buffer of the last one, and {alternating:.2?} on another."
    );
    Ok(())
}

fn main() -> Result<()> {
    let (device, bare) = (Device::gpu()?, Bare::new()?);
    print_stalls(device, &bare)?;
    print_queues(device, &bare)?;
    print_alternation(device)
}
