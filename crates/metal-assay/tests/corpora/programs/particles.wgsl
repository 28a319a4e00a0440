// Moves particles through structures, matrices and the geometric functions.
struct Particle { position: vec3f, mass: f32, velocity: vec3f, age: f32 }
struct Field { turn: mat3x3f, pulls: array<vec4f, 2> }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> field: Field;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    var p = particles[id.x];
    var pulls = field.pulls;
    let pull = pulls[id.x % 2u];
    let weights = array(0.25, 0.5, 0.75);
    p.velocity = mix(field.turn * p.velocity, cross(normalize(p.position), pull.xyz), weights[id.x % 3u]);
    p.position = clamp(p.position + p.velocity.zxy * pull.w, vec3(-1.5), vec3(1.5));
    p.mass = exp(-abs(p.mass)) + length(p.velocity);
    p.age = fract(p.age) + unpack4x8unorm(id.x << 8u).y + f32(countOneBits(id.x));
    particles[id.x] = p;
}
