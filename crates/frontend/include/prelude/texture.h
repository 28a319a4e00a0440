// <metal_texture>: the texture types. They differ in their shape, in whether they are arrays, and
// in whether a pixel is a colour or a depth.

namespace metal {
enum class access { sample, read, write, read_write };
// The token rewrite tells the checks which textures are coherent.
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

// Integer coordinates, given as uint or ushort.
template <int N> struct __coordinates {
  uint x, y = 0, z = 0;
  __ASSAY_INLINE __coordinates(uint all) : x(all), y(N > 1 ? all : 0), z(N > 2 ? all : 0) {}
  __ASSAY_INLINE __coordinates(uint x, uint y) requires(N == 2) : x(x), y(y) {}
  __ASSAY_INLINE __coordinates(uint x, uint y, uint z) requires(N == 3) : x(x), y(y), z(z) {}
  template <class V> requires(N > 1 && __width<V> == N && __is_unsigned(make_scalar_t<V>))
  __ASSAY_INLINE __coordinates(V v) : x(v.x), y(v.y) {
    if constexpr (N > 2) z = v.z;
  }
};

__ASSAY_INLINE uint __image(uint z) { return z; }
__ASSAY_INLINE uint __image(uint, uint slice) { return slice; }
__ASSAY_INLINE uint __image(uint, uint face, uint slice) { return slice * 6 + face; }

// What needs no sampler. Pixel is vec<T, 4>, or T for a depth. After its N coordinates a pixel is
// named by an Index each for its face and its slice, if it has them.
template <class Pixel, access A, int N, bool Cube, class... Index> struct __texture {
  typedef make_scalar_t<Pixel> __T;
  typedef __wide<__T> __W;
  typedef __coordinates<N> __At;

  __texture_handle __handle = nullptr;

  static __ASSAY_INLINE Pixel __narrow(vec<__W, 4> color) {
    if constexpr (__vector<Pixel>) return Pixel(color);
    else return color.x;
  }
  __ASSAY_INLINE __pixel __find(__At at, Index... index, uint lod) const {
    __texture_header header = __handle->header;
    bool has_level = (lod == 0) | (lod < header.level_count);
    __texture_level level = __handle->levels[lod * has_level];
    __pixel pixel = __find_pixel(header, level, at.x, at.y, __image(at.z, index...));
    pixel.exists &= has_level;
    return pixel;
  }
  __ASSAY_INLINE const device __texture_level &__level(uint lod) const {
    return __handle->levels[min(lod, get_num_mip_levels() - 1)];
  }

  __ASSAY_INLINE Pixel read(__At at, Index... index, uint lod = 0) const requires(A != access::write) {
    return __narrow(__read_pixel<__W>(__find(at, index..., lod)));
  }
  __ASSAY_INLINE void write(Pixel color, __At at, Index... index, uint lod = 0) const requires(A >= access::write) {
    __write_pixel(__find(at, index..., lod), vec<__W, 4>(color));
  }
  __ASSAY_INLINE void fence() const requires(A == access::read_write) {
    __assay_texture_fence(__handle->header.texels);
  }

  __ASSAY_INLINE uint get_width(uint lod = 0) const { return __level(lod).width; }
  __ASSAY_INLINE uint get_height(uint lod = 0) const requires(N > 1) { return __level(lod).height; }
  __ASSAY_INLINE uint get_depth(uint lod = 0) const requires(N > 2) { return __level(lod).images; }
  __ASSAY_INLINE uint get_num_mip_levels() const { return __handle->header.level_count; }

  // Atomics work on the formats with one 32-bit channel; min and max also on 64 bits as a ulong.
  static constexpr bool __has_atomics = A == access::read_write && __atomic_integer<__T>;
  __ASSAY_INLINE __pixel __find_atomic(__At at, Index... index) const {
    __pixel pixel = __find(at, index..., 0);
    __assay_needs(Cube ? __assay_cube_atomics : __assay_texture_atomics, true);
    if constexpr (sizeof(__T) == 4) {
      __check_use(pixel.channels, __assay_atomic_use, true);
      pixel.exists &= pixel.size >= 4;
    }
    return pixel;
  }
  template <__assay_op Op> __ASSAY_INLINE Pixel __modify(__pixel pixel, __T operand) const {
    __T before = 0;
    if (pixel.exists) before = __atomic<Op>(pixel.address, operand);
    return Pixel(before, 0, 0, 1);
  }
#define __ASSAY_MODIFY(name, op, operand)                                                                 \
  __ASSAY_INLINE Pixel atomic_##name(__At at, Index... index, Pixel color) const requires __has_atomics { \
    return __modify<(op)>(__find_atomic(at, index...), operand);                                              \
  }
  __ASSAY_MODIFY(exchange, __assay_exchange, color.x)
  __ASSAY_MODIFY(fetch_add, __assay_add, color.x)
  __ASSAY_MODIFY(fetch_sub, __assay_add, __negated(color.x))
  __ASSAY_MODIFY(fetch_and, __assay_and, color.x)
  __ASSAY_MODIFY(fetch_or, __assay_or, color.x)
  __ASSAY_MODIFY(fetch_xor, __assay_xor, color.x)
  __ASSAY_MODIFY(fetch_min, __is_signed(__T) ? __assay_smin : __assay_umin, color.x)
  __ASSAY_MODIFY(fetch_max, __is_signed(__T) ? __assay_smax : __assay_umax, color.x)
#undef __ASSAY_MODIFY
  __ASSAY_INLINE Pixel atomic_load(__At at, Index... index) const requires __has_atomics {
    return __modify<__assay_load>(__find_atomic(at, index...), 0);
  }
  __ASSAY_INLINE void atomic_store(Pixel color, __At at, Index... index) const requires __has_atomics {
    __modify<__assay_store>(__find_atomic(at, index...), color.x);
  }
  __ASSAY_INLINE bool atomic_compare_exchange_weak(__At at, Index... index, Pixel *expected, Pixel desired) const
    requires __has_atomics {
    __pixel pixel = __find_atomic(at, index...);
    if (pixel.exists) return __compare_exchange(pixel.address, &expected->x, desired.x);
    bool matches = expected->x == 0;
    expected->x = 0;
    return matches;
  }
#define __ASSAY_64_BIT(name)                                                     \
  __ASSAY_INLINE void atomic_##name(__At at, Index... index, Pixel color) const  \
    requires(A == access::read_write && __is_same(__T, ulong)) {                 \
    __pixel pixel = __find_atomic(at, index...);                                     \
    if (pixel.exists) __assay_atomic64(__assay_u##name, pixel.address, color.x); \
  }
  __ASSAY_64_BIT(min)
  __ASSAY_64_BIT(max)
#undef __ASSAY_64_BIT
};

template <class Pixel, access A, __shape Shape, class... Slice>
using __texture_of = conditional_t<Shape == __shape::__cube, __texture<Pixel, A, 2, true, uint, Slice...>,
                                   __texture<Pixel, A, int(Shape) + 1, false, Slice...>>;

// Slice is one uint for an array, and otherwise empty. The options are those that __lookup can set.
template <class Pixel, access A, __shape Shape, class... Slice>
struct __sampled_texture : __texture_of<Pixel, A, Shape, Slice...> {
  typedef make_scalar_t<Pixel> __T;
  typedef conditional_t<Shape == __shape::__line, float, vec<float, Shape == __shape::__plane ? 2 : 3>> __Point;
  typedef vec<int, Shape == __shape::__volume ? 3 : 2> __Offset;
  static constexpr bool __samples = A == access::sample, __compares = __samples && !__vector<Pixel>;
  static constexpr bool __is_flat = Shape == __shape::__plane || Shape == __shape::__cube;

