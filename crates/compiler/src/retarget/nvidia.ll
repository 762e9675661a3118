; The primitives that the kernel crate declares in gpu/target.rs, for NVIDIA. LLVM declares its intrinsics itself.

; A called function cannot reach its kernel's parameters, so the entry leaves the report's address here. The runtime
; finds the variable by its name, which LLVM would not keep.
module asm ".shared .align 16 .b8 offload_rt_report[16];"

@offload_rt_shared = external addrspace(3) global [0 x i8], align 16

define linkonce_odr void @offload_rt.enter(ptr %report) #0 {
  call void asm sideeffect "st.shared.u64 [offload_rt_report], $0;", "l"(ptr %report) #2
  ret void
}

define linkonce_odr ptr @offload_rt.report() #0 {
  %report = call ptr asm sideeffect "ld.shared.u64 $0, [offload_rt_report];", "=l"() #2
  ret ptr %report
}

define internal i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z) #0 {
  %is_x = icmp eq i32 %axis, 0
  %is_y = icmp eq i32 %axis, 1
  %other = select i1 %is_y, i32 %y, i32 %z
  %chosen = select i1 %is_x, i32 %x, i32 %other
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.thread_idx(i32 %axis) #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %chosen = call i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.block_idx(i32 %axis) #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %chosen = call i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.block_dim(i32 %axis) #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  %chosen = call i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.grid_dim(i32 %axis) #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  %chosen = call i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.warp_size() #0 {
  ret i32 32
}

define linkonce_odr i32 @offload_rt.lane_id() #0 {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %lane
}

define linkonce_odr ptr @offload_rt.shared_memory() #0 {
  ret ptr addrspacecast (ptr addrspace(3) @offload_rt_shared to ptr)
}

; Unlike `bar.sync`, this form is defined when the lanes of a warp have diverged.
define linkonce_odr void @offload_rt.barrier() #1 {
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}

define linkonce_odr i32 @offload_rt.shuffle(i32 %value, i32 %source) #1 {
  %other = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %value, i32 %source, i32 31)
  ret i32 %other
}

define linkonce_odr i64 @offload_rt.ballot(i1 zeroext %vote) #1 {
  %mask = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %vote)
  %wide = zext i32 %mask to i64
  ret i64 %wide
}

define linkonce_odr i32 @offload_rt.freeze(i32 %word) #0 {
  %frozen = freeze i32 %word
  ret i32 %frozen
}

define linkonce_odr float @offload_rt.exp2_f32(float %x) #0 {
  %result = call float asm "ex2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %result
}

define linkonce_odr float @offload_rt.recip_f32(float %x) #0 {
  %result = call float asm "rcp.approx.ftz.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %result
}

define linkonce_odr double @offload_rt.recip_f64(double %x) #0 {
  %result = call double asm "rcp.approx.ftz.f64 $0, $1;", "=d,d"(double %x) nounwind willreturn memory(none)
  ret double %result
}

define linkonce_odr float @offload_rt.log2_f32(float %x) #0 {
  %result = call float asm "lg2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %result
}

define linkonce_odr float @offload_rt.sin_f32(float %x) #0 {
  %result = call float asm "sin.approx.ftz.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %result
}

define linkonce_odr float @offload_rt.cos_f32(float %x) #0 {
  %result = call float asm "cos.approx.ftz.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %result
}

define linkonce_odr float @offload_rt.atomic_add_f32(ptr %place, float %value) #0 {
  %old = atomicrmw fadd ptr %place, float %value monotonic
  ret float %old
}

define linkonce_odr double @offload_rt.atomic_add_f64(ptr %place, double %value) #0 {
  %old = atomicrmw fadd ptr %place, double %value monotonic
  ret double %old
}

; Only a call stops NVIDIA's assembler from keeping in registers what the kernel has read at its start.
define linkonce_odr void @offload_rt.note_position(ptr %block, ptr %thread) noinline nounwind {
start:
  br label %next
next:
  %axis = phi i32 [0, %start], [%after, %next]
  %of_block = call i32 @offload_rt.block_idx(i32 %axis)
  %in_block = getelementptr i32, ptr %block, i32 %axis
  store i32 %of_block, ptr %in_block
  %of_thread = call i32 @offload_rt.thread_idx(i32 %axis)
  %in_thread = getelementptr i32, ptr %thread, i32 %axis
  store i32 %of_thread, ptr %in_thread
  %after = add i32 %axis, 1
  %is_done = icmp eq i32 %after, 3
  br i1 %is_done, label %done, label %next
done:
  ret void
}

define linkonce_odr void @offload_rt.exit_thread() noreturn #1 {
  call void @llvm.nvvm.exit()
  unreachable
}

define linkonce_odr void @offload_rt.keep_loop_rolled() #0 {
  call void asm sideeffect ".pragma \22nounroll\22;", ""() #2
  ret void
}

define linkonce_odr i64 @offload_rt.opaque(i64 %value, i1 zeroext %is_uniform) #0 {
  %copy = call i64 asm "mov.b64 $0, $1;", "=l,l"(i64 %value) nounwind willreturn memory(none)
  ret i64 %copy
}

attributes #0 = { alwaysinline nounwind }
attributes #1 = { alwaysinline nounwind convergent }
attributes #2 = { nounwind willreturn memory(inaccessiblemem: readwrite) }
