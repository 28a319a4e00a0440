//! What Apple's compiler is known to reject, and what only the specification forbids, each beside look-alikes.

use assay_module::{ArgumentKind, Error, Provider};

use crate::{compile, failure, open, rejects};

/// A kernel with this body, after these declarations.
fn kernel(declarations: &str, body: &str) -> String {
    format!("{declarations}\nkernel void k(device float* o, uint i [[thread_position_in_grid]]) {{ {body} }}")
}

#[track_caller]
fn warnings(text: &str) -> Vec<String> {
    let unit = open(text).unwrap();
    let module = unit.compile_all().unwrap_or_else(|error| panic!("{error}"));
    unit.warnings().iter().chain(&module.warnings).map(|warning| warning.message.clone()).collect()
}

#[track_caller]
fn passes(text: &str) {
    assert_eq!(warnings(text), [""; 0]);
}

/// Each of `parts` is in one warning, in this order.
#[track_caller]
fn warns(text: &str, parts: &[&str]) {
    let found = warnings(text);
    assert!(found.len() == parts.len() && found.iter().zip(parts).all(|(it, part)| it.contains(part)), "{found:#?}");
}

#[test]
fn half_names_no_variable() {
    rejects(&kernel("", "uint `half = i / 2; auto n = 1; { auto `half = n; }"), "cannot name a variable");
    passes(&kernel(
        "template <class T = half> T f(half, const half) { return 1; }",
        "using H = half; o[0] = f(H(1), 2);",
    ));
}

