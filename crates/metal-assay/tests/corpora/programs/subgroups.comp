#version 450
// The twin of subgroups.wgsl.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Numbers { uint numbers[]; };

void main() {
    uint n = numbers[gl_GlobalInvocationID.x];
    uint result = subgroupShuffleXor(n, 5) + subgroupExclusiveAdd(n) + subgroupBallot(n % 2 == 1).x;
    if (gl_SubgroupInvocationID % 3 == 0) result += subgroupMax(n);
    numbers[gl_GlobalInvocationID.x] = result;
}
