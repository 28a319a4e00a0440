#include <metal_stdlib>
using namespace metal;

kernel void product(device long* data, uint i [[thread_position_in_grid]]) {
    long start = data[i] * 1000000000;
    data[i] = start;
}

kernel void midpoint(device int* data, uint i [[thread_position_in_grid]]) {
    int low = 2000000000, high = low + data[i];
    int middle = low + (high - low) / 2;
    data[4 + i] = data[middle & 3];
}

// The twin overflows too, and discards the result.
kernel void difference(device int* data, uint i [[thread_position_in_grid]]) {
    int below = -2147483647 - data[i];
    data[i] = i < 2 ? below : 0;
}

kernel void hash(device int* data, uint i [[thread_position_in_grid]]) {
    data[i] = uint(data[i]) * 1103515245u + 12345u;
}

kernel void bounded_late(device int* data, constant int& rows, uint thread_index [[thread_position_in_grid]]) {
    int i = thread_index;
    data[i] = short(min(32, rows - 32 * i));
}

kernel void compared(device int* data, constant int& rows, uint thread_index [[thread_position_in_grid]]) {
    int i = thread_index;
    const int left = max(0, rows - 32 * i);
    data[i] = left < 32 ? 0 : 1;
}

// Serial numbers wrap on purpose, and a count that does not fit is not looked at.
kernel void meant(device int* data, constant int& rows, uint thread_index [[thread_position_in_grid]]) {
    int i = thread_index;
    ushort sent = rows + 20000, seen = i;
    short left = rows - i;
    data[i] = short(sent - seen) < 0 && i > 0 && left > 2;
}
