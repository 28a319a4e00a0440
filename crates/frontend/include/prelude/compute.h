// <metal_compute>: barriers.

namespace metal {
enum class mem_flags {
  mem_none = 0,
  mem_device = 1,
  mem_threadgroup = 2,
  mem_device_and_threadgroup = 3,
  mem_texture = 4,
  mem_threadgroup_imageblock = 8,
  mem_object_data = 16,
};

#define __ASSAY_FLAGS(op)                                                                                   \
  __ASSAY_CONSTEXPR mem_flags operator op(mem_flags a, mem_flags b) { return mem_flags(int(a) op int(b)); } \
  __ASSAY_CONSTEXPR mem_flags &operator op##=(mem_flags &a, mem_flags b) { return a = a op b; }
__ASSAY_FLAGS(|)
__ASSAY_FLAGS(&)
__ASSAY_FLAGS(^)
#undef __ASSAY_FLAGS

__ASSAY_INLINE void threadgroup_barrier(mem_flags flags) { __assay_threadgroup_barrier(uint(flags)); }
__ASSAY_INLINE void simdgroup_barrier(mem_flags flags) { __assay_simdgroup_barrier(uint(flags)); }
}
