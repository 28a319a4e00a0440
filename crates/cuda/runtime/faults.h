// Records the faults that the GPU explains itself, and raises the suspicions that the CPU must look into.
#pragma once
#include "thread.h"

// The flat index of the running thread in the grid. Working it out anew spares the usual path some registers.
INLINE u64 rank_in(const Frame &frame) {
  Position at = position_in(frame, false);
  u64 rank = 0;
  for (int axis = 2; axis >= 0; axis--)
    rank = rank * frame.threads[axis] + at.threadgroup[axis] * frame.full_size[axis] + at.inside[axis];
  return rank;
}

INLINE u64 key_of(const Frame &frame, u32 site, Flaw flaw, u32 origin) {
  return u64(frame.number) << 52 | u64(site) << 26 | u64(flaw) << 24 | (origin & 0xffffff);
}

// The entry with this key, or null. A new one is made only if `may_add`.
INLINE Fault *find_fault(const Frame &frame, u64 key, bool may_add) {
  for (u32 step = 0, first = key * 0x9e3779b97f4a7c15 >> 40; step < MAX_FAULTS; step++) {
    Fault *fault = global(frame.faults) + (first + step) % MAX_FAULTS;
    u64 there = fresh(&fault->key);
    if (there == 0 && !may_add) return nullptr;
    if (there == 0 && (there = exchange_if(&fault->key, 0ul, key)) == 0) {
      UPDATE(add, &global(frame.queue)->faults, 1u);
      return fault;
    }
    if (there == key) return fault;
  }
  return nullptr;
}

// The dispatch will be undone, so the thread need not go on. What follows from its absence is not held against anyone.
[[noreturn]] OUTLINED void suspect(const Frame *some_frame, Suspicion suspicion) {
  raise_suspicion(*global(some_frame), suspicion);
  end_thread();
}

// Counts a fault, and keeps the operands of the lowest thread's first. `is_made_up` if the origin leads nowhere.
OUTLINED void record(const Frame *some_frame, u32 site, Flaw flaw, u32 origin, bool is_made_up, u64 a, u64 b) {
  const Frame &frame = *global(some_frame);
  if (IS_REPRESENTATIVE) return;
  bool has_room = !is_made_up || fresh(&global(frame.queue)->faults) < MAX_TARGETS;
  Fault *fault = find_fault(frame, key_of(frame, site, flaw, origin), has_room);
  if (!fault) fault = find_fault(frame, key_of(frame, site, flaw, 0), true);
  if (!fault) return;
  UPDATE(add, &fault->count, 1ul);
  // The rank is inverted, so that an entry starts as zeros.
  for (u64 height = ~rank_in(frame); fresh(&fault->height) < height;) {
    if (fresh(&fault->lock) != 0 || exchange_if(&fault->lock, 0u, 1u) != 0) continue;
    __nvvm_membar_gl();
    volatile Fault &own = *fault;
    if (own.height < height) own.height = height, own.operands[0] = a, own.operands[1] = b;
    __nvvm_membar_gl();
    own.lock = 0;
  }
}

INLINE void raise_suspicions(const Thread &thread) {
  if (DETECTS && UNLIKELY(thread.may_be_tainted || thread.has_trouble))
    suspect(thread.frame().in_memory, thread.has_trouble ? Trouble : Taint);
}

EXPORT void fail_guard(Thread &thread, bool holds) { thread.may_be_tainted |= holds; }
EXPORT void trouble(Thread &thread, bool holds) { thread.has_trouble |= holds; }

EXPORT void invalid_call(Thread &thread, bool holds, u32 site, u64 a, u64 b) {
  if (holds) record(thread.frame().in_memory, site, Other, 0, false, a, b);
}
