//! Queues: rings of packets that are read when their doorbell rings.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use stand_in_common::abi::Outcome;
use stand_in_common::schedule::Work;
use stand_in_common::{Handle, Out, Status, entry_points, misuse, new_handle};

use crate::status::*;
use crate::{agent, call, dispatch};

/// Any packet: the type and flags in the first word, and a completion signal in the last.
type Packet = [u64; 8];

const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
/// In a packet's header: wait until all earlier packets are complete.
const BARRIER_BIT: u64 = 1 << 8;

/// `hsa_queue_t`, the part that the application reads.
#[repr(C)]
struct Header {
    kind: u32,
    features: u32,
    packets: usize,
    doorbell: Handle,
    size: u32,
    reserved: u32,
    id: u64,
}

type ErrorCallback = extern "C" fn(status: Status, queue: usize, data: usize);

struct Queue {
    header: Box<Header>,
    packets: Vec<Packet>,
    gpu: usize,
    on_error: Option<(ErrorCallback, usize)>,
    written: u64,
    read: u64,
    /// The last barrier packet. It holds back later packets; a kernel does not.
    barrier: Handle,
}

/// `hsa_amd_event_t` for a memory fault.
#[repr(C)]
struct MemoryFault {
    event_type: u32,
    agent: Handle,
    address: u64,
    reasons: u32,
}

type EventHandler = extern "C" fn(event: &MemoryFault, data: usize) -> Status;

static EVENT_HANDLER: Mutex<Option<(EventHandler, usize)>> = Mutex::new(None);

/// The queues by doorbell.
fn queues() -> MutexGuard<'static, BTreeMap<Handle, Queue>> {
    static QUEUES: Mutex<BTreeMap<Handle, Queue>> = Mutex::new(BTreeMap::new());
    QUEUES.lock().unwrap()
}

impl Queue {
    fn address(&self) -> usize {
        &raw const *self.header as usize
    }

    fn take_packet(&mut self) {
        let slot = self.read as usize % self.packets.len();
        let packet = std::mem::replace(&mut self.packets[slot], [INVALID.into(); 8]);
        self.read += 1;
        let [header, dependencies @ .., _, completion] = packet;
        if header & BARRIER_BIT != 0 {
            misuse!("packets with the barrier bit are not modelled");
        }
        let earlier = self.barrier;
        let submit = |work: Work| work.after([earlier]).signalling(completion).submit();
        match header as u8 {
            BARRIER_AND => self.barrier = submit(Work::barrier().after(dependencies)),
            KERNEL_DISPATCH => {
                submit(dispatch::read(self.gpu, packet).into_work(self.failure_handler()));
            }
            other => misuse!("the doorbell rang for a packet of type {other}"),
        }
    }

    /// A trap goes to the queue's callback, and a fault to the system's event handler.
    fn failure_handler(&self) -> impl FnOnce(Outcome) + use<> {
        const PAGE_NOT_PRESENT: u32 = 1;
        let (on_error, queue, agent) = (self.on_error, self.address(), agent::of_gpu(self.gpu));
        move |outcome| {
            let event_handler = *EVENT_HANDLER.lock().unwrap();
            if outcome == Outcome::Trap {
                on_error.inspect(|(callback, data)| callback(EXCEPTION, queue, *data));
            } else if let Some((handler, data)) = event_handler {
                handler(
                    &MemoryFault {
                        event_type: 0,
                        agent,
                        address: 0,
                        reasons: PAGE_NOT_PRESENT,
                    },
                    data,
                );
            }
            misuse!("a kernel ended in a {outcome:?}, after which its queue would never move");
        }
    }
}

/// Takes the packets up to number `last`, if `signal` is a doorbell.
pub fn ring(signal: Handle, last: u64) -> bool {
    let mut queues = queues();
    let Some(queue) = queues.get_mut(&signal) else {
        return false;
    };
    while queue.read <= last {
        queue.take_packet();
    }
    true
}

fn with_queue<T>(header: &Header, action: impl FnOnce(&mut Queue) -> T) -> T {
    action(
        queues()
            .get_mut(&header.doorbell)
            .unwrap_or_else(|| misuse!("a destroyed queue is used")),
    )
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_scacquire(header: &Header) -> u64 {
    with_queue(header, |queue| queue.read)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_add_write_index_relaxed(header: &Header, count: u64) -> u64 {
    with_queue(header, |queue| {
        queue.written += count;
        queue.written - count
    })
}

entry_points!(
    fn hsa_queue_create(
        agent: Handle,
        size: u32,
        kind: u32,
        on_error: Option<ErrorCallback>,
        data: usize,
        _private_bytes: u32,
        _group_bytes: u32,
        created: Out<usize>,
    ) {
        const DISPATCHES_KERNELS: u32 = 1;
        require(size.is_power_of_two(), INVALID_ARGUMENT)?;
        let doorbell = new_handle();
        let mut packets = vec![[INVALID.into(); 8]; size as usize];
        let header = Header {
            kind,
            features: DISPATCHES_KERNELS,
            packets: packets.as_mut_ptr() as usize,
            doorbell,
            size,
            reserved: 0,
            id: doorbell,
        };
        let queue = Queue {
            header: Box::new(header),
            packets,
            gpu: agent::gpu(agent)?,
            on_error: on_error.map(|callback| (callback, data)),
            written: 0,
            read: 0,
            barrier: 0,
        };
        created.write(queue.address());
        queues().insert(doorbell, queue);
    }

    fn hsa_queue_destroy(address: usize) {
        let mut queues = queues();
        queues
            .extract_if(.., |_, queue| queue.address() == address)
            .next()
            .ok_or(INVALID_QUEUE)?;
    }

    fn hsa_amd_profiling_set_profiler_enabled(address: usize, _enabled: u32) {
        require(
            queues().values().any(|queue| queue.address() == address),
            INVALID_QUEUE,
        )?;
    }

    fn hsa_amd_register_system_event_handler(handler: EventHandler, data: usize) {
        *EVENT_HANDLER.lock().unwrap() = Some((handler, data));
    }
);
