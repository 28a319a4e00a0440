//! Vectors, packed vectors, arrays, traits and limits.

use half::{bf16, f16};

use crate::harness::Gpu;
use crate::support::{check_conditions, evaluate};

#[test]
fn layouts_and_traits() {
    check_conditions(
        "",
        &[
            "sizeof(float3) == 16 && alignof(float3) == 16 && sizeof(half3) == 8 && alignof(long3) == 32",
            "sizeof(packed_float3) == 12 && alignof(packed_float3) == 4 && alignof(packed_uchar4) == 1",
            "sizeof(bool4) == 4 && sizeof(vec<half, 8>) == 16 && sizeof(vec<float, 1>) == 4",
            "sizeof(float3x3) == 48 && sizeof(half4x2) == 16 && sizeof(array<short, 5>) == 10",
            "sizeof(texture2d<float>) == 8 && sizeof(sampler) == 8 && sizeof(atomic_bool) == 1",
            "is_floating_point_v<bfloat> && is_floating_point_v<half2> && !is_scalar_v<half2> && !is_integral_v<half>",
            "is_signed_v<char> && is_unsigned_v<uint3> && vec_elements<int3>::value == 3",
            "is_same_v<make_unsigned_t<int2>, uint2> && is_same_v<make_scalar_t<packed_half3>, half>",
            "is_same_v<remove_addrspace_t<remove_cv_t<constant int>>, int> && is_same_v<remove_addrspace_t<device int>, int>",
            "is_convertible_v<float, half4> && !is_convertible_v<float4, half4> && !is_constructible_v<float4, float3>",
            "numeric_limits<char>::min() == -128 && numeric_limits<ulong>::max() == ULONG_MAX",
            "numeric_limits<long>::lowest() == LONG_MIN && numeric_limits<int>::digits10 == 9",
            "numeric_limits<float>::max_exponent10 == FLT_MAX_10_EXP && numeric_limits<half>::min_exponent == HALF_MIN_EXP",
        ],
    );
}

#[test]
fn floating_point_limits() {
    let cases = [
        ("float", "FLT", [f32::MAX, f32::MIN_POSITIVE, f32::EPSILON]),
        ("half", "HALF", [f16::MAX, f16::MIN_POSITIVE, f16::EPSILON].map(f32::from)),
        ("bfloat", "BFLT", [bf16::MAX, bf16::MIN_POSITIVE, bf16::EPSILON].map(f32::from)),
    ];
    let calls = cases.iter().flat_map(|(name, prefix, _)| {
        let members = ["max", "min", "epsilon"].map(|member| format!("numeric_limits<{name}>::{member}()"));
        members.into_iter().chain(["MAX", "MIN", "EPSILON"].map(|limit| format!("{prefix}_{limit}")))
    });
    let got = evaluate::<u32, f32, 1>(("uint", "float"), "", calls, &[[0]]).concat();
    assert_eq!(got, cases.map(|(_, _, limits)| [limits; 2].concat()).concat());
}

#[test]
fn constructors_operators_and_swizzles() {
    check_conditions(
        "float4 a = float4(1, 2, 3, 4) + in[0], b = a, listed = {a.x, a.y};
         b.xy = b.yx; b.zw += 1; b.r *= 3; b[3]++;
         packed_float3 packed = a.xyz; packed += 1;
         vec<short, 8> wide(short4(a), 5, short2(6, 7), 8);
         int2 n = int2(a.zw), before = n++;",
        &[
            "all(float4(a.zw, 7, a.x) == float4(3, 4, 7, 1)) && all(float3(9, half2(a.xy)) == float3(9, 1, 2))",
            "all(b == float4(6, 1, 4, 6)) && all(listed == float4(1, 2, 0, 0)) && all(a.bgra == float4(3, 2, 1, 4))",
            "all(packed * 2 - a.xyz == float3(3, 4, 5)) && all(half3(packed) == half3(2, 3, 4))",
            "all(float4(half4(bfloat4(a))) == a) && all(int4(a > 2) == int4(0, 0, 1, 1))",
            "all((a.x > 0 ? packed : a.xyz) == float3(2, 3, 4)) && all(char2(n) == max(vec<int8_t, 2>(n), char2(0)))",
            "(wide * wide)[6] == 49 && wide[3] == 4 && wide[7] == 8",
            "all(n == int2(4, 5)) && all(before == int2(3, 4)) && all(-n % 3 == int2(-1, -2)) && all(~n == -n - 1)",
            "all((a > 1 && a < 4) == bool4(false, true, true, false)) && all((!(a > 1) || a > 3) == bool4(1, 0, 0, 1))",
            "all(uchar2(a.zw) * 100 == uchar2(44, 144)) && as_type<uint>(uchar4(a)) == 0x04030201",
            "half(2047 + a.x) + 1 + 1 == 2048 && bfloat(255 + a.x) + 1 + 1 == 256",
        ],
    );
}

