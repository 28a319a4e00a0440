//! A guessed cause is given only where it can be true, and one cause is shown once.

use crate::support::Folder;

fn report(source: &str, job: &str) -> String {
    let folder = Folder::with_kernel(source);
    folder.write("job.toml", format!("source = 'k.metal'\n{job}"));
    folder.assay("run job.toml").exits(1).stderr.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_struct_with_pointers_is_not_blamed_on_sizeof() {
    let text = report(
        "struct Key { device uint* low; device uint* high; };
         kernel void k(device const Key* key, device uint* out) { *out = *key->high; }",
        "buffers = { key = { type = 'uint', values = [1, 2] }, out = { type = 'uint', count = 1 } }
         step = [{ dispatch = 'k', threads = [1], threads_per_threadgroup = [1], bind = { key = 'key', out = 'out' } }]",
    );
    assert!(text.contains("`Key` has pointer members") && !text.contains("sizeof"), "{text}");
}

#[test]
fn a_shrunken_threadgroup_is_named() {
    let text = report(
        "kernel void k(device uint* out, uint i [[thread_position_in_grid]], uint own [[thread_index_in_threadgroup]]) {
             threadgroup uint tile[32];
             tile[own] = i;
             threadgroup_barrier(mem_flags::mem_threadgroup);
             out[i] = tile[31 - own];
         }",
        "buffers.out = { type = 'uint', count = 40 }
         step = [{ dispatch = 'k', threads = [40], threads_per_threadgroup = [32], bind.out = 'out' }]",
    );
    assert!(text.contains("at the edge of the grid and has only 8 threads"), "{text}");
}

#[test]
fn one_missing_guard_is_one_finding_for_all_its_buffers() {
    let text = report(
        "kernel void k(device const uint* a, device const uint* b, device uint* out, uint i [[thread_position_in_grid]]) {
             uint sum = a[i + 3];
             out[i] = sum + b[i + 3];
         }",
        "buffers = { a = { type = 'uint', count = 32 }, b = { type = 'uint', count = 32 }, out = { type = 'uint', count = 32 } }
         step = [{ dispatch = 'k', threads = [32], threads_per_threadgroup = [32], bind = { a = 'a', b = 'b', out = 'out' } }]",
    );
    assert!(text.matches("error[out-of-bounds]").count() == 1 && text.contains("also here"), "{text}");
}
