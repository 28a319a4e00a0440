"""The values of Metal 4's tensors and their operations, against NumPy."""

import metal_assay as assay
import numpy as np
import pytest

PREAMBLE = """
#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;
using Shape = dextents<int, 2>;
template <class T> using Matrix = tensor<T, Shape, tensor_inline>;
"""
TYPES = {"half": np.float16, "float": np.float32, "char": np.int8, "int": np.int32}


def run(source, *arrays, chip="m5", threads=32, groups=1, std="metal4.0"):
    """Gives the last array, as the kernel `k` leaves it."""
    device = assay.Device(chip)
    function = device.make_library(PREAMBLE + source, std=std).make_function("k")
    buffers = [device.make_buffer(np.ascontiguousarray(array).ravel()) for array in arrays]
    commands = device.make_command_queue().make_command_buffer()
    with commands.make_compute_command_encoder() as encoder:
        encoder.set_compute_pipeline_state(device.make_compute_pipeline_state(function))
        for index, buffer in enumerate(buffers):
            encoder.set_buffer(buffer, 0, index)
        encoder.dispatch_threadgroups(groups, threads)
    commands.commit()
    commands.wait_until_completed()
    return buffers[-1].read().reshape(arrays[-1].shape)


def numbers(seed, shape, name="half"):
    """Small integers, whose products have exact sums in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(TYPES[name])


def flag(value):
    return str(value).lower()


@pytest.mark.parametrize(
    ("chip", "scope", "threads", "types", "transposes", "accumulates"),
    [
        ("m5", "execution_simdgroups<4>", 128, "half half float", (False, False), False),
        ("m5", "execution_simdgroups<2>", 64, "float half float", (False, True), True),
        ("m5", "execution_simdgroup", 32, "half half half", (True, False), True),
        ("m4", "execution_simdgroup", 32, "char char int", (True, True), False),
        ("m4", "execution_thread", 1, "float float float", (False, True), True),
    ],
)
def test_tiles_cover_a_product_with_ragged_edges(chip, scope, threads, types, transposes, accumulates):
    (left, right, result), (m, n, k) = types.split(), (50, 37, 45)
    a, b, c = numbers(1, (m, k), left), numbers(2, (k, n), right), numbers(3, (m, n), result)
    stored = [matrix.T if is_transposed else matrix for matrix, is_transposed in zip((a, b), transposes, strict=True)]
    source = f"""
    kernel void k(device {left}* a, device {right}* b, device {result}* c, uint2 tile [[threadgroup_position_in_grid]]) {{
        constexpr auto descriptor = matmul2d_descriptor(32, 16, static_cast<int>(dynamic_extent), {flag(transposes[0])},
            {flag(transposes[1])}, false, matmul2d_descriptor::mode::multiply{"_accumulate" * accumulates});
        int row = tile.y * 32, column = tile.x * 16;
        auto left = tensor(a, Shape{stored[0].shape[::-1]}).slice({"row, 0" if transposes[0] else "0, row"});
        auto right = tensor(b, Shape{stored[1].shape[::-1]}).slice({"0, column" if transposes[1] else "column, 0"});
        auto result = tensor(c, Shape({n}, {m})).slice(column, row);
        matmul2d<descriptor, {scope}>().run(left, right, result);
    }}"""
    expected = a.astype(float) @ b.astype(float) + c * accumulates
    np.testing.assert_array_equal(run(source, *stored, c, chip=chip, threads=threads, groups=(3, 2)), expected)


@pytest.mark.parametrize("chip", ["m4", "m5"])
def test_slots_have_the_layout_of_the_chip(chip):
    source = """
    kernel void k(device int2* places, uint lane [[thread_index_in_simdgroup]]) {
        matmul2d<matmul2d_descriptor(16, 32, 16, false, false, true), execution_simdgroup> product;
        auto result = product.get_destination_cooperative_tensor<Matrix<device half>, Matrix<device half>, float>();
        for (ushort slot = 0; slot < result.get_capacity(); ++slot) {
            auto index = result.get_multidimensional_index(slot);
            places[lane * 16 + slot] = int2(index[1], index[0]);
        }
    }"""
    lane, slot = np.mgrid[:32, :16]
    bit = [lane >> number & 1 for number in range(5)]
    row = 4 * bit[4] + 2 * bit[2] + bit[1]
    if chip == "m5":
        expected = row + slot % 8 // 4 * 8, slot // 8 * 16 + 8 * bit[3] + 4 * bit[0] + slot % 4
    else:
        expected = row + slot // 8 * 8, slot // 2 % 4 * 8 + 4 * bit[3] + 2 * bit[0] + slot % 2
    np.testing.assert_array_equal(run(source, np.zeros((32, 16, 2), np.int32), chip=chip), np.stack(expected, -1))


@pytest.mark.parametrize("chip", ["m4", "m5"])
def test_a_result_is_reduced_and_feeds_the_next_product(chip):
    source = """
    kernel void k(device half* q, device half* keys, device half* values, device float* out) {
        auto queries = tensor(q, Shape(32, 16)), k = tensor(keys, Shape(32, 32)), v = tensor(values, Shape(16, 32));
        using Half = decltype(k);
        matmul2d<matmul2d_descriptor(16, 32, 32, false, true), execution_simdgroup> first;
        auto scores = first.get_destination_cooperative_tensor<Half, Half, float>();
        auto highest = first.get_row_reduction_destination_cooperative_tensor<Half, Half, float>();
        auto sums = first.get_column_reduction_destination_cooperative_tensor<Half, Half, float>();
        first.run(queries, k, scores);
        reduce_rows(scores, highest, reduction_operation::max, -INFINITY);
        for (auto score = scores.begin(); score != scores.end(); ++score) *score -= *highest.map_iterator(score);
        reduce_columns(scores, sums);
        sums.store(tensor(out + 256, dextents<int, 1>(32)));

        matmul2d<matmul2d_descriptor(16, 16, 32), execution_simdgroup> second;
        auto left = second.get_left_input_cooperative_tensor<float, half, float>(scores);
        auto result = tensor(out, Shape(16, 16));
        second.run(left, v, result);
    }"""
    q, k, v = numbers(1, (16, 32)), numbers(2, (32, 32)), numbers(3, (32, 16))
    scores = q.astype(float) @ k.T
    scores -= scores.max(1, keepdims=True)
    out = run(source, q, k, v, np.zeros(288, np.float32), chip=chip)
    np.testing.assert_array_equal(out, np.concatenate([(scores @ v).ravel(), scores.sum(0)]))


@pytest.mark.parametrize("chip", ["m4", "m5"])
@pytest.mark.parametrize("transposes", [(False, True), (True, False)])
def test_cooperative_inputs_are_loaded_as_they_are_stored(chip, transposes):
    a, b = numbers(1, (16, 32)), numbers(2, (32, 16))
    stored = [matrix.T if is_transposed else matrix for matrix, is_transposed in zip((a, b), transposes, strict=True)]
    source = f"""
    kernel void k(device half* a, device half* b, device float* c) {{
        matmul2d<matmul2d_descriptor(16, 16, 32, {", ".join(map(flag, transposes))}, true), execution_simdgroup> product;
        auto left = product.get_left_input_cooperative_tensor<half, half, float>();
        auto right = product.get_right_input_cooperative_tensor<half, half, float>();
        auto result = product.get_destination_cooperative_tensor<decltype(left), decltype(right), float>();
        left.load(tensor(a, Shape{stored[0].shape[::-1]}));
        right.load(tensor(b, Shape{stored[1].shape[::-1]}));
        product.run(left, right, result);
        result.store(tensor(c, Shape(16, 16)));
    }}"""
    np.testing.assert_array_equal(run(source, *stored, np.zeros((16, 16), np.float32), chip=chip), a.astype(float) @ b)


def test_get_and_set_pass_over_what_lies_outside():
    source = """
    kernel void k(device float* a, device float* c, uint2 i [[thread_position_in_grid]]) {
        auto whole = tensor(a, Shape(3, 2)), row = tensor(a, Shape(4, 1));
        tensor(c, Shape(4, 3)).set(whole.get(i.x, i.y) + 10 * row.get(i.x, i.y), i.x, i.y);
    }"""
    a = np.arange(1, 7, dtype=np.float32)
    expected = np.pad(a.reshape(2, 3), ((0, 1), (0, 1))) + 10 * a[:4]
    np.testing.assert_array_equal(run(source, a, np.zeros((3, 4), np.float32), threads=(5, 4)), expected)


FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


@pytest.mark.parametrize(
    ("element", "values"),
    [
        ("int4b_format", np.r_[0:8, -8:0]),
        ("uint4b_format", np.arange(16)),
        ("int2b_format", np.r_[0:2, -2:0]),
        ("metal_fp4_e2m1_format", np.r_[FP4, -FP4]),
    ],
)
def test_packed_weights(element, values):
    source = f"""
    kernel void k(device half* a, device uchar* b, device float* c) {{
        auto left = tensor(a, Shape(512, 16));
        auto right = Matrix<device {element}>(b, Shape(512, 16));
        auto result = tensor(c, Shape(16, 16));
        matmul2d<matmul2d_descriptor(16, 16, dynamic_length_v<int>, false, true), execution_simdgroup>().run(left, right, result);
    }}"""
    a, codes, bits = (
        numbers(1, (16, 512)),
        np.random.default_rng(2).integers(len(values), size=(16, 512)),
        len(values).bit_length() - 1,
    )
    packed = (codes.reshape(-1, 8 // bits) << np.arange(0, 8, bits)).sum(1).astype(np.uint8)
    out = run(source, a, packed, np.zeros((16, 16), np.float32), std="metal4.1")
    np.testing.assert_array_equal(out, a.astype(float) @ values[codes].T)


@pytest.mark.parametrize(("element", "exponent", "mantissa", "finite"), [("e4m3", 4, 3, 0x7F), ("e5m2", 5, 2, 0x7C)])
def test_floats_of_eight_bits_are_packed_to_the_nearest(element, exponent, mantissa, finite):
    source = f"""
    kernel void k(device float4* x, uint i [[thread_position_in_grid]]) {{
        x[i] = unpack<float>(pack<metal_fp8_{element}_format>(x[i]));
    }}"""
    power, fraction = np.divmod(np.arange(finite), 1 << mantissa)
    exact = ((power > 0) + fraction / (1 << mantissa)) * 2.0 ** (np.maximum(power, 1) - (1 << exponent - 1) + 1)
    given = (exact[-120:] * np.random.default_rng(1).uniform(0.7, 1, 120)).astype(np.float32)
    expected = exact[np.abs(exact - given[:, None]).argmin(1)]
    out = run(source, np.r_[given, -given], threads=60, std="metal4.1")
    np.testing.assert_array_equal(out, np.r_[expected, -expected])


def test_convolution():
    source = """
    kernel void k(device half* image, device half* weights, device float* out) {
        using Four = dextents<int, 4>;
        auto source = tensor(image, Four(4, 6, 5, 1)), window = tensor(weights, Four(8, 4, 3, 3));
        auto result = tensor(out, Four(8, 6, 5, 1));
        constexpr auto descriptor = convolution2d_descriptor(int4(8, 6, 5, 1), int4(4, 6, 5, 1), int2(3, 3));
        convolution2d<descriptor, execution_simdgroups<2>>().run(source, window, result);
    }"""
    image, weights = numbers(1, (5, 6, 4)), numbers(2, (3, 3, 4, 8))
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(image.astype(float), ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1)
    )
    out = run(source, image, weights, np.zeros((5, 6, 8), np.float32), threads=64)
    np.testing.assert_array_equal(out, np.einsum("hwcyx,yxco->hwo", windows, weights))


def test_interleave_and_threadgroup_float_atomics():
    source = """
    kernel void k(device uint* x, uint i [[thread_position_in_grid]]) {
        threadgroup atomic_float sum;
        if (i == 0) atomic_store_explicit(&sum, 0, memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_threadgroup, memory_order_seq_cst);
        atomic_fetch_add_explicit(&sum, 0.5f, memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        x[i] = interleave(deinterleave(x[i]).yx) + uint(atomic_load_explicit(&sum, memory_order_relaxed));
    }"""
    x = np.random.default_rng(1).integers(1 << 30, size=64).astype(np.uint32)
    np.testing.assert_array_equal(
        run(source, x, threads=64, std="metal4.1"), (x >> 1 & 0x55555555 | x << 1 & 0xAAAAAAAA) + 32
    )


def test_generic_pointers_reach_and_tell_each_space():
    source = """
    struct Counter {
        int count;
        Counter(int start) : count(start) {}
        Counter& add(const int& step) { count += step; return *this; }
    };
    struct Held { int* place; };
    int space(const int* p) { return is_thread_addrspace(p) + 2 * is_threadgroup_addrspace(p) + 4 * is_device_addrspace(p); }
    void count(atomic_int* total) { atomic_fetch_add_explicit(total, 1, memory_order_relaxed); }

    kernel void k(device int4* out, uint i [[thread_position_in_grid]]) {
        threadgroup int shared[4];
        int own;
        int* places[] = {&own, shared + i, (device int*)&out[i], nullptr};
        Held held = {places[i]};
        if (held.place) (new (held.place) Counter(10 * i))->add(1).add(2);
        device int* in_device = addrspace_cast<device int*>(held.place);
        out[i] = int4(held.place ? *held.place : -1, space(held.place), in_device ? *in_device : -1, 0);
        count((device atomic_int*)(out + 4));
    }"""
    expected = [[3, 1, -1, 0], [13, 2, -1, 0], [23, 4, 23, 0], [-1, 0, -1, 0], [4, 0, 0, 0]]
    np.testing.assert_array_equal(run(source, np.zeros((5, 4), np.int32), threads=4, std="metal4.1"), expected)
