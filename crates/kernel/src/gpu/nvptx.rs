//! NVIDIA, from sm_70.

use core::arch::{asm, global_asm, nvptx};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::index::Position;
use crate::report::PanicReport;

global_asm!(
    ".extern .shared .align 16 .b8 offload_rt_shared[];",
    ".shared .align 16 .b8 offload_rt_report[16];",
);

unsafe extern "unadjusted" {
    // Unlike `bar.sync`, this form is defined when the lanes of a warp have diverged.
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    safe fn barrier_sync(barrier: u32);
    #[link_name = "llvm.nvvm.read.ptx.sreg.laneid"]
    safe fn laneid() -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shfl_sync_idx(members: u32, value: u32, lane: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.isspacep.shared"]
    safe fn is_shared(pointer: *const u8) -> bool;
    #[link_name = "llvm.nvvm.exit"]
    safe fn exit() -> !;
}

#[inline(always)]
pub(crate) fn position() -> Position {
    // SAFETY: these only read special registers.
    unsafe {
        Position {
            thread_idx: [nvptx::_thread_idx_x(), nvptx::_thread_idx_y(), nvptx::_thread_idx_z()],
            block_idx: [nvptx::_block_idx_x(), nvptx::_block_idx_y(), nvptx::_block_idx_z()],
            block_dim: [nvptx::_block_dim_x(), nvptx::_block_dim_y(), nvptx::_block_dim_z()],
            grid_dim: [nvptx::_grid_dim_x(), nvptx::_grid_dim_y(), nvptx::_grid_dim_z()],
        }
    }
}

#[inline(always)]
pub(crate) fn shared_memory() -> *mut u8 {
    let start: *mut u8;
    // SAFETY: takes the address of the array declared above. Knowing where it lies and how it is aligned, LLVM emits
    // `ld.shared` and merges neighbouring accesses.
    unsafe {
        asm!("cvta.shared.u64 {}, offload_rt_shared;", out(reg64) start, options(pure, nomem, nostack));
        core::hint::assert_unchecked(is_shared(start));
        core::hint::assert_unchecked(start.addr() % 16 == 0);
    }
    start
}

#[inline(always)]
pub(crate) fn barrier() {
    barrier_sync(0);
}

#[inline(always)]
pub(crate) fn warp_size() -> u32 {
    32
}

#[inline(always)]
pub(crate) fn lane_id() -> u32 {
    laneid()
}

#[inline(always)]
pub(crate) fn shuffle(value: u32, source: u32) -> u32 {
    shfl_sync_idx(u32::MAX, value, source, 31)
}

#[inline(always)]
pub(crate) fn atomic_add_f32(bits: &AtomicU32, value: f32) -> f32 {
    let old;
    // SAFETY: an atomic access to an atomic of the same size.
    unsafe {
        asm!("atom.add.f32 {}, [{}], {};", out(reg32) old, in(reg64) bits.as_ptr(), in(reg32) value, options(nostack));
    }
    old
}

#[inline(always)]
pub(crate) fn atomic_add_f64(bits: &AtomicU64, value: f64) -> f64 {
    let old;
    // SAFETY: an atomic access to an atomic of the same size.
    unsafe {
        asm!("atom.add.f64 {}, [{}], {};", out(reg64) old, in(reg64) bits.as_ptr(), in(reg64) value, options(nostack));
    }
    old
}

/// A called function cannot reach its kernel's parameters, so the entry leaves them in shared memory.
#[inline(always)]
pub(super) fn remember_report(report: *mut PanicReport, tag: u64) {
    // SAFETY: only this and `report` touch the variable, and all threads of a launch store the same bytes.
    unsafe {
        asm!("st.shared.v2.u64 [offload_rt_report], {{{}, {}}};", in(reg64) report, in(reg64) tag, options(nostack));
    }
}

#[inline(always)]
pub(super) fn report() -> (*mut PanicReport, u64) {
    let (report, tag);
    // SAFETY: this thread's entry has stored both.
    unsafe {
        asm!("ld.shared.v2.u64 {{{}, {}}}, [offload_rt_report];", out(reg64) report, out(reg64) tag, options(nostack));
    }
    (report, tag)
}

/// Ends this thread. A trap would leave the context unusable.
#[inline(always)]
pub(super) fn exit_thread() -> ! {
    exit()
}
