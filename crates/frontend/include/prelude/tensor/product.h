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

// An operand gives `block<IsWhole>(corner, values)`: this lane's two elements of the block with that corner.
// It `covers` a rectangle if none of that needs a mask.
template <class View, bool IsTransposed> struct in_memory {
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
  template <bool IsWhole> __ASSAY_INLINE void block(place corner, float *values) const {
    place own = {__matrix_row(), __matrix_column()};
    if constexpr (IsWhole) {
      ulong first = offset(corner) + offset(own);
      if constexpr (View::is_packed || View::bits == 8) {
        values[0] = view.number(first), values[1] = view.number(first + offset({0, 1}));
      } else {
        values[0] = view.first[first], values[1] = (view.first + first)[offset({0, 1})];
      }
    } else {
      values[0] = element({corner.row + own.row, corner.column + own.column});
      values[1] = element({corner.row + own.row, corner.column + own.column + 1});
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
  const Tensor &tensor;

  __ASSAY_INLINE bool covers(place) const { return true; }
  template <bool> __ASSAY_INLINE void block(place corner, float *values) const {
    block_of<typename Tensor::__Matrix, IsTransposed>(tensor.__slots, corner, values);
  }
};

// Copies `down` by `across` blocks. A row of the strip has `Width`.
template <uint Width, class Operand>
__ASSAY_INLINE void copy_strip(const Operand &operand, place corner, uint down, uint across, float *strip) {
  auto copy = [&](auto is_whole) __ASSAY_LAMBDA {
    for (uint i = 0; i < down; ++i) {
      for (uint j = 0; j < across; ++j) {
        operand.template block<is_whole>({corner.row + i * 8, corner.column + j * 8}, strip + (i * Width + j) * 2);
      }
    }
  };
  if (operand.covers({corner.row + down * 8, corner.column + across * 8})) copy(true_type());
  else copy(false_type());
}

// Adds to `sums`, in the layout `Blocks`. A strip is `Steps` blocks deep.
template <class Blocks, uint Steps, class Sum, class Left, class Right>
__ASSAY_INLINE void add_product(Sum *sums, const Left &left, const Right &right, uint depth) {
  constexpr uint height = Blocks::height, width = Blocks::width;
  // The blocks whose sums stay in registers, and share the shuffles of their factors.
  constexpr uint high = height % 2 ? 1 : 2, wide = width % 2 ? 1 : 2;
  float a[height * Steps * 2] = {}, b[Steps * width * 2] = {};
  place corner = Blocks::corner();
  for (uint start = 0; start < depth; start += Steps * 8) {
    uint steps = min(Steps, parts(depth - start, 8));
    copy_strip<Steps>(left, {corner.row, start}, height, steps, a);
    copy_strip<width>(right, {start, corner.column}, steps, width, b);
    for (uint top = 0; top < height; top += high) {
      for (uint side = 0; side < width; side += wide) {
        Sum own[high * wide * 2];
        auto each = [&](auto f) __ASSAY_LAMBDA {
          __each<high * wide * 2>([&](auto n) __ASSAY_LAMBDA { f(own[n], top + n / 2 / wide, side + n / 2 % wide, n % 2); });
        };
        each([&](Sum &sum, uint i, uint j, uint element) __ASSAY_LAMBDA { sum = sums[Blocks::first_slot(i, j) + element]; });
        for (uint k = 0; k < steps; ++k) {
          each([&](Sum &sum, uint i, uint j, uint element) __ASSAY_LAMBDA {
            const float *x = a + (i * Steps + k) * 2, *y = b + (k * width + j) * 2;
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
