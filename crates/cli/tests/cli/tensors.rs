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
