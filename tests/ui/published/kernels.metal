// The faults that docs/clients.md lists in published packages, each in a few lines.
#include <metal_stdlib>
using namespace metal;

// The host has sized `picked` for elements of 4 bytes.
kernel void pick(const device long* table, device long* picked, uint i [[thread_position_in_grid]]) {
    picked[i] = table[3 - i]; //~ ERROR out-of-bounds: picked[2]
}

// Merges two sorted halves. It looks at the next key of a half even when that has none left.
kernel void merge(device int* keys) {
    threadgroup int tile[8];
    for (int k = 0; k < 8; k++) tile[k] = keys[k];
    int low = 0, high = 4;
    for (int k = 0; k < 8; k++) {
        int left = tile[low], right = tile[high]; //~ ERROR out-of-bounds: element 8
        bool takes_right = high < 8 && (low == 4 || right < left);
        keys[k] = takes_right ? right : left;
        (takes_right ? high : low)++;
    }
}

// The rows are five floats apart.
kernel void sum_rows(const device float* rows, device float* sums, uint i [[thread_position_in_grid]]) {
    const device float* row = rows + 5 * i;
    sums[i] = dot(*(const device float4*)row, 1); //~ WARN misaligned: 16 bytes
}
