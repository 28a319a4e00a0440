// Metal 4.1's `interleave` and `deinterleave`.

namespace metal {
// Each step halves the length of the runs of bits that are still together.
__ASSAY_INLINE ulong __spread_bits(ulong x) {
  x = (x | x << 16) & 0x0000ffff0000ffff;
  x = (x | x << 8) & 0x00ff00ff00ff00ff;
  x = (x | x << 4) & 0x0f0f0f0f0f0f0f0f;
  x = (x | x << 2) & 0x3333333333333333;
  return (x | x << 1) & 0x5555555555555555;
}
__ASSAY_INLINE uint __even_bits(ulong x) {
  x &= 0x5555555555555555;
  x = (x | x >> 1) & 0x3333333333333333;
  x = (x | x >> 2) & 0x0f0f0f0f0f0f0f0f;
  x = (x | x >> 4) & 0x00ff00ff00ff00ff;
  x = (x | x >> 8) & 0x0000ffff0000ffff;
  return x | x >> 16;
}

#define __ASSAY_INTERLEAVE(Wide, Narrow)                                                                            \
  __ASSAY_INLINE Wide interleave(Narrow even, Narrow odd) { return __spread_bits(even) | __spread_bits(odd) << 1; } \
  __ASSAY_INLINE Wide interleave(vec<Narrow, 2> v) { return interleave(v.x, v.y); }                                 \
  __ASSAY_INLINE vec<Narrow, 2> deinterleave(Wide x) { return {Narrow(__even_bits(x)), Narrow(__even_bits(x >> 1))}; }
__ASSAY_INTERLEAVE(ushort, uchar)
__ASSAY_INTERLEAVE(uint, ushort)
__ASSAY_INTERLEAVE(ulong, uint)
#undef __ASSAY_INTERLEAVE
}
