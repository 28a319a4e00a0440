//! What a dispatch step passes to its kernel.

use crate::support::{Folder, lines_in};

const ONE_THREAD: &str = "[[step]]\ndispatch = 'k'\nthreads = [1]\nthreads_per_threadgroup = [1]";

#[test]
fn values_take_the_type_that_the_kernel_declares() {
    let folder = Folder::with_kernel(
        "struct Inner { uchar tag; packed_float3 at; };
         struct Params { bool on; half type; float3 v; short list[3]; Inner inner; device const float* table; };
         kernel void k(device float* out, constant float& gain, constant ulong& big, constant int2& pair,
                       constant Params& p, constant float2x2& m, constant float* weights, constant uint2* spans) {
             float got[] = { gain, float(big - 0xfffffffffffffff0ul), float(pair.y), float(p.on), float(p.type), p.v.z,
                             float(p.list[2]), float(p.inner.tag), p.inner.at[1], p.table[1], m[1][0], weights[2],
                             float(spans[1].x) };
             for (int i = 0; i < 13; i++) out[i] = got[i];
         }",
    );
    let job = format!(
        "[buffers]\nout = {{ type = 'float', count = 13 }}\ntable = {{ type = 'float', values = [0, 10] }}
         [[step]]\nuse = ['table']\n{ONE_THREAD}\n[step.bind]
         0 = 'out'\ngain = 1\nbig = 0xfffffffffffffff2\n3 = [0, -3]\nm = [[0, 0], [11, 0]]\nweights = [0, 0, 12]
         spans = [[0, 0], [13, 0]]
         p = {{ on = true, type = 5.5, v = [0, 0, 6], list = [0, 0, -7], inner = {{ tag = 8, at = [0, 9, 0] }}, table = 'table' }}"
    );
    folder.run_text(&job).finds_nothing();
    assert_eq!(folder.saved::<f32>("out"), [1.0, 2.0, -3.0, 1.0, 5.5, 6.0, -7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0]);
}

#[test]
fn offsets_bytes_and_addresses_are_bound_directly_and_indirectly() {
    let folder = Folder::with_kernel(
        "struct Table { device const int* entries; };
         kernel void k(device int* out, device const int* in, constant int* bytes, constant Table& table) {
             out[0] += in[0] + bytes[1] + table.entries[0];
         }",
    );
    for indirect in [false, true] {
        let job = format!(
            "[buffers]\nout = {{ type = 'int', count = 2 }}\nin = {{ type = 'int', values = [1, 20, 300] }}
             [[step]]\nuse = ['in', 'out']\n{ONE_THREAD}\nindirect = {indirect}\nrepeat = 2\n[step.bind]
             out = {{ buffer = 'out', offset = 4 }}\nin = {{ buffer = 'in', offset = 4 }}
             bytes = {{ type = 'int', values = [0, 4000] }}\ntable = {{ address = 'in', offset = 8 }}"
        );
        assert_eq!(folder.run_text(&job).finds_nothing().list("dispatches").len(), 2);
        assert_eq!(folder.saved::<i32>("out"), [0, 2 * 4320]);
    }
}

#[test]
fn bindings_hold_for_one_step_and_findings_point_at_it() {
    let folder = Folder::with_kernel("kernel void k(device int* out) { out[0] += 1; }");
    let job = format!("buffers.out = {{ type = 'int', count = 1 }}\n{ONE_THREAD}\nbind.out = 'out'\n{ONE_THREAD}");
    let finding = folder.run_text(&job).exits(1).finding("invalid-binding");
    assert_eq!((lines_in(&finding, "k.metal"), lines_in(&finding, "job.toml")), (vec![3], vec![9]));
    assert_eq!(folder.saved::<i32>("out"), [1]);
}

#[test]
fn residency_ends_with_its_encoder() {
    let folder = Folder::with_kernel("kernel void k(device int* out) { out[0] = 1; }");
    for (between, status) in [("barrier = true", 0), ("encoder = 'concurrent'", 1), ("commit = true", 1)] {
        let job = format!(
            "buffers.out = {{ type = 'int', count = 1 }}\n[[step]]\nuse = ['out']\n[[step]]\n{between}
             {ONE_THREAD}\nindirect = true\nbind.out = 'out'"
        );
        folder.run_text(&job).exits(status);
    }
}

#[test]
fn sources_defines_includes_and_constants_reach_the_compiler() {
    let folder = Folder::new();
    folder.write("headers/base.h", "constant int base = 1000;");
    folder.write("jobs/first.metal", "kernel void other(device int* out) {}");
    folder.write(
        "jobs/k.metal",
        "#include \"base.h\"
         constant int step [[function_constant(3)]];
         constant bool twice [[function_constant(4)]];
         kernel void k(device TYPE* out) { out[0] = base + TILE * SCALE + step * (twice ? 2 : 1); }",
    );
    let job = format!(
        "source = ['first.metal', 'k.metal']\ninclude = ['../headers']\ndevice = 'a14'\nmath = 'safe'
         defines = {{ TILE = 200, SCALE = 0.5, TYPE = 'int' }}\nbuffers.out = {{ type = 'int', count = 2 }}
         {ONE_THREAD}\nconstants = {{ step = 7, 4 = true }}\nbind.out = 'out'
         {ONE_THREAD}\nconstants = {{ step = 7, twice = false }}\nbind.out = {{ buffer = 'out', offset = 4 }}"
    );
    folder.write("jobs/job.toml", job);
    folder.run("jobs/job.toml").finds_nothing();
    assert_eq!(folder.saved::<i32>("out"), [1114, 1107]);
}

#[test]
fn a_member_before_a_last_array_is_named_as_itself() {
    let folder =
        Folder::with_kernel("struct S { int n; int list[2]; }; kernel void k(device S& s) { s.n = s.list[1]; }");
    let job = format!("{ONE_THREAD}\nbind.s = {{ n = 0, list = [1, 2] }}");
    let finding = folder.run_text(&job).exits(1).finding("invalid-binding");
    assert_eq!(finding["message"], "`k` writes `s.n`, which is bound with `setBytes`");
}
