#include <metal_stdlib>
using namespace metal;

void bump(int* place) { ++*place; }

kernel void named(device int* data) {
    int own = 1;
    int* either = data[0] == 0 ? &own : (int*)data;
    data[1] = *static_cast<thread int*>(either);
}

kernel void old_style(device int* data) {
    threadgroup int shared;
    shared = 2;
    int* place = &shared;
    data[1] = *(threadgroup int*)place;
}

kernel void overrun(device int* data) {
    bump(data + 3);
}
