// Views of allocations, their taints, and the accesses that generated code does not carry out itself.
#pragma once
#include "shadow.h"

// The space of constant and private memory, which threads do not share.
constexpr Space Elsewhere = Space(Texture + 1);

struct View {
  u8 *base, *taints;
  // Null unless it is a buffer whose accesses are marked.
  const Shadow *shadow;
  u64 readable, writable;
  u32 origin;
  // `Device` stands for textures too.
  Space space;
  // From the start of shared memory.
  u32 shared_offset;
  bool has_taints;
  // Copies of the shadow's members, which are quicker to read from the kernel's parameters.
  const u32 *planes;
  u64 plane_words;
  u32 shift;
};
static_assert(sizeof(View) <= 96);

INLINE View view_of(const Region &region) {
  if (IS_REPRESENTATIVE) return {global(region.base), nullptr, nullptr, region.readable, 0, region.origin, Device};
  return {global(region.base), global(region.taints), IS_REPEAT ? nullptr : region.shadow, region.readable, region.writable,
          region.origin, Device, 0, DETECTS && region.taints, global(region.planes), region.plane_words, region.shift};
}

// The first ones come with the kernel's parameters, which are quicker to read.
INLINE const Region &argument(const Thread &thread, u32 number) {
  return number < DIRECT_ARGUMENTS ? thread.parameters->arguments[number] : global(thread.frame().arguments)[number];
}

EXPORT void view_argument(const Thread &thread, View &view, u32 number) { view = view_of(argument(thread, number)); }
EXPORT u64 start_of(const Thread &thread, u32 number) { return argument(thread, number).start; }
EXPORT u32 origin_of(const View &view) { return view.origin; }

EXPORT void view_threadgroup(const Thread &thread, View &view, u32 offset, u64 length, u32 origin) {
  u8 *taints = shared(thread.frame().shared_bytes + offset);
  view = {shared(offset), taints, nullptr, length, length, origin, Threadgroup, offset, HAS_CELLS};
}

EXPORT void view_threadgroup_argument(const Thread &thread, View &view, u32 number) {
  const Region &region = argument(thread, number);
  view_threadgroup(thread, view, region.start & ~15u, u32(region.readable), region.origin);
}

EXPORT void view_constant(View &view, u8 *start, u64 length, u32 origin) {
  view = {start, nullptr, nullptr, length, 0, origin, Elsewhere};
}

EXPORT void view_private(View &view, u8 *start, u8 *taints, u64 length, u32 origin) {
  view = {start, taints, nullptr, length, length, origin, Elsewhere, 0, taints != nullptr};
  if (taints) __builtin_memset(__builtin_assume_aligned(taints, 16), 0, length);
}

// The regions are sorted by origin, and an empty one follows them.
OUTLINED __attribute__((const)) const Region *find_region(const Region *some_regions, u32 count, u32 origin) {
  const Region *regions = global(some_regions);
  u32 low = 0;
  for (u32 high = count; low < high;) {
    u32 middle = (low + high) / 2;
    if (regions[middle].origin < origin) low = middle + 1;
    else high = middle;
  }
  return some_regions + (regions[low].origin == origin ? low : count);
}

EXPORT void view_address(const Thread &thread, View &view, u32 origin) {
  view = view_of(*global(find_region(thread.frame().reachable, thread.frame().reachable_count, origin)));
  view.origin = origin;
}

EXPORT void view_if_same(View &view, const View &other) {
  if (view.origin == other.origin) view = other;
}

INLINE bool writes(AccessType kind) { return kind == Write || kind == AtomicWrite; }
INLINE bool holds(u64 length, u64 offset, u64 size) { return offset < __builtin_elementwise_sub_sat(length, size - 1); }

// The GPU has no atomics for a thread's own memory, which only a made-up pointer could ask for.
EXPORT bool fits(const View &view, u64 offset, u32 extent, u32 alignment, AccessType kind) {
  return holds(writes(kind) ? view.writable : view.readable, offset, extent) & (offset % alignment == 0) &
         (kind < AtomicRead || view.space != Elsewhere || view.writable == 0);
}

// The rows of a tile are often a power of two apart, and would all lie in the same banks of shared memory. So a kernel
// that loads tiles moves each 16 bytes to another place in their 128, by the bits above those. An access must not
// straddle two such pieces.
EXPORT u8 *address(const View &view, u64 offset) {
  if (!SWIZZLES || view.space != Threadgroup) return view.base + offset;
  u32 place = view.shared_offset + u32(offset);
  return shared(place ^ ((place >> 3 ^ place >> 6) & 0x70));
}

EXPORT bool has_taints(const View &view) { return view.has_taints; }
EXPORT u8 *taints(const View &view, u64 offset) { return view.taints + offset; }

INLINE u64 stamp_for(const Thread &thread, const View &view) {
  u64 device = thread.stamps[Device], texture = thread.stamps[Texture], threadgroup = thread.stamps[Threadgroup];
  return !HAS_CELLS ? 0 : !view.shadow ? threadgroup : global(view.shadow)->space == Texture ? texture : device;
}

// Returns whether there is trouble.
INLINE bool touch(const Frame &frame, u64 stamp, const View &view, u64 offset, u32 size, AccessType kind, u32 site) {
  if (view.shadow && HAS_CELLS) touch_global(frame.in_memory, view.shadow, offset, size, stamp, kind, site);
  if (view.shadow && !HAS_CELLS && !IS_REPEAT) set_bits(frame.in_memory, view.shadow, offset, size, kind, site);
  return HAS_CELLS && view.space == Threadgroup && frame.options & FindsRaces &&
         touch_shared(frame.shared_bytes, frame.shared_shift, view.shared_offset + offset, size, stamp, kind);
}

