//! AMD. The target has no inline assembly, so what Rust cannot say comes from `amdgpu/shim.ll`.

use core::arch::amdgpu;

pub(crate) use super::racy::{load_racy, store_racy};
use crate::index::Position;
use crate::report::PanicReport;

unsafe extern "C" {
    safe fn offload_rt_shared_memory() -> *mut u8;
    safe fn offload_rt_release_workgroup();
    safe fn offload_rt_acquire_workgroup();
}

/// The start of `hsa_kernel_dispatch_packet_t`.
#[repr(C)]
struct DispatchPacket {
    header_and_setup: [u16; 2],
    workgroup_size: [u16; 3],
    reserved: u16,
    /// In threads, not blocks.
    grid_size: [u32; 3],
    segment_sizes: [u32; 2],
    kernel_object: u64,
    arguments: *const FirstArguments,
}

#[repr(C)]
struct FirstArguments {
    report: *mut PanicReport,
    tag: u64,
}

#[inline(always)]
fn packet() -> &'static DispatchPacket {
    // SAFETY: the packet stays in place, unchanged, while its kernel runs.
    unsafe { &*core::intrinsics::gpu::amdgpu_dispatch_ptr().cast() }
}

#[inline(always)]
pub(crate) fn position() -> Position {
    let DispatchPacket {
        workgroup_size,
        grid_size,
        ..
    } = packet();
    let threads = |axis: usize| u32::from(workgroup_size[axis]);
    // SAFETY: a running block has at least one thread on each axis.
    let blocks = |axis: usize| unsafe {
        grid_size[axis]
            .checked_div(threads(axis))
            .unwrap_unchecked()
    };
    Position {
        thread_idx: [
            amdgpu::workitem_id_x(),
            amdgpu::workitem_id_y(),
            amdgpu::workitem_id_z(),
        ],
        block_idx: [
            amdgpu::workgroup_id_x(),
            amdgpu::workgroup_id_y(),
            amdgpu::workgroup_id_z(),
        ],
        block_dim: [threads(0), threads(1), threads(2)],
        grid_dim: [blocks(0), blocks(1), blocks(2)],
    }
}

#[inline(always)]
pub(crate) fn shared_memory() -> *mut u8 {
    offload_rt_shared_memory()
}

#[inline(always)]
pub(crate) fn barrier() {
    offload_rt_release_workgroup();
    amdgpu::s_barrier();
    offload_rt_acquire_workgroup();
}

#[inline(always)]
pub(crate) fn warp_size() -> u32 {
    amdgpu::wavefrontsize()
}

#[inline(always)]
pub(crate) fn lane_id() -> u32 {
    amdgpu::mbcnt_hi(u32::MAX, amdgpu::mbcnt_lo(u32::MAX, 0))
}

#[inline(always)]
pub(crate) fn shuffle(value: u32, source: u32) -> u32 {
    // SAFETY: reads another lane's register, or zero if that lane is inactive. Lanes are addressed in bytes.
    unsafe { amdgpu::ds_bpermute(source << 2, value) }
}

/// Any function can find the kernel's arguments through the dispatch packet.
#[inline(always)]
pub(super) fn remember_report(_report: *mut PanicReport, _tag: u64) {}

#[inline(always)]
pub(super) fn report() -> (*mut PanicReport, u64) {
    // SAFETY: every kernel's parameters start with these two.
    let arguments = unsafe { &*packet().arguments };
    (arguments.report, arguments.tag)
}

/// Ends this thread's whole wave. A trap would leave the queue unusable.
#[inline(always)]
pub(super) fn exit_thread() -> ! {
    amdgpu::endpgm()
}

/// Only NVIDIA's assembler unrolls loops on its own.
#[inline(always)]
pub(super) fn keep_loop_rolled() {}
