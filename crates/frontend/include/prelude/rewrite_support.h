// What the token rewrite inserts into the user's code. Both are comma operators, so that an
// operand they do not apply to gets the built-in comma and stays as it was.

// Clang refuses every cast between bfloat and half. `(__msl_widen, x)` takes x through float.
enum __msl_widen_t { __msl_widen };
template <class T> requires(__is_same(T, bfloat) || __is_same(T, half))
__ASSAY_CONSTEXPR float operator,(__msl_widen_t, T value) { return value; }

// `c ? p[i] : float4(0)` has no common type when p[i] is a const object of class type in an
// address space. `(__msl_generic, p[i])` drops the address space.
enum __msl_generic_t { __msl_generic };
#define __ASSAY_GENERIC(space)              \
  template <class T> requires(__is_class(T)) \
  __ASSAY_CONSTEXPR T &operator,(__msl_generic_t, __attribute__((address_space(space))) T &object) { return object; }
__ASSAY_GENERIC(1)
__ASSAY_GENERIC(3)
__ASSAY_GENERIC(4)
#undef __ASSAY_GENERIC
