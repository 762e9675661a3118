; The primitives that the kernel crate declares in gpu/target.rs, for AMD. LLVM declares its intrinsics itself.

; The start of `hsa_kernel_dispatch_packet_t`: the header, a block's threads, the grid's threads, and last the arguments.
%packet = type { i32, [3 x i16], i16, [3 x i32], [2 x i32], i64, ptr addrspace(4) }
; The start of the hidden arguments, from version 5 of code objects: the grid's blocks, and a block's threads.
%hidden = type { [3 x i32], [3 x i16] }

@offload_rt_shared = external hidden addrspace(3) global [0 x i8], align 16

; Any function can find the kernel's parameters through the dispatch packet.
define linkonce_odr void @offload_rt.enter(ptr %report) #0 {
  ret void
}

define internal ptr addrspace(4) @parameters() #0 {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %field = getelementptr inbounds %packet, ptr addrspace(4) %packet, i32 0, i32 6
  %parameters = load ptr addrspace(4), ptr addrspace(4) %field
  ret ptr addrspace(4) %parameters
}

define linkonce_odr ptr @offload_rt.report() #0 {
  %parameters = call ptr addrspace(4) @parameters()
  %report = load ptr, ptr addrspace(4) %parameters
  ret ptr %report
}

; The stack grows upwards from zero, and the second parameter is its limit, if it has one. Past that, this stores
; `status` at the start of the report's record and ends the warp.
define linkonce_odr void @offload_rt.check_stack(i64 %record_offset, i32 %status) #1 {
  ; `llvm.stacksave` would give too little on the GPUs whose stack pointer counts a lane's bytes.
  %mark = alloca i8, addrspace(5)
  %parameters = call ptr addrspace(4) @parameters()
  %second = getelementptr inbounds i64, ptr addrspace(4) %parameters, i32 1
  %limit = load i32, ptr addrspace(4) %second
  %last = sub i32 %limit, 1
  %used = ptrtoint ptr addrspace(5) %mark to i32
  %is_over = icmp ugt i32 %used, %last
  br i1 %is_over, label %over, label %within
over:
  %report = call ptr @offload_rt.report()
  %field = getelementptr inbounds i8, ptr %report, i64 %record_offset
  %record = load ptr, ptr %field
  store volatile i32 %status, ptr %record
  call void @llvm.amdgcn.endpgm()
  unreachable
within:
  ret void
}

define internal i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z) #0 {
  %is_x = icmp eq i32 %axis, 0
  %is_y = icmp eq i32 %axis, 1
  %other = select i1 %is_y, i32 %y, i32 %z
  %chosen = select i1 %is_x, i32 %x, i32 %other
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.thread_idx(i32 %axis) #0 {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %chosen = call i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.block_idx(i32 %axis) #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %chosen = call i32 @choose(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define linkonce_odr i32 @offload_rt.block_dim(i32 %axis) #0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr inbounds %hidden, ptr addrspace(4) %hidden, i32 0, i32 1, i32 %axis
  %threads = load i16, ptr addrspace(4) %field, !range !{i16 1, i16 1025}
  %wide = zext i16 %threads to i32
  ret i32 %wide
}

define linkonce_odr i32 @offload_rt.grid_dim(i32 %axis) #0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr inbounds %hidden, ptr addrspace(4) %hidden, i32 0, i32 0, i32 %axis
  %blocks = load i32, ptr addrspace(4) %field
  ret i32 %blocks
}

define linkonce_odr i32 @offload_rt.warp_size() #0 {
  %size = call i32 @llvm.amdgcn.wavefrontsize()
  ret i32 %size
}

define linkonce_odr i32 @offload_rt.lane_id() #0 {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  ret i32 %lane
}

define linkonce_odr ptr @offload_rt.shared_memory() #0 {
  ret ptr addrspacecast (ptr addrspace(3) @offload_rt_shared to ptr)
}

define linkonce_odr void @offload_rt.barrier() #1 {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

