// Products of 8x8 matrices. A tile is one of 16-bit elements, with a lane's two in one word.
#pragma once
#include "memory.h"

constexpr u32 COLUMN_BITS = 0b01001;
INLINE u32 lane_of_row(u32 row) { return (row & 3) << 1 | (row & 4) << 2; }
INLINE u32 lane_of_pair(u32 pair) { return (pair & 1) | (pair & 2) << 2; }

// Sums in ascending order, as the CPU does. `b` is the element of the right factor in the column that is wanted.
EXPORT float multiply_floats(float a0, float a1, float b, float sum) {
#pragma unroll
  for (u32 k = 0; k < 8; k++) {
    float left = from_lane(k % 2 ? a1 : a0, (lane() & ~COLUMN_BITS) | lane_of_pair(k / 2));
    sum = __builtin_fmaf(left, from_lane(b, (lane() & COLUMN_BITS) | lane_of_row(k)), sum);
  }
  return sum;
}

// The tensor cores take a right factor transposed.
EXPORT u32 transposed(u32 tile) {
  u32 result;
  asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(result) : "r"(tile));
  return result;
}

// Their smallest product has 16 rows, so `sums` holds this lane's elements of two matrices, one above the other.
#define SUMS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
#define MMA(shape, type) "mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "
#define MULTIPLY(name, type) \
  EXPORT void name(float *sums, u32 upper, u32 lower, u32 right) { \
    asm(MMA("m16n8k8", type) "{%4, %5}, {%6}, {%0, %1, %2, %3};" : SUMS : "r"(upper), "r"(lower), "r"(right)); \
  } \
  EXPORT void name##_twice(float *sums, u32 upper, u32 lower, u32 right, u32 upper2, u32 lower2, u32 right2) { \
    if (ARCHITECTURE < 80) return name(sums, upper, lower, right), name(sums, upper2, lower2, right2); \
    asm(MMA("m16n8k16", type) "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : SUMS \
        : "r"(upper), "r"(lower), "r"(upper2), "r"(lower2), "r"(right), "r"(right2)); \
  }
MULTIPLY(multiply_half, "f16")
MULTIPLY(multiply_bfloat, "bf16")

// They take 11 bits of a float. So the upper matrix gets those of the left factor, and the lower one the next 11.
INLINE void multiply_split(float *sums, float a0, float a1, float b0, float b1) {
  auto bits = [](float x) { return __builtin_bit_cast(u32, x); };
  // A NaN must stay one, wherever its bits are.
  auto high = [&](float x) { return __builtin_bit_cast(float, bits(__builtin_canonicalizef(x)) & ~0x1fffu); };
  // Adding half of the last bit that counts rounds to the nearest.
  auto low = [&](float x) { return bits(x - high(x)) + 0x1000; };
  asm(MMA("m16n8k8", "tf32") "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : SUMS
      : "r"(bits(high(a0))), "r"(low(a0)), "r"(bits(high(a1))), "r"(low(a1)), "r"(bits(b0)), "r"(bits(b1)));
}

EXPORT void multiply_float_by_half(float *sums, float a0, float a1, u32 right) {
  auto element = [](u32 bits) { return float(__builtin_bit_cast(_Float16, (unsigned short)bits)); };
  multiply_split(sums, a0, a1, element(right), element(right >> 16));
}

EXPORT void multiply_float_by_bfloat(float *sums, float a0, float a1, u32 right) {
  multiply_split(sums, a0, a1, __builtin_bit_cast(float, right << 16), __builtin_bit_cast(float, right & ~0xffffu));
}

// An infinite factor makes a NaN in the lower matrix, where the whole sum has none.
EXPORT float join_split(float upper, float lower) { return __builtin_isfinite(upper) ? upper + lower : upper; }

EXPORT u64 row_of_lane() { return lane_in_warp() / 4; }
EXPORT u64 column_of_lane() { return lane_in_warp() % 4 * 2; }

// Loads four tiles, whose rows are `stride` bytes apart and aligned to 16. Each starts at some distance from `corner`.
EXPORT void load_tiles(Thread &thread, const View &view, u64 corner, u32 stride, u32 d0, u32 d1, u32 d2, u32 d3,
                       bool transposes, u32 site, u32 *tiles) {
  bool is_shared = view.space == Threadgroup;
  u32 own = lane_in_warp(), tile = is_shared ? own / 8 : own % 4, row = is_shared ? own % 8 : own / 4;
  u64 offset = corner + (row * stride + (tile & 2 ? (tile & 1 ? d3 : d2) : tile & 1 ? d1 : d0));
  u8 *start = address(view, offset);
  if (is_shared) {
    u32 place = u32(u64((__attribute__((address_space(3))) u8 *)start));
#define LOAD(how) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(tiles[0]), "=r"(tiles[1]), "=r"(tiles[2]), "=r"(tiles[3]) \
               : "r"(place) \
               : "memory")
    if (transposes) LOAD(".trans");
    else LOAD("");
    return;
  }
  using Row = __attribute__((ext_vector_type(4))) u32;
  if (DETECTS) observe(thread, view, offset, sizeof(Row), Read, site, false);
  if (DETECTS && view.has_taints) thread.may_be_tainted |= __builtin_reduce_or(*(const Row *)taints(view, offset)) != 0;
  // A lane has loaded a whole row of one tile. Two exchanges among four neighbours leave it a word of each.
  Row words = *(const Row *)start;
#pragma unroll
  for (u32 bit = 1; bit <= 2; bit *= 2) {
#pragma unroll
    for (u32 first = 0; first <= 3 - bit; first += 3 - bit) {
      u32 other = __nvvm_shfl_sync_bfly_i32(ALL_LANES, own & bit ? words[first] : words[first + bit], bit, 31);
      words[first] = own & bit ? other : words[first];
      words[first + bit] = own & bit ? words[first + bit] : other;
    }
  }
#pragma unroll
  for (u32 index = 0; index < 4; index++) tiles[index] = transposes ? transposed(words[index]) : words[index];
}
