// Lets one threadgroup stand for all that use their own memory alike.
//
// Each thread hashes its accesses there and its barriers. Threadgroups with one digest have the same races and the same
// reads of unwritten bytes, so one of each kind runs again with cells.
#pragma once
#include "barriers.h"

EXPORT void add_to_digest(Thread &thread, bool is_active, u64 hash) {
  thread.digest = is_active ? (thread.digest ^ thread.digest >> 32) * 0x9e3779b97f4a7c15 + hash : thread.digest;
}

INLINE void enter_representative(const Thread &thread, u64 digest) {
#pragma nounroll
  for (u32 index = 0; index < MAX_REPRESENTATIVES; index++) {
    Representative &entry = global(thread.frame().representatives)[index];
    u64 there = entry.digest != 0 ? entry.digest : exchange_if(&entry.digest, 0ul, digest);
    for (int axis = 0; axis < 3 && there == 0; axis++) entry.position[axis] = thread.position.threadgroup[axis];
    if (there == 0 || there == digest) return;
  }
  suspect(thread.frame().in_memory, Trouble);
}

// All lanes come here, and the last SIMD-group to do so has the digest of the threadgroup.
EXPORT void finish_digest(Thread &thread) {
  add_to_digest(thread, true, thread.position.index);
  add_to_digest(thread, true, 0);
  add_to_digest(thread, true, 0);
  u32 halves[2] = {u32(thread.digest), u32(thread.digest >> 32)};
  for (u32 &half : halves) {
    if (ARCHITECTURE >= 80) half = COMBINED(add, half, ALL_LANES);
    for (u32 distance = 1; distance < 32 && ARCHITECTURE < 80; distance *= 2) half += __nvvm_shfl_sync_bfly_i32(ALL_LANES, half, distance, 31);
  }
  if (lane_in_warp() != 0) return;
  Control &own = control();
  UPDATE(add, &own.digest[0], halves[0]), UPDATE(add, &own.digest[1], halves[1]);
  __nvvm_membar_cta();
  u32 threads = __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_ntid_z();
  if (UPDATE(add, &own.ended, 1u) != threads / 32 - 1) return;
  u64 digest = fresh(&own.digest[0]) | u64(fresh(&own.digest[1])) << 32 | 1;
  if (!IS_REPRESENTATIVE) return enter_representative(thread, digest);
  if (global(thread.frame().representatives)[__nvvm_read_ptx_sreg_ctaid_x()].digest != digest) suspect(thread.frame().in_memory, Trouble);
}
