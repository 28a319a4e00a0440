  %places = getelementptr i8, ptr %host, <32 x i32> %offsets
  %words = call <32 x i32> @llvm.masked.gather.v32i32.v32p0(<32 x ptr> align 4 %places, <32 x i1> %active, <32 x i32> zeroinitializer)
  ret <32 x i32> %words
