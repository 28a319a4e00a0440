// <metal_tensor>
//
// A bound tensor is 8 bytes: the GPU address of its descriptor, which the host model writes. That begins with its own
// address, so the descriptor, bound as a buffer, is also the bytes of an argument. Every other tensor holds a view.

namespace metal {
struct tensor_handle {};
struct tensor_inline {};
struct tensor_offset {};
struct tensor_plane_data {};
struct tensor_plane_scales {};

struct __tensor_descriptor {
  ulong own, elements, rank, data_type;
  long extents[16], strides[16];
};

template <class T> using __value_of = __remove_cv(remove_addrspace_t<T>);

// T with the address space and the qualifiers of an element.
template <class Element, class T> struct __in_space_of { typedef T type; };
template <class E, class T> struct __in_space_of<device E, T> { typedef device T type; };
template <class E, class T> struct __in_space_of<threadgroup E, T> { typedef threadgroup T type; };
template <class E, class T> struct __in_space_of<constant E, T> { typedef constant T type; };
template <class Element, class T>
using __qualified_like = typename __in_space_of<Element, conditional_t<__is_const(Element), const T, T>>::type;

// The value of `MTLTensorDataType`.
template <class T> constexpr ulong __data_type = __is_same(T, float) ? 3 : __is_same(T, half) ? 16 : __is_same(T, int) ? 29
    : __is_same(T, uint) ? 33 : __is_same(T, short) ? 37 : __is_same(T, ushort) ? 41 : __both_char<T, char> ? 45
    : __is_same(T, uchar) ? 49 : __is_same(T, bfloat) ? 121 : __is_same(T, int4b_format) ? 143
    : __is_same(T, uint4b_format) ? 144 : 0;

// The elements in a block of a format, and those that share a scale.
constexpr uint __block = 32;

#if __ASSAY_LANGUAGE__ >= 410
template <class Plane, class Element, size_t First, size_t... Rest> struct tensor_blockwise {
  static_assert(__is_same(Plane, tensor_plane_scales) && __is_same(__value_of<Element>, metal_fp8_ue8m0_format),
                "a blockwise plane is 'tensor_plane_scales' of 'metal_fp8_ue8m0_format'");
  static_assert(First == __block && ((Rest == 1) && ...), "a scale covers 32 elements of the first dimension, and 1 of each other");
  typedef Element value_type;
  typedef Plane plane_tag_type;

  __qualified_like<Element, uchar> *__scales;

  __ASSAY_INLINE tensor_blockwise(__qualified_like<Element, uchar> *scales) : __scales(scales) {}
  __ASSAY_INLINE tensor_blockwise(Element *scales) : __scales((decltype(__scales))scales) {}
  static __ASSAY_CONSTEXPR size_t get_block_size(size_t r) { return r ? 1 : __block; }
};
#endif

// What a tensor is, wherever its descriptor lies. The extents are those that are really there, whatever its type claims.
template <class Element, class Index, uint Rank, bool IsScaled> struct __view {
  typedef __value_of<Element> Value;
  static constexpr bool is_packed = __format_type<Value>;
  typedef conditional_t<is_packed, __qualified_like<Element, uchar>, Element> Stored;
  static constexpr uint bits = [] {
    if constexpr (is_packed) return __format<Value>::bits;
    else return sizeof(Value) * 8;
  }();

  Stored *first = nullptr;
  __qualified_like<Element, uchar> *scales = nullptr;
  Index extents[Rank + !Rank] = {}, strides[Rank + !Rank] = {};

  template <class A> __ASSAY_INLINE ulong offset(const array<A, Rank> &index) const {
    ulong sum = 0;
    __each<Rank>([&](auto r) __ASSAY_LAMBDA { sum += ulong(index.__elements[r]) * (r ? ulong(strides[r]) : 1); });
    return sum;
  }
  __ASSAY_INLINE Stored *address(ulong offset) const {
    if constexpr (is_packed) return first + offset / (8 / bits);
    else return first + offset;
  }
  // As a product takes it: unpacked, and scaled.
  __ASSAY_INLINE float number(ulong offset) const {
    float value;
    if constexpr (is_packed) value = __format<Value>::decode(*address(offset) >> (uint(offset) * bits % 8) & ((1u << bits) - 1));
    else value = first[offset];
#if __ASSAY_LANGUAGE__ >= 410
    if constexpr (IsScaled) value *= __format<metal_fp8_ue8m0_format>::decode(scales[offset / __block]);
#endif
    return value;
  }
};

struct __tensor_handle { const device __tensor_descriptor *descriptor = nullptr; };

template <class Element, class Extents, class Descriptor = tensor_handle, class... Tags> struct tensor;

template <class Self, class Extents> struct __sliced;
template <class E, class Old, class D, class... Tags, class New> struct __sliced<tensor<E, Old, D, Tags...>, New> {
  static constexpr bool needs_tag = __is_same(D, tensor_handle) && !(__is_same(Tags, tensor_offset) || ...);
  typedef conditional_t<needs_tag, tensor<E, New, D, Tags..., tensor_offset>, tensor<E, New, D, Tags...>> type;
};

template <class Element, class Extents, class Descriptor, class... Tags> struct tensor {
  typedef Element element_type;
  typedef __value_of<Element> value_type;
  typedef Extents extents_type;
  typedef typename Extents::index_type index_type;
  typedef __make_unsigned(index_type) size_type;
  typedef size_t rank_type;
  typedef Descriptor descriptor_type;
  typedef Element &reference;

  static constexpr uint __rank = Extents::rank();
  static constexpr bool __is_inline = __is_same(Descriptor, tensor_inline);
  static constexpr bool __is_bound = !__is_inline && !(__is_same(Tags, tensor_offset) || ...);
  static constexpr bool __is_scaled = (!__is_same(Tags, tensor_offset) || ...);
  typedef conditional_t<sizeof(index_type) == 8, long, int> __Index;
  typedef __view<Element, __Index, __rank, __is_scaled> __View;
  typedef array<__Index, __rank> __Place;
  typedef typename __View::Stored *data_handle_type;
  static constexpr bool __has_blocks = __View::is_packed || __is_scaled;
  static constexpr bool __is_in_thread = __is_same(__qualified_like<__remove_const(Element), int>, int);

  static_assert(__data_type<value_type> || __View::is_packed,
                "a tensor holds 'half', 'bfloat', 'float', an integer of up to 32 bits, or a packed format");
  static_assert(__rank <= 16, "a tensor has at most 16 dimensions");
  static_assert(__is_inline || (!__is_in_thread && !__is_same(__qualified_like<__remove_const(Element), int>, threadgroup int)),
                "only a 'tensor_inline' can be in thread or threadgroup memory");

  conditional_t<__is_bound, __tensor_handle, __View> __state;

  __attribute__((nodebug)) tensor() = default;

  template <class I, size_t... Sizes> requires(__is_inline && !__is_scaled && sizeof...(Sizes) == __rank)
  __ASSAY_INLINE tensor(data_handle_type first, const metal::extents<I, Sizes...> &sizes) {
    __Place strides;
    uint stride = 1;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA {
      strides.__elements[r] = stride;
      stride *= Extents(sizes).extent(r);
    });
    __lay_out(first, sizes, strides);
  }
  template <class I, size_t... Sizes, class S = index_type, class... Plane>
    requires(__is_inline && sizeof...(Sizes) == __rank && sizeof...(Plane) == __is_scaled)
  __ASSAY_INLINE tensor(data_handle_type first, const metal::extents<I, Sizes...> &sizes, const array<S, __rank> &strides,
                        const Plane &...plane) {
    __lay_out(first, sizes, strides);
    ((__state.scales = plane.__scales), ...);
  }
  template <class... Rest> requires(__is_inline && __View::is_packed && sizeof...(Rest) > 0)
  __ASSAY_INLINE tensor(Element *first, const Rest &...rest) : tensor((data_handle_type)first, rest...) {}

