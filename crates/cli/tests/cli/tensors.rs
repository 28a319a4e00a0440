//! The tensors of jobs and captures.

use crate::support::Folder;

const KERNELS: &str = "
using Matrix = metal::tensor<device int, metal::dextents<int, 2>>;
struct Pair { Matrix from, to; };
kernel void k(Matrix from, Matrix to, uint2 i [[thread_position_in_grid]]) { to[i.y, i.x] = from[i.x, i.y]; }
kernel void held(constant Pair& pair, uint2 i [[thread_position_in_grid]]) { pair.to[i.y, i.x] = pair.from[i.x, i.y]; }";

fn job(steps: &str) -> Folder {
    let folder = Folder::with_kernel(KERNELS);
    folder.write(
        "job.toml",
        format!(
            "source = 'k.metal'
            device = 'm5'
            buffers.a = {{ type = 'int', count = 8, fill = 'iota' }}
            buffers.b = {{ type = 'int', count = 6 }}
            step = [{steps}]
            expect.b = {{ values = [1, 5, 2, 6, 3, 7] }}"
        ),
    );
    folder
}

fn step(kernel: &str, bind: &str) -> String {
    format!("{{ dispatch = '{kernel}', threads = [3, 2], threads_per_threadgroup = [3, 2], bind = {bind} }}")
}

const PAIR: &str = "{ from = { buffer = 'a', offset = 4, extents = [3, 2], strides = [1, 4] }, to = { buffer = 'b', extents = [2, 3] } }";

#[test]
fn a_buffer_is_bound_as_a_tensor_or_held_as_one() {
    job(&step("k", PAIR)).run("job.toml").finds_nothing();
    job(&format!("{{ use = ['a', 'b'] }}, {}", step("held", &format!("{{ pair = {PAIR} }}"))))
        .run("job.toml")
        .finds_nothing();
}

#[test]
fn a_tensor_that_cannot_be_made_is_a_mistake_of_the_job() {
    job(&step("k", &PAIR.replace("[2, 3]", "[2, 4]")))
        .assay("run job.toml")
        .exits(2)
        .says(&["ends at byte 32 of a buffer of 24"]);
}

#[test]
fn a_capture_repeats_its_fault() {
    let folder = job(&step("k", &PAIR.replace("[2, 3]", "[3, 2]")));
    let fault = ["indexes row 2 of a tensor that has 2 rows"];
    folder.assay_with(&[("ASSAY_CAPTURE", "captured")], "run job.toml").exits(1).says(&fault);
    folder.assay("run captured/job.toml").exits(1).says(&fault);
}

#[test]
fn a_kernel_that_assumes_one_chips_layout_is_wrong_on_another() {
    let folder = Folder::with_kernel(
        "using namespace mpp::tensor_ops;
        using Matrix = metal::tensor<device half, metal::dextents<int, 2>>;
        kernel void k(Matrix a, device half* c, constant bool& asks, uint lane [[thread_index_in_simdgroup]]) {
            matmul2d<matmul2d_descriptor(16, 16), metal::execution_simdgroup> product;
            auto tile = product.get_destination_cooperative_tensor<Matrix, Matrix, half>();
            tile.load(a);
            uint row = (lane / 4 & 4) + (lane / 2 & 3), column = (lane / 4 & 2) * 2 + lane % 2 * 2;
            for (ushort i = 0; i < 8; ++i) {
                auto at = tile.get_multidimensional_index(i);
                c[asks ? at[1] * 16 + at[0] : (row + i / 4 * 8) * 16 + column + i / 2 % 2 * 8 + i % 2] = tile[i];
            }
        }",
    );
    for (device, asks, is_right) in [("m4", false, true), ("m5", false, false), ("m4", true, true), ("m5", true, true)]
    {
        let job = format!(
            "source = 'k.metal'
            device = '{device}'
            std = 'metal4.0'
            buffers.a = {{ type = 'half', count = 256, fill = 'iota' }}
            buffers.c = {{ type = 'half', count = 256 }}
            expect.c = {{ values = {:?} }}
            [[step]]
            dispatch = 'k'
            threads = [32]
            threads_per_threadgroup = [32]
            bind = {{ a = {{ buffer = 'a', extents = [16, 16] }}, c = 'c', asks = {asks} }}",
            Vec::from_iter(0..256)
        );
        folder.write("job.toml", job);
        let outcome = folder.run("job.toml").exits(i32::from(!is_right));
        let kinds = Vec::from_iter(outcome.list("findings").iter().map(|finding| finding["kind"].clone()));
        assert_eq!(kinds, Vec::from_iter((!is_right).then_some("mismatch")), "{device}");
    }
}

#[test]
fn a_kernel_that_never_asks_what_its_slots_hold_gets_a_note() {
    for (body, counts_on_layout) in [
        ("left[0] = 1; product.run(left, a, tile); tile.store(a);", true),
        ("product.run(a, a, tile); a[0, 0] = tile[0];", true),
        ("left[0] = left.get_multidimensional_index(0)[0]; product.run(left, a, tile); tile.store(a);", false),
        ("left.load(a); left[0] *= 2; product.run(left, a, tile); tile[0] += 1; tile.store(a);", false),
    ] {
        let folder = Folder::with_kernel(&format!(
            "using namespace mpp::tensor_ops;
            using Matrix = metal::tensor<device half, metal::dextents<int, 2>>;
            kernel void k(Matrix a) {{
                matmul2d<matmul2d_descriptor(16, 16, 16), metal::execution_simdgroup> product;
                auto left = product.get_left_input_cooperative_tensor<half, half, half>();
                auto tile = product.get_destination_cooperative_tensor<Matrix, Matrix, half>();
                {body}
            }}"
        ));
        let report = folder.assay("check k.metal --device m5").exits(0).stderr.clone();
        assert_eq!(
            report.contains("counts on the layout of a cooperative tensor"),
            counts_on_layout,
            "{body}: {report}"
        );
    }
}
