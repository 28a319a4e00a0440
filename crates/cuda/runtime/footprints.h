// Marks the bytes that a dispatch touches.
//
// A kernel without cells has a plane of bits for each kind of access, and one for loads whose thread then overwrites the
// same bytes. It has no race if no granule is written twice, which shows here, and none is in two planes that conflict,
// which the sweep tests.
#pragma once
#include "faults.h"

// Whether the running lanes agree on a value, and so can be served by one. The newer instructions combine some lanes.
INLINE bool agree(u32 lanes, u64 value) {
  int is_alike = 0;
  if (ARCHITECTURE >= 80) __nvvm_match_all_sync_i64p(lanes, value, &is_alike);
  return is_alike;
}
#if ARCHITECTURE >= 80
#define COMBINED(op, value, lanes) u32(__nvvm_redux_sync_##op(value, lanes))
#else
#define COMBINED(op, value, lanes) u32(value)
#endif
INLINE bool is_first_of(u32 lanes) { return lane_in_warp() == __builtin_ctz(lanes); }

// Each has several copies, since all warps would queue for one.
INLINE Span *span_of(const Frame &frame, u32 site) {
  return global(frame.spans) + (__nvvm_read_ptx_sreg_smid() % SPAN_COPIES * frame.site_count + site);
}

// Has the sweep visit the pages, and widens the site's span.
INLINE void note_touch(const Frame &frame, const Shadow &shadow, u32 site, u64 first, u64 last) {
  u8 *pages = global(shadow.pages);
  if (pages[first / PAGE] == 0) pages[first / PAGE] = UNSWEPT;
  if (last / PAGE != first / PAGE) pages[last / PAGE] = UNSWEPT;
  Span *span = span_of(frame, site);
  // A large dispatch sweeps over a buffer so fast that its spans can only follow by quarters.
  u64 slack = shadow.span_slack != 0 && sweeps_all(frame, shadow.plane_words, shadow.shift) ? shadow.span_slack << 8 | 255 : shadow.span_slack;
  first &= ~slack, last |= slack;
  if (span->not_start >= ~first && span->end > last) return;
  u32 lanes = __nvvm_activemask();
  if (agree(lanes, last >> 32 ? ~lane_in_warp() : site) && last >> 32 == 0) {
    first = COMBINED(umin, first, lanes), last = COMBINED(umax, last, lanes);
    if (!is_first_of(lanes)) return;
  }
  UPDATE(max, &span->not_start, ~first);
  UPDATE(max, &span->end, last + 1);
}

INLINE u32 run_of_bits(u32 first, u32 count) { return (~0u >> (32 - count)) << first; }

// Returns whether some of the bits are written twice.
INLINE bool set_in_word(u32 *word, u32 bits, bool is_write) {
  bool is_written_twice = false;
  // One lane serves all that come for the same word, if there are few words.
  u32 all = __nvvm_activemask(), lanes = __nvvm_match_any_sync_i64(all, u64(word) | is_write);
  if (ARCHITECTURE >= 80 && __builtin_popcount(__nvvm_vote_ballot_sync(all, is_first_of(lanes))) <= 4) {
    u32 sum = is_write ? COMBINED(add, __builtin_popcount(bits), lanes) : 0;
    bits = COMBINED(or, bits, lanes);
    is_written_twice = is_write && sum != __builtin_popcount(bits);
    if (!is_first_of(lanes)) return false;
  }
  if (is_write) return is_written_twice | ((UPDATE(or, word, bits) & bits) != 0);
  UPDATE(or, word, bits);
  return false;
}

OUTLINED void set_bits(const Frame *some_frame, const Shadow *some_shadow, u64 offset, u32 size, u32 plane, u32 site) {
  const Frame &frame = *global(some_frame);
  const Shadow &shadow = *global(some_shadow);
  note_touch(frame, shadow, site, offset, offset + size - 1);
  bool is_written_twice = false;
#pragma nounroll
  for (u64 granule = offset >> shadow.shift, end = (offset + size) >> shadow.shift; granule < end; granule = (granule | 31) + 1) {
    u32 count = __builtin_elementwise_min(u32(end - granule), 32 - u32(granule % 32));
    u32 *word = (u32 *)global(shadow.granules) + plane * shadow.plane_words + granule / 32;
    is_written_twice |= set_in_word(word, run_of_bits(granule % 32, count), plane == Write);
  }
  if (is_written_twice && !shadow.has_one_value && frame.options & FindsRaces) suspect(some_frame, Trouble);
}

// Bytes that are marked already are left alone, so those that several sites read are in the span of at least one.
INLINE void mark(Thread &thread, const Shadow *shadow, const u32 *planes, u64 plane_words, u32 shift, u64 offset, u32 size,
                 u32 plane, u32 site) {
  const Frame &frame = thread.frame();
  u64 granule = offset >> shift;
  u32 first = granule % 32, count = size >> shift, bits = run_of_bits(first, count <= 32 ? count : 32);
  u32 *words = const_cast<u32 *>(planes) + plane * plane_words;
  bool is_in_word = first + count <= 32;
  if (plane == Read && is_in_word && (~words[granule / 32] & bits) == 0) return;
  const Span span = *(const Span *)__builtin_assume_aligned(span_of(frame, site), 16);
  if (UNLIKELY(!(is_in_word & sweeps_all(frame, plane_words, shift) & (~span.not_start <= offset) & (offset + size <= span.end))))
    set_bits(frame.in_memory, shadow, offset, size, plane, site);
  else if (set_in_word(words + granule / 32, bits, plane == Write))
    thread.has_trouble |= frame.options & FindsRaces && !global(shadow)->has_one_value;
}
