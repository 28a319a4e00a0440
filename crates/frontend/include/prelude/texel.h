// Reading and writing one pixel. The format is data in the descriptor and the same in every lane,
// so branches on it are cheap. Loops stay rolled, as each texture call inlines all of this.

namespace metal {
typedef const device __texture_descriptor *__texture_handle;

// Channels are converted in 32 bits: to float for float and half textures, otherwise to int or uint.
template <class T> using __wide = conditional_t<__is_floating_point(T), float, conditional_t<__is_signed(T), int, uint>>;

// The pixel at column x, row y of image z, if there is one.
struct __pixel {
  device uchar *address;
  bool exists;
};
__ASSAY_INLINE __pixel __find_pixel(__texture_handle texture, uint x, uint y, uint z, uint lod) {
  bool has_level = lod < texture->level_count;
  const device __texture_level &level = texture->levels[lod * has_level];
  ulong offset = level.offset + z * level.bytes_per_image + (ulong(y) * level.bytes_per_row + x * texture->bytes_per_pixel);
  return {texture->texels + offset, bool(has_level & (x < level.width) & (y < level.height) & (z < level.images))};
}

template <class W> __ASSAY_INLINE W __decode_channel(uint word, uint bits, __channel_encoding encoding) {
  if (encoding <= __channel_one) return encoding == __channel_one;
  if constexpr (__is_same(W, float)) {
    if (encoding == __channel_unorm) return __from_unorm(word, bits);
    if (encoding == __channel_snorm) return __from_snorm(word, bits);
    if (encoding == __channel_srgb) return __from_srgb(word, bits);
    if (bits == 32) return __ASSAY_BITS(float, word);
    // The smaller floats are a half without its sign and its last bits.
    return __ASSAY_BITS(half, ushort((word & __field_mask(bits)) << (15 - min(bits, 15u))));
  } else {
    if (encoding == __channel_sint) return __signed_field(word, bits);
    return word & __field_mask(bits);
  }
}

// An unsigned float of 11 or 10 bits, rounded to nearest even. What is too large becomes the largest.
__ASSAY_INLINE uint __to_small_float(float x, uint bits) {
  uint dropped = 28 - bits, infinity = 31 << (bits - 5);
  // Scaled to this format's exponent bias, a float's bits are this format's with more at the end.
  uint wide = __ASSAY_BITS(uint, __builtin_fabsf(__builtin_fmaxf(x, 0.0f)) * 0x1p-112f);
  uint finite = min((wide + (1 << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped, infinity - 1);
  return x < __builtin_inff() ? finite : infinity + (x != x);
}

template <class W> __ASSAY_INLINE uint __encode_channel(W value, uint bits, __channel_encoding encoding) {
  if (encoding <= __channel_one) return 0;
  if constexpr (__is_same(W, float)) {
    if (encoding == __channel_unorm) return __to_unorm(value, bits);
    if (encoding == __channel_snorm) return __to_snorm(value, bits);
    if (encoding == __channel_srgb) return __to_srgb(value, bits);
    if (bits == 32) return __ASSAY_BITS(uint, value);
    if (bits == 16) return __ASSAY_BITS(ushort, half(value));
    return __to_small_float(value, bits);
  } else if constexpr (__is_signed(W)) {
    int largest = __field_mask(bits - 1);
    return clamp(value, -largest - 1, largest) & __field_mask(bits);
  } else {
    return min(value, __field_mask(bits));
  }
}

// Indexing by a variable would keep a vector in memory, so the loops below turn it instead.
template <class W> __ASSAY_INLINE void __shift_in(vec<W, 4> &v, W last) {
  v.x = v.y;
  v.y = v.z;
  v.z = v.w;
  v.w = last;
}

template <class W> __ASSAY_INLINE W __component_at(vec<W, 4> v, uint i) {
  return select(select(v.x, v.y, bool(i & 1)), select(v.z, v.w, bool(i & 1)), bool(i & 2));
}

// A pixel that does not exist reads as if its bytes were zero.
template <class W> __ASSAY_INLINE vec<W, 4> __read_pixel(__texture_handle texture, __pixel pixel) {
  uint size = texture->bytes_per_pixel;
  uint4 words = 0;
  if (pixel.exists) {
    const device uint *source = (const device uint *)pixel.address;
    if (size == 1) words.x = *pixel.address;
    else if (size == 2) words.x = *(const device ushort *)pixel.address;
    else words.x = source[0];
    if (size >= 8) words.y = source[1];
    if (size == 16) {
      words.z = source[2];
      words.w = source[3];
    }
  }
  vec<W, 4> color = 0;
#pragma nounroll
  for (uint i = 0; i < 4; ++i) {
    const device __texture_channel &channel = texture->channels[i];
    uint first = channel.first_bit, word = __component_at(words, first / 32) >> first % 32;
    __shift_in(color, __decode_channel<W>(word, channel.bit_count, channel.encoding));
  }
  return color;
}

template <class W> __ASSAY_INLINE void __write_pixel(__texture_handle texture, __pixel pixel, vec<W, 4> color) {
  if (!pixel.exists) return;
  uint4 words = 0;
#pragma nounroll
  for (uint i = 0; i < 4; ++i) {
    const device __texture_channel &channel = texture->channels[i];
    uint first = channel.first_bit, field = __encode_channel(color.x, channel.bit_count, channel.encoding) << first % 32;
    __shift_in(color, color.x);
    words.x |= field & -uint(first / 32 == 0);
    words.y |= field & -uint(first / 32 == 1);
    words.z |= field & -uint(first / 32 == 2);
    words.w |= field & -uint(first / 32 == 3);
  }
  uint size = texture->bytes_per_pixel;
  device uint *target = (device uint *)pixel.address;
  if (size == 1) *pixel.address = words.x;
  else if (size == 2) *(device ushort *)pixel.address = words.x;
  else target[0] = words.x;
  if (size >= 8) target[1] = words.y;
  if (size == 16) {
    target[2] = words.z;
    target[3] = words.w;
  }
}
}
