// Sampling: from a point and a sampler to weighted pixels, which are called taps here.

namespace metal {
enum class __shape { __line, __plane, __volume, __cube };

// A point on a cube: a face, and coordinates in [0, 1] on it.
struct __cube_point {
  uint face;
  float u, v;
};
__ASSAY_INLINE __cube_point __project_on_cube(float3 d) {
  float x = fabs(d.x), y = fabs(d.y), z = fabs(d.z);
  bool on_z = z >= fmax(x, y), on_y = !on_z & (y >= x), on_x = !on_z & !on_y;
  float major = select(select(d.x, d.y, on_y), d.z, on_z), side = copysign(1.0f, major);
  float u = select(d.x * select(side, 1.0f, on_y), -d.z * side, on_x), v = select(-d.y, d.z * side, on_y);
  return {uint(on_y * 2 + on_z * 4 + (major < 0.0f)), 0.5f * u / fabs(major) + 0.5f, 0.5f * v / fabs(major) + 0.5f};
}
__ASSAY_INLINE float3 __direction_of(__cube_point p) {
  float u = 2.0f * p.u - 1.0f, v = 2.0f * p.v - 1.0f, side = p.face & 1 ? -1.0f : 1.0f;
  bool on_x = p.face < 2, on_y = p.face / 2 == 1;
  return float3(select(u * select(side, 1.0f, on_y), side, on_x), select(-v, side, on_y),
                select(select(side, v * side, on_y), -u * side, on_x));
}

// Brings a pixel's number into [0, size) by an address mode, or notes which mode left it outside.
__ASSAY_INLINE uint __apply_address(float i, float size, address mode, address &outside) {
  if (mode == address::repeat) {
    i -= size * floor(i / size);
  } else if (mode == address::mirrored_repeat) {
    i -= 2.0f * size * floor(i / (2.0f * size));
    i = fmin(i, 2.0f * size - 1.0f - i);
  } else if (mode == address::__mirrored_clamp_to_edge) {
    i = fmax(i, -1.0f - i);
  }
  float inside = clamp(i, 0.0f, size - 1.0f);
  outside = (mode >= address::clamp_to_zero) & (inside != i) ? mode : outside;
  return int(inside);
}

// One call to sample or gather. Components of `point` and `offset` past the shape's are unused.
template <class W, __shape Shape, bool Compare> struct __lookup {
  static constexpr uint axes = Shape == __shape::__line ? 1 : Shape == __shape::__volume ? 3 : 2;

  __texture_handle texture;
  __texture_header header;
  sampler state;
  float3 point;
  uint slice;
  float reference;  // what a depth is compared with
  int3 offset = 0;
  // A kernel has no neighbouring fragments to take a level of detail from, so it starts at 0.
  float lod = 0.0f, lowest_lod = 0.0f;
  component gathered = component::x;

  __ASSAY_INLINE void set(level option) { lod = option.__value; }
  __ASSAY_INLINE void set(bias option) { lod = option.__value; }
  __ASSAY_INLINE void set(min_lod_clamp option) { lowest_lod = option.__value; }
  __ASSAY_INLINE void set(component option) { gathered = option; }
  __ASSAY_INLINE void set(int2 option) requires(Shape == __shape::__plane) { offset = int3(option, 0); }
  __ASSAY_INLINE void set(int3 option) requires(Shape == __shape::__volume) { offset = option; }
  __ASSAY_INLINE void set(gradient2d g) requires(Shape == __shape::__plane) {
    set_steps(float3(g.__dx, 0), float3(g.__dy, 0));
  }
  __ASSAY_INLINE void set(gradient3d g) requires(Shape == __shape::__volume) { set_steps(g.__dx, g.__dy); }
  // The gradients of the point's projection on its face.
  __ASSAY_INLINE void set(gradientcube g) requires(Shape == __shape::__cube) {
    float3 normal = __direction_of({__project_on_cube(point).face, 0.5f, 0.5f});
    float major = dot(point, normal);
    set_steps((g.__dx - point * (dot(g.__dx, normal) / major)) / (2.0f * major),
              (g.__dy - point * (dot(g.__dy, normal) / major)) / (2.0f * major));
  }
  __ASSAY_INLINE void set_steps(float3 dx, float3 dy) {
    const device __texture_level &base = texture->levels[0];
    float3 size(base.width, base.height, Shape == __shape::__cube ? base.width : base.images);
    lod = 0.5f * log2(fmax(length_squared(dx * size), length_squared(dy * size)));
  }

  // The number of the pixel on one `side` of a coordinate, or of the nearest, and its share.
  __ASSAY_INLINE float along(float coordinate, float size, int shift, bool linear, bool side, float &weight) const {
    float position = coordinate * (state.__get(__sampler_filters + 2, 1) ? 1.0f : size) - (linear ? 0.5f : 0.0f);
    float first = floor(position), past = position - first;
    weight *= select(1.0f, select(1.0f - past, past, side), linear);
    return first + (shift + side);
  }

  // Bit k of `corner` is the side along axis k.
  __ASSAY_INLINE vec<W, 4> tap(uint mip, bool linear, uint corner, float &weight) const {
    __texture_level sizes = texture->levels[mip];
    float width = sizes.width, height = sizes.height;
    address outside = address::clamp_to_edge;
    uint x, y = 0, z;
    if constexpr (Shape == __shape::__cube) {
      // Projecting the pixel's centre again carries a tap past an edge to the next face.
      __cube_point p = __project_on_cube(point);
      p.u = (along(p.u, width, 0, linear, corner & 1, weight) + 0.5f) / width;
      p.v = (along(p.v, width, 0, linear, corner & 2, weight) + 0.5f) / width;
      p = __project_on_cube(__direction_of(p));
      x = clamp(p.u * width, 0.0f, width - 1.0f);
      y = clamp(p.v * width, 0.0f, width - 1.0f);
      z = min(slice, sizes.images / 6 - 1) * 6 + p.face;
    } else {
#define __ASSAY_AXIS(k, size, bit, field)                                                 \
  k = __apply_address(along(point.k, size, offset.k, linear, corner & bit, weight), size, \
                      address(state.__get(field)), outside);
      __ASSAY_AXIS(x, width, 1, __sampler_s_address)
      if constexpr (axes > 1) { __ASSAY_AXIS(y, height, 2, __sampler_t_address) }
      if constexpr (axes > 2) { __ASSAY_AXIS(z, sizes.images, 4, __sampler_r_address) }
      else z = min(slice, sizes.images - 1);
#undef __ASSAY_AXIS
    }

    __pixel pixel = __find_pixel(header, sizes, x, y, z);
    pixel.exists = outside == address::clamp_to_edge;
    vec<W, 4> color = __read_pixel<W>(pixel);
    if (outside == address::clamp_to_border) {
      border_color border = border_color(state.__get(__sampler_border));
      color.x = color.y = color.z = border == border_color::opaque_white;
      color.w = border != border_color::transparent_black;
    }
    if constexpr (Compare) {
      uint relation = (reference < color.x) | (reference == color.x) << 1 | (reference > color.x) << 2;
      color.x = (state.__get(__sampler_compare) & relation) != 0;
    }
    return color;
  }

  __ASSAY_INLINE vec<W, 4> sample() const {
    float low = __ASSAY_BITS(half, ushort(state.__get(__sampler_lod_min, 16)));
    float high = __ASSAY_BITS(half, ushort(state.__get(__sampler_lod_max, 16)));
    float wanted = clamp(fmax(lod, lowest_lod), low, high);
    mip_filter between = mip_filter(state.__get(__sampler_mip_filter));
    float exact = between == mip_filter::none ? 0.0f : clamp(wanted, 0.0f, float(header.level_count - 1));
    float nearest = ceil(exact - 0.5f);
    if constexpr (__is_same(W, float)) {
      bool linear = state.__get(__sampler_filters + (wanted > 0.0f), 1);
      __check_use(header.channels, __assay_filtered_use, linear);
      exact = between == mip_filter::linear ? exact : nearest;
      float first = floor(exact), blend = exact - first;
      uint corners = linear ? 1 << axes : 1, taps = corners << (blend > 0.0f);
      reduction reduce = reduction(state.__get(__sampler_reduction));
      // The minimum and the maximum pass over a NaN.
      float4 sum = reduce == reduction::weighted_average ? -0.0f : __builtin_nanf("");
#pragma nounroll
      for (uint i = 0; i < taps; ++i) {
        bool second = i >= corners;
        float weight = select(1.0f - blend, blend, second);
        float4 color = tap(int(first) + second, linear, i & (corners - 1), weight);
        // An infinite pixel that has no share must not make the sum NaN.
        if (weight == 0.0f) continue;
        if (reduce == reduction::weighted_average) sum += color * weight;
        else sum = reduce == reduction::minimum ? fmin(sum, color) : fmax(sum, color);
      }
      return sum;
    } else {
      // Integers are not filtered.
      float weight = 1.0f;
      return tap(int(nearest), false, 0, weight);
    }
  }

  // The four taps of linear filtering, anticlockwise from the lower left.
  __ASSAY_INLINE vec<W, 4> gather() const {
    vec<W, 4> four = 0;
#pragma nounroll
    for (uint i = 0; i < 4; ++i) {
      float weight = 1.0f;
      vec<W, 4> color = tap(0, true, i ^ i >> 1 ^ 2, weight);
      bool odd = uint(gathered) & 1, late = uint(gathered) & 2;
      __shift_in(four, select(select(color.x, color.y, odd), select(color.z, color.w, odd), late));
    }
    return four;
  }
};
}
