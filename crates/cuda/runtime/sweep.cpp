// Follows each dispatch that detects races. A warp takes a page that was touched, tells the host which of its bytes
// were and how, and clears its shadow. The page's new contents then go to the mirror, or if the dispatch is suspect,
// the old ones are put back.
//
// Planes of bits only show a conflict here, after some pages may have been done. So a second launch does the copying.
// A dispatch that repeats another marks nothing and gets only that launch, with the pages that the host knows it to write.
#include "gpu.h"

struct alignas(16) Chunk {
  u64 low, high;
};

// The kinds of access that have touched all of a page, and any of it.
struct Kinds {
  u32 everywhere, somewhere;
};

template <class Combine> INLINE u32 across_lanes(u32 bits, Combine combine) {
  for (u32 distance = 1; distance < 32; distance *= 2) bits = combine(bits, from_lane(bits, lane() ^ distance));
  return bits;
}

// The shadow of a page, as a cell or a byte for each granule.
struct Cells {
  u64 *start;
  u32 stride, words;

  Cells(const Shadow &shadow, u64 page) : stride(shadow.mirror ? 8 : 1), words((PAGE >> shadow.shift) * stride / 8) {
    start = (u64 *)global(shadow.granules) + page * words;
  }
  Kinds kinds(const Frame &) const {
    u64 in_all = ~0ul, in_any = 0;
#pragma unroll 8
    for (u32 word = lane(); word < words; word += 32) in_all &= start[word], in_any |= start[word];
    for (u32 width = 32; width >= 8 && stride == 1; width /= 2) in_all &= in_all >> width, in_any |= in_any >> width;
    return {u32(in_all), u32(in_any)};
  }
  bool has(u32 granule, u32 kind) const { return ((const u8 *)start)[granule * stride] >> kind & 1; }
  void clear() const {
    for (u32 word = lane(); word < words; word += 32) start[word] = 0;
  }
};

// The same as planes of bits. Memory that is only read has just the first.
struct Planes {
  u32 *start, words, count;
  u64 distance;

  Planes(const Shadow &shadow, u64 page) : words((PAGE >> shadow.shift) / 32), count(shadow.mirror ? UPDATED + 1 : 1) {
    start = (u32 *)global(shadow.granules) + page * words, distance = shadow.plane_words;
  }
  u32 stored(u32 plane, u32 word) const { return plane < count ? start[plane * distance + word] : 0; }
  u32 bits(u32 kind, u32 word) const { return stored(kind, word) | (kind == Read ? stored(UPDATED, word) : 0); }
  Kinds kinds(const Frame &frame) const {
    Kinds kinds = {15, 0};
    for (u32 word = lane(); word < words; word += 32) {
      u32 read = stored(Read, word), atomic = stored(AtomicWrite, word);
      u32 conflicts = (stored(Write, word) & (read | stored(AtomicRead, word) | atomic)) | (read & atomic);
      if (conflicts && frame.options & FindsRaces) raise_suspicion(frame, Trouble);
#pragma unroll
      for (u32 kind = 0; kind < 4; kind++) {
        kinds.everywhere &= ~((bits(kind, word) != ~0u) << kind);
        kinds.somewhere |= (bits(kind, word) != 0) << kind;
      }
    }
    return kinds;
  }
  bool has(u32 granule, u32 kind) const { return bits(kind, granule / 32) >> granule % 32 & 1; }
  void clear() const {
    for (u32 plane = 0; plane < count; plane++)
      for (u32 word = lane(); word < words; word += 32) start[plane * distance + word] = 0;
  }
};

// A bit for each byte of the page that was touched by this kind of access.
template <class Marks> INLINE void write_bitmap(Bitmap &bitmap, const Marks &marks, u32 shift, u32 kind) {
  for (u32 word = lane(); word < PAGE / 32; word += 32) {
    u32 bits = 0;
    for (u32 byte = 0; byte < 32; byte += 1 << shift)
      if (marks.has((word * 32 + byte) >> shift, kind)) bits |= ((1u << (1 << shift)) - 1) << byte;
    bitmap.bits[word] = bits;
  }
}

