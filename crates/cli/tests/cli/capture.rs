//! The capture of a dispatch that has no fault.

use crate::support::{Folder, Outcome, assert_contains};

#[test]
fn any_dispatch_is_captured_with_its_scalars_in_their_types() {
    let folder = Folder::with_kernel(
        "struct Step { float scale; short2 shift; bool negate; };
         kernel void k(device float* x, constant Step& step, constant int& bias, uint i [[thread_position_in_grid]]) {
             x[i] = (x[i] * step.scale + step.shift.y + bias) * (step.negate ? -1 : 1);
         }",
    );
    folder.write(
        "job.toml",
        "source = 'k.metal'
         buffers.x = { type = 'float', values = [10, 20] }
         [[step]]
         dispatch = 'k'
         threads = [2]
         threads_per_threadgroup = [2]
         repeat = 3
         bind = { x = 'x', step = { scale = 0.5, shift = [7, -3], negate = true }, bias = -2 }",
    );
    let exec = |number: &str| {
        let mut command = folder.command();
        let own = command.get_program().to_owned();
        Outcome::of(
            command.args(["exec", "--capture", number, "--dispatch", number, "--"]).arg(own).args(["run", "job.toml"]),
        )
    };
    exec("2").exits(0).says(&["captured dispatch 2"]);
    assert_contains(&folder.read("2/job.toml"), &["scale = 0.5", "negate = true", "-3", "= -2"]);
    // The first dispatch leaves 0 and -5.
    folder.assay("run 2/job.toml --trace-thread 1").exits(0).says(&["load x[1] = -5.0", "store x[1] = 7.5"]);
    exec("4").says(&["there was no dispatch 4"]);
}
