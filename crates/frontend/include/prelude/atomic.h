// <metal_atomic>

namespace metal {
enum memory_order {
  memory_order_relaxed = 0,
#if __ASSAY_LANGUAGE__ >= 410
  memory_order_acquire = 2,
  memory_order_release = 3,
  memory_order_acq_rel = 4,
#endif
  memory_order_seq_cst = 5,
};
__ASSAY_CONSTEXPR bool __acquires(memory_order order) { return order == 2 || order >= 4; }
__ASSAY_CONSTEXPR bool __releases(memory_order order) { return order >= 3; }

enum thread_scope : int { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };

__ASSAY_INLINE void atomic_thread_fence(mem_flags flags, memory_order order, thread_scope scope = thread_scope_device) {
  if (order != memory_order_relaxed) {
    __assay_fence(uint(flags), scope, __acquires(order) * __assay_acquires | __releases(order) * __assay_releases);
  }
}

template <class T> struct atomic { T __value; };
template <class T> using _atomic = atomic<T>;
typedef atomic<bool> atomic_bool;
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<ulong> atomic_ulong;
typedef atomic<float> atomic_float;

// Which types have which operations. A ulong has only atomic_min_explicit and atomic_max_explicit.
template <class T> concept __atomic_integer = __is_same(T, int) || __is_same(T, uint);
template <class T> concept __atomic_number = __atomic_integer<T> || __is_same(T, float);
template <class T> concept __atomic_value = __atomic_number<T> || __is_same(T, bool);

template <__assay_op Op, class T> __ASSAY_INLINE T __atomic(const volatile void *object, T operand) {
  if constexpr (__is_same(T, bool)) return __assay_atomic8(Op, object, operand);
  else return __ASSAY_BITS(T, __assay_atomic32(Op, object, __ASSAY_BITS(uint, operand)));
}

// Atomic arithmetic wraps, so the lowest int has a negation too.
template <class T> __ASSAY_INLINE T __negated(T x) {
  if constexpr (__is_integral(T)) return 0u - x;
  else return -x;
}

template <class T> __ASSAY_INLINE bool __compare_exchange(volatile void *object, T *expected, T desired) {
  typedef conditional_t<sizeof(T) == 1, uchar, uint> Bits;
  T wanted = *expected, found;
  Bits before = __ASSAY_BITS(Bits, wanted), after = __ASSAY_BITS(Bits, desired);
  // Floats are compared as numbers, so an exchange that expects a NaN fails and changes nothing.
  if constexpr (__is_same(T, float)) after = select(after, before, wanted != wanted);
  if constexpr (sizeof(T) == 1) found = __assay_compare_exchange8(object, before, after);
  else found = __ASSAY_BITS(T, __assay_compare_exchange32(object, before, after));
  *expected = found;
  return (__ASSAY_BITS(Bits, found) == before) & (wanted == wanted);
}

#if __ASSAY_LANGUAGE__ >= 410
#define __ASSAY_CURE ", unless it is given 'mem_flags' too"
#else
#define __ASSAY_CURE ": to order other accesses, call 'atomic_thread_fence'"
#endif
#define __ASSAY_RELAXED(order) \
  __attribute__((diagnose_if(order != memory_order_relaxed, "an atomic operation takes only 'memory_order_relaxed'" __ASSAY_CURE, "error")))

#define __ASSAY_MODIFY(space, name, Types, op, value)                                                     \
  template <Types T>                                                                                      \
  __ASSAY_INLINE T atomic_##name##_explicit(volatile space atomic<T> *object, __not_deduced_t<T> operand, \
                                            memory_order order) __ASSAY_RELAXED(order)                    \
  __ASSAY_FORBID(__ASSAY_LANGUAGE__ < 410 && __is_same(space T, threadgroup float) && (op) == __assay_fadd, \
                 "adds to a threadgroup 'atomic_float' only from 4.1 on: use 'simd_sum', or a "           \
                 "compare-exchange loop on the bits") {                                                   \
    return __atomic<(op), T>(object, value);                                                              \
  }

#define __ASSAY_ATOMICS(space)                                                                               \
  template <__atomic_value T>                                                                                \
  __ASSAY_INLINE T atomic_load_explicit(const volatile space atomic<T> *object, memory_order order)          \
  __ASSAY_RELAXED(order) {                                                                                   \
    return __atomic<__assay_load>(object, T());                                                              \
  }                                                                                                          \
  template <__atomic_value T>                                                                                \
  __ASSAY_INLINE void atomic_store_explicit(volatile space atomic<T> *object, __not_deduced_t<T> desired,    \
                                            memory_order order) __ASSAY_RELAXED(order) {                     \
    __atomic<__assay_store>(object, desired);                                                                \
  }                                                                                                          \
  template <__atomic_value T>                                                                                \
  __ASSAY_INLINE bool atomic_compare_exchange_weak_explicit(volatile space atomic<T> *object, T *expected,   \
                                                            __not_deduced_t<T> desired, memory_order success, \
                                                            memory_order failure)                            \
  __ASSAY_RELAXED(success) __ASSAY_RELAXED(failure) {                                                        \
    return __compare_exchange(object, expected, desired);                                                    \
  }                                                                                                          \
  __ASSAY_MODIFY(space, exchange, __atomic_value, __assay_exchange, operand)                                 \
  __ASSAY_MODIFY(space, fetch_add, __atomic_number, __is_integral(T) ? __assay_add : __assay_fadd, operand)  \
  __ASSAY_MODIFY(space, fetch_sub, __atomic_number, __is_integral(T) ? __assay_add : __assay_fadd,           \
                 __negated(operand))                                                                         \
  __ASSAY_MODIFY(space, fetch_min, __atomic_integer, __is_signed(T) ? __assay_smin : __assay_umin, operand)  \
  __ASSAY_MODIFY(space, fetch_max, __atomic_integer, __is_signed(T) ? __assay_smax : __assay_umax, operand)  \
  __ASSAY_MODIFY(space, fetch_and, __atomic_integer, __assay_and, operand)                                   \
  __ASSAY_MODIFY(space, fetch_or, __atomic_integer, __assay_or, operand)                                     \
  __ASSAY_MODIFY(space, fetch_xor, __atomic_integer, __assay_xor, operand)
__ASSAY_ATOMICS(device)
__ASSAY_ATOMICS(threadgroup)
#if __ASSAY_LANGUAGE__ >= 410
__ASSAY_ATOMICS(/* generic */)
#endif
#undef __ASSAY_MODIFY
#undef __ASSAY_ATOMICS

__ASSAY_INLINE void atomic_min_explicit(volatile device atomic_ulong *object, ulong operand, memory_order order)
__ASSAY_RELAXED(order) {
  __assay_atomic64(__assay_umin, object, operand);
}
__ASSAY_INLINE void atomic_max_explicit(volatile device atomic_ulong *object, ulong operand, memory_order order)
__ASSAY_RELAXED(order) {
  __assay_atomic64(__assay_umax, object, operand);
}
#undef __ASSAY_RELAXED
#undef __ASSAY_CURE
}
