//! Structs that hold pointers, textures and samplers.

use crate::support::Folder;

const KERNEL: &str = "
    struct Scene {
        device const float* a [[id(0)]]; constant float* b [[id(1)]]; device float* out [[id(2)]]; float gain [[id(3)]];
        texture2d<float> image [[id(4)]]; sampler blend [[id(5)]]; array<texture2d<float>, 2> more [[id(6)]];
        device float* list[2];
    };
    kernel void k(device Scene& s, uint i [[thread_position_in_grid]]) {
        s.out[i] = s.a[i] * s.gain + s.b[i] + s.image.sample(s.blend, float2(0.5)).x + s.more[1].read(uint2(0)).x;
        s.list[1] = s.list[0];
    }";

const JOB: &str = "
    [buffers]
    a = { type = 'float', values = [0, 1, 2] }
    b = { type = 'float', values = [10] }
    out = { type = 'float', count = 1 }
    [textures]
    ramp = { format = 'r32Float', size = [2, 1], values = [100, 300] }
    flat = { format = 'r32Float', size = [1, 1], values = [4000] }
    whole = { format = 'r32Uint', size = [1, 1] }
    [samplers]
    smooth = { filter = 'linear' }
    [[step]]
    use = ['a', 'b', 'out', 'ramp', 'flat', 'smooth']
    [[step]]
    dispatch = 'k'
    threads = [1]
    threads_per_threadgroup = [1]
    indirect = false
    [step.bind.s]
    a = { buffer = 'a', offset = 8 }
    b = 'b'
    out = 'out'
    gain = 1.5
    image = 'ramp'
    blend = 'smooth'
    more = [0, 'flat']
    list = ['a', 0]";

#[test]
fn members_reach_the_kernel_directly_and_indirectly() {
    let folder = Folder::with_kernel(KERNEL);
    for job in [JOB, &JOB.replace("indirect = false", "indirect = true")] {
        folder.run_text(job).finds_nothing();
        assert_eq!(folder.saved::<f32>("out"), [2.0 * 1.5 + 10.0 + 200.0 + 4000.0]);
    }
}

#[test]
fn each_resource_needs_use() {
    let folder = Folder::with_kernel(KERNEL);
    for name in ["b", "ramp"] {
        let outcome = folder.run_text(&JOB.replacen(&format!("'{name}', "), "", 1)).exits(1);
        assert_eq!(outcome.finding("not-resident")["buffer"], name);
    }
}

#[test]
fn a_resource_must_suit_its_member() {
    let folder = Folder::with_kernel(KERNEL);
    for (right, wrong, why) in [
        ("b = 'b'", "b = 'ramp'", "`ramp` is a texture"),
        ("image = 'ramp'", "image = 'b'", "`b` is a buffer"),
        ("image = 'ramp'", "image = 'smooth'", "`smooth` is a sampler"),
        ("image = 'ramp'", "image = 'whole'", "a texture of `r32Uint`"),
        ("blend = 'smooth'", "blend = 'ramp'", "a `sampler` is needed"),
        ("b = 'b'", "b = 1", "or 0 for none"),
    ] {
        folder.run_text(&JOB.replace(right, wrong)).exits(2).says(&[why, wrong]);
    }
}
