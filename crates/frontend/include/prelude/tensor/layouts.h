// Which thread holds which element of a cooperative tensor. Metal leaves that open, but kernels that fill a SIMD-group's
// slots themselves depend on the layout of their chip.
//
// A layout has a `capacity`, and gives the `place` of a slot in this thread.

namespace metal {
struct execution_thread {};
template <size_t N> struct execution_simdgroups {};
typedef execution_simdgroups<1> execution_simdgroup;

namespace __layouts {
// The SIMD-groups of a scope, or 0 for a single thread.
template <class Scope> constexpr uint groups_of = 0;
template <size_t N> constexpr uint groups_of<execution_simdgroups<N>> = N;

struct place { uint row, column; };

__ASSAY_CONSTEXPR uint parts(uint count, uint size) { return (count + size - 1) / size; }

template <uint Rows, uint Columns> struct whole {
  static constexpr uint rows = Rows, columns = Columns, capacity = Rows * Columns, groups = 0;
  static __ASSAY_INLINE place of(uint slot) { return {slot / Columns, slot % Columns}; }
};

// Blocks of 8 x 8, each as a `simdgroup_matrix`. One SIMD-group has them row by row, as on the chips before Apple10.
// Several have a rectangle each. No chip's layout is known there, so both orders are reversed, and code that assumes one fails.
template <uint Rows, uint Columns, uint Groups> struct blocks {
  // The division of the SIMD-groups that wastes the fewest slots, and then loads the least.
  static constexpr uint down = [] {
    uint best = 1, least = ~0u;
    for (uint count = 1; count <= Groups; ++count) {
      uint high = parts(Rows, 8 * count), wide = parts(Columns, 8 * (Groups / count)), cost = high * wide * 1024 + high + wide;
      if (Groups % count == 0 && cost <= least) best = count, least = cost;
    }
    return best;
  }();
  // In blocks.
  static constexpr uint height = parts(Rows, 8 * down), width = parts(Columns, 8 * (Groups / down));
  static constexpr uint rows = Rows, columns = Columns, capacity = height * width * 2, groups = Groups;

  static __ASSAY_INLINE place corner() {
    if constexpr (Groups == 1) return {0, 0};
    uint group = Groups - 1 - __assay_simdgroup();
    return {group % down * height * 8, group / down * width * 8};
  }
  static __ASSAY_INLINE uint ordered(uint block) { return Groups == 1 ? block : height * width - 1 - block; }
  static __ASSAY_INLINE uint first_slot(uint row, uint column) { return ordered(row * width + column) * 2; }
  static __ASSAY_INLINE place of(uint slot) {
    uint block = ordered(slot / 2);
    return {corner().row + block / width * 8 + __matrix_row(), corner().column + block % width * 8 + __matrix_column() + slot % 2};
  }
  // Among a lane's own rows and columns, that of a slot.
  static __ASSAY_INLINE place own(uint slot) { return {slot / 2 / width, slot / 2 % width * 2 + slot % 2}; }
  static __ASSAY_INLINE uint column(uint own) { return own / 2 * 8 + __matrix_column() + own % 2; }
  static __ASSAY_INLINE uint slot_of(place at) { return first_slot(at.row / 8, at.column / 8) + at.column % 2; }
  static __ASSAY_INLINE uint lane_of(place at) { return (at.row & 3) << 1 | (at.row & 4) << 2 | (at.column >> 1 & 1) | (at.column & 4) << 1; }
};

// Apple10's blocks of 16 x 16, row by row. A lane has four neighbours in each of two rows.
template <uint Rows, uint Columns> struct wide_blocks {
  static constexpr uint rows = Rows, columns = Columns, width = Columns / 16, capacity = Rows * Columns / 32, groups = 1;

  static __ASSAY_INLINE place own(uint slot) { return {slot / 8 / width * 2 + slot / 4 % 2, slot / 8 % width * 4 + slot % 4}; }
  static __ASSAY_INLINE uint column(uint own) { return own / 4 * 16 + __matrix_column() * 2 + own % 4; }
  static __ASSAY_INLINE place of(uint slot) { return {own(slot).row * 8 + __matrix_row(), column(own(slot).column)}; }
  static __ASSAY_INLINE uint slot_of(place at) { return (at.row / 16 * width + at.column / 16) * 8 + (at.row & 8) / 2 + at.column % 4; }
  static __ASSAY_INLINE uint lane_of(place at) { return (at.row & 3) << 1 | (at.row & 4) << 2 | (at.column >> 2 & 1) | (at.column & 8); }
};
template <class Layout> constexpr bool is_wide = false;
template <uint Rows, uint Columns> constexpr bool is_wide<wide_blocks<Rows, Columns>> = true;

// Before Apple10, an operand that is stored transposed has the layout of the matrix that the product sees.
template <class Seen> struct transposed {
  static constexpr uint rows = Seen::columns, columns = Seen::rows, capacity = Seen::capacity, groups = Seen::groups;
  static __ASSAY_INLINE place of(uint slot) { return {Seen::of(slot).column, Seen::of(slot).row}; }
  static __ASSAY_INLINE uint slot_of(place at) { return Seen::slot_of({at.column, at.row}); }
  static __ASSAY_INLINE uint lane_of(place at) { return Seen::lane_of({at.column, at.row}); }
};

// A value for each row or each column of a matrix. Every lane that has a part of one has a copy of its value.
template <class Matrix, bool OfRows> struct lines {
  static_assert(Matrix::groups == 1, "rows and columns are reduced only with 'execution_simdgroup'");
  static constexpr uint rows = 1, columns = OfRows ? Matrix::rows : Matrix::columns, groups = 1;
  static constexpr uint capacity = parts(columns, 8) * (OfRows ? 1 : 2);
  // The bits in which those lanes differ.
  static constexpr uint copies = OfRows ? 0b01001 : 0b10110;

  static __ASSAY_INLINE place of(uint slot) { return {0, OfRows ? slot * 8 + __matrix_row() : Matrix::column(slot)}; }
  template <class Other> static constexpr bool follows = requires { Other::own(0); } && Other::groups == 1 &&
      (OfRows ? Other::rows == columns : Other::columns == columns && is_wide<Other> == is_wide<Matrix>);
  template <class Other> static __ASSAY_INLINE uint slot_for(uint slot) { return OfRows ? Other::own(slot).row : Other::own(slot).column; }
};

// The layout of a matrix as the product sees it. `Accelerated` says whether Apple10 would use its accelerators.
template <uint Rows, uint Columns, uint Groups, bool Accelerated, bool IsTransposed = false> struct choice {
  static constexpr bool is_wide = __ASSAY_APPLE10__ && Accelerated && Groups == 1 && Rows % 16 == 0 && Columns % 16 == 0;
  typedef conditional_t<Groups == 0, whole<Rows, Columns>, blocks<Rows, Columns, Groups + !Groups>> Narrow;
  typedef conditional_t<is_wide, conditional_t<IsTransposed, wide_blocks<Columns, Rows>, wide_blocks<Rows, Columns>>,
                        conditional_t<IsTransposed, transposed<Narrow>, Narrow>> type;
};

// A layout as a cooperative tensor has it: with the types of its operation's operands, and coordinates.
template <class Matrix, class Left, class Right, uint Rank = 2> struct of_matrix {
  typedef Matrix matrix;
  typedef Left left;
  typedef Right right;
  static constexpr uint rank = Rank;

  static __ASSAY_CONSTEXPR uint size(uint r) { return r ? Matrix::rows : Matrix::columns; }
  static __ASSAY_INLINE array<uint, Rank> index(place at) {
    if constexpr (Rank == 1) return {at.column};
    else return {at.column, at.row};
  }
};
}
}
