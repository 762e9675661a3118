; Copies bytes one at a time. The code for `memcpy` would load many at once, and take their registers from the whole kernel.
define linkonce_odr void @offload_rt.copy_slowly(ptr %to, ptr %from, i64 %len) alwaysinline nounwind {
start:
  %end = trunc i64 %len to i32
  br label %test
test:
  %at = phi i32 [0, %start], [%next, %copy]
  %is_left = icmp ult i32 %at, %end
  br i1 %is_left, label %copy, label %done
copy:
  %source = getelementptr i8, ptr %from, i32 %at
  %byte = load i8, ptr %source
  %target = getelementptr i8, ptr %to, i32 %at
  store volatile i8 %byte, ptr %target
  %next = add nuw nsw i32 %at, 1
  br label %test, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
