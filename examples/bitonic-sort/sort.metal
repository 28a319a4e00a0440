#include <metal_stdlib>
using namespace metal;

// One pass of a bitonic sort, with a thread per key. It orders keys that are `gap` apart, within runs of
// `run` keys that go up and down in turn. `order` follows the keys, so it ends up holding their first places.
kernel void sort_pass(device float* keys [[buffer(0)]],
                      device uint* order [[buffer(1)]],
                      constant uint& run [[buffer(2)]],
                      constant uint& gap [[buffer(3)]],
                      uint i [[thread_position_in_grid]]) {
    uint partner = i ^ gap;
    if (partner < i) {
        return;
    }
    float low = keys[i], high = keys[partner];
    bool ascending = (i & run) == 0;
    if (ascending ? low > high : low < high) {
        keys[i] = high;
        keys[partner] = low;
        uint place = order[i];
        order[i] = order[partner];
        order[partner] = place;
    }
}
