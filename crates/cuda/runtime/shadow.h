// Notices accesses that may race, and marks what a dispatch touches.
//
// Memory that the kernel may write has a 64-bit cell per granule. From the top, it holds the threadgroup, the time in
// threadgroup barriers, the time in SIMD-group barriers, the SIMD-group and the lane of the last access, and then three
// sets of access kinds: those since that SIMD-group barrier, since that threadgroup barrier, and since the dispatch
// began. Where accesses come from several, the number is all ones and matches none. A time that wraps around only makes
// ordered accesses look unordered. Other memory has a byte per granule, which says that it was read.
//
// This is ThreadSanitizer's shadow cell with barrier counts in the place of vector clocks. It is a conservative filter:
// it knows no fences, and the CPU's precise race detector has the last word.
#pragma once
#include "footprints.h"

struct Layout {
  u64 threadgroup, outer_time, inner_time;
};
constexpr u64 field(int from, int to) { return (~0ul >> (64 - to)) & (~0ul << from); }
constexpr u64 LANE = field(12, 18), SIMDGROUP = field(18, 24), EACH_SET = 0x111;
// Each threadgroup needs a number of its own, so a grid with more than 22 bits can tell leaves less room for time.
INLINE Layout global_layout(const Frame &frame) {
  bool is_vast = frame.options & HasManyThreadgroups;
  return {is_vast ? field(33, 64) : field(42, 64), is_vast ? field(28, 33) : field(33, 42), is_vast ? field(24, 28) : field(24, 33)};
}
// Shared memory belongs to one threadgroup, which leaves room for more time.
constexpr Layout SHARED = {0, field(44, 64), field(24, 44)};

INLINE void start_stamps(Thread &thread) {
  const Position &at = thread.position;
  const u32 *counts = thread.frame().threadgroups;
  u32 threadgroup = (at.threadgroup[2] * counts[1] + at.threadgroup[1]) * counts[0] + at.threadgroup[0];
  thread.stamps[Threadgroup] = at.index / 32 << 18 | lane() << 12;
  thread.stamps[Device] = thread.stamps[Threadgroup] | u64(threadgroup) << (thread.frame().options & HasManyThreadgroups ? 33 : 42);
  thread.stamps[Texture] = thread.stamps[Device];
}

// `flags` has a bit for each space that the barrier orders.
INLINE void tick(Thread &thread, u32 flags, u64 Layout::*time) {
  for (u32 space = 0; space < 3; space++) {
    u64 bits = (space == Threadgroup ? SHARED : global_layout(thread.frame())).*time, &stamp = thread.stamps[space];
    if (flags >> space & 1) stamp = (stamp & ~bits) | ((stamp + (bits & -bits)) & bits);
  }
}

// Adds an access to a cell, and returns whether an earlier one is its rival and may be unordered.
INLINE bool visit(u64 *cell, const Layout &layout, u64 stamp, AccessType kind) {
  constexpr u32 RIVALS = 0b0011'0010'1111'1010;
  u64 own = EACH_SET << kind, rivals = RIVALS >> 4 * kind & 15;
  // A stale cell does no harm: whatever it holds has happened, and the exchange tells if more has.
  for (u64 old = *cell;;) {
    u64 differs = old ^ stamp, unordered = 0, now;
    if (old == 0) now = stamp;
    else if (differs & layout.threadgroup) unordered = old, now = layout.threadgroup | (old & 0xf);
    else if (differs & layout.outer_time) now = stamp | (old & 0xf);
    else if (differs & SIMDGROUP) unordered = old >> 4, now = old | SIMDGROUP;
    else if (differs & layout.inner_time) now = stamp | (old & 0xff);
    else if (differs & LANE) unordered = old >> 8, now = old | LANE;
    else now = old;
    now |= own;
    u64 there = now == old ? old : exchange_if(cell, old, now);
    if (there == old) return (unordered & rivals) != 0;
    old = there;
  }
}

INLINE bool has_written(u64 cell, u64 stamp) { return (cell ^ stamp) >> 12 == 0 && cell >> 8 >> Write & 1; }

// `offset` counts from the start of shared memory, after whose data come its taints and then its cells.
OUTLINED bool touch_shared(u32 bytes, u32 shift, u32 offset, u32 size, u64 stamp, AccessType kind) {
  bool may_race = false;
#pragma nounroll
  for (u32 granule = offset >> shift; granule <= (offset + size - 1) >> shift; granule++)
    may_race |= visit((u64 *)shared(2 * bytes + 8 * granule), SHARED, stamp, kind);
  return may_race;
}

// `stamp` is the thread's for the buffer's space.
OUTLINED void touch_global(const Frame *some_frame, const Shadow *some_shadow, u64 offset, u32 size, u64 stamp,
                           AccessType kind, u32 site) {
  const Frame &frame = *global(some_frame);
  const Shadow &shadow = *global(some_shadow);
  u64 last = offset + size - 1;
  u32 shift = shadow.shift;
  u8 *granules = global(shadow.granules);
  bool has_cells = shadow.mirror != nullptr, may_race = false;
  note_touch(frame, shadow, site, offset, last);
#pragma nounroll
  for (u64 granule = offset >> shift; granule <= last >> shift; granule++) {
    // Only the CPU knows whether a `fence()` lies between a thread's write to a texture and its read.
    if (has_cells && kind == Read && shadow.space == Texture) may_race |= has_written(((u64 *)granules)[granule], stamp);
    if (has_cells) may_race |= visit((u64 *)granules + granule, global_layout(frame), stamp, kind);
    else if (granules[granule] == 0) granules[granule] = 1 << Read;
  }
  if (may_race && frame.options & FindsRaces) suspect(some_frame, Trouble);
}
