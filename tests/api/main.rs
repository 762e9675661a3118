//! `offload!` and the direct API, on the default device: the CPU, a stand-in or a real GPU.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

include!("../support/all.rs");

mod buffers;
mod cpu_device;
mod failures;
mod host_data;
mod other_libraries;
mod printing;
mod programs;
mod queues;
mod races;
mod resident;
mod shapes;
mod soak;
mod stacks;
mod trace;

use foreign::device;
use offload_rt::Queue;

fn queue() -> Queue {
    Queue::new(&device()).unwrap()
}
