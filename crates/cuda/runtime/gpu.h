// The GPU's own instructions.
#pragma once
#include "abi.h" // Written by src/abi/mod.rs.

#define INLINE static inline __attribute__((always_inline))
#define OUTLINED static __attribute__((noinline))
// Generated code calls these by name.
#define EXPORT extern "C" __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(condition, 0)

constexpr u32 ALL_LANES = ~0u;
// These mark a page that was touched until the sweep has seen to it, and one that was written until it is copied.
constexpr u8 UNSWEPT = 0x80, UNCOPIED = 0x40;

extern __attribute__((address_space(3), aligned(16))) u8 shared_memory[];

INLINE u8 *shared(u32 offset) { return (u8 *)(shared_memory + offset); }

// Tells LLVM that a pointer is to global memory, which has faster instructions.
template <class T> INLINE T *global(T *const &pointer) {
  using Global = __attribute__((address_space(1))) T *;
  Global typed;
  __builtin_memcpy(&typed, &pointer, sizeof typed);
  return (T *)typed;
}

// In Metal, bits 0 and 3 of a lane's number pick the pair of columns of an 8x8 matrix, and the others the row. For the
// tensor cores it is bits 0 and 1. A kernel that USES_TENSOR_CORES numbers its lanes so that the two layouts are one.
INLINE u32 lane_in_warp() { return __nvvm_read_ptx_sreg_laneid(); }
INLINE u32 in_warp(u32 lane) { return USES_TENSOR_CORES ? (lane & 0b10001) | (lane & 8) >> 2 | (lane & 6) << 1 : lane; }
INLINE u32 lane() {
  u32 own = lane_in_warp();
  return USES_TENSOR_CORES ? (own & 0b10001) | (own & 2) << 2 | (own >> 1 & 6) : own;
}

INLINE u64 nanoseconds() { return __nvvm_read_ptx_sreg_globaltimer(); }
[[noreturn]] INLINE void end_thread() { __nvvm_exit(); }

template <class T> INLINE T fresh(const T *place) { return *(const volatile T *)place; }

// Relaxed, and atomic among the threads of this GPU.
#define UPDATE(op, place, operand) __scoped_atomic_fetch_##op(place, operand, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

// Gives what was there.
template <class T> INLINE T exchange_if(T *place, T expected, T desired) {
  __scoped_atomic_compare_exchange_n(place, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                     __MEMORY_SCOPE_DEVICE);
  return expected;
}

// Unlike the builtin, this may be merged with its like, and dropped if nothing uses it.
template <class T> INLINE T from_lane(T value, u32 source) {
  u32 result;
  asm("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(__builtin_bit_cast(u32, value)), "r"(in_warp(source)));
  return __builtin_bit_cast(T, result);
}

// The first suspicion of a queue stands.
INLINE void raise_suspicion(const Frame &frame, Suspicion suspicion) {
  Queue *queue = global(frame.queue);
  if (fresh(&queue->suspect) == 0 && exchange_if(&queue->suspect, 0u, frame.number) == 0) queue->suspicion = suspicion;
}

// Where a dispatch has many threads for each page of a buffer, it is quicker to sweep them all than to mark some.
INLINE bool sweeps_all(const Frame &frame, u64 plane_words, u32 shift) {
  u64 pages = (plane_words << shift) / (PAGE / 32);
  return pages != 0 && pages * 8 <= u64(frame.threads[0]) * frame.threads[1] * frame.threads[2];
}
