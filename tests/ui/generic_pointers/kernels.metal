#include <metal_stdlib>
using namespace metal;

void bump(int* place) { ++*place; } //~ ERROR out-of-bounds: `data[4]`

kernel void named(device int* data) {
    int own = 1;
    int* either = data[0] == 0 ? &own : (int*)data;
    data[1] = *static_cast<device int*>(either); //~ ERROR out-of-bounds: generic pointer to `device` ... addrspace_cast
}

kernel void old_style(device int* data) {
    threadgroup int shared;
    shared = 2;
    int* place = &shared;
    data[1] = *(device int*)place; //~ ERROR out-of-bounds: generic pointer
}

kernel void overrun(device int* data) {
    bump(data + 4);
}
