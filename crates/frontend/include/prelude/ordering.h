// Metal 4.1's atomics and barriers that take a memory order.

namespace metal {
// An order on an atomic is a fence that counts for that atomic alone.
template <class F> __ASSAY_INLINE auto __ordered(memory_order before, memory_order after, mem_flags flags, F operation) {
  if (__releases(before)) __assay_fence(uint(flags), thread_scope_device, __assay_releases | __assay_of_atomic);
  auto result = operation();
  if (__acquires(after)) __assay_fence(uint(flags), thread_scope_device, __assay_acquires | __assay_of_atomic);
  return result;
}

#define __ASSAY_ORDERED(space, name)                                                                                   \
  template <class T>                                                                                                   \
  __ASSAY_INLINE auto atomic_##name##_explicit(volatile space atomic<T> *object, __not_deduced_t<T> operand,           \
                                               memory_order order, mem_flags flags) {                                  \
    return __ordered(order, order, flags,                                                                              \
                     [&] __ASSAY_LAMBDA { return atomic_##name##_explicit(object, operand, memory_order_relaxed); });  \
  }                                                                                                                    \
  template <class T> __ASSAY_INLINE auto atomic_##name(volatile space atomic<T> *object, __not_deduced_t<T> operand) { \
    return atomic_##name##_explicit(object, operand, memory_order_seq_cst, mem_flags::mem_device_and_threadgroup);     \
  }

#define __ASSAY_ATOMICS(space)                                                                                            \
  template <class T>                                                                                                      \
  __ASSAY_INLINE T atomic_load_explicit(const volatile space atomic<T> *object, memory_order order, mem_flags flags) {    \
    return __ordered(memory_order_relaxed, order, flags,                                                                  \
                     [&] __ASSAY_LAMBDA { return atomic_load_explicit(object, memory_order_relaxed); });                  \
  }                                                                                                                       \
  template <class T> __ASSAY_INLINE T atomic_load(const volatile space atomic<T> *object) {                               \
    return atomic_load_explicit(object, memory_order_seq_cst, mem_flags::mem_device_and_threadgroup);                     \
  }                                                                                                                       \
  template <class T>                                                                                                      \
  __ASSAY_INLINE void atomic_store_explicit(volatile space atomic<T> *object, __not_deduced_t<T> desired,                 \
                                            memory_order order, mem_flags flags) {                                        \
    __ordered(order, memory_order_relaxed, flags,                                                                         \
              [&] __ASSAY_LAMBDA { return atomic_store_explicit(object, desired, memory_order_relaxed), true; });         \
  }                                                                                                                       \
  template <class T> __ASSAY_INLINE void atomic_store(volatile space atomic<T> *object, __not_deduced_t<T> desired) {     \
    atomic_store_explicit(object, desired, memory_order_seq_cst, mem_flags::mem_device_and_threadgroup);                  \
  }                                                                                                                       \
  template <class T>                                                                                                      \
  __ASSAY_INLINE bool atomic_compare_exchange_weak_explicit(volatile space atomic<T> *object, T *expected,                \
                                                            __not_deduced_t<T> desired, memory_order success,             \
                                                            memory_order failure, mem_flags flags) {                      \
    bool has_changed = __ordered(success, memory_order_relaxed, flags, [&] __ASSAY_LAMBDA {                               \
      return atomic_compare_exchange_weak_explicit(object, expected, desired, memory_order_relaxed, memory_order_relaxed); \
    });                                                                                                                   \
    if (has_changed ? __acquires(success) : __acquires(failure)) {                                                        \
      __assay_fence(uint(flags), thread_scope_device, __assay_acquires | __assay_of_atomic);                              \
    }                                                                                                                     \
    return has_changed;                                                                                                   \
  }                                                                                                                       \
  __ASSAY_ORDERED(space, exchange) __ASSAY_ORDERED(space, fetch_add) __ASSAY_ORDERED(space, fetch_sub)                    \
  __ASSAY_ORDERED(space, fetch_min) __ASSAY_ORDERED(space, fetch_max) __ASSAY_ORDERED(space, fetch_and)                   \
  __ASSAY_ORDERED(space, fetch_or) __ASSAY_ORDERED(space, fetch_xor)
__ASSAY_ATOMICS(device)
__ASSAY_ATOMICS(threadgroup)
__ASSAY_ATOMICS(/* generic */)
#undef __ASSAY_ORDERED
#undef __ASSAY_ATOMICS

// The threads of `Group` meet. Their accesses are ordered among those that `scope` has too, and fenced for the rest.
template <thread_scope Group> __ASSAY_INLINE void __barrier(mem_flags flags, memory_order order, thread_scope scope) {
  bool orders = __acquires(order) && __releases(order), is_fence = !orders || scope > Group;
  if (is_fence && __releases(order)) __assay_fence(uint(flags), scope, __assay_releases);
  if constexpr (Group == thread_scope_threadgroup) {
    if (orders && scope == thread_scope_simdgroup) __assay_simdgroup_barrier(uint(flags));
    __assay_threadgroup_barrier(orders && scope >= Group ? uint(flags) : 0);
  } else {
    __assay_simdgroup_barrier(orders && scope >= Group ? uint(flags) : 0);
  }
  if (is_fence && __acquires(order)) __assay_fence(uint(flags), scope, __assay_acquires);
}
__ASSAY_INLINE void threadgroup_barrier(mem_flags flags, memory_order order, thread_scope scope = thread_scope_threadgroup) {
  __barrier<thread_scope_threadgroup>(flags, order, scope);
}
__ASSAY_INLINE void simdgroup_barrier(mem_flags flags, memory_order order, thread_scope scope = thread_scope_simdgroup) {
  __barrier<thread_scope_simdgroup>(flags, order, scope);
}
}
