// <metal_cooperative_tensor>

namespace metal {
template <class Tensor> struct __slot_iterator {
  typedef typename Tensor::__Matrix __Matrix;
  Tensor *__tensor;
  int __slot;

  __ASSAY_INLINE operator __slot_iterator<const Tensor>() const requires(!__is_const(Tensor)) { return {__tensor, __slot}; }
  __ASSAY_INLINE auto &operator*() const { return (*__tensor)[__slot]; }
  __ASSAY_INLINE auto &operator[](int steps) const { return (*__tensor)[__slot + steps]; }
  __ASSAY_INLINE __slot_iterator &operator+=(int steps) { return __slot += steps, *this; }
  __ASSAY_INLINE __slot_iterator &operator-=(int steps) { return *this += -steps; }
  __ASSAY_INLINE __slot_iterator &operator++() { return *this += 1; }
  __ASSAY_INLINE __slot_iterator &operator--() { return *this -= 1; }
  __ASSAY_INLINE __slot_iterator operator++(int) { return {__tensor, __slot++}; }
  __ASSAY_INLINE __slot_iterator operator--(int) { return {__tensor, __slot--}; }
  __ASSAY_INLINE __slot_iterator operator+(int steps) const { return {__tensor, __slot + steps}; }
  __ASSAY_INLINE __slot_iterator operator-(int steps) const { return {__tensor, __slot - steps}; }
  template <class T> __ASSAY_INLINE int operator-(__slot_iterator<T> other) const { return __slot - other.__slot; }
#define __ASSAY_COMPARISON(op) \
  template <class T> __ASSAY_INLINE bool operator op(__slot_iterator<T> other) const { return __slot op other.__slot; }
  __ASSAY_COMPARISON(==) __ASSAY_COMPARISON(!=) __ASSAY_COMPARISON(<) __ASSAY_COMPARISON(>) __ASSAY_COMPARISON(<=) __ASSAY_COMPARISON(>=)
#undef __ASSAY_COMPARISON
};

template <class To, class From> constexpr bool __maps_slots = __is_same(To, From) || requires { requires To::template follows<From>; };

template <class T, class Extents, class Layout> struct cooperative_tensor {
  typedef T element_type, value_type, *data_handle_type, &reference;
  typedef const T &const_reference;
  typedef Extents extents_type;
  typedef typename Extents::index_type index_type;
  typedef __make_unsigned(index_type) size_type;
  typedef size_t rank_type;
  typedef ushort thread_index_type, thread_size_type;
  typedef Layout layout;
  typedef typename Layout::matrix __Matrix;
  typedef __slot_iterator<cooperative_tensor> iterator;
  typedef __slot_iterator<const cooperative_tensor> const_iterator;
  static constexpr uint __capacity = __Matrix::capacity, __rank = Layout::rank;

  // They start at zero, which llama.cpp counts on. The last takes the accesses past the capacity.
  T __slots[__capacity + 1] = {};

  static __ASSAY_CONSTEXPR rank_type get_rank() { return __rank; }
  static __ASSAY_CONSTEXPR ushort get_capacity() { return __capacity; }

  // A slot is named by its number, an iterator or a pointer.
  template <class A> __ASSAY_INLINE uint __slot(A name) const {
    if constexpr (__is_pointer(A)) return name - __slots;
    else if constexpr (requires { name.__slot; }) return name.__slot;
    else return ushort(name);
  }
  __ASSAY_INLINE uint __checked(uint slot) const {
    __assay_violation(__assay_slot, slot >= __capacity, slot, __capacity);
    return min(slot, __capacity);
  }
  template <class Self> __ASSAY_INLINE auto &operator[](this Self &self, ushort slot) {
    __assay_uses_slots(__assay_by_number);
    return self.__slots[self.__checked(slot)];
  }
  template <class A> __ASSAY_INLINE T get(A name) const { return (*this)[__slot(name)]; }
  template <class A> __ASSAY_INLINE void set(A name, T value) { (*this)[__slot(name)] = value; }

  static __ASSAY_INLINE bool __is_inside(__layouts::place at) {
    constexpr uint threads = __Matrix::groups ? __Matrix::groups * 32 : 1;
    if constexpr (__rank > 1 && __capacity * threads == __Matrix::rows * __Matrix::columns) return true;
    else return (at.row < __Matrix::rows) & (at.column < __Matrix::columns);
  }
  template <class A> __ASSAY_INLINE bool is_valid_element(A name) const {
    return (__slot(name) < __capacity) & __is_inside(__Matrix::of(__slot(name)));
  }
  template <class A> __ASSAY_INLINE array<index_type, __rank> get_multidimensional_index(A name) const {
    __assay_uses_slots(__assay_asks_index);
    array<uint, __rank> own = Layout::index(__Matrix::of(__checked(__slot(name))));
    array<index_type, __rank> index;
    __each<__rank>([&](auto r) __ASSAY_LAMBDA { index.__elements[r] = own.__elements[r]; });
    return index;
  }

  template <class Self> __ASSAY_INLINE __slot_iterator<Self> begin(this Self &self) { return {&self, 0}; }
  template <class Self> __ASSAY_INLINE __slot_iterator<Self> end(this Self &self) { return {&self, __capacity}; }
  template <class Self, class A> __ASSAY_INLINE __slot_iterator<Self> get_iterator(this Self &self, A name) {
    return {&self, int(self.__slot(name))};
  }
  template <class Self, class Other> __ASSAY_INLINE __slot_iterator<Self> map_iterator(this Self &self, __slot_iterator<Other> other) {
    typedef typename Other::__Matrix From;
    __assay_violation(__assay_unmapped_iterator, !__maps_slots<__Matrix, From>);
    if constexpr (__is_same(__Matrix, From)) return {&self, other.__slot};
    else if constexpr (__maps_slots<__Matrix, From>) return {&self, int(__Matrix::template slot_for<From>(other.__slot))};
    else return {&self, 0};
  }

  // Calls `f` with each slot whose element the tensor has, and that element's address. A load repeats a dimension of 1.
  template <bool Broadcasts, class Tensor, class F> static __ASSAY_INLINE void __visit(const Tensor &memory, F f) {
    typedef typename Tensor::value_type Other;
    static_assert(__is_same(Other, T) || __both_char<Other, T>, "a cooperative tensor is loaded from, and stored to, a tensor of its own element type");
    static_assert(Tensor::__rank == __rank || (Broadcasts && Tensor::__rank == 1), "the tensor and the cooperative tensor differ in rank");
    constexpr uint rank = Tensor::__rank;
    auto view = memory.__get_view();
    uint counts[rank];
    bool repeats[rank];
    __each<rank>([&](auto r) __ASSAY_LAMBDA {
      repeats[r] = Broadcasts && memory.get_extent(r) == 1;
      counts[r] = memory.template __taken<r>(view, repeats[r] ? 1 : Layout::size(r));
    });
    for (uint slot = 0; slot < __capacity; ++slot) {
      __layouts::place at = __Matrix::of(slot);
      array<uint, __rank> own = Layout::index(at);
      array<uint, rank> index;
      bool exists = __is_inside(at);
      __each<rank>([&](auto r) __ASSAY_LAMBDA {
        index.__elements[r] = repeats[r] ? 0 : own.__elements[r];
        exists &= index.__elements[r] < counts[r];
      });
      f(slot, exists, view.address(view.offset(index)));
    }
  }
  template <class E, class X, class D, class... Tags> __ASSAY_INLINE void load(const tensor<E, X, D, Tags...> &from) {
    __assay_uses_slots(__assay_loads);
    __load<true>(from);
  }
  template <bool Broadcasts, class Tensor> __ASSAY_INLINE void __load(const Tensor &from) {
    __visit<Broadcasts>(from, [&](uint slot, bool exists, auto *element) __ASSAY_LAMBDA {
      T value = T(0);
      if (exists) value = *element;
      __slots[slot] = value;
    });
  }
  template <class E, class X, class D, class... Tags> __ASSAY_INLINE void store(const tensor<E, X, D, Tags...> &to) const {
    __assay_uses_slots(__assay_stores);
    bool is_first_copy = true;
    if constexpr (requires { __Matrix::copies; }) is_first_copy = !(__assay_lane() & __Matrix::copies);
    __visit<false>(to, [&](uint slot, bool exists, auto *element) __ASSAY_LAMBDA {
      if (exists & is_first_copy) *element = __slots[slot];
    });
  }
};

template <class T> constexpr bool is_cooperative_tensor_v = false;
template <class T, class X, class L> constexpr bool is_cooperative_tensor_v<cooperative_tensor<T, X, L>> = true;
template <class T> struct is_cooperative_tensor : bool_constant<is_cooperative_tensor_v<T>> {};
}