; Lanes are addressed in bytes.
define linkonce_odr i32 @offload_rt.shuffle(i32 %value, i32 %source) #1 {
  %address = shl i32 %source, 2
  %other = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %other
}

; In a warp of 32 the upper half is zero.
define linkonce_odr i64 @offload_rt.ballot(i1 zeroext %vote) #1 {
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
  ret i64 %mask
}

define linkonce_odr i32 @offload_rt.freeze(i32 %word) #0 {
  %frozen = freeze i32 %word
  ret i32 %frozen
}

define linkonce_odr float @offload_rt.exp2_f32(float %x) #0 {
  %result = call float @llvm.amdgcn.exp2.f32(float %x)
  ret float %result
}

define linkonce_odr float @offload_rt.recip_f32(float %x) #0 {
  %result = call float @llvm.amdgcn.rcp.f32(float %x)
  ret float %result
}

define linkonce_odr double @offload_rt.recip_f64(double %x) #0 {
  %result = call double @llvm.amdgcn.rcp.f64(double %x)
  ret double %result
}

define linkonce_odr float @offload_rt.log2_f32(float %x) #0 {
  %result = call float @llvm.amdgcn.log.f32(float %x)
  ret float %result
}

; The hardware takes an angle in turns, and before RDNA only up to 256 of them.
define internal float @turns(float %x) #0 {
  %all = fmul float %x, 0x3FC45F3060000000
  %part = call float @llvm.amdgcn.fract.f32(float %all)
  ret float %part
}

define linkonce_odr float @offload_rt.sin_f32(float %x) #0 {
  %turns = call float @turns(float %x)
  %result = call float @llvm.amdgcn.sin.f32(float %turns)
  ret float %result
}

define linkonce_odr float @offload_rt.cos_f32(float %x) #0 {
  %turns = call float @turns(float %x)
  %result = call float @llvm.amdgcn.cos.f32(float %turns)
  ret float %result
}

define linkonce_odr float @offload_rt.atomic_add_f32(ptr %place, float %value) #0 {
  %old = atomicrmw fadd ptr %place, float %value syncscope("agent") monotonic
  ret float %old
}

define linkonce_odr double @offload_rt.atomic_add_f64(ptr %place, double %value) #0 {
  %old = atomicrmw fadd ptr %place, double %value syncscope("agent") monotonic
  ret double %old
}

define internal void @store_three(ptr %place, i32 %x, i32 %y, i32 %z) #0 {
  %second = getelementptr i32, ptr %place, i32 1
  %third = getelementptr i32, ptr %place, i32 2
  store volatile i32 %x, ptr %place
  store volatile i32 %y, ptr %second
  store volatile i32 %z, ptr %third
  ret void
}

define linkonce_odr void @offload_rt.note_position(ptr %block, ptr %thread) #0 {
  %block_x = call i32 @llvm.amdgcn.workgroup.id.x()
  %block_y = call i32 @llvm.amdgcn.workgroup.id.y()
  %block_z = call i32 @llvm.amdgcn.workgroup.id.z()
  call void @store_three(ptr %block, i32 %block_x, i32 %block_y, i32 %block_z)
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  call void @store_three(ptr %thread, i32 %x, i32 %y, i32 %z)
  ret void
}

define linkonce_odr void @offload_rt.exit_thread() noreturn #1 {
  call void @llvm.amdgcn.endpgm()
  unreachable
}

; Only NVIDIA's assembler needs this.
define linkonce_odr void @offload_rt.keep_loop_rolled() #0 {
  ret void
}

define linkonce_odr i64 @offload_rt.opaque(i64 %value, i1 zeroext %is_uniform) #0 {
  %copy = call i64 asm "", "=v,0"(i64 %value) nounwind willreturn memory(none)
  %chosen = select i1 %is_uniform, i64 %value, i64 %copy
  ret i64 %chosen
}

attributes #0 = { alwaysinline nounwind }
attributes #1 = { alwaysinline nounwind convergent }
