// <metal_visible_function_table>
//
// A table is 8 bytes: the GPU address of its memory, or 0 for a null table. The host model writes
// that memory as 64-bit words: its own address, the number of entries, then each entry's function
// pointer. So the memory, bound as a buffer, is also the bytes of an argument.

namespace metal {
template <class T> struct visible_function_table {
  static_assert(__is_function(T), "a visible_function_table takes the type of a function");

  const device ulong *__words = nullptr;

  __ASSAY_INLINE uint size() const { return __words ? __words[1] : 0; }
  __ASSAY_INLINE bool empty() const { return size() == 0; }
  // An index out of range is reported only if the pointer is called.
  __ASSAY_INLINE T *operator[](uint index) const {
    uint count = size();
    ulong pointer = index < count ? __words[2ul + index] : __assay_past_table + count;
    return (T *)__assay_table_entry(pointer, ulong(__words) >> 40 << 32 | index);
  }
};

template <class T> __ASSAY_INLINE bool is_null_visible_function_table(visible_function_table<T> table) {
  return !table.__words;
}

template <class T> requires(__is_function(T)) __ASSAY_INLINE bool is_null_function_pointer(T *pointer) {
  return pointer == nullptr;
}
}
