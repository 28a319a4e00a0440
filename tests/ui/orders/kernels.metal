#include <metal_stdlib>
using namespace metal;

#define ARGUMENTS coherent(device) device int* data, device atomic_uint* flags, uint i [[thread_position_in_grid]]
constant constexpr mem_flags DEVICE = mem_flags::mem_device;

// In each kernel, the last threadgroup to arrive sums what the others wrote.
kernel void only_releases(ARGUMENTS) {
    data[i] += 1 + i; //~ ERROR data-race
    if (atomic_fetch_add_explicit(flags, 1, memory_order_release, DEVICE) == 3) {
        data[4] = data[0] + data[1] + data[2] + data[3]; //~ ALSO data-race
    }
}

kernel void only_acquires(ARGUMENTS) {
    data[i] += 1 + i; //~ ERROR data-race
    if (atomic_fetch_add_explicit(flags, 1, memory_order_acquire, DEVICE) == 3) {
        data[4] = data[0] + data[1] + data[2] + data[3]; //~ ALSO data-race
    }
}

kernel void other_memory(ARGUMENTS) {
    data[i] += 1 + i; //~ ERROR data-race
    if (atomic_fetch_add_explicit(flags, 1, memory_order_acq_rel, mem_flags::mem_threadgroup) == 3) {
        data[4] = data[0] + data[1] + data[2] + data[3]; //~ ALSO data-race
    }
}

// Unlike a fence, an atomic that releases does nothing for the next one.
kernel void other_atomic(ARGUMENTS) {
    data[i] += 1 + i; //~ ERROR data-race
    atomic_store_explicit(flags + 1 + i, 1, memory_order_release, DEVICE);
    if (atomic_fetch_add_explicit(flags, 1, memory_order_relaxed) == 3) {
        atomic_thread_fence(DEVICE, memory_order_acquire);
        data[4] = data[0] + data[1] + data[2] + data[3]; //~ ALSO data-race
    }
}

kernel void fences_reversed(ARGUMENTS) {
    data[i] += 1 + i; //~ ERROR data-race
    atomic_thread_fence(DEVICE, memory_order_acquire);
    if (atomic_fetch_add_explicit(flags, 1, memory_order_relaxed) == 3) {
        atomic_thread_fence(DEVICE, memory_order_release);
        data[4] = data[0] + data[1] + data[2] + data[3]; //~ ALSO data-race
    }
}

// All threads wait, but each sees only the writes of its own SIMD-group.
kernel void narrow_scope(device int* data, uint i [[thread_position_in_grid]]) {
    threadgroup int tile[64];
    tile[i] = i; //~ WARN data-race
    threadgroup_barrier(mem_flags::mem_threadgroup, memory_order_acq_rel, thread_scope_simdgroup);
    data[i] = tile[63 - i]; //~ ALSO data-race
}
