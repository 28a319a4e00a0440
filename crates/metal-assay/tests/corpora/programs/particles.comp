#version 450
// The twin of particles.wgsl.
layout(local_size_x = 64) in;
struct Particle { vec3 position; float mass; vec3 velocity; float age; };
layout(std430, binding = 0) buffer Particles { Particle particles[]; };
layout(std140, binding = 1) uniform Field { mat3 turn; vec4 pulls[2]; } field;
const float weights[3] = float[](0.25, 0.5, 0.75);

void main() {
    uint id = gl_GlobalInvocationID.x;
    if (id >= particles.length()) return;
    Particle p = particles[id];
    vec4 pulls[2] = field.pulls;
    vec4 pull = pulls[id % 2];
    p.velocity = mix(field.turn * p.velocity, cross(normalize(p.position), pull.xyz), weights[id % 3]);
    p.position = clamp(p.position + p.velocity.zxy * pull.w, -1.5, 1.5);
    p.mass = exp(-abs(p.mass)) + length(p.velocity);
    p.age = fract(p.age) + unpackUnorm4x8(id << 8).y + bitCount(id);
    particles[id] = p;
}
