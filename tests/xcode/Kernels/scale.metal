#include "count.h"

static_assert(__METAL_VERSION__ == 310, "macOS 14 has this version");

kernel void scale(device ELEMENT* values [[buffer(VALUES_INDEX)]], uint i [[thread_position_in_grid]]) {
    values[i] *= FACTOR;
}
