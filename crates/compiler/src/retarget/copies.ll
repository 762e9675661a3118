; `memcpy` and `memset` in words of WIDTH bytes, and then in bytes for what is left.

define linkonce_odr void @offload_rt.memcpy.WIDTH(ptr %to, ptr %from, i64 %len) alwaysinline nounwind {
start:
  %whole = and i64 %len, -WIDTH
  br label %words
words:
  %at = phi i64 [0, %start], [%next, %word]
  %has_word = icmp ult i64 %at, %whole
  br i1 %has_word, label %word, label %bytes
word:
  %source = getelementptr inbounds i8, ptr %from, i64 %at
  %target = getelementptr inbounds i8, ptr %to, i64 %at
  %value = load WORD, ptr %source, align WIDTH
  store WORD %value, ptr %target, align WIDTH
  %next = add nuw i64 %at, WIDTH
  br label %words
bytes:
  %byte_at = phi i64 [%whole, %words], [%next_byte, %byte]
  %has_byte = icmp ne i64 %byte_at, %len
  br i1 %has_byte, label %byte, label %done
byte:
  %byte_source = getelementptr inbounds i8, ptr %from, i64 %byte_at
  %byte_target = getelementptr inbounds i8, ptr %to, i64 %byte_at
  %byte_value = load i8, ptr %byte_source
  store i8 %byte_value, ptr %byte_target
  %next_byte = add nuw i64 %byte_at, 1
  br label %bytes
done:
  ret void
}

define linkonce_odr void @offload_rt.memset.WIDTH(ptr %to, i8 %filler, i64 %len) alwaysinline nounwind {
start:
  %whole = and i64 %len, -WIDTH
  %first = insertelement <WIDTH x i8> poison, i8 %filler, i32 0
  %all = shufflevector <WIDTH x i8> %first, <WIDTH x i8> poison, <WIDTH x i32> zeroinitializer
  %value = bitcast <WIDTH x i8> %all to WORD
  br label %words
words:
  %at = phi i64 [0, %start], [%next, %word]
  %has_word = icmp ult i64 %at, %whole
  br i1 %has_word, label %word, label %bytes
word:
  %target = getelementptr inbounds i8, ptr %to, i64 %at
  store WORD %value, ptr %target, align WIDTH
  %next = add nuw i64 %at, WIDTH
  br label %words
bytes:
  %byte_at = phi i64 [%whole, %words], [%next_byte, %byte]
  %has_byte = icmp ne i64 %byte_at, %len
  br i1 %has_byte, label %byte, label %done
byte:
  %byte_target = getelementptr inbounds i8, ptr %to, i64 %byte_at
  store i8 %filler, ptr %byte_target
  %next_byte = add nuw i64 %byte_at, 1
  br label %bytes
done:
  ret void
}
