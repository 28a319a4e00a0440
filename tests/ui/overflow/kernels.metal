#include <metal_stdlib>
using namespace metal;

kernel void product(device long* data, uint i [[thread_position_in_grid]]) {
    long start = int(data[i]) * 1000000000; //~ ERROR integer-overflow: 3 * 1000000000 ... 3000000000 ... long(a) * b
    data[i] = start; //~ ALSO integer-overflow
}

kernel void midpoint(device int* data, uint i [[thread_position_in_grid]]) {
    int low = 2000000000, high = low + data[i];
    int middle = (low + high) / 2; //~ ERROR integer-overflow: computes an address
    data[4 + i] = data[middle & 3]; //~ ALSO integer-overflow
}

// The twin overflows too, and discards the result.
kernel void difference(device int* data, uint i [[thread_position_in_grid]]) {
    int below = -2147483647 - data[i]; //~ ERROR integer-overflow: -2147483647 - 2
    data[i] = below; //~ ALSO integer-overflow
}

kernel void hash(device int* data, uint i [[thread_position_in_grid]]) {
    data[i] = data[i] * 1103515245 + 12345; //~ ERROR integer-overflow: compute in `uint`
}

kernel void bounded_late(device int* data, constant int& rows, uint thread_index [[thread_position_in_grid]]) {
    int i = thread_index;
    data[i] = min(short(32), short(rows - 32 * i)); //~ ERROR integer-overflow: count of 32768 ... -32768
}

kernel void compared(device int* data, constant int& rows, uint thread_index [[thread_position_in_grid]]) {
    int i = thread_index;
    const short left = max(0, rows - 32 * i); //~ ERROR integer-overflow: bound the count first
    data[i] = left < 32 ? 0 : 1;
}

// Serial numbers wrap on purpose, and a count that does not fit is not looked at.
kernel void meant(device int* data, constant int& rows, uint thread_index [[thread_position_in_grid]]) {
    int i = thread_index;
    ushort sent = rows + 20000, seen = i;
    short left = rows - i;
    data[i] = short(sent - seen) < 0 && i > 0 && left > 2;
}
