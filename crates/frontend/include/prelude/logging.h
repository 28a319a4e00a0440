// <metal_logging>.

namespace metal {
#define __ASSAY_LOG_COMPONENT(k, vector) __log_argument(vector.k);
template <class T> __ASSAY_INLINE void __log_argument(T value) {
  if constexpr (__vector<T>) {
    __ASSAY_EACH(__width<T>, __ASSAY_LOG_COMPONENT, value)
  } else if constexpr (__is_floating_point(T)) {
    __assay_log_argument(__ASSAY_BITS(ulong, double(float(value))));
  } else {
    __assay_log_argument(ulong(value));
  }
}
#undef __ASSAY_LOG_COMPONENT

struct os_log {
  const char *__subsystem, *__category;
  __ASSAY_CONSTEXPR os_log(const char *subsystem, const char *category)
      : __subsystem(subsystem), __category(category) {}

#define __ASSAY_LEVEL(name, level)                                                           \
  template <class... A> __ASSAY_INLINE void name(const char *format, A... arguments) const { \
    (__log_argument(arguments), ...);                                                        \
    __assay_log(format, __subsystem, __category, level);                                     \
  }
  __ASSAY_LEVEL(log, 3)
  __ASSAY_LEVEL(log_debug, 1)
  __ASSAY_LEVEL(log_info, 2)
  __ASSAY_LEVEL(log_error, 4)
  __ASSAY_LEVEL(log_fault, 5)
#undef __ASSAY_LEVEL
};
constexpr os_log os_log_default("", "");
}

// The thread goes on, as it does on a GPU, where an assertion is not tested.
__ASSAY_CONSTEXPR void __msl_assert(bool holds) {
  if !consteval { __assay_violation(__assay_assertion, !holds); }
}