  template <bool Compare, class... Option>
  __ASSAY_INLINE auto __look_up(sampler s, __Point point, Slice... slice, float reference, Option... options) const {
    __assay_needs(__assay_border_colors, (s.__get(__sampler_s_address) == uint(address::clamp_to_border)) |
                                             (s.__get(__sampler_t_address) == uint(address::clamp_to_border)) |
                                             (s.__get(__sampler_r_address) == uint(address::clamp_to_border)));
    float3 wide;
    if constexpr (Shape == __shape::__plane) wide = float3(point, 0.0f);
    else wide = point;
    __lookup<__wide<__T>, Shape, Compare> lookup{
        this->__handle, this->__handle->header, s, wide, (slice + ... + 0u), reference};
    (lookup.set(options), ...);
    return lookup;
  }

  template <class... Option> requires __samples
  __ASSAY_INLINE Pixel sample(sampler s, __Point point, Slice... slice, Option... options) const {
    return this->__narrow(__look_up<false>(s, point, slice..., 0.0f, options...).sample());
  }
  template <class... Option> requires __compares
  __ASSAY_INLINE Pixel sample_compare(sampler s, __Point point, Slice... slice, float reference,
                                      Option... options) const {
    return __look_up<true>(s, point, slice..., reference, options...).sample().x;
  }
  template <class... Option> requires(__samples && __is_flat)
  __ASSAY_INLINE vec<__T, 4> gather(sampler s, __Point point, Slice... slice, Option... options) const {
    return vec<__T, 4>(__look_up<false>(s, point, slice..., 0.0f, options...).gather());
  }
  template <class... Option> requires __compares
  __ASSAY_INLINE vec<__T, 4> gather_compare(sampler s, __Point point, Slice... slice, float reference,
                                            Option... options) const {
    return vec<__T, 4>(__look_up<true>(s, point, slice..., reference, options...).gather());
  }

