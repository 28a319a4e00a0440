; Adds a write of %size bytes by each active lane, all between %from and %to, to a region's totals.
define internal void $NAME(ptr %region, i64 %from, i64 %to, i32 %mask, i64 %size) alwaysinline nounwind {
  %from.place = getelementptr i8, ptr %region, i64 $FROM
  %from.old = load i64, ptr %from.place
  %from.new = call i64 @llvm.umin.i64(i64 %from.old, i64 %from)
  store i64 %from.new, ptr %from.place
  %to.place = getelementptr i8, ptr %region, i64 $TO
  %to.old = load i64, ptr %to.place
  %to.new = call i64 @llvm.umax.i64(i64 %to.old, i64 %to)
  store i64 %to.new, ptr %to.place
  %lanes = call i32 @llvm.ctpop.i32(i32 %mask)
  %lanes.wide = zext i32 %lanes to i64
  %bytes = mul i64 %lanes.wide, %size
  %bytes.place = getelementptr i8, ptr %region, i64 $BYTES
  %bytes.old = load i64, ptr %bytes.place
  %bytes.new = add i64 %bytes.old, %bytes
  store i64 %bytes.new, ptr %bytes.place
  ret void
}
