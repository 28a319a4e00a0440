// Samplers, and the options of a call to sample. texture_layout.h gives the state's bits.

namespace metal {
enum class coord { normalized, pixel };
#define __ASSAY_ADDRESS_MODES \
  { clamp_to_edge, __mirrored_clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border }
enum class address __ASSAY_ADDRESS_MODES;
enum class s_address __ASSAY_ADDRESS_MODES;
enum class t_address __ASSAY_ADDRESS_MODES;
enum class r_address __ASSAY_ADDRESS_MODES;
#undef __ASSAY_ADDRESS_MODES
enum class filter { nearest, linear };
enum class mag_filter { nearest, linear };
enum class min_filter { nearest, linear };
enum class mip_filter { none, nearest, linear };
enum class reduction { weighted_average, minimum, maximum };
enum class border_color { transparent_black, opaque_black, opaque_white };
// A bit each for less, equal and greater.
enum class compare_func { never, less, equal, less_equal, greater, not_equal, greater_equal, always, none = never };

struct lod_clamp {
  float __low, __high;
  __ASSAY_CONSTEXPR lod_clamp(float low, float high) : __low(low), __high(high) {}
};
// Sampling is always isotropic.
struct max_anisotropy {
  __ASSAY_CONSTEXPR max_anisotropy(int) {}
};

template <class T> concept __sampler_option = __is_enum(T) || __is_same(T, lod_clamp) || __is_same(T, max_anisotropy);

template <class T> __ASSAY_CONSTEXPR bool __is_pixel(T option) {
  if constexpr (__is_same(T, coord)) return option == coord::pixel;
  else return false;
}
template <class T> __ASSAY_CONSTEXPR bool __repeats(T option) {
  if constexpr (requires { T::repeat; }) return option == T::repeat || option == T::mirrored_repeat;
  else return false;
}

struct sampler {
  ulong __state;

  // The defaults are all zeros, but for the upper limit of the level of detail.
  __ASSAY_CONSTEXPR sampler() : __state(0x7bfful << __sampler_lod_max) {}
  template <__sampler_option... Option>
  __ASSAY_CONSTEXPR sampler(Option... options)
  __ASSAY_FORBID((__is_pixel(options) || ...) && (__repeats(options) || ...),
                 "does not repeat pixel coordinates: clamp them, or use 'coord::normalized'")
      : sampler() { (__set(options), ...); }

  __ASSAY_CONSTEXPR uint __get(uint first, uint bits = 4) const { return __state >> first & ((1 << bits) - 1); }
  __ASSAY_CONSTEXPR void __put(uint first, uint bits, ulong value) {
    __state = (__state & ~(((1ul << bits) - 1) << first)) | value << first;
  }

  __ASSAY_CONSTEXPR void __set(address mode) { __put(__sampler_s_address, 12, uint(mode) * 0x111); }
  __ASSAY_CONSTEXPR void __set(s_address mode) { __put(__sampler_s_address, 4, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(t_address mode) { __put(__sampler_t_address, 4, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(r_address mode) { __put(__sampler_r_address, 4, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(filter mode) { __put(__sampler_filters, 2, uint(mode) * 3); }
  __ASSAY_CONSTEXPR void __set(mag_filter mode) { __put(__sampler_filters, 1, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(min_filter mode) { __put(__sampler_filters + 1, 1, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(coord mode) { __put(__sampler_filters + 2, 1, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(mip_filter mode) { __put(__sampler_mip_filter, 4, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(compare_func function) { __put(__sampler_compare, 4, uint(function)); }
  __ASSAY_CONSTEXPR void __set(border_color color) { __put(__sampler_border, 4, uint(color)); }
  __ASSAY_CONSTEXPR void __set(reduction mode) { __put(__sampler_reduction, 4, uint(mode)); }
  __ASSAY_CONSTEXPR void __set(max_anisotropy) {}
  __ASSAY_CONSTEXPR void __set(lod_clamp range) {
    __put(__sampler_lod_min, 16, __ASSAY_BITS(ushort, half(range.__low)));
    __put(__sampler_lod_max, 16, __ASSAY_BITS(ushort, half(range.__high)));
  }
};

enum class component { x, y, z, w };

#define __ASSAY_LOD_OPTION(name)                             \
  struct name {                                              \
    float __value;                                           \
    __ASSAY_CONSTEXPR explicit name(float v) : __value(v) {} \
  };
__ASSAY_LOD_OPTION(level)
__ASSAY_LOD_OPTION(bias)
__ASSAY_LOD_OPTION(min_lod_clamp)
#undef __ASSAY_LOD_OPTION

template <int N, bool Cube> struct __gradient {
  vec<float, N> __dx, __dy;
  __ASSAY_CONSTEXPR __gradient(vec<float, N> dx, vec<float, N> dy) : __dx(dx), __dy(dy) {}
};
typedef __gradient<2, false> gradient2d;
typedef __gradient<3, false> gradient3d;
typedef __gradient<3, true> gradientcube;
}
