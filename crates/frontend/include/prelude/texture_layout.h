// How the host describes textures and samplers to a kernel. The host model writes the same layout.
//
// A texture is 8 bytes: the GPU address of a __texture_descriptor, or 0 for a null texture.
// A sampler is 8 bytes of state bits.

namespace metal {
enum __channel_encoding : uchar {
  __channel_zero,   // not stored: reads as 0
  __channel_one,    // not stored: reads as 1
  __channel_unorm,
  __channel_snorm,
  __channel_srgb,   // the colour channels of an sRGB format; its alpha is unorm
  __channel_uint,
  __channel_sint,
  __channel_float,  // of 32, 16, 11 or 10 bits
};

// Where red, green, blue or alpha lies in a little-endian pixel. It never spans two 32-bit words.
// One that is not stored has 0 bits, from bit 0. Only a swizzled texture, which is never written,
// has its words out of order.
struct __texture_channel {
  uchar first_bit, bit_count;
  __channel_encoding encoding;
  uchar extra;  // of red, a bit for each __assay_texture_use that is invalid; of green, the format
};

// A mip level is a stack of images: the planes of a 3-D texture, or else the array's slices, with
// the 6 faces of a cube in a row. Sizes that do not apply are 1.
struct __texture_level {
  ulong offset;  // in bytes from `texels`
  ulong bytes_per_image;
  uint bytes_per_row;
  uint width, height, images;
};

struct __texture_header {
  device uchar *texels;  // every pixel is aligned to its size, or to 4 if that is less
  uint bytes_per_pixel;  // 1, 2, 4, 8 or 16
  uint level_count;      // at least 1
  uint4 channels;        // each a __texture_channel
};

struct __texture_descriptor {
  __texture_header header;
  __texture_level levels[16];  // those past `level_count` are never read
};
static_assert(sizeof(__texture_level) == 32 && sizeof(__texture_descriptor) == 32 + 16 * 32);

// The first bit of each 4-bit field of a sampler. The values are those of the host API's enums.
enum __sampler_field {
  // clampToEdge, mirrorClampToEdge, repeat, mirrorRepeat, clampToZero, clampToBorderColor
  __sampler_s_address = 0,
  __sampler_t_address = 4,
  __sampler_r_address = 8,
  __sampler_filters = 12,     // a bit each: 1 linear magnification, 2 linear minification, 4 pixel coordinates
  __sampler_mip_filter = 16,  // notMipmapped, nearest, linear
  __sampler_compare = 20,     // never, less, equal, lessEqual, greater, notEqual, greaterEqual, always
  __sampler_border = 24,      // transparentBlack, opaqueBlack, opaqueWhite
  __sampler_reduction = 28,   // weightedAverage, minimum, maximum
  __sampler_lod_min = 32,     // 16 bits each: a half
  __sampler_lod_max = 48,
};
}
