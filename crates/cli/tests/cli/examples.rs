//! Each example gives its finding when faulty, and the values of a plain computation when fixed.

use std::f64::consts::{PI, SQRT_2};
use std::fmt::Write;
use std::process::Command;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::support::{Folder, Outcome, assert_contains, lines_in, repository};

fn text<'a>(finding: &'a Value, field: &str) -> &'a str {
    finding[field].as_str().unwrap()
}

fn accumulation(side: usize) -> Folder {
    let folder = Folder::copy_of("examples/indirect-accumulate");
    let cells = side.pow(3);
    for job in ["faulty.toml", "fixed.toml"] {
        folder.edit(job, "4096", &cells.to_string());
        folder.edit(job, "[16, 16, 16]", &format!("{:?}", [side; 3]));
        folder.edit(job, "side = 16", &format!("side = {side}"));
    }
    folder.edit("fixed.toml", "total = { start = 4095, values = [122850] }", "");
    folder
}

#[test]
fn accumulation_is_not_resident_at_every_size() {
    for side in [2, 12, 16] {
        let outcome = accumulation(side).run("faulty.toml").exits(1);
        assert!(outcome.list("findings").iter().all(|finding| finding["kind"] == "not-resident"));
        assert_contains(text(&outcome.finding("not-resident"), "help"), &["useResource"]);
    }
}

#[test]
fn accumulation_sums_over_ten_command_buffers() {
    for (side, last) in [(12, 51810.0), (16, 122850.0)] {
        let folder = accumulation(side);
        assert_eq!(folder.run("fixed.toml").finds_nothing().list("dispatches").len(), 10);
        let want: Vec<f32> = (0..side.pow(3)).map(|i| (10 * (2 * i + i)) as f32).collect();
        assert_eq!(folder.saved::<f32>("total"), want);
        assert_eq!(want.last(), Some(&last));
    }
}

#[test]
fn a_wrong_kernel_name_lists_those_that_exist() {
    let folder = Folder::copy_of("examples/indirect-accumulate");
    folder.edit("fixed.toml", "dispatch = \"accumulate\"", "dispatch = \"add_cells\"");
    let outcome = folder.run("fixed.toml").exits(1);
    assert_eq!(outcome.list("findings").len(), 1);
    let finding = outcome.finding("compile-error");
    assert_contains(&format!("{}{}", finding["message"], finding["help"]), &["`add_cells`", "`accumulate`"]);
    assert!(!lines_in(&finding, "fixed.toml").is_empty());
}

#[test]
fn buffers_of_eight_bytes_are_laid_to_the_size_of_a_pointer() {
    let finding = Folder::copy_of("examples/negate-array").run("faulty-length.toml").exits(1).finding("out-of-bounds");
    assert_contains(text(&finding, "help"), &["8", "size of a pointer"]);
    assert_eq!(finding["count"], 123456 - 2);
    assert_eq!(lines_in(&finding, "negate.metal")[0], 9);
}

#[test]
fn a_grid_that_is_rounded_down_skips_576_elements() {
    let folder = Folder::copy_of("examples/negate-array");
    let finding = folder.run("faulty-grid.toml").exits(0).finding("uncovered");
    assert_eq!((text(&finding, "severity"), text(&finding, "buffer")), ("warning", "output"));
    assert_contains(text(&finding, "message"), &["last 576 elements"]);
    let want: Vec<f32> = (0..123456).map(|i| if i < 120 * 1024 { -i as f32 } else { 0.0 }).collect();
    assert_eq!(folder.saved::<f32>("output"), want);
}

#[test]
fn negation_reaches_every_element() {
    let folder = Folder::copy_of("examples/negate-array");
    folder.run("fixed.toml").finds_nothing();
    assert_eq!(folder.saved::<f32>("output"), (0..123456).map(|i| -i as f32).collect::<Vec<_>>());
}

#[test]
fn a_threadgroup_per_key_is_named_as_the_cause() {
    let finding = Folder::copy_of("examples/bitonic-sort").run("faulty.toml").exits(1).finding("out-of-bounds");
    assert_eq!(finding["buffer"], "keys");
    assert_contains(
        text(&finding, "help"),
        &["threadgroup count", "element count", "2 threadgroups", "one device", "another"],
    );
}

#[test]
fn reading_keys_that_are_then_discarded_is_a_warning() {
    let folder = Folder::copy_of("examples/bitonic-sort");
    let finding = folder.run("eager.toml").exits(0).finding("data-race");
    assert_contains(text(&finding, "message"), &["discards"]);
    assert_eq!((text(&finding, "severity"), lines_in(&finding, "eager.metal")[0]), ("warning", 11));

    // All passes still sort.
    folder.edit("fixed.toml", "sort.metal", "eager.metal");
    assert!(folder.run("fixed.toml").exits(0).list("findings").iter().all(|finding| finding["kind"] == "data-race"));
}

