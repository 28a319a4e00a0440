// Barriers. All 32 lanes come to each, so none can hold the GPU up; `is_active` says whether the thread really does.
//
// A thread that is absent may be on its way out, which is allowed. It is trouble if it comes to a later barrier, or
// leaves by a way that the one it missed leads to.
#pragma once
#include "shadow.h"

// At the start of shared memory. Barriers take turns with the two of each, as a SIMD-group may be one barrier ahead.
struct Control {
  // Which copy of which barrier the last SIMD-group to arrive is at.
  u32 place[2];
  // The barriers that lead to the exits of the threads that have left.
  u32 before_exits[2];
  // The sum of the digests of the SIMD-groups that have ended, in two halves, and their number.
  u32 digest[2], ended;
};
static_assert(sizeof(Control) <= 32);

// Those of the barrier in an operation on tensors, which has work for every thread.
constexpr u32 OPERATION_FLAGS = 1 << 8;

INLINE Control &control() { return *(Control *)shared(0); }

INLINE void note_presence(Thread &thread, u32 &missed, bool is_active, u32 bit, bool is_own_bit) {
  if (is_active && is_own_bit) thread.passed |= bit;
  thread.has_trouble |= is_active && missed != 0;
  if (!is_active && missed == 0) missed = bit;
}

EXPORT void simdgroup_barrier(Thread &thread, bool is_active, u32 flags, bool is_checked, u32 bit, bool is_own_bit, u32) {
  __nvvm_bar_warp_sync(ALL_LANES);
  if (!DETECTS || IS_REPEAT) return;
  if (HAS_CELLS) tick(thread, flags, &Layout::inner_time);
  if (is_checked) note_presence(thread, thread.missed_simdgroup, is_active, bit, is_own_bit);
}

// Threads that come to the next barrier in different passes of its loops are then at different places.
EXPORT void note_pass(Thread &thread, bool holds, u64 pass) { thread.pass = holds ? u32(pass ^ pass >> 32) : 0; }

EXPORT void threadgroup_barrier(Thread &thread, bool is_active, u32 flags, bool is_checked, u32 bit, bool is_own_bit,
                                u32 place) {
  if (HAS_CELLS) tick(thread, flags, &Layout::outer_time);
  if (!DETECTS || IS_REPEAT || !is_checked) return __syncthreads();
  note_presence(thread, thread.missed_threadgroup, is_active, bit, is_own_bit);
  u32 turn = thread.barriers++ % 2;
  place += thread.pass * 0x9e3779b1, thread.pass = 0;
  control().place[turn] = place;
  u32 present = __nvvm_bar0_popc(is_active);
  thread.has_trouble |= control().place[turn] != place || control().before_exits[turn] & bit;
  bool needs_all = flags == OPERATION_FLAGS || thread.frame().options & WantsEarlyReturns;
  thread.has_trouble |= needs_all && present != volume(thread.position.size);
}

// The bits are those of the barriers that lead to this exit. One that the thread has passed is in a loop that it has
// returned from, unless this is that loop's end.
EXPORT void leave(Thread &thread, bool holds, u32 unless_passed, u32 always) {
  u32 before = (unless_passed & ~thread.passed) | always;
  if (IS_REPEAT || !holds || before == 0) return;
  thread.has_trouble |= ((thread.missed_threadgroup | thread.missed_simdgroup) & before) != 0;
  u32 &known = control().before_exits[thread.barriers % 2];
  if (thread.has_control && thread.missed_threadgroup == 0 && ~known & before) UPDATE(or, &known, before);
}
