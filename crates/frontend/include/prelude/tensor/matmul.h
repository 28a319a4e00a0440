// `matmul2d`, and the reductions of its results.

namespace mpp::tensor_ops {
struct matmul2d_descriptor {
  enum class mode { multiply, multiply_accumulate };

  int m, n, k;
  bool transpose_left, transpose_right, relaxed_precision;
  mode matmul_mode;

  __ASSAY_CONSTEXPR matmul2d_descriptor(int m, int n, int k = -1, bool transpose_left = false, bool transpose_right = false,
                                        bool relaxed_precision = false, mode matmul_mode = mode::multiply)
      : m(m), n(n), k(k), transpose_left(transpose_left), transpose_right(transpose_right),
        relaxed_precision(relaxed_precision), matmul_mode(matmul_mode) {}
};

template <class T> concept __cooperative = metal::is_cooperative_tensor_v<__remove_cvref(T)>;
template <class T> concept __operand = __cooperative<T> || metal::is_tensor_v<__remove_cvref(T)>;
// The element type of an operand, with Metal's one signed type of 8 bits.
template <class T> using __one_char = metal::conditional_t<__is_same(T, signed char), char, T>;
template <class T> using __element_of = __one_char<typename metal::remove_cv_t<metal::remove_reference_t<T>>::value_type>;

template <class T, class Coordinate, class Layout>
using __cooperative_of = metal::cooperative_tensor<T, metal::dextents<Coordinate, Layout::rank>, Layout>;

template <matmul2d_descriptor D, class Scope, class...> struct matmul2d {
  static constexpr matmul2d_descriptor descriptor = D;
  typedef Scope scope;

  static constexpr uint __groups = metal::__layouts::groups_of<Scope>;
  // The specification's examples give 0 for a dynamic K.
  static constexpr bool __has_static_k = D.k > 0;

  template <class A, class B, uint Rows, uint Columns, bool IsTransposed = false>
  using __matrix = typename metal::__layouts::choice<Rows, Columns, __groups,
      D.relaxed_precision || !(__is_same(A, float) || __is_same(B, float)), IsTransposed>::type;
  template <class Matrix, class A, class B, class T, class Coordinate, uint Rank = 2>
  using __tensor = __cooperative_of<T, Coordinate, metal::__layouts::of_matrix<Matrix, __one_char<A>, __one_char<B>, Rank>>;
  template <class Left, class Right> using __result = __matrix<__element_of<Left>, __element_of<Right>, D.m, D.n>;

  template <class A, class B, class C, class Coordinate = int>
  using cooperative_tensor_left_input_t = __tensor<__matrix<A, B, D.m, __has_static_k ? D.k : 16, D.transpose_left>, A, B, A, Coordinate>;
  template <class A, class B, class C, class Coordinate = int>
  using cooperative_tensor_right_input_t = __tensor<__matrix<A, B, __has_static_k ? D.k : 16, D.n, D.transpose_right>, A, B, B, Coordinate>;
  template <class Left, class Right, class T, class Coordinate = int>
  using cooperative_tensor_destination_t = __tensor<__result<Left, Right>, __element_of<Left>, __element_of<Right>, T, Coordinate>;
  template <class Left, class Right, class T, class Coordinate = int>
  using cooperative_tensor_row_reduction_destination_t =
      __tensor<metal::__layouts::lines<__result<Left, Right>, true>, __element_of<Left>, __element_of<Right>, T, Coordinate, 1>;
  template <class Left, class Right, class T, class Coordinate = int>
  using cooperative_tensor_column_reduction_destination_t =
      __tensor<metal::__layouts::lines<__result<Left, Right>, false>, __element_of<Left>, __element_of<Right>, T, Coordinate, 1>;

#define __ASSAY_RESULT(name)                                                  \
  template <__operand Left, __operand Right, class T, class Coordinate = int> \
  __ASSAY_INLINE cooperative_tensor_##name##_t<Left, Right, T, Coordinate> get_##name##_cooperative_tensor() const { return {}; }
  __ASSAY_RESULT(destination)
  __ASSAY_RESULT(row_reduction_destination)
  __ASSAY_RESULT(column_reduction_destination)
#undef __ASSAY_RESULT

  template <class To, class From> static constexpr bool __becomes = __groups == 1 && From::__rank == 2 && From::__Matrix::groups == 1 &&
      From::__Matrix::rows == To::__Matrix::rows && From::__Matrix::columns == To::__Matrix::columns;

  template <class To> static __ASSAY_INLINE To __input() {
    static_assert(__groups == 1, "a cooperative tensor is an input only with 'execution_simdgroup'");
    static_assert(__has_static_k || sizeof(To) == 0, "a cooperative tensor is an input only with a static K");
    return {};
  }
  template <class To, class From> static __ASSAY_INLINE To __input(const From &from) {
    typedef typename To::__Matrix Matrix;
    typedef typename To::value_type T;
    typedef metal::conditional_t<__is_integral(T), int, float> Wide;
    To to = __input<To>();
    __assay_violation(__assay_incompatible_input, !__becomes<To, From>);
    for (uint slot = 0; slot < To::__capacity; ++slot) {
      if constexpr (__is_same(Matrix, typename From::__Matrix)) {
        to.__slots[slot] = T(Wide(from.__slots[slot]));
      } else if constexpr (__becomes<To, From>) {
        for (uint other = 0; other < From::__capacity; ++other) {
          Wide value = metal::__product::from_lane(Wide(from.__slots[other]), From::__Matrix::lane_of(Matrix::of(slot)));
          if (From::__Matrix::slot_of(Matrix::of(slot)) == other) to.__slots[slot] = T(value);
        }
      }
    }
    return to;
  }

#define __ASSAY_INPUT(side)                                                                                    \
  template <class A, class B, class C, class Coordinate = int, __cooperative... From> requires(sizeof...(From) <= 1) \
  __ASSAY_INLINE auto get_##side##_input_cooperative_tensor(const From &...from) const {                       \
    if constexpr (sizeof...(From) == 0) __assay_uses_slots(__assay_empty_input);                               \
    return __input<cooperative_tensor_##side##_input_t<A, B, C, Coordinate>>(from...);                         \
  }                                                                                                            \
  template <class A, class B, class C, __cooperative From>                                                     \
  __ASSAY_INLINE bool is_compatible_as_##side##_input(const From &) const {                                    \
    return __has_static_k && __becomes<cooperative_tensor_##side##_input_t<A, B, C>, From>;                    \
  }
  __ASSAY_INPUT(left)
  __ASSAY_INPUT(right)