  template <class E, class D, class... T>
    requires(E::rank() == __rank && (__is_inline || __is_same(D, tensor_handle)) && (!__is_bound || tensor<Element, E, D, T...>::__is_bound))
  __ASSAY_INLINE tensor(const tensor<Element, E, D, T...> &other) {
    if constexpr (__is_bound) __state = other.__state;
    else __copy(other.__get_view());
  }

  template <class V> __ASSAY_INLINE void __copy(const V &other) {
    __state.first = other.first;
    __state.scales = other.scales;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA { __state.extents[r] = other.extents[r], __state.strides[r] = other.strides[r]; });
  }

  template <class S> __ASSAY_INLINE void __lay_out(data_handle_type first, const Extents &sizes, const array<S, __rank> &strides) {
    __assay_needs(__assay_tensors, true);
    __state.first = first;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA { __state.extents[r] = sizes.extent(r), __state.strides[r] = strides.__elements[r]; });
    if constexpr (__rank > 0) {
      __assay_violation(__assay_first_stride, (strides.__elements[0] != 1) & (sizes.extent(0) > 1), strides.__elements[0]);
      if constexpr (__has_blocks) __assay_violation(__assay_partial_block, sizes.extent(0) % __block, sizes.extent(0));
    }
    if constexpr (__View::is_packed && !__is_in_thread) {
      __assay_violation(__assay_packed_start, ulong(first) % 128, ulong(first) % 128);
      if constexpr (__rank > 1) {
        ulong row = ulong(strides.__elements[1]) * __View::bits / 8;
        __assay_violation(__assay_packed_stride, (row % 128 != 0) & (sizes.extent(1) > 1), row);
      }
    }
  }

  __ASSAY_INLINE __View __get_view() const {
    if constexpr (__is_bound) {
      __assay_needs(__assay_tensors, true);
      const device __tensor_descriptor &host = *__state.descriptor;
      // A descriptor that cannot be read gives zeros, and has its own finding.
      bool fits = (host.rank == __rank) & (host.data_type == __data_type<value_type>) & !__is_scaled;
      __assay_violation(__assay_bound_rank, (host.rank != __rank) & (host.own != 0), host.rank, __rank);
      __assay_violation(__assay_bound_type, (host.rank == __rank) & !fits & (host.own != 0), host.data_type, __data_type<value_type>);
      __View view;
      view.first = (data_handle_type)host.elements;
      __each<__rank>([&](auto r) __ASSAY_LAMBDA { view.extents[r] = host.extents[r] * fits, view.strides[r] = host.strides[r]; });
      return view;
    } else {
      return __state;
    }
  }

  static __ASSAY_CONSTEXPR size_t get_rank() { return __rank; }
  static __ASSAY_CONSTEXPR bool __is_static(rank_type r) { return Extents::static_extent(r) != dynamic_extent; }
  template <class Plane = tensor_plane_data> static __ASSAY_CONSTEXPR size_type get_block_size(rank_type r) {
    return __is_same(Plane, tensor_plane_scales) && r == 0 ? __block : 1;
  }
  template <class Plane = tensor_plane_data> static __ASSAY_CONSTEXPR size_t get_static_extent(rank_type r) {
    return __is_static(r) ? Extents::static_extent(r) / get_block_size<Plane>(r) : dynamic_extent;
  }
  template <class Plane = tensor_plane_data> __ASSAY_INLINE index_type get_extent(rank_type r) const {
    return (__is_static(r) ? __Index(Extents::static_extent(r)) : __get_view().extents[r]) / __Index(get_block_size<Plane>(r));
  }
  template <class Plane = tensor_plane_data> __ASSAY_INLINE index_type get_stride(rank_type r) const {
    return r ? __get_view().strides[r] / __Index(get_block_size<Plane>(0)) : 1;
  }
  template <class Plane = tensor_plane_data> __ASSAY_INLINE size_type get_stride_bytes(rank_type r) const {
    return size_t(get_stride<Plane>(r)) * (__is_same(Plane, tensor_plane_scales) ? 8 : __View::bits) / 8;
  }

  // How many elements of a dimension may be used.
  template <uint R> __ASSAY_INLINE __Index __usable(const __View &view) const {
    if constexpr (__is_static(R)) return min(view.extents[R], __Index(Extents::static_extent(R)));
    else return view.extents[R];
  }
  // How many of the `wanted` an operation takes. A dynamic extent cuts it short, but a static one is trusted.
  template <uint R> __ASSAY_INLINE uint __taken(const __View &view, uint wanted) const {
    __Index usable = max(__usable<R>(view), __Index(0));
    if constexpr (__is_static(R)) __assay_violation(__assay_static_extent, usable < wanted, R | __rank << 8, wanted, usable);
    return min(usable, __Index(wanted));
  }

  template <class... A> requires(sizeof...(A) == __rank && (__is_convertible(A, index_type) && ...))
  static __ASSAY_INLINE __Place __place(A... index) { return {__Index(index_type(index))...}; }
  template <class A> static __ASSAY_INLINE __Place __place(const array<A, __rank> &index) {
    __Place place;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA { place.__elements[r] = index.__elements[r]; });
    return place;
  }
  __ASSAY_INLINE bool __holds(const __View &view, const __Place &place) const {
    bool holds = true;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA { holds &= (place.__elements[r] >= 0) & (place.__elements[r] < __usable<r>(view)); });
    return holds;
  }

  template <class... A> requires(!__View::is_packed) __ASSAY_INLINE Element &operator[](A... index) const {
    __View view = __get_view();
    __Place place = __place(index...);
    __each<__rank>([&](auto r) __ASSAY_LAMBDA {
      __Index at = place.__elements[r], usable = __usable<r>(view);
      __assay_violation(__assay_tensor_index, (at < 0) | (at >= usable), r | __rank << 8, at, usable);
    });
    return *view.address(view.offset(place));
  }

  // Calls `f` with the number and the address of each part of a V that lies inside the tensor.
  template <class V, class F> __ASSAY_INLINE void __parts(__Place place, F f) const {
    constexpr uint parts = sizeof(V) == sizeof(*data_handle_type()) ? 1 : __View::is_packed ? sizeof(V) : __width<V>;
    __View view = __get_view();
    __each<parts>([&](auto part) __ASSAY_LAMBDA {
      if (__holds(view, place)) f(part, view.address(view.offset(place)));
      if constexpr (parts > 1) place.__elements[0] += __View::is_packed ? 8 / __View::bits : 1;
    });
  }
  template <class V = value_type, class... A> requires(!__format_type<V> && !__is_empty(V))
  __ASSAY_INLINE V get(A... index) const {
    __Place place = __place(index...);
    __each<__rank>([&](auto r) __ASSAY_LAMBDA { place.__elements[r] *= (get_extent(r) != 1) | (place.__elements[r] < 0); });
    V value = {};
    __parts<V>(place, [&](auto part, data_handle_type from) __ASSAY_LAMBDA { ((__value_of<typename __View::Stored> *)&value)[part] = *from; });
    return value;
  }
  template <class V = value_type, class... A> __ASSAY_INLINE void set(V given, A... index) const {
    conditional_t<__is_arithmetic(V), value_type, V> value = given;
    __parts<decltype(value)>(__place(index...), [&](auto part, data_handle_type to) __ASSAY_LAMBDA {
      *to = ((__value_of<typename __View::Stored> *)&value)[part];
    });
  }

  // A slice is checked where it is used, as kernels make some only to name their types.
  template <class New> __ASSAY_INLINE typename __sliced<tensor, New>::type __slice(const __Place &origin) const {
    __View view = __get_view();
    typename __sliced<tensor, New>::type slice;
    slice.__state = view;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA {
      static_assert(!__is_static(r) || New::static_extent(r) <= Extents::static_extent(r) || New::rank_dynamic() == __rank,
                    "a slice of a static extent is static too, and no larger");
      __Index at = origin.__elements[r], usable = __usable<r>(view);
      if constexpr (New::static_extent(r) == dynamic_extent) {
        __assay_violation(__assay_slice_origin, (at < 0) | (at > usable), r | __rank << 8, at, usable);
      }
      slice.__state.extents[r] = usable - at;
    });
    ulong offset = view.offset(origin);
    if constexpr (sizeof(index_type) < 8) {
      long bytes = long(offset * __View::bits) / 8;
      __assay_violation(__assay_distant_slice, bytes >= 1l << 31, bytes);
    }
    if constexpr (__has_blocks) {
      static_assert(New::static_extent(0) == dynamic_extent || New::static_extent(0) % __block == 0,
                    "the first extent of a packed tensor is a multiple of 32");
      __assay_violation(__assay_partial_block, origin.__elements[0] % __block, origin.__elements[0], true);
    }
    slice.__state.first = view.address(offset);
    if constexpr (__is_scaled) slice.__state.scales += offset / __block;
    return slice;
  }
  template <size_t... Sizes, class... A> requires(sizeof...(A) == __rank && (sizeof...(Sizes) == 0 || sizeof...(Sizes) == __rank))
  __ASSAY_INLINE auto slice(A... origin) const {
    return __slice<conditional_t<sizeof...(Sizes), metal::extents<index_type, Sizes...>, dextents<index_type, __rank>>>(__place(origin...));
  }
};

