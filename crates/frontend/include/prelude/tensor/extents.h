// The shape of a tensor.

namespace metal {
constexpr size_t dynamic_extent = ~size_t(0);
template <class T> constexpr T dynamic_length_v = T(dynamic_extent);

template <class T, T... I> struct __indices {
  template <class F> static __ASSAY_CONSTEXPR void each(F f) { (f(integral_constant<T, I>()), ...); }
};
// Calls `f` with each number below N as a constant. No loop is left that would keep an array in memory.
template <uint N, class F> __ASSAY_CONSTEXPR void __each(F f) { __make_integer_seq<__indices, uint, N>::each(f); }

template <class Index, size_t... Sizes> struct extents {
  static_assert(__is_integral(Index), "the index type of extents is an integer");
  typedef Index index_type;
  typedef __make_unsigned(Index) size_type;
  typedef size_t rank_type;

  static __ASSAY_CONSTEXPR rank_type rank() { return sizeof...(Sizes); }
  static __ASSAY_CONSTEXPR rank_type rank_dynamic() { return ((Sizes == dynamic_extent) + ... + 0); }
  static __ASSAY_CONSTEXPR size_t static_extent(rank_type r) {
    size_t place = 0;
    return ((Sizes * (place++ == r)) + ... + 0);
  }

  Index __sizes[sizeof...(Sizes) + !sizeof...(Sizes)] = {Index(Sizes == dynamic_extent ? 0 : Sizes)...};

  __attribute__((nodebug)) constexpr extents() = default;
  // It takes all sizes, or only the dynamic ones.
  template <class... A>
    requires(sizeof...(A) > 0 && (sizeof...(A) == rank() || sizeof...(A) == rank_dynamic()) && (__is_convertible(A, Index) && ...))
  __ASSAY_CONSTEXPR extents(A... sizes) : extents(array<Index, sizeof...(A)>{Index(sizes)...}) {}
  template <class A, size_t N> requires(N == rank() || N == rank_dynamic())
  __ASSAY_CONSTEXPR extents(const array<A, N> &sizes) {
    __each<rank()>([&](auto r) __ASSAY_LAMBDA {
      constexpr size_t place = N == rank() ? r : __dynamic_before(r);
      if constexpr (static_extent(r) == dynamic_extent) __sizes[r] = sizes.__elements[place];
    });
  }
  template <class I, size_t... Other> requires(sizeof...(Other) == sizeof...(Sizes))
  __ASSAY_CONSTEXPR extents(const extents<I, Other...> &other) {
    __each<rank()>([&](auto r) __ASSAY_LAMBDA {
      if constexpr (static_extent(r) == dynamic_extent) __sizes[r] = other.__sizes[r];
    });
  }

  __ASSAY_CONSTEXPR Index extent(rank_type r) const { return __sizes[r]; }

  static constexpr size_t __dynamic_before(rank_type r) {
    return r ? __dynamic_before(r - 1) + (static_extent(r - 1) == dynamic_extent) : 0;
  }
};

template <class Index> struct __all_dynamic {
  template <class T, T... I> struct of { typedef extents<Index, (I, dynamic_extent)...> type; };
};
template <class Index, size_t Rank>
using dextents = typename __make_integer_seq<__all_dynamic<Index>::template of, size_t, Rank>::type;
}
