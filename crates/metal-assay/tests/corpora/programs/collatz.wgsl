// Running totals, per workgroup, of the Collatz steps of each number, and a histogram of the steps.
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>, 8>;
var<workgroup> totals: array<u32, 64>;
var<private> steps: u32;

fn step(n: ptr<function, u32>) {
    switch *n % 2u {
        case 0u: { *n /= 2u; }
        default: { *n = 3u * *n + 1u; }
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let inside = id.x < arrayLength(&numbers);
    if inside {
        var n = numbers[id.x];
        loop {
            step(&n);
            continuing {
                steps++;
                break if n == 1u;
            }
        }
        atomicAdd(&bins[steps % 8u], 1u);
    }
    totals[local] += steps;
    for (var distance = 1u; distance < 64u; distance <<= 1u) {
        workgroupBarrier();
        let before = select(0u, totals[local - distance], local >= distance);
        workgroupBarrier();
        totals[local] += before;
    }
    if inside { numbers[id.x] = totals[local]; }
}
