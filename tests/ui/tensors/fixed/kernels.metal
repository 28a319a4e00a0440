#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;

using Shape = dextents<int, 2>;
template <class T> using Matrix = tensor<T, Shape, tensor_inline>;
constant constexpr auto TILE = matmul2d_descriptor(16, 16);

// K is 40. One operand has the real tail, and the other claims a whole tile.
kernel void tail(device half* a, device float* c) {
    matmul2d<matmul2d_descriptor(16, 16, dynamic_length_v<int>), execution_simdgroup> product;
    auto left = Matrix<device half>(a, Shape(40, 16)).slice(32, 0);
    auto right = Matrix<device half>(a, Shape(16, 8));
    auto result = Matrix<device float>(c, Shape(16, 16));
    product.run(left, right, result);
}

// The extents are given as rows and columns, which only a square forgives.
kernel void swapped(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(32, 16)), right = Matrix<device half>(a, Shape(16, 32));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<matmul2d_descriptor(16, 16, 32), execution_simdgroup> product;
    auto tile = left.slice<32, 16>(0, 0);
    product.run(tile, right, result);
}

// The result has 12 rows, and a static slice is not masked.
kernel void edge(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 12)).slice(0, 0);
    matmul2d<TILE, execution_simdgroup>().run(left, left, result);
}

// The extents promise more than the buffer has.
kernel void too_large(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16), array<int, 2>{1, 64});
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroup>().run(left, left, result);
}

// A kernel that stores its slots itself must bound them: the result has 16 columns and 12 rows.
kernel void own_tail(device float* c) {
    matmul2d<TILE, execution_simdgroup> product;
    auto result = product.get_destination_cooperative_tensor<Matrix<device half>, Matrix<device half>, float>();
    for (ushort i = 0; i < result.get_capacity(); ++i) {
        auto at = result.get_multidimensional_index(i);
        if (at[1] < 12) c[at[1] * 16 + at[0]] = result[i];
    }
}

kernel void indexed(device float* c, uint i [[thread_position_in_grid]]) {
    auto wide = Matrix<device float>(c, Shape(8, 4));
    wide[i, 0] = 1;
}

kernel void distant(device half* a, device float* c, constant int& row) {
    auto tall = Matrix<device half>(a, Shape(1 << 16, 1 << 15));
    auto part = Matrix<device half>(a + (long(row) << 16), Shape(1 << 16, (1 << 15) - row));
    c[0] = part.get_extent(1);
}

kernel void by_columns(device float* c) {
    auto matrix = Matrix<device float>(c, Shape(16, 16), array<int, 2>{1, 16});
    matrix[0, 0] = 1;
}

kernel void packed(device uchar* a, device float* c) {
    auto start = Matrix<device int4b_format>(a + 128, Shape(256, 2));
    auto rows = Matrix<device int4b_format>(a, Shape(256, 2));
    auto part = start.slice(32, 0);
    c[0] = rows.get_extent(1) + part.get_extent(1);
}

// A tile of 16 x 16 leaves each of 32 lanes 8 elements.
kernel void slots(device float* c, uint lane [[thread_index_in_simdgroup]]) {
    matmul2d<TILE, execution_simdgroup> product;
    auto result = product.get_destination_cooperative_tensor<Matrix<device half>, Matrix<device half>, float>();
    for (ushort i = 0; i < result.get_capacity(); ++i) result[i] = i;
    c[lane] = result[7] * result.get_multidimensional_index(7)[0];
}

kernel void narrow(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16)), right = Matrix<device half>(a, Shape(2, 16));
    auto result = Matrix<device float>(c, Shape(2, 16));
    matmul2d<matmul2d_descriptor(16, 4), execution_simdgroup>().run(left, right, result);
}

kernel void some_lanes(device half* a, device float* c, uint lane [[thread_index_in_simdgroup]]) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroup>().run(left, left, result);
}

kernel void some_groups(device half* a, device float* c, uint group [[simdgroup_index_in_threadgroup]]) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result);
}

// It is dispatched with two SIMD-groups.
kernel void miscounted(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result);
}

kernel void read_early(device half* a, device float* c, uint i [[thread_index_in_threadgroup]]) {
    threadgroup float tile[256];
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<threadgroup float>(tile, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    c[i] = tile[4 * i];
}

// The operation is no barrier for its operands either.
kernel void run_early(device half* a, device float* c, uint i [[thread_index_in_threadgroup]]) {
    threadgroup half tile[256];
    for (uint j = 0; j < 4; ++j) tile[4 * i + j] = a[4 * i + j];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    auto left = Matrix<threadgroup half>(tile, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result);
}