#[test]
fn the_sort_orders_any_power_of_two() {
    let folder = Folder::copy_of("examples/bitonic-sort");
    folder.run("fixed.toml").finds_nothing();
    for power in [1, 4, 5, 10, 20] {
        let count = 1_usize << power;
        let mut generator = ChaCha8Rng::seed_from_u64(power);
        let keys: Vec<f32> = (0..count).map(|_| generator.random_range(-1e3..1e3)).collect();
        folder.write_npy("keys.npy", keys.iter().copied());
        let mut job = format!(
            "source = 'sort.metal'\n[buffers]\nkeys.file = 'keys.npy'\norder = {{ type = 'uint', count = {count}, fill = 'iota' }}\n"
        );
        let size = count.min(32);
        for (run, gap) in (1..=power).flat_map(|run| (0..run).rev().map(move |gap| (1 << run, 1 << gap))) {
            writeln!(job, "[[step]]\ndispatch = 'sort_pass'\nthreadgroups = [{}]", count / size).unwrap();
            writeln!(job, "threads_per_threadgroup = [{size}]").unwrap();
            writeln!(job, "bind = {{ keys = 'keys', order = 'order', run = {run}, gap = {gap} }}").unwrap();
        }
        folder.write("job.toml", job);
        folder.run("job.toml").finds_nothing();

        let mut sorted = keys.clone();
        sorted.sort_unstable_by(f32::total_cmp);
        let mut order = folder.saved::<u32>("order");
        assert!(folder.saved::<f32>("keys") == sorted, "2^{power} keys are out of order");
        assert!(order.iter().map(|&index| keys[index as usize]).eq(sorted), "2^{power} indices lost their keys");
        order.sort_unstable();
        assert!(order.into_iter().eq(0..count as u32), "2^{power} indices are no permutation");
    }
}

#[test]
fn the_overrun_is_laid_at_the_first_kernel() {
    let outcome = Folder::copy_of("examples/block-dct").run("faulty.toml").exits(1);
    assert!(outcome.list("findings").iter().all(|finding| finding["kernel"] == "transform_rows"), "{}", outcome.stdout);
    let finding = outcome.finding("out-of-bounds");
    assert_eq!(finding["buffer"], "image");
    assert_contains(text(&finding, "help"), &["drop the rest of the command buffer"]);
}

#[test]
fn the_block_dct_equals_a_plain_computation() {
    const SIDE: usize = 400;
    let folder = Folder::copy_of("examples/block-dct");
    folder.run("fixed.toml").finds_nothing();
    folder.edit("fixed.toml", "\"iota\"", "\"random\"");
    folder.edit("fixed.toml", "coefficients = { start", "# ");
    folder.run("fixed.toml").finds_nothing();

    let basis: [[i32; 8]; 8] = std::array::from_fn(|frequency| {
        let scale = if frequency == 0 { 512.0 } else { 512.0 * SQRT_2 };
        std::array::from_fn(|k| (scale * (((2 * k + 1) * frequency) as f64 * PI / 16.0).cos()).round() as i32)
    });
    let transform = |samples: &[i16], stride: usize| -> Vec<i16> {
        let coefficient = |index: usize| {
            let frequency = index / stride % 8;
            let first = index - frequency * stride;
            (0..8).map(|k| basis[frequency][k] * i32::from(samples[first + k * stride])).sum::<i32>() >> 12
        };
        (0..samples.len()).map(|index| coefficient(index).try_into().unwrap()).collect()
    };
    let image = folder.saved::<i16>("image");
    assert_eq!(image.len(), SIDE * SIDE * 3);
    assert!(folder.saved::<i16>("coefficients") == transform(&transform(&image, 3), 3 * SIDE));
}

#[test]
fn the_demo_shows_the_report_and_then_the_fix() {
    let mut demo = Command::new(env!("CARGO"));
    let shown = Outcome::of(demo.args(["xtask", "demo", env!("CARGO_BIN_EXE_assay")]).current_dir(repository()))
        .exits(0)
        .stdout;
    let (faulty, fixed) = shown.split_once("fixed.toml").unwrap();
    assert!(faulty.contains("error[not-resident]") && !fixed.contains("error["), "{shown}");
}

#[test]
fn the_readme_shows_real_output() {
    let page = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let (_, session) = page.split_once("$ assay ").unwrap();
    let (arguments, shown) = session.split_once("```").unwrap().0.split_once('\n').unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_assay"));
    Outcome::of(command.args(arguments.split(' ')).current_dir(repository())).says(&[shown]);
}
