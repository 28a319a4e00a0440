// Reading and writing one pixel. The format is data in the descriptor and the same in every lane,
// so branches on it are cheap. Each texture call inlines all of this, and the time to compile that
// follows the number of accesses: so loops stay rolled, and the descriptor's parts are copied whole.

namespace metal {
typedef const device __texture_descriptor *__texture_handle;

// Channels are converted in 32 bits: to float for float and half textures, otherwise to int or uint.
template <class T>
using __wide = conditional_t<__is_floating_point(T), float, conditional_t<__is_signed(T), int, uint>>;

struct __pixel {
  device uchar *address;
  bool exists;
  uint size;
  uint4 channels;
};

__ASSAY_INLINE void __check_use(uint4 channels, __assay_texture_use use, bool is_used) {
  __assay_invalid_texture(use, is_used & (channels.x >> (24 + use) & 1), channels.y >> 24);
}

// The pixel at column x, row y of image z.
__ASSAY_INLINE __pixel __find_pixel(const __texture_header &header, const __texture_level &level,
                                    uint x, uint y, uint z) {
  ulong offset = level.offset + z * level.bytes_per_image;
  offset += ulong(y) * level.bytes_per_row + x * header.bytes_per_pixel;
  bool exists = (x < level.width) & (y < level.height) & (z < level.images);
  return {header.texels + offset, exists, header.bytes_per_pixel, header.channels};
}

template <class W> __ASSAY_INLINE W __decode_channel(uint word, uint bits, __channel_encoding encoding) {
  if (encoding <= __channel_one) return encoding == __channel_one;
  if constexpr (__is_same(W, float)) {
    if (encoding == __channel_snorm) return __from_snorm(word, bits);
    if (encoding != __channel_float) {
      float stored = __from_unorm(word, bits);
      return encoding == __channel_srgb ? __from_srgb(stored) : stored;
    }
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
  float size = __builtin_fabsf(__builtin_fmaxf(x, 0.0f));
  // With this format's exponent bias, a float's bits are this format's with more at the end.
  uint wide = __ASSAY_BITS(uint, size) - (112 << 23);
  uint normal = min((wide + (1 << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped, infinity - 1);
  uint finite = select(normal, uint(__builtin_rintf(size * (1 << (bits + 9)))), size < 0x1p-14f);
  return select(infinity + (x != x), finite, x < __builtin_inff());
}

template <class W> __ASSAY_INLINE uint __encode_channel(W value, uint bits, __channel_encoding encoding) {
  if (encoding <= __channel_one) return 0;
  if constexpr (__is_same(W, float)) {
    if (encoding == __channel_snorm) return __to_snorm(value, bits);
    if (encoding != __channel_float) return __to_unorm(encoding == __channel_srgb ? __to_srgb(value) : value, bits);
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

__ASSAY_INLINE __texture_channel __next_channel(uint4 &channels) {
  uint first = channels.x;
  __shift_in(channels, first);
  return __ASSAY_BITS(__texture_channel, first);
}

// A word of the pixel, or all of a smaller pixel. One that does not exist reads as zeros.
__ASSAY_INLINE uint __load_word(const __pixel &pixel, uint index) {
  uint word = 0;
  if (pixel.size >= 4) {
    if (pixel.exists) word = ((const device uint *)pixel.address)[index];
  } else {
#pragma nounroll
    for (uint i = 0; i < pixel.size; ++i) {
      if (pixel.exists) word |= pixel.address[i] << 8 * i;
    }
  }
  return word;
}

__ASSAY_INLINE void __store_word(const __pixel &pixel, uint index, uint word) {
  if (pixel.size >= 4) {
    ((device uint *)pixel.address)[index] = word;
  } else {
#pragma nounroll
    for (uint i = 0; i < pixel.size; ++i) pixel.address[i] = word >> 8 * i;
  }
}

template <class W> __ASSAY_INLINE vec<W, 4> __read_pixel(__pixel pixel) {
  vec<W, 4> color = 0;
  uint word = 0, loaded = ~0u;
#pragma nounroll
  for (uint i = 0; i < 4; ++i) {
    __texture_channel channel = __next_channel(pixel.channels);
    if ((channel.bit_count != 0) & (channel.first_bit / 32 != loaded)) {
      word = __load_word(pixel, loaded = channel.first_bit / 32);
    }
    __shift_in(color, __decode_channel<W>(word >> channel.first_bit % 32, channel.bit_count, channel.encoding));
  }
  return color;
}

template <class W> __ASSAY_INLINE void __write_pixel(__pixel pixel, vec<W, 4> color) {
  if (!pixel.exists) return;
  uint word = 0, bits_filled = 0;
#pragma nounroll
  for (uint i = 0; i < 4; ++i) {
    __texture_channel channel = __next_channel(pixel.channels);
    word |= __encode_channel(color.x, channel.bit_count, channel.encoding) << channel.first_bit % 32;
    __shift_in(color, color.x);
    bits_filled += channel.bit_count;
    if (bits_filled == min(pixel.size * 8, 32u)) {
      __store_word(pixel, channel.first_bit / 32, word);
      word = bits_filled = 0;
    }
  }
}
}