  // A braced offset has no type to deduce.
#define __ASSAY_NEAR(offset)                                                                       \
  __ASSAY_FORBID(any(offset < -8) || any(offset > 7), "allows only offsets from -8 to 7: add the " \
                                                      "rest to the coordinates")
  __ASSAY_INLINE Pixel sample(sampler s, __Point point, Slice... slice, __Offset offset) const requires __samples
  __ASSAY_NEAR(offset) {
    return sample<__Offset>(s, point, slice..., offset);
  }
  template <class Option> requires __samples
  __ASSAY_INLINE Pixel sample(sampler s, __Point point, Slice... slice, Option option, __Offset offset) const
  __ASSAY_NEAR(offset) {
    return this->__narrow(__look_up<false>(s, point, slice..., 0.0f, option, offset).sample());
  }
  __ASSAY_INLINE vec<__T, 4> gather(sampler s, __Point point, Slice... slice, int2 offset,
                                    component c = component::x) const requires __samples __ASSAY_NEAR(offset) {
    return gather<int2, component>(s, point, slice..., offset, c);
  }
#undef __ASSAY_NEAR

  // Only for fragment functions: see graphics.h.
  float calculate_clamped_lod(sampler, __Point) const;
  float calculate_unclamped_lod(sampler, __Point) const;

  __ASSAY_INLINE uint get_array_size() const requires(sizeof...(Slice) > 0) {
    return this->__level(0).images / (Shape == __shape::__cube ? 6 : 1);
  }
};

template <class Pixel, access A, int N, bool Cube, class... Index>
__ASSAY_INLINE bool is_null_texture(__texture<Pixel, A, N, Cube, Index...> texture) { return texture.__handle == nullptr; }

#define __ASSAY_TEXTURE(name, Pixel, shape, ...)                                                 \
  template <class T, access A = access::sample, memory_coherence = memory_coherence_threadgroup> \
  struct name : __sampled_texture<Pixel, A, __shape::shape __VA_OPT__(,) __VA_ARGS__> {};
template <class T> using __color = vec<T, 4>;
__ASSAY_TEXTURE(texture1d, __color<T>, __line)
__ASSAY_TEXTURE(texture1d_array, __color<T>, __line, uint)
__ASSAY_TEXTURE(texture2d, __color<T>, __plane)
__ASSAY_TEXTURE(texture2d_array, __color<T>, __plane, uint)
__ASSAY_TEXTURE(texture3d, __color<T>, __volume)
__ASSAY_TEXTURE(texturecube, __color<T>, __cube)
__ASSAY_TEXTURE(texturecube_array, __color<T>, __cube, uint)
__ASSAY_TEXTURE(depth2d, T, __plane)
__ASSAY_TEXTURE(depth2d_array, T, __plane, uint)
__ASSAY_TEXTURE(depthcube, T, __cube)
__ASSAY_TEXTURE(depthcube_array, T, __cube, uint)
#undef __ASSAY_TEXTURE
template <class T, access A = access::read, memory_coherence = memory_coherence_threadgroup>
struct texture_buffer : __texture<__color<T>, A, 1, false> {};
}