// `is_overwritten` if it is a load, and the thread is sure to store to the same bytes later.
EXPORT void observe(Thread &thread, const View &view, u64 offset, u32 size, AccessType kind, u32 site, bool is_overwritten) {
  const Frame &frame = thread.frame();
  if (HAS_CELLS) thread.has_trouble |= touch(frame, stamp_for(thread, view), view, offset, size, kind, site);
  else if (view.shadow)
    mark(thread, view.shadow, view.planes, view.plane_words, view.shift, offset, size, is_overwritten ? UPDATED : kind, site);
}

// A byte of taint is 1 after an overflow, and 255 for any other cause.
constexpr u64 EACH_BYTE = 0x0101010101010101;

EXPORT u64 bits_of_taint(u64 taint) { return (taint & EACH_BYTE) * 255; }
EXPORT u32 label_of_taint(u64 taint) { return taint == 0 ? 0 : taint & ~EACH_BYTE ? UNWRITTEN_LABEL : OVERFLOW_LABEL; }

EXPORT u64 taint_from(u64 bits, u32 label) {
  u64 tops = ((bits & 127 * EACH_BYTE) + 127 * EACH_BYTE) | bits;
  return (tops >> 7 & EACH_BYTE) * (label >> 28 == OVERFLOW_LABEL >> 28 ? 1 : 255);
}

EXPORT void store_tainted(Thread &thread, const View &view) { thread.has_trouble |= view.space == Device; }

EXPORT void forget(const View &view, u64 offset, u64 size, bool is_active) {
  if (DETECTS && is_active && view.space == Elsewhere && view.has_taints && offset < view.readable)
    __builtin_memset(view.taints + offset, 255, size < view.readable - offset ? size : view.readable - offset);
}

// An access of the source. A field stands or falls with the bytes from `from` to `to`.
struct Site {
  u32 number;
  AccessType kind;
  // From the offset that the accesses of a group share.
  int position;
  u32 extent, alignment, least_alignment, field_count;
  struct {
    u32 offset, size, from, to;
  } fields[];
};

// Records what is wrong with an access, and carries out the fields that are valid. The others read as 0.
INLINE void access_slowly(const Frame *some_frame, const View &view, u64 offset, const Site &site, u32 *data, u64 stamp) {
  const Frame &frame = *global(some_frame);
  bool is_atomic = site.kind >= AtomicRead, is_forbidden = writes(site.kind) && view.writable == 0;
  bool is_outside = !holds(view.readable, offset, site.extent), is_crooked = offset % site.alignment != 0;
  bool is_reported = !is_outside && is_crooked && (frame.options & ChecksAlignment || is_atomic);
  bool is_misaligned = is_reported && offset % site.least_alignment != 0;
  // At an access, `Other` is a vector that is aligned only to its components.
  if (is_reported && !is_misaligned && !is_forbidden)
    record(some_frame, site.number, Other, view.origin, false, offset, view.readable);
  if (is_outside || is_misaligned || is_forbidden || is_atomic) {
    Flaw flaw = is_outside ? Outside : is_misaligned ? Misaligned : ReadOnly;
    record(some_frame, site.number, flaw, view.origin, view.base == nullptr, offset, view.readable);
  }
#pragma nounroll
  for (u32 index = 0; index < site.field_count; index++) {
    auto [within, size, from, to] = site.fields[index];
    if (site.kind == Read) data[index] = 0;
    if (is_misaligned || is_forbidden || is_atomic || !holds(view.readable, offset + from, to - from)) continue;
    u64 start = offset + within;
    // The shadow's granules assume alignment.
    if (DETECTS && (is_crooked || touch(frame, stamp, view, start, size, site.kind, site.number)))
      suspect(some_frame, Trouble);
#pragma nounroll
    for (u32 byte = 0; byte < size; byte++) {
      if (site.kind == Read) data[index] |= *address(view, start + byte) << 8 * byte;
      else *address(view, start + byte) = data[index] >> 8 * byte;
      // Generated code follows no taint through here.
      if (view.has_taints && (TRACKS_TAINTS || site.kind == Read && view.taints[start + byte])) suspect(some_frame, Trouble);
      if (view.has_taints) view.taints[start + byte] = 0;
    }
  }
}

// The view comes in parts, so that the caller's can stay in registers.
OUTLINED void access_all_slowly(const Frame *some_frame, u64 offset, const Site *site, u32 count, u32 *data, u64 stamp, u8 *base,
                                u8 *taints, const Shadow *shadow, u64 readable, u64 writable, u32 origin, Space space,
                                u32 shared_offset) {
  const View view = {base, taints, shadow, readable, writable, origin, space, shared_offset, taints != nullptr};
#pragma nounroll
  for (; count > 0; count--, data += site->field_count, site = (const Site *)&site->fields[site->field_count])
    access_slowly(some_frame, view, offset + site->position, *site, data, stamp);
}

EXPORT void stray(const Thread &thread, const View &view, u64 offset, const Site *sites, u32 count, u32 *data) {
  access_all_slowly(thread.frame().in_memory, offset, sites, count, data, stamp_for(thread, view), view.base,
                    view.has_taints ? view.taints : nullptr, view.shadow, view.readable, view.writable, view.origin,
                    view.space, view.shared_offset);
}

// What a rare path computes from this stays there, and takes up no registers around a loop.
EXPORT u64 unhoisted(u64 value) {
  asm volatile("" : "+l"(value));
  return value;
}
