// What AIR's functions need beside the standard library. Their own definitions follow this text.
//
// AIR_COPIES_OUT says whether the module has asynchronous copies to device memory.

#include <metal_stdlib>
using namespace metal;

namespace air {
inline void fence(uint flags, uint order, uint scope) {
  // AIR counts a thread, its threadgroup, the device, the system and a SIMD-group.
  thread_scope ours = scope == 0 ? thread_scope_thread : scope == 1 ? thread_scope_threadgroup
                    : scope == 4 ? thread_scope_simdgroup : thread_scope_device;
  if (order != 0) atomic_thread_fence(mem_flags(flags), memory_order_seq_cst, ours);
}

// Gives the value from before.
template <class Object, class T> T compare_exchange(Object object, thread T* expected, T desired) {
  atomic_compare_exchange_weak_explicit(object, expected, desired, memory_order_relaxed, memory_order_relaxed);
  return *expected;
}

template <class Texture> Texture texture_at(device void* handle) {
  Texture texture;
  texture.__handle = __texture_handle(handle);
  return texture;
}

inline sampler sampler_at(constant void* state) {
  sampler result;
  result.__state = ulong(state);
  return result;
}

inline visible_function_table<void()> table_at(device void* memory) {
  visible_function_table<void()> table;
  table.__words = (const device ulong*)memory;
  return table;
}

// Matrices. Each function takes and gives a lane's two elements.

template <class V> auto matrix_of(V elements) {
  simdgroup_matrix<make_scalar_t<V>, 8> matrix;
  matrix.thread_elements() = elements;
  return matrix;
}
template <class T, class U> vec<T, 2> matrix_init_diag(U value) { return simdgroup_matrix<T, 8>(value).thread_elements(); }
template <class T, class U> vec<T, 2> matrix_init_filled(U value) { return vec<T, 2>(T(value)); }

template <class T, class A, class B, class C> vec<T, 2> matrix_multiply_accumulate(A a, B b, C c) {
  simdgroup_matrix<T, 8> result;
  simdgroup_multiply_accumulate(result, a, b, c);
  return result.thread_elements();
}

template <class T, class Pointer> vec<T, 2> matrix_load(Pointer source, long per_row, long2 origin, bool transpose) {
  simdgroup_matrix<T, 8> result;
  simdgroup_load(result, source, per_row, ulong2(origin), transpose);
  return result.thread_elements();
}
template <class T, class Matrix, class Pointer>
void matrix_store(Matrix matrix, Pointer target, long per_row, long2 origin, bool transpose) {
  simdgroup_store(matrix, target, per_row, ulong2(origin), transpose);
}

// From AIR 2.8 on, these take the step from one column to the next and from one row to the next. One of them is 1.
template <class T, class Pointer> vec<T, 2> matrix_load(Pointer source, long2, long2 steps, long2 origin) {
  return matrix_load<T>(source + (origin.x * steps.x + origin.y * steps.y), steps.x * steps.y, long2(0), steps.x != 1);
}
template <class T, class Matrix, class Pointer>
void matrix_store(Matrix matrix, Pointer target, long2, long2 steps, long2 origin) {
  matrix_store<T>(matrix, target + (origin.x * steps.x + origin.y * steps.y), steps.x * steps.y, long2(0), steps.x != 1);
}

// Asynchronous copies, which the active lanes of a SIMD-group share.
//
// Until the wait for a copy, its target holds values that the checks report where they are used. The wait carries the copy
// out. Kernels end without waiting for a copy to device memory, so that target has the right bits from the start.

// Steps are in elements. Outside the source's extent, the target gets zeros or the nearest element.
struct Tile {
  ulong source_row;
  uint source_step, target_row, target_step;
  packed_uint2 target_extent, source_extent;
  packed_int2 offset;
  ushort size;
  uchar alignment;
  bool clamps;
};

struct Copy {
  // 0 once it is complete.
  ulong event;
  threadgroup void* near;
  device void* far;
  bool is_to_device;
  Tile tile;
};

struct Copies {
  ulong issued;
  Copy pending[8];
};
static_assert(sizeof(Copies) == 81 * sizeof(ulong), "the module's variable has this size");

template <bool IsPending, bool IsToDevice, class Target, class Source> void move_units(Target target, Source source, Tile tile) {
  uint active = uint(simd_vote::vote_t(simd_active_threads_mask()));
  uint rank = popcount(active & ((1u << __assay_lane()) - 1)), units = tile.size / sizeof(*target);
  uint per_row = tile.target_extent.x * units;
  for (uint i = rank; i < per_row * tile.target_extent.y; i += popcount(active)) {
    uint x = i % per_row / units, y = i / per_row, unit = i % units;
    long from_x = long(x) + tile.offset.x, from_y = long(y) + tile.offset.y;
    long last_x = long(tile.source_extent.x) - 1, last_y = long(tile.source_extent.y) - 1;
    long near_x = clamp(from_x, 0l, last_x), near_y = clamp(from_y, 0l, last_y);
    bool is_read = min(last_x, last_y) >= 0 && (tile.clamps || (near_x == from_x && near_y == from_y));
    uint value = 0;
    if (is_read) value = source[(near_y * tile.source_row + near_x * tile.source_step) * units + unit];
    Target place = target + (ulong(y) * tile.target_row + ulong(x) * tile.target_step) * units + unit;
    // A fault in the value itself shows at the first store.
    if (!IsPending || IsToDevice) *place = value;
    if (IsPending) *place = (IsToDevice ? value : 0) ^ __assay_pending_copy(IsToDevice);
  }
}

template <bool IsPending, class Unit> void move_as(Copy copy) {
  auto near = (threadgroup Unit*)copy.near;
  auto far = (device Unit*)copy.far;
  if (AIR_COPIES_OUT && copy.is_to_device) move_units<IsPending, true>(far, near, copy.tile);
  else move_units<IsPending, false>(near, far, copy.tile);
}

template <bool IsPending> void move(Copy copy) {
  if (copy.tile.alignment >= 4) move_as<IsPending, uint>(copy);
  else if (copy.tile.alignment == 2) move_as<IsPending, ushort>(copy);
  else move_as<IsPending, uchar>(copy);
}

inline void complete(thread Copy& copy) {
  if (copy.event != 0) move<false>(copy);
  copy.event = 0;
}

inline ulong issue(thread Copies& copies, Copy copy) {
  copy.event = ++copies.issued;
  thread Copy& oldest = copies.pending[copy.event % 8];
  // With more in flight, the oldest is early.
  complete(oldest);
  move<true>(copy);
  oldest = copy;
  return copy.event;
}

inline ulong issue(thread Copies& copies, threadgroup void* target, const device void* source, Tile tile) {
  return issue(copies, Copy{0, target, (device void*)source, false, tile});
}

inline ulong issue(thread Copies& copies, device void* target, const threadgroup void* source, Tile tile) {
  return issue(copies, Copy{0, (threadgroup void*)source, target, true, tile});
}

template <class Target, class Source>
ulong copy(thread Copies& copies, long size, long alignment, Target target, long target_row, long target_step,
           long2 target_extent, Source source, long source_row, long source_step, long2 source_extent, long2 offset,
           int clamp_mode) {
  Tile tile{ulong(source_row), uint(source_step), uint(target_row), uint(target_step), uint2(target_extent),
            uint2(source_extent), int2(offset), ushort(size), uchar(min(alignment, 4l)), clamp_mode != 0};
  return issue(copies, target, source, tile);
}

template <class Target, class Source>
ulong copy(thread Copies& copies, long size, long alignment, Target target, Source source, long count) {
  return copy(copies, size, alignment, target, 0, 1, long2(count, 1), source, 0, 1, long2(count, 1), long2(0), 0);
}

inline void wait(thread Copies& copies, int count, thread void* events) {
  for (int i = 0; i < count; ++i) {
    ulong event = ((thread ulong*)events)[i];
    if (copies.pending[event % 8].event == event) complete(copies.pending[event % 8]);
  }
  simdgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
}
}