#undef __ASSAY_INPUT

  // An operand's extent along K, which is its dimension R.
  template <uint R, class T> static __ASSAY_INLINE uint __depth(const T &operand) {
    if constexpr (__cooperative<T>) return T::layout::size(R);
    else return metal::max(long(operand.get_extent(R)), 0l);
  }

  template <bool IsLeft, class T> static __ASSAY_INLINE auto __operand_of(const T &operand, uint depth) {
    constexpr bool is_transposed = IsLeft ? D.transpose_left : D.transpose_right;
    constexpr uint along_k = IsLeft == is_transposed, outer = IsLeft ? D.m : D.n;
    static_assert(T::__rank == 2, "an operand of matmul2d has two dimensions");
    if constexpr (__cooperative<T>) {
      typedef typename T::layout Layout;
      typedef __matrix<typename Layout::left, typename Layout::right, IsLeft ? D.m : D.k, IsLeft ? D.k : D.n, is_transposed> Own;
      static_assert(__groups == 1 && __is_same(typename T::__Matrix, Own),
                    "a cooperative input comes from this operation's 'get_left_input_cooperative_tensor' or its twin for the right");
      return metal::__product::in_slots<T, is_transposed>{operand};
    } else {
      static_assert(!T::__is_scaled || along_k == 0, "an operand with scales has K as its first dimension");
      auto view = operand.__get_view();
      uint count = operand.template __taken<!along_k>(view, outer);
      depth = operand.template __taken<along_k>(view, depth);
      return metal::__product::in_memory<decltype(view), is_transposed>{view, IsLeft ? count : depth, IsLeft ? depth : count};
    }
  }

  template <class Left, class Right, class Result> static __ASSAY_INLINE void __check() {
    typedef __element_of<Left> A;
    typedef __element_of<Right> B;
    constexpr auto fits = [](int size) { return size > 0 && (size == 1 || size == 2 || size == 4 || size % 8 == 0); };
    constexpr auto is_small = [](int size) { return size == 16 || size == 32; };
    constexpr bool has_sizes = fits(D.m) && fits(D.n);
    static_assert(has_sizes, "a tile has 1, 2, 4 or a multiple of 8 rows, and so with its columns");
    constexpr bool has_long_side = __groups == 0 || D.m % 16 == 0 || D.n % 16 == 0;
    static_assert(has_long_side, "the rows or the columns of a tile, M or N, must be a multiple of 16");
    constexpr bool has_depth = !__has_static_k || D.k % 16 == 0;
    static_assert(has_depth, "K must be a multiple of 16, or 'dynamic_extent'");
    constexpr bool fits_slots = !__cooperative<Left> || !__cooperative<Right> ||
                                (is_small(D.m) && is_small(D.n) && is_small(D.k) && D.m + D.n + D.k > 48);
    static_assert(fits_slots, "with two cooperative inputs, M, N and K are 16 or 32, and one at least is 32");
    static_assert(metal::__product::takes_types<A, B, __element_of<Result>>(), "matmul2d does not have this combination of element types");
    if constexpr (__cooperative<Result>) {
      typedef typename Result::layout Layout;
      static_assert(__is_same(typename Layout::left, A) && __is_same(typename Layout::right, B),
                    "the cooperative result was made for other element types: name the left operand first");
      static_assert(__is_same(typename Result::__Matrix, __result<Left, Right>), "the cooperative result was made for another tile or scope");
    }
  }

  template <__operand Left, __operand Right, __operand Result> __ASSAY_INLINE void run(Left &left, Right &right, Result &result) const {
    __check<Left, Right, Result>();
    metal::__product::enter<Scope>();
    __assay_violation(__assay_two_columns, D.n == 2);
    // A tail is masked where the operands agree on it.
    uint left_depth = __depth<D.transpose_left>(left), right_depth = __depth<!D.transpose_right>(right);
    uint depth = metal::min(left_depth, right_depth);
    __assay_violation(__assay_depths, (left_depth != right_depth) & (!__has_static_k | (depth < uint(D.k))), left_depth, right_depth, D.k);
    if constexpr (__has_static_k) depth = metal::min(depth, uint(D.k));

    constexpr bool accumulates = D.matmul_mode == matmul2d_descriptor::mode::multiply_accumulate;
    typedef cooperative_tensor_destination_t<Left, Right, typename Result::value_type> Cooperative;
    metal::__product::multiply_into<accumulates, __has_static_k && D.k % 32 ? 2 : 4, Cooperative>(
        result, __operand_of<true>(left, depth), __operand_of<false>(right, depth), depth);
  }
};

