// Subgroup operations, some under a branch.
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
    let n = numbers[id.x];
    var result = subgroupShuffleXor(n, 5u) + subgroupExclusiveAdd(n) + subgroupBallot(n % 2u == 1u).x;
    if lane % 3u == 0u { result += subgroupMax(n); }
    numbers[id.x] = result;
}
