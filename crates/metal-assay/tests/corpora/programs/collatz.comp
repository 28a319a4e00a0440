#version 450
// The twin of collatz.wgsl.
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Numbers { uint numbers[]; };
layout(std430, binding = 1) buffer Bins { uint bins[8]; };
shared uint totals[64];
uint steps = 0;

void advance(inout uint n) {
    switch (n % 2) {
        case 0: n /= 2; break;
        default: n = 3 * n + 1;
    }
}

void main() {
    uint id = gl_GlobalInvocationID.x, local = gl_LocalInvocationIndex;
    bool inside = id < numbers.length();
    if (inside) {
        uint n = numbers[id];
        do {
            advance(n);
            steps++;
        } while (n != 1);
        atomicAdd(bins[steps % 8], 1);
    }
    totals[local] = steps;
    for (uint distance = 1; distance < 64; distance <<= 1) {
        barrier();
        uint before = local >= distance ? totals[local - distance] : 0;
        barrier();
        totals[local] += before;
    }
    if (inside) numbers[id] = totals[local];
}
