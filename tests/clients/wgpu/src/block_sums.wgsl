@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
var<workgroup> partial: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    partial[i] = values[group.x * 256 + i];
    workgroupBarrier();
    for (var stride = 128u; stride > 0; stride /= 2) {
        if i < stride {
            partial[i] += partial[i + stride];
        }
        workgroupBarrier(); // step
    }
    if i == 0 {
        sums[group.x] = partial[0];
    }
}