enum class reduction_operation { sum, max, min };

template <class T> struct reduction_operation_identity {
  static constexpr T sum_identity = T(0), max_identity = metal::numeric_limits<T>::lowest(), min_identity = metal::numeric_limits<T>::max();
};

template <bool OfRows, class From, class To>
__ASSAY_INLINE void __reduce(const From &from, To &to, reduction_operation operation, typename To::value_type identity) {
  typedef typename From::__Matrix Matrix;
  typedef typename To::__Matrix Lines;
  static_assert(metal::__maps_slots<Lines, Matrix> && Lines::copies == (OfRows ? 0b01001 : 0b10110),
                "the result of a reduction comes from the matching 'get_row_reduction_destination_cooperative_tensor', or its twin for columns");
  typedef typename To::value_type T;
  typedef metal::conditional_t<__is_integral(T), int, float> Wide;
  auto combine = [&](Wide a, Wide b) __ASSAY_LAMBDA {
    return operation == reduction_operation::sum ? a + b : operation == reduction_operation::max ? metal::max(a, b) : metal::min(a, b);
  };
  metal::__product::enter<metal::execution_simdgroup>();
  Wide all[To::__capacity] = {};
  for (uint slot = 0; operation != reduction_operation::sum && slot < To::__capacity; ++slot) all[slot] = identity;
  for (uint slot = 0; slot < From::__capacity; ++slot) {
    Wide &own = all[Lines::template slot_for<Matrix>(slot)];
    own = metal::select(own, combine(own, from.__slots[slot]), from.is_valid_element(slot));
  }
  for (uint slot = 0; slot < To::__capacity; ++slot) {
    Wide value = all[slot];
    metal::__each<5>([&](auto bit) __ASSAY_LAMBDA {
      if constexpr (Lines::copies >> bit & 1) value = combine(value, metal::__product::from_lane(value, __assay_lane() ^ 1u << bit));
    });
    to.__slots[slot] = T(combine(value, identity));
  }
}

// The identity is 0 unless it is given, also for a maximum or a minimum.
#define __ASSAY_REDUCTION(name, of_rows)                                                                                 \
  template <class T, class X, class L, class Y, class M>                                                                 \
  __ASSAY_INLINE void name(metal::cooperative_tensor<T, X, L> &from, metal::cooperative_tensor<T, Y, M> &to,             \
                           reduction_operation operation = reduction_operation::sum, T identity = T(0)) {                \
    __reduce<of_rows>(from, to, operation, identity);                                                                    \
  }
__ASSAY_REDUCTION(reduce_rows, true)
__ASSAY_REDUCTION(reduce_columns, false)
#undef __ASSAY_REDUCTION

template <__cooperative From, __cooperative To> __ASSAY_INLINE bool is_iterator_compatible(const From &, const To &) {
  return metal::__maps_slots<typename To::__Matrix, typename From::__Matrix>;
}
}

// Calls name the reductions without their namespace, and find them by the layouts of their arguments.
namespace metal::__layouts {
using mpp::tensor_ops::reduce_rows, mpp::tensor_ops::reduce_columns, mpp::tensor_ops::is_iterator_compatible;
}
