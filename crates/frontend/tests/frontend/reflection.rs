//! Kernels, their arguments and their types.

use assay_module::ArgumentKind::{Buffer, Sampler, Texture, Threadgroup};
use assay_module::{ArgumentKind, Attribute, Error, Layout, Provider, Scalar};

use crate::{compile, ir, marks, open, rejects};

fn kinds(text: &str) -> Vec<ArgumentKind> {
    compile(text).kernels[0].arguments.iter().map(|argument| argument.kind).collect()
}

#[test]
fn implicit_indices_are_the_first_free_ones() {
    let buffer = |index, constant, writable, reference| Buffer { index, constant, writable, reference };
    assert_eq!(
        kinds(
            "enum { Third = 2 };
             kernel void k(device float* a, const device float* [[buffer(0)]], constant uint& c [[buffer(Third)]],
                           device int& d, threadgroup float* e, threadgroup float f[4] [[threadgroup(0)]]) {}"
        ),
        [
            buffer(1, false, true, false),
            buffer(0, false, false, false),
            buffer(2, true, false, true),
            buffer(3, false, true, true),
            Threadgroup { index: 1 },
            Threadgroup { index: 0 },
        ]
    );
}

#[test]
fn arrays_of_textures_take_consecutive_indices() {
    let text = "kernel void k(array<texture2d<float>, 3> a, texture3d<half, access::write> b [[texture(1)]],
                              texture1d<uint> c, sampler s, array<sampler, 2> t [[sampler(0)]]) {}";
    let [texture, sampler] = [|index| Texture { index }, |index| Sampler { index }];
    assert_eq!(kinds(text), [texture(2), texture(1), texture(0), sampler(2), sampler(0)]);
    assert_eq!(compile(text).kernels[0].arguments[1].data_type.name, "texture3d<half, access::write>");
}

#[test]
fn every_thread_attribute_is_known() {
    let names = "dispatch_quadgroups_per_threadgroup dispatch_simdgroups_per_threadgroup grid_origin grid_size
        dispatch_threads_per_threadgroup quadgroup_index_in_threadgroup quadgroups_per_threadgroup
        simdgroup_index_in_threadgroup simdgroups_per_threadgroup thread_index_in_quadgroup thread_index_in_simdgroup
        thread_index_in_threadgroup thread_position_in_grid thread_position_in_threadgroup threads_per_grid
        threadgroup_position_in_grid threadgroups_per_grid threads_per_simdgroup threads_per_threadgroup";
    let parameters: Vec<_> = names.split_whitespace().map(|name| format!("ushort [[{name}]]")).collect();
    let found = kinds(&format!("kernel void k({}) {{}}", parameters.join(", ")));
    let expected = names.split_whitespace().map(|name| format!("attribute({})", name.replace('_', "")));
    assert_eq!(
        found.iter().map(|kind| format!("{kind:?}").to_lowercase()).collect::<Vec<_>>(),
        Vec::from_iter(expected)
    );
    assert_eq!(
        kinds("kernel void k(uint w [[thread_execution_width]]) {}"),
        [ArgumentKind::Attribute(Attribute::ThreadsPerSimdgroup)]
    );
}

#[test]
fn a_thread_attribute_at_program_scope_becomes_an_argument() {
    let module = compile(
        "const uint2 id [[thread_position_in_grid]];
         uint column() { return id.x; }
         kernel void k(device uint* p) { p[column()] = 1; }",
    );
    let kernel = &module.kernels[0];
    let last = &kernel.arguments[1];
    assert_eq!((&*last.name, last.kind), ("id", ArgumentKind::Attribute(Attribute::ThreadPositionInGrid)));
    assert!(ir(&module).contains(&format!("define void @{}(ptr addrspace(1) %0, ptr %1)", kernel.symbol)));
    rejects("`float id [[thread_position_in_grid]];", "not 'float'");
}

