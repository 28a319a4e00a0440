//! Compile errors: where they point and how they read.

use assay_frontend::{Options, Source, Unit};
use assay_module::{Error, Provider};

use crate::{failure, marks, open, rejects};

#[test]
fn errors_point_at_the_users_token() {
    rejects("kernel void k(device float* p [[buffer(0)]]) { p[0] = 1.0 + 2.0h + `missing; }", "'missing'");
    rejects("#define GET(i) table[i]\nkernel void k(device float* p) { p[0] = 1 + `GET(3); }", "'table'");
    rejects("kernel void k(device float* p [[buffer(`NOWHERE)]]) {}", "'NOWHERE'");
}

#[test]
fn types_are_named_as_in_metal() {
    let diagnostics = rejects(
        "void take(threadgroup half4* p);\nkernel void k(constant uint2* p) { `take(p); }",
        "no matching function for call to 'take'",
    );
    let note = &diagnostics[0].notes[0];
    assert!(note.message.contains("from 'constant uint2 *' to 'threadgroup half4 *'"), "{note:?}");
    assert_eq!(note.position.as_ref().map(|position| (position.line, position.column)), Some((3, 6)));
}

#[test]
fn an_error_inside_the_library_is_laid_at_the_call() {
    let diagnostics = rejects("kernel void k(device short* p, device float* q) { *p = `as_type<short>(*q); }", "");
    assert!(!format!("{diagnostics:?}").contains("__"), "{diagnostics:?}");
}

#[test]
fn mistakes_with_vectors_are_told_without_the_librarys_names() {
    let kernel = |body| format!("kernel void k(const device float3* c, device float4* d) {{ {body} }}");
    rejects(&kernel("c[0].`xy = 2;"), "a value of const-qualified type 'const device float3 &'");
    rejects(&kernel("d[0].`xx = 2;"), "repeats a component");
    rejects(&kernel("half4 `h = d[0];"), "from 'device float4' to 'half4'");
    rejects(&kernel("if (`d[0] > 1) {}"), "type 'bool4' is not");
}

#[test]
fn an_error_in_a_template_names_the_instantiation() {
    let diagnostics = rejects(
        "template <class T> kernel void k(device T* p) { p[0]`.nothing = 1; }
         template [[host_name(\"a\")]] kernel void k<int>(device int*);",
        "not a structure",
    );
    assert_eq!(diagnostics[0].notes[0].position.as_ref().map(|position| position.line), Some(4));
}

#[test]
fn the_preprocessors_errors_are_reported() {
    rejects("#include `\"absent.h\"", "'absent.h' file not found");
    rejects("#`error wrong tile size", "wrong tile size");
}

#[test]
fn a_syntax_error_is_not_mistaken_for_a_missing_kernel() {
    let unclosed = open("kernel void a() { if (true) {\nkernel void b() {}");
    assert!(matches!(unclosed, Err(Error::Compile(_))));
    assert!(matches!(open("kernal void a() {}").unwrap().compile("a"), Err(Error::Compile(_))));
}

#[test]
fn a_missing_file_is_named() {
    let error = Unit::open(&Source::File("absent.metal".into()), &Options::default()).unwrap_err();
    assert!(matches!(&error, Error::Io { path, .. } if path.ends_with("absent.metal")), "{error}");
}

#[test]
fn what_assay_lacks_is_refused_by_name() {
    for (text, name) in [
        ("kernel void k(`raytracing::instance_acceleration_structure scene) {}", "ray tracing"),
        ("#include `<SwiftUI/SwiftUI_Metal.h>", "frameworks"),
        ("using namespace metal::`raytracing;", "ray tracing"),
        ("kernel void k(`texture2d_ms<float> t) {}", "multisample"),
        ("kernel void k(texture2d<float> t) { t.`sparse_read(uint2(0)); }", "sparse"),
        ("struct R { device float* p[2]; }; kernel void k(R `r) {}", "structures of resources"),
        ("constant int n [[function_constant(0)]]; kernel void k(device int* p `[[buffer(n)]]) {}", "indices"),
        ("void copy() `__asm(\"other\");", "AIR"),
    ] {
        match failure(text) {
            Error::Unsupported { feature, position } => {
                assert!(feature.contains(name), "{feature}");
                assert_eq!([position], *marks(text));
            }
            other => panic!("{text}: {other}"),
        }
    }
    rejects("kernel void k(device float* p) { p[0] = `tensor[0]; }", "undeclared");
}
