// The root of the precompiled header: the standard library, then what only rewritten code calls.
#include "prelude.h"
#pragma clang system_header

// `threadgroup T x = e;` becomes a static variable and `__msl_initialize(x, {e})`. The box makes arrays assignable.
template <class T> struct __msl_box { T __value; };
template <class T> struct __msl_boxed { typedef __msl_box<T> __type; };
template <class T> __attribute__((always_inline, nodebug)) inline void __msl_initialize(
    __attribute__((address_space(__ASSAY_THREADGROUP_SPACE__))) T &variable, typename __msl_boxed<T>::__type box) {
  __builtin_memcpy((void *)&variable, &box, sizeof(T));
}

// Holds the `[[id]]` of a member. Two of one type could not share an address, so each has its own `Place`.
template <int Id, int Place> struct __msl_id {};

// Whether an operator of the user's is considered for operands of these types.
template <class T> concept __msl_is_vector = requires { typename T::__Mask; };
template <class T> concept __msl_is_own = (__is_class(T) || __is_union(T) || __is_enum(T)) && !__msl_is_vector<T>;
template <class... T> concept __msl_overloads = (__msl_is_own<__remove_cvref(T)> || ...);