#[test]
fn each_address_space_has_its_place() {
    rejects(&kernel("float f() { `threadgroup float s[4]; return s[0]; }", "o[0] = f();"), "is not in a kernel");
    rejects(
        &kernel("const float `a = 1; constexpr int `b[2] = {}; namespace n { static const float2 `c(1, 2); }", ""),
        "add 'constant'",
    );
    rejects(&kernel("", "`static const float t[2] = {1, 2}; o[0] = t[i];"), "cannot be static");
    rejects(&kernel("", "`constant float c = 1; o[0] = c;"), "write 'const'");
    rejects("constant bfloat `b [[function_constant(0)]];", "cannot be a 'bfloat'");
    passes(&kernel(
        "constexpr sampler nearest; constant constexpr int n = 2; constexpr int twice(int x) { return 2 * x; }
         float first(threadgroup float* p) { threadgroup float* q = p; return *q; }
         template <int N> void tiled(device float* o) { threadgroup float t[N]; t[0] = 1; *o = t[0]; }
         template [[host_name(\"tiled\")]] [[kernel]] void tiled<4>(device float*);",
        "constexpr int m = twice(n); threadgroup float t[m]; [&] { t[0] = 1; }(); o[0] = first(t);",
    ));
}

#[test]
fn a_vectors_element_has_no_address() {
    let helpers = "void set(thread float& x) { x = 1; } float get(const thread float& x) { return x; }";
    let uses =
        "float4 v = 0; thread float* p = &v.`y; set(v.`x); set(`v[i]); thread float& r = v.`w; sincos(1.0f, v.`z);";
    rejects(&kernel(helpers, uses), "has no address");
    passes(&kernel(
        helpers,
        "float4 v = 0; v[i] += get(v.x); (i ? v.x : v.y) = 2; set(((thread float*)&v)[1]); o[0] = v.y;",
    ));
}

#[test]
fn only_a_fence_has_an_order() {
    let atomic = "device atomic_int* a = (device atomic_int*)o; int e = 0;";
    let uses = "atomic_load_explicit(a, memory_order_seq_cst`);
        atomic_compare_exchange_weak_explicit(a, &e, 1, memory_order_relaxed, memory_order_seq_cst`);";
    rejects(&kernel("", &format!("{atomic} {uses}")), "only 'memory_order_relaxed'");
    passes(&kernel("", "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);"));
}

#[test]
fn later_cxx_is_not_metal() {
    for text in [
        kernel("float f(`auto x) { return x; }", ""),
        kernel("template <int A, `auto N> int f() { return N; } template <`float F> void g() {}", ""),
        kernel("struct S { int f(`this S s) { return 1; } int `operator[](int a, int b) { return a; } };", ""),
        kernel("template <class T> struct S { T v; S(T x) : v(x) {} };", "`S s(1.0f);"),
        kernel("struct S { int a, b; };", "S `s(1, 2);"),
        kernel("struct S { int a; }; bool operator==(S x, S y) { return x.a == y.a; }", "S a{1}; o[0] = a `!= a;"),
    ] {
        rejects(&text, "is not in the C++");
    }
    passes(&kernel(
        "template <class T, int N> struct A {}; template <class... T> int sum(T... x) { return (x + ...); }
         auto one() { return 1; } struct S { int operator[](A<float, 2>) { return 0; } };",
        "auto f = [](auto x) { return x; }; if constexpr (true) o[i, 0] = f(sum(1, one())) + S()[A<float, 2>()];",
    ));
}

#[test]
fn matrices_hold_floats() {
    rejects(&kernel("", "matrix<int, 2, 2> `m(1);"), "a matrix holds");
    rejects(&kernel("", "simdgroup_matrix<char, 8, 8> `m;"), "a simdgroup_matrix holds");
}

#[test]
fn what_only_the_specification_forbids_is_a_warning() {
    warns(&kernel("void f() noexcept(true) {}", "register int x = noexcept(i);"), &["'register'", "'noexcept'"]);
    warns(&kernel("kernel void a(device float* o) {}", "a(o);"), &["kernel be called"]);
    warns("struct A { int a; }; struct B : A {}; kernel void k(device B* p, device float4* v) {}", &["derived class"]);
    warns(&kernel("", "o[0] = bfloat(o[1]) + half(o[2]); o[1] = half(bfloat(o[1])) + 1.0h;"), &["does not mix"]);
    warns(
        &kernel("", "int2 a = i; o[0] = (1 << a).x + (a << 1).x + float2x2(1)[2][0];"),
        &["shift", "outside a matrix"],
    );
    warns(
        &kernel("", "threadgroup atomic_float s; atomic_fetch_add_explicit(&s, 1.0f, memory_order_relaxed);"),
        &["from 4.1 on"],
    );
    warns(
        "typedef uchar T; kernel void k(texture2d<T> a, depth2d<half> b, depth2d<float, access::write> c, texture2d<ulong> d,
             texture_buffer<float, access::sample> e, device atomic<short>* f, texture2d<ushort> g) {}",
        &["textures only of", "only of 'float'", "write a depth", "of 'ulong'", "'texture_buffer'", "atomics only"],
    );
}

#[test]
fn samplers_have_limits() {
    let sampling =
        |body: &str| format!("kernel void k(device float4* o, texture2d<float> t, sampler given) {{ {body} }}");
    warns(&sampling("*o = t.sample(given, 0, int2(8, 0)) + t.sample(given, 0, level(1), int2(-8, 7));"), &["-8 to 7"]);
    warns(
        &sampling("constexpr sampler s(coord::pixel, t_address::repeat), r(address::repeat);"),
        &["pixel coordinates"],
    );
    let many = |count| {
        sampling(&String::from_iter(
            (0..count).map(|n| format!("constexpr sampler s{n}(lod_clamp({n}, 99)); *o += t.sample(s{n}, 0);")),
        ))
    };
    passes(&many(15));
    warns(&many(16), &["this has 17"]);
}

#[test]
fn a_kernel_takes_the_program_scope_bindings_that_it_uses() {
    let module = compile(
        "device float* constant out [[buffer(0)]]; constant float* constant other [[buffer(0)]];
         constant sampler nearest [[sampler(2)]];
         kernel void k(device float* in) { *out = *in; }",
    );
    let indices = module.kernels[0].arguments.iter().map(|argument| match argument.kind {
        ArgumentKind::Buffer { index, .. } => (argument.name.as_str(), index),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(indices), [("in", 1), ("out", 0)]);
    let reference = failure("constant float& x [[buffer(0)]]; kernel void k() {}");
    assert!(matches!(reference, Error::Unsupported { .. }), "{reference}");
}