const LIBRARY: &str = r#"
    kernel void plain(device float* p);
    kernel void `plain(device float* p) { p[0] = 1; };
    namespace outer { namespace inner { [[kernel]] void `nested() {} } }
    namespace { static kernel void `hidden() {} }
    extern "C" { kernel void `caller(device float* p) { plain(p); } }
    [[host_name("renamed"), max_total_threads_per_threadgroup(8 * 8)]] kernel void `original() {}
    template <class T> kernel void fill(device T* p) { p[0] = T(1); }
    template [[host_name("fill_" "float")]] kernel void `fill<float>(device float*);
    template [[host_name("fill_half2")]] [[kernel]] decltype(fill<vec<half, 2>>) `fill<vec<half, 2>>;
    template <> [[host_name("fill_int")]] kernel void `fill<int>(device int* p) { p[0] = 2; }
    struct Varying { float4 position [[position]]; float2 uv [[user(locn0)]]; };
    vertex Varying corner(uint id [[vertex_id]]) { return only_in_graphics(id); }
    template <class T> [[fragment]] T shade(Varying in [[stage_in]]) { return only_in_graphics(in); }
    template [[host_name("shade_half")]] half4 shade<half4>(Varying);
"#;

#[test]
fn kernels_are_found_however_they_are_declared() {
    let names =
        ["plain", "outer::inner::nested", "hidden", "caller", "renamed", "fill_float", "fill_half2", "fill_int"];
    let unit = open(LIBRARY).unwrap();
    assert_eq!(unit.kernel_names(), names);
    let kernels = unit.compile_all().unwrap().kernels;
    assert_eq!(kernels.iter().map(|kernel| &kernel.name).collect::<Vec<_>>(), names);
    assert_eq!(kernels.iter().map(|kernel| kernel.position.clone()).collect::<Vec<_>>(), marks(LIBRARY));
    assert_eq!(kernels[4].max_total_threads_per_threadgroup, Some(64));
    assert_eq!(kernels[6].arguments[0].data_type.name, "half2");
}

#[test]
fn only_the_kernel_that_is_asked_for_is_compiled() {
    let unit = open(LIBRARY).unwrap();
    for (name, functions) in [("fill_float", 1), ("hidden", 1), ("fill_int", 1), ("caller", 2)] {
        let module = unit.compile(name).unwrap();
        assert_eq!(module.kernels.iter().map(|kernel| &kernel.name).collect::<Vec<_>>(), [name]);
        assert_eq!(ir(&module).lines().filter(|line| line.starts_with("define")).count(), functions, "{name}");
    }
    assert!(matches!(unit.compile("corner"), Err(Error::NoSuchKernel(name)) if name == "corner"));
}

#[test]
fn layouts_follow_the_specification() {
    let module = compile(
        "struct Base { char tag; };
         struct Middle { short s; };
         enum class Mode : ushort { a };
         struct Node : Base, Middle {
           static constexpr constant int unseen = 1;
           float3 v; packed_half3 p; float2x3 m; array<int, 3> a; atomic_uint n;
           device Node* next [[id(7)]]; Mode mode; bfloat grid[2][3];
         };
         typedef struct __attribute__((packed)) { char c; int i; } Tight;
         kernel void k(device Node* nodes, constant Tight& tight, device void* raw) {}",
    );
    let types: Vec<_> = module.kernels[0].arguments.iter().map(|argument| &argument.data_type).collect();
    let summary: Vec<_> = types.iter().map(|t| (t.name.as_str(), t.size, t.alignment)).collect();
    assert_eq!(summary, [("Node", 128, 16), ("Tight", 5, 1), ("void", 0, 1)]);

    let Layout::Struct(members) = &types[0].layout else { panic!("{:?}", types[0]) };
    let summary: Vec<_> = members.iter().map(|m| (&*m.name, m.offset, &*m.data_type.name, m.data_type.size)).collect();
    assert_eq!(
        summary,
        [
            ("tag", 0, "char", 1),
            ("s", 2, "short", 2),
            ("v", 16, "float3", 16),
            ("p", 32, "packed_half3", 6),
            ("m", 48, "float2x3", 32),
            ("a", 80, "array<int, 3>", 12),
            ("n", 92, "atomic<uint>", 4),
            ("next", 96, "Node*", 8),
            ("mode", 104, "Mode", 2),
            ("grid", 106, "bfloat[2][3]", 12),
        ]
    );
    let layout = |i: usize| &members[i].data_type.layout;
    assert_eq!([layout(3), layout(6)], [&Layout::Vector(Scalar::Half, 3), &Layout::Scalar(Scalar::Uint)]);
    assert!(matches!(layout(7), Layout::Pointer(Some(next)) if next.data_type.name == "Node"));
    assert_eq!(layout(8), &Layout::Scalar(Scalar::Ushort));
    assert!(matches!(layout(4), Layout::Array(column, 2) if column.layout == Layout::Vector(Scalar::Float, 3)));
}

