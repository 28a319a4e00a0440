// What crosses lanes. Generated code brings all 32 lanes to each of these.
#pragma once
#include "gpu.h"

EXPORT bool any(bool holds) { return __nvvm_vote_any_sync(ALL_LANES, holds); }
EXPORT void meet() { __nvvm_bar_warp_sync(ALL_LANES); }
EXPORT bool all(bool holds) { return __nvvm_vote_all_sync(ALL_LANES, holds); }
EXPORT u32 shuffle(u32 bits, u32 source) { return __nvvm_shfl_sync_idx_i32(ALL_LANES, bits, in_warp(source % 32), 31); }

EXPORT u32 ballot(bool holds) {
  return __nvvm_vote_ballot_sync(ALL_LANES, USES_TENSOR_CORES ? shuffle(holds, lane_in_warp()) : holds);
}

EXPORT bool is_inactive(bool is_active, u32 source) {
  return (__nvvm_vote_ballot_sync(ALL_LANES, is_active) >> in_warp(source % 32) & 1) == 0;
}

EXPORT u32 shuffle_xor(u32 bits, u32 distance) {
  return __nvvm_shfl_sync_bfly_i32(ALL_LANES, bits, in_warp(distance), 31);
}

// Within runs of `width` lanes, whose first ones get `fill`.
EXPORT u32 shuffle_up(u32 bits, u32 distance, u32 width, u32 fill) {
  u32 moved = USES_TENSOR_CORES ? shuffle(bits, lane() - distance) : __nvvm_shfl_sync_up_i32(ALL_LANES, bits, distance, 0);
  return lane() % width < distance ? fill : moved;
}
