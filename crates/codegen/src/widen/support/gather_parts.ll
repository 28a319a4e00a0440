  ; Vector units gather whole words only. Regions are padded to words, so these are readable.
  %word_offsets = and <32 x i32> %offsets, splat (i32 -4)
  %places = getelementptr i8, ptr %host, <32 x i32> %word_offsets
  %words = call <32 x i32> @llvm.masked.gather.v32i32.v32p0(<32 x ptr> align 4 %places, <32 x i1> %active, <32 x i32> zeroinitializer)
  %bytes = and <32 x i32> %offsets, splat (i32 3)
  %shifts = shl <32 x i32> %bytes, splat (i32 3)
  %shifted = lshr <32 x i32> %words, %shifts
  %parts = trunc <32 x i32> %shifted to <32 x i$BITS>
  ret <32 x i$BITS> %parts
