//! `os_log`, `assert` and traps.

use serde_json::json;

use crate::support::{Folder, lines_in};

#[test]
fn messages_come_with_their_threads_in_the_order_of_the_grid() {
    let folder = Folder::with_body("", r#"if (i % 30 == 3) os_log_default.log("i is %u, half %.1f", i, i / 2.0f);"#);
    for seed in [0, 7] {
        let outcome = folder.assay(&format!("run job.toml --format json --seed {seed}")).exits(0);
        let logged = outcome.list("log").into_iter().map(|record| json!([record["thread"][0], record["message"]]));
        let expected = json!([[3, "i is 3, half 1.5"], [33, "i is 33, half 16.5"], [63, "i is 63, half 31.5"]]);
        assert_eq!(json!(Vec::from_iter(logged)), expected);
        outcome.says(&["(33, 0, 0)", "i is 33, half 16.5"]);
    }
}

#[test]
fn a_false_assertion_is_an_error_unless_ndebug_is_defined() {
    let folder = Folder::with_body("", "x[i] = i;\nassert(i < 60 && x[i] == i);");
    let finding = folder.run("job.toml").exits(1).finding("assertion");
    assert_eq!((lines_in(&finding, "k.metal"), &finding["count"]), (vec![5], &json!(4)));
    folder.assay("run job.toml").says(&["i < 60 && x[i] == i", "by thread 60"]);
    assert_eq!(folder.saved::<u32>("x"), Vec::from_iter(0..64));
    folder.write("job.toml", format!("defines.NDEBUG = 1\n{}", folder.read("job.toml")));
    folder.run("job.toml").finds_nothing();
    Folder::with_body("", "assert(i < 64); x[i] = i;").run("job.toml").finds_nothing();
}

#[test]
fn an_assertion_has_no_effects_and_needs_no_meaning_as_on_a_mac() {
    let folder = Folder::with_body("", "uint n = 1; assert(++n); assert(no_such_name > 0); x[i] = n;");
    folder.run("job.toml").exits(0);
    assert_eq!(folder.saved::<u32>("x"), [1; 64]);
}

#[test]
fn a_trap_is_an_assertion() {
    let finding =
        Folder::with_body("", "if (i == 9) __builtin_trap(); x[i] = 1;").run("job.toml").exits(1).finding("assertion");
    assert_eq!(finding["count"], 1);
}

#[test]
fn printf_points_to_os_log() {
    Folder::with_body("", r#"printf("%u", i);"#).assay("run job.toml").exits(1).says(&["os_log"]);
}
