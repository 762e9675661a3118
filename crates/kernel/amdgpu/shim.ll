; What Rust cannot say for AMD GPUs: a variable in LDS, and fences that reach only the workgroup.
;
; shim.bc beside this file is linked into every AMD image. Any LLVM reads bitcode from an older one, so it is made with
; an old assembler: llvm-as-14 shim.ll

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@offload_rt_shared = external hidden addrspace(3) global [0 x i8], align 16

define hidden i8* @offload_rt_shared_memory() alwaysinline nounwind {
  ret i8* addrspacecast (i8 addrspace(3)* bitcast ([0 x i8] addrspace(3)* @offload_rt_shared to i8 addrspace(3)*) to i8*)
}

define hidden void @offload_rt_release_workgroup() alwaysinline nounwind {
  fence syncscope("workgroup") release
  ret void
}

define hidden void @offload_rt_acquire_workgroup() alwaysinline nounwind {
  fence syncscope("workgroup") acquire
  ret void
}
