//! A wrong job file exits with 2, and says where and why, before anything runs.

use crate::support::Folder;

const KERNEL: &str = "
    struct Range { uint first, last; };
    constant bool fused [[function_constant(0)]];
    kernel void k(device float* output, constant uchar& level, constant Range& range, constant float2& scale,
                  threadgroup float* tile, uint i [[thread_position_in_grid]]) {
        output[i] = fused ? level + range.last * scale.y : 0;
    }";

const JOB: &str = "\
[buffers]
result = { type = 'float', count = 4 }
[[step]]
dispatch = 'k'
threads = [4]
threads_per_threadgroup = [4]
threadgroup_memory = { tile = 16 }
constants = { fused = true }
[step.bind]
output = 'result'
level = 1
range = { first = 0, last = 1 }
scale = [0, 2]
[expect]
result = { values = [3, 3, 3, 3] }
";

#[test]
fn each_mistake_has_its_line_and_cause() {
    let folder = Folder::with_kernel(KERNEL);
    for (from, to, line, why) in [
        ("[buffers]", "[bufers]", 2, "did you mean `buffers`?"),
        ("[buffers]", "device = 'm9'\n[buffers]", 2, "there is no device `m9`"),
        ("[buffers]", "math = 'precise'\n[buffers]", 2, "`fast`, `relaxed`, `safe`"),
        ("[buffers]", "include = ['absent']\n[buffers]", 2, "cannot read absent"),
        ("'float'", "'flaot'", 3, "did you mean `float`?"),
        ("'float'", "float", 3, "a string needs quotes"),
        ("count = 4", "cuont = 4", 3, "did you mean `count`?"),
        (", count = 4", "", 3, "`count` is missing"),
        ("count = 4", "count = -4", 3, "expected 0 or more"),
        ("count = 4", "count = 4.5", 3, "expected a whole number, found a float"),
        ("count = 4", "count = 9223372036854775807", 3, "no memory is that large"),
        ("count = 4", "count = 1000000000000000", 3, "cannot make `result`"),
        ("count = 4", "count = 4, values = [1]", 3, "disagrees with the 1 elements"),
        ("count = 4", "count = 4, fill = 'iotta'", 3, "did you mean `iota`?"),
        ("count = 4", "count = 4, fill = 1e39", 3, "would become infinite"),
        ("count = 4", "count = 4, fill = [1, 2]", 3, "expected a number"),
        ("count = 4", "fill = 1, values = [1]", 3, "`values` cannot stand beside `fill`"),
        ("result = { type", "'../result' = { type", 3, "contain `/`"),
        ("threads = [4]", "", 4, "one of `threads`, `threadgroups` is needed"),
        ("threads = [4]", "threads = [1, 1, 1, 4]", 6, "one to three numbers"),
        ("threads = [4]", "threads = [4]\ncommit = true", 7, "`commit` cannot stand beside `dispatch`"),
        ("threads = [4]", "threads = [4]\nrepeat = 99999999999", 7, "1000000 calls at most"),
        ("threads_per_threadgroup", "threads_per_group", 7, "did you mean `threads_per_threadgroup`?"),
        ("tile = 16", "tiles = 16", 8, "did you mean `tile`?"),
        ("fused = true", "fuse = true", 9, "did you mean `fused`?"),
        ("fused = true", "fused = 2", 9, "does not fit `bool`"),
        ("output = 'result'", "output = 'reslt'", 11, "did you mean `result`?"),
        ("output = 'result'", "ouput = 'result'", 11, "did you mean `output`?"),
        ("output = 'result'", "output = { bufer = 'result' }", 11, "did you mean `buffer`?"),
        ("level = 1", "level = 256", 12, "256 does not fit `uchar`, which holds 0 to 255"),
        ("level = 1", "level = 0.5", 12, "not a whole number"),
        ("level = 1", "0 = 'result'", 12, "sets buffer index 0 twice"),
        ("level = 1", "9 = 1", 12, "no argument at this index"),
        ("level = 1", "tile = 16", 12, "give its length in `threadgroup_memory`"),
        ("first = 0, ", "", 13, "`first` is missing"),
        ("first = 0", "frist = 0", 13, "did you mean `first`?"),
        ("[0, 2]", "[0, 2, 4]", 14, "`float2` needs an array of 2, not 3"),
        ("[expect]", "[[step]]\nencoder = 'parallel'\n[expect]", 16, "`serial`, `concurrent`"),
        ("[expect]", "[[step]]\nuse = ['other']\n[expect]", 16, "there is no buffer `other`"),
        ("result = { values", "results = { values", 16, "did you mean `result`?"),
        ("3] }", "3], rtol = -1 }", 16, "0 or more"),
    ] {
        assert!(JOB.contains(from), "{from}");
        let outcome = folder.run_text(&JOB.replace(from, to)).exits(2).says(&[why, &format!("job.toml:{line}:")]);
        assert!(outcome.stdout.is_empty() && !folder.path("out").exists(), "{to}");
    }
    folder.run_text(JOB).finds_nothing();
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_are_read() {
    let folder = Folder::with_kernel(&KERNEL.replace('\n', "\r\n"));
    folder.write("job.toml", format!("\u{feff}source = 'k.metal'\n{JOB}").replace('\n', "\r\n"));
    folder.run("job.toml").finds_nothing();
}

#[test]
fn a_file_that_is_no_job_says_so() {
    let folder = Folder::with_kernel(KERNEL);
    folder.write("empty.toml", "");
    folder.assay("run empty.toml").exits(2).says(&["`source` is missing"]);
    folder.assay("run absent.toml").exits(2).says(&["cannot read absent.toml"]);
    folder.assay("run k.metal").exits(2).says(&["assay check k.metal"]);
}