#[test]
fn objects_keep_their_address_space() {
    let gpu = Gpu::new(
        "int space(thread float&) { return 1; }
         int space(device float4&) { return 2; }
         int space(threadgroup float&) { return 3; }
         int space(constant float2&) { return 4; }
         template <class T, short N> int width(vec<T, N>) { return N; }
         template <class T, size_t N> int count(vec<T, N>) { return N; }
         float total(array_ref<float> all) { float sum = 0; for (float x : all) sum += x; return sum; }
         kernel void spaces(device array<float4, 2>& d, constant float2x2& c, device int* out) {
             threadgroup array<float, 3> shared;
             volatile threadgroup float2 signal;
             array<float, 3> own = {1, 2, 4};
             shared.fill(5);
             signal = float2(6, 7);
             float2 seen = signal;
             d[1].wx = seen;
             out[0] = space(own[0]) * 1000 + space(d[1]) * 100 + space(shared.back()) * 10 + space(c[1]);
             out[1] = width(float3(0)) * 10 + count(seen);
             out[2] = total(own) + shared[2] * own.size();
         }",
    );
    let (vectors, out) = (gpu.zeros::<f32>(8), gpu.zeros::<i32>(3));
    gpu.kernel("spaces").buffer(&vectors).input(&[0f32; 4]).buffer(&out).threads(1, 1);
    assert_eq!(out.to_vec::<i32>(), [1234, 32, 22]);
    assert_eq!(vectors.to_vec::<f32>()[4..], [7.0, 0.0, 0.0, 6.0]);
}

#[test]
fn names_that_metal_lacks_are_free() {
    let gpu = Gpu::new(
        "namespace metal { template <class T> struct is_empty {}; float erf(float x) { return x + 1; } }
         float log1p(float x) { return x * 2; }
         float expm1(float x) { return x * 3; }
         kernel void own(device float* x) { *x = erf(log1p(expm1(*x))); }",
    );
    let x = gpu.buffer(&[1f32]);
    gpu.kernel("own").buffer(&x).threads(1, 1);
    assert_eq!(x.to_vec::<f32>(), [7.0]);
}

#[test]
fn the_names_of_headers_shared_with_the_host() {
    let gpu = Gpu::new(
        "#include <TargetConditionals.h>
         #include <simd/simd.h>
         static_assert(TARGET_OS_OSX && !TARGET_OS_IPHONE, \"macOS\");
         struct Uniforms { matrix_float2x2 m; vector_float2 v; simd::float2 w; };
         kernel void apply(device Uniforms& u) { u.w = u.m * u.v; }",
    );
    let uniforms = gpu.buffer(&[1f32, 2.0, 3.0, 4.0, 10.0, 100.0, 0.0, 0.0]);
    gpu.kernel("apply").buffer(&uniforms).threads(1, 1);
    assert_eq!(uniforms.to_vec::<f32>()[6..], [310.0, 420.0]);
}

#[test]
fn a_structure_of_buffers_as_an_argument() {
    let gpu = Gpu::new(
        "struct Job { device const int* from [[buffer(1)]]; device int* to [[buffer(0)]]; };
         kernel void twice(Job job, uint i [[thread_position_in_grid]]) { job.to[i] = 2 * job.from[i]; }",
    );
    let out = gpu.zeros::<i32>(3);
    gpu.kernel("twice").buffer(&out).input(&[1i32, 2, 3]).threads(3, 3);
    assert_eq!(out.to_vec::<i32>(), [2, 4, 6]);
}
