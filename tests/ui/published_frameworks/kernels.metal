// The faults that docs/clients.md lists in MLX, CubeCL and candle-core, each in a few lines.
#include <metal_stdlib>
using namespace metal;

#define THREAD uint i [[thread_position_in_grid]]

// Adds to one of three halves, by way of the word that holds it.
kernel void odd_halves(device atomic_uint* halves) {
    atomic_fetch_add_explicit(halves + 2 / 2, 1, memory_order_relaxed); //~ ERROR out-of-bounds: 6 bytes
}

// Three outputs of a window of three need five inputs. The fifth is padding, which only the host knows.
kernel void padded_end(const device float* four, device float* out, THREAD) {
    out[i] = four[i] + four[i + 1] + four[i + 2]; //~ ERROR out-of-bounds: four[4]
}

// The tile has eight rows, and the matrix four. Only the store is guarded.
kernel void read_before_guard(const device float* four, device float* out, THREAD) {
    float scale = four[i]; //~ ERROR out-of-bounds: four[4]
    if (i < 4) out[i] = scale;
}

kernel void unset_times_zero(const device float* four, device float* out, THREAD) {
    uint weight; //~ ERROR uninitialized
    float scale = 0;
    if (i < 4) weight = i, scale = four[i];
    out[i] = simd_sum(scale * weight);
}

// A row of four gives the threads after the first a negative count.
kernel void negative_count(device float* out, THREAD) {
    float own[4] = {};
    for (int k = 4 - 4 * int(i); k < 4; ++k) own[k] = 1; //~ ERROR out-of-bounds: element -4
    out[i] = own[i];
}

kernel void whole_word(device uchar* two) {
    for (int k = 0; k < 4; ++k) two[k] = k; //~ ERROR out-of-bounds: two[2]
}

kernel void one_dimension(constant long* strides, constant int& rank, device float* out, uint2 i [[thread_position_in_grid]]) {
    out[i.x * strides[rank - 1] + i.y * strides[rank - 2]] = 1; //~ ERROR out-of-bounds: strides[-1]
}

// A slice of one row keeps the stride of its parent, which the host takes for the length of that row.
kernel void length_from_stride(const device float* four, device float* out, THREAD) {
    out[i] = four[i]; //~ ERROR out-of-bounds: four[4]
}

kernel void wrapping(device int* extremes, THREAD) {
    extremes[i] = 0 - extremes[i]; //~ ERROR integer-overflow
}

// Two rows are done at once. The last row has no partner, and is paired with itself.
kernel void paired_with_itself(device float* out, constant int& rank, THREAD) {
    uint index = min(i, 31u), partner = rank % 2 ? 0 : 64;
    out[index] = index; //~ ALSO data-race
    out[index + partner] = -1.0f * index; //~ ERROR data-race
}

kernel void other_simdgroup(device float* out, THREAD) {
    threadgroup float shared;
    if (i == 0) shared = 1; //~ ERROR data-race
    simdgroup_barrier(mem_flags::mem_threadgroup);
    out[i] = shared; //~ ALSO data-race
}

// An empty tensor has a buffer of one byte.
kernel void empty_sum(const device float* byte, constant int& rank, device float* out) { //~ ERROR invalid-binding: 1 byte
    for (int k = 1; k < rank; ++k) *out += byte[k];
}
