// The rule for a tail of K, and the limits of a tile
#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;

template <typename T> using Matrix = tensor<device T, dextents<int, 2>, tensor_inline>;

kernel void probe(device half* ones, device float* out, device half* other, uint i [[thread_position_in_grid]]) {
    Matrix<half> left(ones, dextents<int, 2>(20, 16)), right(ones, dextents<int, 2>(16, 20));
    Matrix<float> result(out, dextents<int, 2>(16, 16));
    matmul2d<matmul2d_descriptor(16, 16, 32), execution_simdgroup>().run(left, right, result);
}