template <class Marks> INLINE void sweep_page(const Frame &frame, const Shadow &shadow, u64 page, bool is_undone) {
  const Marks marks(shadow, page);
  Kinds own = marks.kinds(frame);
  u32 everywhere = across_lanes(own.everywhere & 15, [](u32 a, u32 b) { return a & b; });
  u32 somewhere = across_lanes(own.somewhere & 15, [](u32 a, u32 b) { return a | b; });
  if (somewhere == 0 && global(shadow.pages)[page] != UNSWEPT) return;
  u32 written = somewhere & (1 << Write | 1 << AtomicWrite) ? UNCOPIED : 0;

  if (u32 partial = is_undone ? 0 : somewhere & ~everywhere) {
    u32 count = __builtin_popcount(partial), first = 0;
    if (lane() == 0) first = UPDATE(add, &frame.queue->bitmaps_wanted, count);
    first = __nvvm_shfl_sync_idx_i32(ALL_LANES, first, 0, 31);
    // The host empties the bitmaps and sweeps again. There is room for the last page that starts below the limit.
    if (first >= MAX_BITMAPS) {
      frame.queue->congested = frame.number;
      global(shadow.pages)[page] = UNSWEPT | written;
      return;
    }
    if (lane() == 0) UPDATE(max, &frame.queue->bitmaps, first + count);
    for (; partial != 0; partial &= partial - 1) {
      Bitmap &bitmap = global(frame.bitmaps)[first++];
      bitmap.page = page, bitmap.shadow = shadow.number, bitmap.kind = __builtin_ctz(partial);
      write_bitmap(bitmap, marks, shadow.shift, __builtin_ctz(partial));
    }
  }
  __nvvm_bar_warp_sync(ALL_LANES);
  marks.clear();
  global(shadow.pages)[page] = everywhere | written;
}

INLINE void copy_page(const Shadow &shadow, u64 page, bool is_undone) {
  const Chunk *__restrict from = (const Chunk *)(global(is_undone ? shadow.mirror : shadow.data) + page * PAGE);
  Chunk *__restrict to = (Chunk *)(global(is_undone ? shadow.data : shadow.mirror) + page * PAGE);
  Chunk chunks[PAGE / sizeof(Chunk) / 32];
#pragma unroll
  for (u32 turn = 0; turn < PAGE / sizeof(Chunk) / 32; turn++) chunks[turn] = from[turn * 32 + lane()];
#pragma unroll
  for (u32 turn = 0; turn < PAGE / sizeof(Chunk) / 32; turn++) to[turn * 32 + lane()] = chunks[turn];
  if (lane() == 0 && shadow.pages) global(shadow.pages)[page] &= ~UNCOPIED;
}

// The grid has a row of blocks for each shadow.
extern "C" __attribute__((nvptx_kernel)) void kernel(Sweep sweep) {
  const Frame &frame = *global(sweep.frame);
  const Shadow shadow = global(frame.shadows)[__nvvm_read_ptx_sreg_ctaid_y()];
  if (sweep.copies && !shadow.mirror) return;
  u32 per_block = __nvvm_read_ptx_sreg_ntid_x() / 32, warps = __nvvm_read_ptx_sreg_nctaid_x() * per_block;
  u32 warp = __nvvm_read_ptx_sreg_ctaid_x() * per_block + __nvvm_read_ptx_sreg_tid_x() / 32;
  u32 suspect = from_lane(fresh(&frame.queue->suspect), 0), congested = from_lane(fresh(&frame.queue->congested), 0);
  // If an earlier dispatch holds the queue up, this one has not run, and the shadow may still be that one's.
  if ((suspect != 0 && suspect < frame.number) || (congested != 0 && congested < frame.number)) return;
  bool is_undone = suspect == frame.number;
  bool takes_all = sweep.copies ? !shadow.pages : sweeps_all(frame, shadow.plane_words, shadow.shift);
  for (u64 first = warp; first < shadow.page_count; first += 32 * warps) {
    u64 own = first + u64(lane()) * warps;
    bool is_due = own < shadow.page_count && (takes_all || global(shadow.pages)[own] & (sweep.copies ? UNCOPIED : UNSWEPT));
    for (u32 lanes = __nvvm_vote_ballot_sync(ALL_LANES, is_due); lanes != 0; lanes &= lanes - 1) {
      u64 page = first + u64(__builtin_ctz(lanes)) * warps;
      if (sweep.copies) copy_page(shadow, page, is_undone);
      else if (shadow.plane_words) sweep_page<Planes>(frame, shadow, page, is_undone);
      else sweep_page<Cells>(frame, shadow, page, is_undone);
    }
  }
}