template <class E, class I, size_t... Sizes> tensor(E *, extents<I, Sizes...>) -> tensor<E, extents<I, Sizes...>, tensor_inline>;
template <class E, class I, size_t... Sizes, class S, class... Plane>
tensor(E *, extents<I, Sizes...>, array<S, sizeof...(Sizes)>, Plane...) -> tensor<E, extents<I, Sizes...>, tensor_inline, Plane...>;

template <class T> constexpr bool is_tensor_v = false;
template <class E, class X, class D, class... Tags> constexpr bool is_tensor_v<tensor<E, X, D, Tags...>> = true;
template <class T> constexpr bool is_tensor_handle_v = false;
template <class E, class X, class... Tags> constexpr bool is_tensor_handle_v<tensor<E, X, tensor_handle, Tags...>> = true;
template <class T> constexpr bool is_tensor_inline_v = is_tensor_v<T> && !is_tensor_handle_v<T>;
template <class T> constexpr bool has_tensor_offset_v = false;
template <class E, class X, class D, class... Tags>
constexpr bool has_tensor_offset_v<tensor<E, X, D, Tags...>> = (__is_same(Tags, tensor_offset) || ...);
template <class T> struct is_tensor : bool_constant<is_tensor_v<T>> {};
template <class T> struct is_tensor_handle : bool_constant<is_tensor_handle_v<T>> {};
template <class T> struct is_tensor_inline : bool_constant<is_tensor_inline_v<T>> {};
template <class T> struct has_tensor_offset : bool_constant<has_tensor_offset_v<T>> {};
}
