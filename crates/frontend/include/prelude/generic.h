// Metal 4.1's generic pointers. They have clang's default address space, which `thread` pointers have too.

inline void *operator new(decltype(sizeof(0)), void *place) { return place; }

namespace metal {
template <class Pointer> constexpr uint __space_of = 0;
template <class T> constexpr uint __space_of<device T *> = __ASSAY_DEVICE_SPACE__;
template <class T> constexpr uint __space_of<threadgroup T *> = __ASSAY_THREADGROUP_SPACE__;
template <class T> constexpr uint __space_of<__attribute__((address_space(__ASSAY_CONSTANT_SPACE__))) T *> = __ASSAY_CONSTANT_SPACE__;

template <class To, class T> __ASSAY_CONSTEXPR To __from_generic(T *pointer) {
  static_assert(__space_of<To> != __ASSAY_CONSTANT_SPACE__, "a generic pointer never leads to constant memory");
  return (To) static_cast<remove_addrspace_t<__remove_pointer(To)> *>(pointer);
}

// Stands for a `static_cast` to a pointer that names its address space.
template <class To, class From> __ASSAY_CONSTEXPR To __static_pointer_cast(From from) {
  if constexpr (__is_pointer(From) && __space_of<From> == 0) {
    if !consteval { __assay_expect_space(from, __space_of<To>); }
    return __from_generic<To>(from);
  } else {
    static_assert(!__is_pointer(From) || __space_of<From> == __space_of<To>, "only a generic pointer can be cast to another address space");
    return static_cast<To>(from);
  }
}

__ASSAY_INLINE bool is_thread_addrspace(const volatile void *pointer) { return __assay_is_in_space(pointer, 0); }
__ASSAY_INLINE bool is_device_addrspace(const volatile void *pointer) { return __assay_is_in_space(pointer, __ASSAY_DEVICE_SPACE__); }
__ASSAY_INLINE bool is_threadgroup_addrspace(const volatile void *pointer) {
  return __assay_is_in_space(pointer, __ASSAY_THREADGROUP_SPACE__);
}
}

template <class To, class T> __ASSAY_INLINE To addrspace_cast(T *pointer) {
  return __assay_is_in_space(pointer, metal::__space_of<To>) ? metal::__from_generic<To>((metal::remove_addrspace_t<T> *)pointer) : nullptr;
}
