//! The options choose the language and the predefined macros.

use assay_frontend::{MathFloatingPointFunctions, MathMode, Options, Source, Unit};
use assay_module::{Error, Provider};

use crate::PREAMBLE;

fn outcome(options: &Options, text: &str) -> Result<(), Error> {
    let source = Source::Text { name: "test.metal".into(), text: PREAMBLE.to_owned() + text };
    Unit::open(&source, options)?.compile_all().map(drop)
}

fn of_version(name: &str) -> Options {
    Options { language_version: name.parse().unwrap(), ..Options::default() }
}

#[test]
fn a_feature_needs_the_version_that_added_it() {
    let features = [
        ("kernel void k(device int* p) { [&] { *p = 1; }(); }", "metal3.1", "metal3.2"),
        ("kernel void k(coherent(device) device int* p) {}", "metal3.1", "metal3.2"),
        ("kernel void k(device bfloat4* p) {}", "metal3.0", "metal3.1"),
        ("kernel void k(device atomic_float* p) {}", "macos-metal2.4", "metal3.0"),
        ("kernel void k() { simdgroup_float8x8 m; }", "ios-metal2.2", "metal2.3"),
        ("kernel void k(tensor<device half, dextents<int, 2>> t) {}", "metal3.2", "metal4.0"),
        (
            "kernel void k() { atomic_thread_fence(mem_flags::mem_device, memory_order_release); }",
            "metal4.0",
            "metal4.1",
        ),
    ];
    for (text, older, first) in features {
        let error = outcome(&of_version(older), text).unwrap_err().to_string();
        assert!(error.contains(&format!("needs {first}")), "{error}");
        outcome(&of_version(first), text).unwrap();
    }
    outcome(&of_version("metal3.0"), "struct bfloat { ushort bits; }; kernel void k(device bfloat* p) {}").unwrap();
}

#[test]
fn the_macros_tell_the_options() {
    let holds = |options: Options, condition: &str| {
        outcome(&options, &format!("#if !({condition})\n#error\n#endif\n")).unwrap()
    };
    let functions = "defined(__METAL_MATH_FP32_FUNCTIONS_FAST__)";
    holds(
        Options::default(),
        &format!("__METAL_VERSION__ == 320 && __FAST_MATH__ && __FINITE_MATH_ONLY__ && {functions}"),
    );
    holds(of_version("macos-metal2.4"), "__METAL_VERSION__ == 240 && !defined(__HAVE_BFLOAT__)");
    let safe = Options { math: MathMode::Safe, ..Options::default() };
    holds(safe, &format!("!defined(__FAST_MATH__) && !__FINITE_MATH_ONLY__ && {functions}"));
    let precise = Options { math_functions: MathFloatingPointFunctions::Precise, ..Options::default() };
    holds(precise, &format!("__FAST_MATH__ && !{functions}"));
}

#[test]
fn what_metal_4_1_has_and_assay_lacks_is_refused_by_name() {
    for statement in ["texture2d<float> t; t.read(uint2(0), 0, int2(1));", "constexpr sampler s(bias(1.0f));"] {
        let error = outcome(&of_version("metal4.1"), &format!("kernel void k() {{ {statement} }}")).unwrap_err();
        assert!(matches!(&error, Error::Unsupported { feature, .. } if feature.contains("Metal 4")), "{error}");
    }
}

#[test]
fn a_generic_pointer_takes_any_memory_but_constant_and_a_thread_pointer_does_not() {
    let source = |callee: &str, space: &str, body: &str| {
        format!("void f({callee} int* a) {{}}\nkernel void k({space} int* p) {{\n{body}\n}}")
    };
    for body in ["f(p);", "const int* q = p;", "const int& r = *p;"] {
        outcome(&of_version("metal4.1"), &source("const", "device", body)).unwrap();
        outcome(&of_version("metal4.0"), &source("const", "device", body)).unwrap_err();
        outcome(&of_version("metal4.1"), &source("const", "constant", body)).unwrap_err();
    }
    for body in
        ["f(p);", "thread const int* q = p;", "static_cast<thread int*>(p);", "static_cast<threadgroup int*>(p);"]
    {
        let error = outcome(&of_version("metal4.1"), &source("thread", "device", body)).unwrap_err().to_string();
        assert!(error.contains("to thread memory") || error.contains("only a generic pointer"), "{error}");
    }
    outcome(&of_version("metal4.1"), &source("", "", "")).unwrap_err();
}

#[test]
fn metal_4_is_based_on_cxx17() {
    for text in ["template <auto N> struct S {};", "template <class T> struct S { S(T) {} }; void f() { S s(1); }"] {
        assert!(outcome(&of_version("metal3.2"), text).unwrap_err().to_string().contains("C++"));
        outcome(&of_version("metal4.0"), text).unwrap();
    }
}

#[test]
fn a_tile_has_the_sizes_that_the_descriptor_allows() {
    let product = |sizes: &str| {
        let text = format!(
            "using namespace mpp::tensor_ops;
             kernel void k(device half* p) {{
                 auto t = tensor(p, dextents<int, 2>(64, 64));
                 matmul2d<matmul2d_descriptor({sizes}), execution_simdgroup>().run(t, t, t);
             }}"
        );
        outcome(&of_version("metal4.0"), &text)
    };
    product("16, 8, 32").unwrap();
    for (sizes, words) in [("8, 8, 16", "M or N"), ("16, 12, 16", "multiple of 8"), ("16, 16, 24", "K must")] {
        let error = product(sizes).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_thread_pointer_takes_no_device_pointer_and_a_generic_one_only_by_a_cast() {
    let (from_device, from_generic) = ("device memory cannot become one to thread", "only by a cast");
    for (declarations, body, error) in [
        ("struct S { SPACE float* p; };", "S s; s.p = d; *s.p = 1;", from_device),
        ("namespace n { template <class T> struct S { int i; SPACE float* p2; }; }", "n::S<int> s{1, d};", from_device),
        ("struct S { SPACE float& r; S(device float* d) : r(*d) {} };", "S s(d);", from_device),
        ("SPACE float* f(device float* d) { return d; }", "f(d);", from_device),
        ("SPACE float* f(device float* d) { if (*d) return d; return nullptr; }", "f(d);", from_device),
        ("", "float* g = d; SPACE float* t = g + 1;", from_generic),
        ("void f(SPACE float& x) {}", "float* g = d; f(g[1]);", from_generic),
        ("struct S { float* g; };", "S s{d}; SPACE float* t = s.g;", from_generic),
        ("float* f(device float* d) { return d; }", "SPACE float* t = f(d);", from_generic),
        ("SPACE float* f(float* g) { return g; }", "f(d);", from_generic),
    ] {
        let compile = |space| {
            let source = format!("{declarations}\nkernel void k(device float* d) {{\n{body}\n}}");
            outcome(&of_version("metal4.1"), &source.replace("SPACE", space))
        };
        let message = compile("thread").map(drop).expect_err(body).to_string();
        assert!(message.contains(error), "{body}: {message}");
        compile("").unwrap();
    }
    for cast in ["(thread float*)g", "static_cast<thread float*>(g)", "addrspace_cast<thread float*>(g)"] {
        let source = format!("kernel void k() {{\nfloat x;\nfloat* g = &x;\nthread float* t = {cast};\n}}");
        outcome(&of_version("metal4.1"), &source).unwrap();
    }
}
