; Reverses 64 floats through threadgroup memory, and multiplies them by a constant.
target triple = "air64_v27-apple-macosx15.0.0"

@_ZZ7reversePU9MTLdevicefjE4tile = internal addrspace(3) global [64 x float] undef, align 4

define void @reverse(ptr addrspace(1) noalias noundef %values, ptr addrspace(2) dereferenceable(4) %factor, <3 x i32> %id) #0 {
  %i = extractelement <3 x i32> %id, i64 0
  %wide = zext i32 %i to i64
  %own = getelementptr inbounds float, ptr addrspace(1) %values, i64 %wide
  %value = load float, ptr addrspace(1) %own, align 4, !noundef !{}
  %to = getelementptr inbounds [64 x float], ptr addrspace(3) @_ZZ7reversePU9MTLdevicefjE4tile, i64 0, i64 %wide
  store float %value, ptr addrspace(3) %to, align 4
  tail call void @air.wg.barrier(i32 2, i32 1)
  %mirror = xor i64 %wide, 63
  %from = getelementptr inbounds [64 x float], ptr addrspace(3) @_ZZ7reversePU9MTLdevicefjE4tile, i64 0, i64 %mirror
  %other = load float, ptr addrspace(3) %from, align 4
  %by = load float, ptr addrspace(2) %factor, align 4
  %result = fmul fast float %other, %by
  store float %result, ptr addrspace(1) %own, align 4
  ret void
}

declare void @air.wg.barrier(i32, i32) #0

attributes #0 = { convergent mustprogress nounwind }

!air.kernel = !{!0}
!0 = !{ptr @reverse, !{}, !{!1, !2, !3}}
!1 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.address_space", i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"values"}
!2 = !{i32 1, !"air.buffer", !"air.buffer_size", i32 4, !"air.location_index", i32 1, i32 1, !"air.read", !"air.address_space", i32 2, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"factor"}
!3 = !{i32 2, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint3", !"air.arg_name", !"id"}
