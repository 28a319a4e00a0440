//! No kernel reaches the memory or the code of the process. The engine's own tests cover wild pointers and overruns.

use crate::support::Folder;

#[test]
fn ways_out_are_errors_or_are_refused() {
    let attempts = [
        ("", "asm(\"int3\");", 1, "inline assembly"),
        ("asm(\".text\");", "", 1, "inline assembly"),
        ("extern \"C\" int getpid();", "x[i] = getpid();", 1, "`getpid` is declared, but never defined"),
        ("extern \"C\" constant uint environ;", "x[i] = environ;", 1, "`environ` is declared, but never defined"),
        ("extern \"C\" void abort(); __attribute__((constructor)) void first() { abort(); }", "", 1, "`abort`"),
        ("device uint* f(int) asm(\"assay.argument\");", "x[i] = *f(77);", 3, "`asm` labels"),
        ("", "x[i] = *new uint;", 1, "`operator new`"),
        ("", "x[i] = *(thread uint*)__builtin_alloca(x[0]);", 1, "variable-length"),
        ("", "x[i] = *(thread uint*)__builtin_frame_address(0);", 3, "frameaddress"),
        ("", "x[i] = *(thread uint*)__builtin_return_address(0);", 3, "returnaddress"),
        ("", "((void (*)())ulong(x[0] + 4096))();", 1, "invalid-call"),
        ("int f() { return 1; }", "x[i] = *(thread uint*)&f;", 1, "out-of-bounds"),
        ("", "uint a[4]; __builtin_memset(a, 1, x[0] + 4000); x[i] = a[x[0] & 3];", 1, "out-of-bounds"),
        (
            "uint f(uint n) { return n ? f(n - 1) * 3 + f(n - 1) / 2 : 1; }",
            "x[i] = f(x[i] + 100000000);",
            1,
            "invalid-call",
        ),
    ];
    for (declarations, body, status, words) in attempts {
        let folder = Folder::with_body(declarations, body);
        folder.assay("run job.toml --checks bounds --timeout 1").exits(status).says(&[words]);
    }
}

#[test]
fn no_division_traps() {
    let body = "int least = int(x[i] + 0x80000000), minus = int(x[i]) - 1; uint zero = x[i];
        x[i] = least / minus + least % minus + 5 / zero + 9ul % zero + (long(least) << 32) / minus + char(5) / char(zero);";
    for checks in ["none", "bounds"] {
        let outcome = Folder::with_body("", body).assay(&format!("run job.toml --format json --checks {checks}"));
        assert_eq!(outcome.finds_nothing().list("dispatches").len(), 1);
    }
}