#[test]
fn function_constants_are_listed_and_switch_arguments_on() {
    let text = "constant bool `fused [[function_constant(0)]];
                constant float4 `unused [[function_constant(40 + 2)]];
                constant bool plain = !fused && is_function_constant_defined(unused);
                kernel void k(device float* a [[buffer(0), function_constant(fused)]],
                              device half* b [[buffer(0)]] [[function_constant(plain)]]) {}";
    let module = compile(text);
    let summary: Vec<_> = module.constants.iter().map(|c| (&*c.name, c.index, &*c.data_type.name)).collect();
    assert_eq!(summary, [("fused", 0, "bool"), ("unused", 42, "float4")]);
    assert_eq!(module.constants.iter().map(|c| c.position.clone()).collect::<Vec<_>>(), marks(text));
    let arguments = &module.kernels[0].arguments;
    assert_eq!(arguments[0].condition.as_ref(), Some(&module.constants[0].symbol));
    assert!(ir(&module).contains(&format!("\n@{} = ", arguments[1].condition.as_ref().unwrap())));
}

#[test]
fn visible_functions_are_found_however_they_are_declared() {
    let unit = open(
        "[[visible]] float plain(float x) { return x; }
         [[visible]] device float* early(device float* p);
         device float* early(device float* p) { return p; }
         [[visible]] extern float elsewhere(float);
         namespace n { [[stitchable]] float2 inner(float2 v) { return v; } }
         template <class T> [[visible]] T twice(T x) { return x + x; }
         template [[host_name(\"twice_int\")]] int twice<int>(int);
         float helper(float x) { return x; }
         kernel void k(visible_function_table<float(float)> table [[buffer(3)]]) { elsewhere(table[0](1)); }",
    )
    .unwrap();
    assert_eq!(unit.visible_names(), ["plain", "early", "n::inner", "twice_int"]);
    assert_eq!(unit.kernel_names(), ["k"]);
    for name in unit.visible_names() {
        let module = unit.compile(name).unwrap();
        assert_eq!((&module.visible.unwrap().name, module.kernels.len()), (name, 0));
    }
    let module = unit.compile("k").unwrap();
    let table = &module.kernels[0].arguments[0];
    assert!(module.has_imports && table.data_type.is_function_table(), "{table:?}");
    assert!(matches!(table.kind, ArgumentKind::Buffer { index: 3, .. }));
}

#[test]
fn members_have_their_ids_and_keep_their_layout() {
    let module = compile(
        "enum Slot { Image = 7 };
         typedef struct { device float* data [[id(Image + 1)]]; uint plain; } Inner;
         struct Scene {
           array<texture2d<float>, 2> images [[id(Image)]];
           [[id(20)]] array<float, 2> leading;
           float weights [[id(30)]] [2], bias [[id(32)]];
           Inner inner [[id(40)]];
         };
         static_assert(sizeof(Inner) == 16 && sizeof(Scene) == 56, \"\");
         kernel void k(constant Scene& scene) { Inner copy = {scene.inner.data, 1}; *copy.data = scene.bias; }",
    );
    let ids = |layout: &Layout| match layout {
        Layout::Struct(members) => (members.iter().map(|member| member.id).collect::<Vec<_>>(), members.clone()),
        other => panic!("{other:?}"),
    };
    let (outer, members) = ids(&module.kernels[0].arguments[0].data_type.layout);
    assert_eq!(outer, [7, 20, 30, 32, 40].map(Some));
    assert_eq!(ids(&members[4].data_type.layout).0, [Some(8), None]);
}
