// `convolution2d`, as a product with a row for each pixel of the result, and a column for each of its channels.

namespace mpp::tensor_ops {
enum class convolution2d_activation_layout { nhwc };
enum class convolution2d_weights_layout { hwio };

struct convolution2d_descriptor {
  enum class mode { multiply, multiply_accumulate };
  typedef convolution2d_activation_layout __Activations;
  typedef convolution2d_weights_layout __Weights;

  // Channels, width, height and batch.
  int4 destination_dimensions, source_dimensions;
  int2 kernel_dimensions;
  __Activations activation_layout;
  __Weights weights_layout;
  int2 strides, dilations;
  int groups;
  bool relaxed_precision;
  mode conv2d_mode;

  __ASSAY_CONSTEXPR convolution2d_descriptor(int4 destination, int4 source, int2 window, __Activations activations = {},
                                             __Weights weights = {}, int2 strides = int2(1, 1), int2 dilations = int2(1, 1),
                                             int groups = 1, bool is_relaxed = false, mode conv2d_mode = mode::multiply)
      : destination_dimensions(destination), source_dimensions(source), kernel_dimensions(window),
        activation_layout(activations), weights_layout(weights), strides(strides), dilations(dilations), groups(groups),
        relaxed_precision(is_relaxed), conv2d_mode(conv2d_mode) {}
};

// An operand of the product whose elements a function gives.
template <class F> struct __computed {
  static constexpr bool takes_any_order = true;
  F element;

  __ASSAY_INLINE bool covers(metal::__layouts::place) const { return true; }
  template <bool, class Order> __ASSAY_INLINE void strip(metal::__layouts::place corner, float *values) const {
    for (uint n = 0; n < Order::steps * 2; ++n) {
      auto at = metal::__product::moved(metal::__product::moved(corner, Order::of_lane()), Order::of_element(n / 2, n % 2));
      values[n] = element(at.row, at.column);
    }
  }
};

template <convolution2d_descriptor D, class Scope, class...> struct convolution2d {
  static constexpr uint __groups = metal::__layouts::groups_of<Scope>;
  static_assert(__groups > 0, "the scope of convolution2d is all SIMD-groups of the threadgroup");
  static_assert(D.groups == 1, "convolution2d has only one group of channels");
  static constexpr uint __channels = D.destination_dimensions.x, __width = D.destination_dimensions.y,
                        __height = D.destination_dimensions.z, __batch = D.destination_dimensions.w;

  struct __layout {
    typedef metal::__layouts::blocks<__width * __height * __batch, __channels, __groups> matrix;
    static constexpr uint rank = 4;

    static __ASSAY_CONSTEXPR uint size(uint r) { return r == 0 ? __channels : r == 1 ? __width : r == 2 ? __height : __batch; }
    static __ASSAY_INLINE metal::array<uint, 4> index(metal::__layouts::place at) {
      return {at.column, at.row % __width, at.row / __width % __height, at.row / __width / __height};
    }
  };

  int2 __offsets = 0;

  __ASSAY_INLINE void set_offsets(int2 offsets) { __offsets = offsets; }

  template <class Activations, class Weights, class T, class Coordinate = int>
  using cooperative_tensor_destination_t = __cooperative_of<T, Coordinate, __layout>;
  template <__operand Activations, __operand Weights, class T, class Coordinate = int>
  __ASSAY_INLINE __cooperative_of<T, Coordinate, __layout> get_destination_cooperative_tensor() const { return {}; }

  template <class Tensor> static __ASSAY_INLINE float __or_zero(const Tensor &tensor, bool is_wanted, typename Tensor::__Place place) {
    auto view = tensor.__get_view();
    float value = 0;
    if (is_wanted & tensor.__holds(view, place)) value = view.number(view.offset(place));
    return value;
  }

  template <__operand Activations, __operand Weights, __operand Result>
  __ASSAY_INLINE void run(Activations &activations, Weights &weights, Result &result) const {
    static_assert(!__cooperative<Activations> && !__cooperative<Weights>, "only the result of convolution2d can be cooperative");
    static_assert(Activations::__rank == 4 && Weights::__rank == 4 && Result::__rank == 4, "the tensors of convolution2d have four dimensions");
    static_assert(metal::__product::takes_types<__element_of<Activations>, __element_of<Weights>, __element_of<Result>>(),
                  "convolution2d does not have this combination of element types");
    metal::__product::enter<Scope>();
    constexpr int across = D.kernel_dimensions.x, down = D.kernel_dimensions.y;
    // The window is centred on its pixel. PyTorch's authors have measured how that is rounded.
    constexpr int left = ((across - 1) * D.dilations.x + 1) / 2, top = ((down - 1) * D.dilations.y + 1) / 2;
    uint channels = D.source_dimensions.x > 0 ? D.source_dimensions.x : metal::max(int(activations.get_extent(0)), 1);
    uint depth = channels * across * down;
    auto activation = [&](uint row, uint k) __ASSAY_LAMBDA {
      metal::array<uint, 4> pixel = __layout::index({row, 0});
      int x = __offsets.x - left + pixel.__elements[1] * D.strides.x + k / channels % across * D.dilations.x;
      int y = __offsets.y - top + pixel.__elements[2] * D.strides.y + k / channels / across * D.dilations.y;
      return __or_zero(activations, (k < depth) & (pixel.__elements[3] < __batch), {k % channels, x, y, pixel.__elements[3]});
    };
    auto weight = [&](uint k, uint column) __ASSAY_LAMBDA {
      return __or_zero(weights, (k < depth) & (column < __channels), {column, k % channels, k / channels % across, k / channels / across});
    };
    constexpr bool accumulates = D.conv2d_mode == convolution2d_descriptor::mode::multiply_accumulate;
    metal::__product::multiply_into<accumulates, 4, __cooperative_of<typename Result::value_type, int, __layout>>(
        result, __computed<decltype(activation)>{activation}, __computed<decltype(weight)>{weight}, depth);
  }
};
}
