// The product of two tiles, which `matmul2d` and `convolution2d` share.
//
// A SIMD-group copies a strip of each operand to its own memory, as blocks of 8 x 8, and then multiplies those. So it
// reads each element once, and the sums run on the engines' routine for `simdgroup_matrix`.

namespace metal::__product {
using __layouts::blocks, __layouts::parts, __layouts::place, __layouts::wide_blocks;

template <class Scope> __ASSAY_INLINE void enter() {
  constexpr uint groups = __layouts::groups_of<Scope>;
  static_assert(groups > 0 || __is_same(Scope, execution_thread), "a scope is 'execution_thread' or 'execution_simdgroups<N>'");
  __assay_needs(__assay_tensors, true);
  if constexpr (groups == 1) {
    uint active = __assay_ballot(true, __assay_simd_permute);
    __assay_violation(__assay_partial_simdgroup, active != ~0u, active);
  } else if constexpr (groups > 1) {
    uint threads = __assay_threadgroup_size(0) * __assay_threadgroup_size(1) * __assay_threadgroup_size(2);
    __assay_violation(__assay_scope_size, threads != groups * 32, groups, threads);
    __assay_threadgroup_barrier(__assay_operation_barrier);
  }
}

template <class T> __ASSAY_INLINE T from_lane(T value, uint lane) { return __shuffle<__assay_simd_permute>(value, lane); }

// A strip is `Steps` blocks along K. An operand gives `strip<IsWhole, Order>(corner, values)`: this lane's two elements of each.
// It `covers` a rectangle if none of that needs a mask.
//
// The terms of a sum may come in any order that both operands agree on. Where the blocks are interleaved along K, a lane's
// elements are neighbours in memory, and make one access.
template <bool IsLeft, uint Steps, bool IsInterleaved> struct order {
  static constexpr bool is_left = IsLeft;
  static constexpr uint steps = Steps, within = IsInterleaved ? Steps : 1, between = IsInterleaved ? 1 : 8;

  static __ASSAY_CONSTEXPR place of_block(uint step) { return IsLeft ? place{0, step * between} : place{step * between, 0}; }
  static __ASSAY_CONSTEXPR place of_element(uint step, uint element) {
    return {of_block(step).row, of_block(step).column + element * (IsLeft ? within : 1)};
  }
  static __ASSAY_INLINE place of_lane() {
    return IsLeft ? place{__matrix_row(), __matrix_column() * within} : place{__matrix_row() * within, __matrix_column()};
  }
  // Calls `f(step, element)` in the order of the addresses, for an operand that is stored with K first or not.
  template <bool IsAlongK, class F> static __ASSAY_INLINE void each(F f) {
    constexpr bool has_runs = IsAlongK && (IsInterleaved || !IsLeft);
    __each<Steps * 2>([&](auto n) __ASSAY_LAMBDA { f(has_runs ? n % Steps : n / 2, has_runs ? n / Steps : n % 2); });
  }
};

__ASSAY_CONSTEXPR place moved(place a, place b) { return {a.row + b.row, a.column + b.column}; }

template <class View, bool IsTransposed> struct in_memory {
  static constexpr bool takes_any_order = true;
  View view;
  uint rows, columns;

  __ASSAY_INLINE bool covers(place end) const { return (end.row <= rows) & (end.column <= columns); }
  __ASSAY_INLINE ulong offset(place at) const {
    return IsTransposed ? ulong(at.column) * view.strides[1] + at.row : ulong(at.row) * view.strides[1] + at.column;
  }
  __ASSAY_INLINE float element(place at) const {
    float value = 0;
    if ((at.row < rows) & (at.column < columns)) value = view.number(offset(at));
    return value;
  }
  template <bool IsWhole, class Order> __ASSAY_INLINE void strip(place corner, float *values) const {
    place own = moved(corner, Order::of_lane());
    if constexpr (IsWhole) {
      ulong first = offset(corner) + offset(Order::of_lane());
      // No store may come between the loads, or the engine would not join them.
      float loaded[Order::steps * 2];
      Order::template each<Order::is_left != IsTransposed>([&](uint step, uint element) __ASSAY_LAMBDA {
        place at = Order::of_element(step, element), line = IsTransposed ? place{0, at.column} : place{at.row, 0};
        float &value = loaded[step * 2 + element];
        if constexpr (View::is_packed || View::bits == 8) value = view.number(first + offset(at));
        else value = (view.first + (first + offset(line)))[IsTransposed ? at.row : at.column];
      });
      __each<Order::steps * 2>([&](auto n) __ASSAY_LAMBDA { values[n] = loaded[n]; });
    } else {
      for (uint n = 0; n < Order::steps * 2; ++n) values[n] = element(moved(own, Order::of_element(n / 2, n % 2)));
    }
  }
};

// This lane's two elements of a block of 8 x 8, of the matrix that a layout holds or of its transpose.
template <class Layout, bool IsTransposed, class Sum, class T> __ASSAY_INLINE void block_of(const T *slots, place corner, Sum *values) {
  if constexpr (!__layouts::is_wide<Layout>) {
    uint first = Layout::slot_of(IsTransposed ? place{corner.column, corner.row} : corner);
    values[0] = slots[first], values[1] = slots[first + 1];
  } else {
    place stored = IsTransposed ? place{corner.column, corner.row} : corner;
    const T *four = slots + Layout::slot_of(stored);
    __each<2>([&](auto element) __ASSAY_LAMBDA {
      place own = {__matrix_row(), __matrix_column() + element}, at = IsTransposed ? place{own.column, own.row} : own;
      // Each half has its own pattern of lanes, which the engine must see as a constant.
      auto of_half = [&](uint half) __ASSAY_LAMBDA {
        Sum value = 0;
        __each<4>([&](auto slot) __ASSAY_LAMBDA {
          if constexpr (IsTransposed || slot % 2 == element) {
            Sum other = from_lane(Sum(four[slot]), Layout::lane_of({at.row, at.column + half}));
            value = select(value, other, at.column % 4 == slot);
          }
        });
        return value;
      };
      values[element] = stored.column & 8 ? of_half(8) : of_half(0);
    });
  }
}

template <class Tensor, bool IsTransposed> struct in_slots {
  static constexpr bool takes_any_order = false;
  const Tensor &tensor;

  __ASSAY_INLINE bool covers(place) const { return true; }
  template <bool, class Order> __ASSAY_INLINE void strip(place corner, float *values) const {
    for (uint step = 0; step < Order::steps; ++step) {
      block_of<typename Tensor::__Matrix, IsTransposed>(tensor.__slots, moved(corner, Order::of_block(step)), values + step * 2);
    }
  }
};

// Copies `Count` strips that lie side by side.
template <uint Count, class Order, class Operand> __ASSAY_INLINE void copy_strips(const Operand &operand, place corner, float *strips) {
  auto copy = [&](auto is_whole) __ASSAY_LAMBDA {
    for (uint i = 0; i < Count; ++i) {
      place step = Order::is_left ? place{i * 8, 0} : place{0, i * 8};
      operand.template strip<is_whole, Order>(moved(corner, step), strips + i * Order::steps * 2);
    }
  };
  place size = Order::is_left ? place{Count * 8, Order::steps * 8} : place{Order::steps * 8, Count * 8};
  if (operand.covers(moved(corner, size))) copy(true_type());
  else copy(false_type());
}

// Adds to `sums`, in the layout `Blocks`. A cooperative operand has a whole number of strips along K.
template <class Blocks, uint Steps, class Sum, class Left, class Right>
__ASSAY_INLINE void add_product(Sum *sums, const Left &left, const Right &right, uint depth) {
  constexpr uint height = Blocks::height, width = Blocks::width;
  // The blocks whose sums stay in registers, and share the shuffles of their factors.
  constexpr uint high = height % 2 ? 1 : 2, wide = width % 2 ? 1 : 2;
  constexpr bool is_interleaved = Left::takes_any_order && Right::takes_any_order;
  float a[height * Steps * 2], b[width * Steps * 2];
  place corner = Blocks::corner();
  for (uint start = 0; start < depth; start += Steps * 8) {
    copy_strips<height, order<true, Steps, is_interleaved>>(left, {corner.row, start}, a);
    copy_strips<width, order<false, Steps, is_interleaved>>(right, {start, corner.column}, b);
    for (uint top = 0; top < height; top += high) {
      for (uint side = 0; side < width; side += wide) {
        Sum own[high * wide * 2];
        auto each = [&](auto f) __ASSAY_LAMBDA {
          __each<high * wide * 2>([&](auto n) __ASSAY_LAMBDA { f(own[n], top + n / 2 / wide, side + n / 2 % wide, n % 2); });
        };
        each([&](Sum &sum, uint i, uint j, uint element) __ASSAY_LAMBDA { sum = sums[Blocks::first_slot(i, j) + element]; });
        for (uint k = 0; k < Steps; ++k) {
          each([&](Sum &sum, uint i, uint j, uint element) __ASSAY_LAMBDA {
            const float *x = a + (i * Steps + k) * 2, *y = b + (j * Steps + k) * 2;
            // Eight products of bytes have an exact sum as a float.
            if constexpr (__is_integral(Sum)) sum += uint(int(__assay_matrix_multiply(x[0], x[1], y[0], y[1], 0, element)));
            else sum = __assay_matrix_multiply(x[0], x[1], y[0], y[1], sum, element);
          });
        }
        each([&](Sum &sum, uint i, uint j, uint element) __ASSAY_LAMBDA { sums[Blocks::first_slot(i, j) + element] = sum; });
      }
    }
  }
}

// Gives the sums, which are in blocks of 8 x 8, to Apple10's layout.
template <class Wide, class Sum, class T> __ASSAY_INLINE void widen(const Sum *sums, T *slots) {
  typedef blocks<Wide::rows, Wide::columns, 1> Blocks;
  for (uint row = 0; row < Wide::rows; row += 8) {
    for (uint column = 0; column < Wide::columns; column += 16) {
      __each<4>([&](auto slot) __ASSAY_LAMBDA {
        place at = {__matrix_row(), __matrix_column() * 2 + slot};
        const Sum *pair = sums + Blocks::slot_of({row, column}) + slot % 2;
        Sum first = from_lane(pair[0], Blocks::lane_of(at)), second = from_lane(pair[2], Blocks::lane_of(at));
        slots[Wide::slot_of({row, column}) + slot] = T(select(first, second, at.column >= 8));
      });
    }
  }
}

// Sums are kept in float, or in 32 bits that wrap, and rounded to the result's type once.
template <bool Accumulates, uint Steps, class Result, class Left, class Right>
__ASSAY_INLINE void multiply(Result &result, const Left &left, const Right &right, uint depth) {
  typedef typename Result::__Matrix Matrix;
  typedef typename Result::value_type T;
  typedef conditional_t<__is_integral(T), uint, float> Sum;
  Sum sums[Matrix::capacity] = {};
  if constexpr (__layouts::is_wide<Matrix>) {
    typedef blocks<Matrix::rows, Matrix::columns, 1> Blocks;
    for (uint i = 0; Accumulates && i < Blocks::height; ++i) {
      for (uint j = 0; j < Blocks::width; ++j) block_of<Matrix, false>(result.__slots, {i * 8, j * 8}, sums + Blocks::first_slot(i, j));
    }
    add_product<Blocks, Steps>(sums, left, right, depth);
    widen<Matrix>(sums, result.__slots);
  } else {
    for (uint slot = 0; Accumulates && slot < Matrix::capacity; ++slot) sums[slot] = result.__slots[slot];
    if constexpr (Matrix::groups > 0) {
      add_product<Matrix, Steps>(sums, left, right, depth);
    } else {
      for (uint slot = 0; slot < Matrix::capacity; ++slot) {
        for (uint k = 0; k < depth; ++k) {
          float x = left.element({Matrix::of(slot).row, k}), y = right.element({k, Matrix::of(slot).column});
          if constexpr (__is_integral(T)) sums[slot] += uint(int(x * y));
          else sums[slot] = __builtin_fmaf(x, y, sums[slot]);
        }
      }
    }
    for (uint slot = 0; slot < Matrix::capacity; ++slot) result.__slots[slot] = T(sums[slot]);
  }
}

// A result in memory goes through a cooperative tensor.
template <bool Accumulates, uint Steps, class Cooperative, class Result, class Left, class Right>
__ASSAY_INLINE void multiply_into(Result &result, const Left &left, const Right &right, uint depth) {
  if constexpr (is_cooperative_tensor_v<Result>) {
    multiply<Accumulates, Steps>(result, left, right, depth);
  } else {
    Cooperative own;
    if constexpr (Accumulates) own.template __load<false>(result);
    multiply<Accumulates, Steps>(own, left, right, depth);
    own.store(result);
  }
}

template <class T> constexpr bool is_byte = __is_integral(T) && sizeof(T) == 1;
template <class T> constexpr bool is_small_integer = __format_type<T> && requires { requires __format<T>::rounding == rounding_mode::toward_zero; };
template <class T> constexpr bool is_small_real = __format_type<T> && requires { __format<T>::__bias; };
template <class T> constexpr bool is_signed_integer = __is_base_of(__integer_format<__format<T>::bits, true>, __format<T>);

// The combinations of element types in the specification's table.
template <class A, class B, class C> constexpr bool takes_types() {
  if constexpr (__is_same(C, int)) {
    if constexpr (is_byte<A> && (is_byte<B> || is_small_integer<B>)) return is_signed_integer<A> == is_signed_integer<B>;
    else return false;
  } else if constexpr (is_small_real<B>) {
    return (__is_same(A, half) || __is_same(A, B)) && (__is_same(C, half) || __is_same(C, float));
  } else if constexpr (is_small_integer<B>) {
    return (__is_same(A, half) || __is_same(A, bfloat)) && (__is_same(C, A) || __is_same(C, float));
  } else {
    bool are_numbers = (__is_floating_point(A) || is_byte<A>) && (__is_floating_point(B) || is_byte<B>) && !(is_byte<A> && is_byte<B>);
    bool has_float = __is_same(A, float) || __is_same(B, float);
    return are_numbers && (__is_same(C, float) || (!has_float && __is_floating_point(C) && (__is_same(C, A) || __is_same(C, B))));
  }
}
}
