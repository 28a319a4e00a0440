//! The HTML report. `make test-html` also shows it to Chromium.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::{Folder, Outcome, assert_contains};

const MARKUP: &str = "</pre><script>document.title = 'taken'</script><img src=x onerror=alert(1)>";

/// The grid leaves out the last 8 of 32 columns, and the markup is in a comment, a message and a buffer's name.
fn page() -> Folder {
    let folder = Folder::with_kernel(&format!(
        "// {MARKUP}
kernel void paint(device uint* x, texture2d<float, access::write> image, uint2 at [[thread_position_in_grid]]) {{
    if (at.x + at.y == 0)
        os_log_default.log(\"{MARKUP}\");
    if (at.x > 100)
        return;
    x[at.y * 32 + at.x] = 1;
    image.write(float4(at.x / 24.0, at.y / 16.0, 0.5, 1), at);
}}"
    ));
    let ones = format!("{:?}", [[1; 32]; 16]);
    folder.write(
        "job.toml",
        format!(
            "source = 'k.metal'
buffers.'<b>x' = {{ type = 'uint', count = 512 }}
textures.image = {{ format = 'rgba8Unorm', size = [24, 16] }}
step = [{{ dispatch = 'paint', threads = [24, 16], threads_per_threadgroup = [8, 8], bind = {{ x = '<b>x', image = 'image' }} }}]
[expect.'<b>x']
values = {ones}"
        ),
    );
    folder.assay("run job.toml --coverage lcov.info --profile --report report.html").exits(1).says(&["[:, 24:32]"]);
    folder
}

#[test]
fn the_page_has_all_parts_and_no_markup_of_the_user() {
    let page = page().read("report.html");
    assert_contains(
        &page,
        &["error[mismatch]", "The texture image", "The wrong elements of &lt;b&gt;x", "no kernel wrote"],
    );
    assert_contains(&page, &["arithmetic intensity", "class=\"missed\"", "&lt;script&gt;"]);
    assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains("<img src=x"));
}

#[test]
#[ignore = "it needs Chromium"]
fn a_browser_shows_the_users_text_as_text() {
    let folder = page();
    let show = |action: &str| {
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1300,1800";
        // Chromium has no sandbox for root.
        let is_root = folder.path("report.html").metadata().unwrap().uid() == 0;
        let flags = quiet.split(' ').chain(is_root.then_some("--no-sandbox"));
        let profile = format!("--user-data-dir={}", folder.path("profile").display());
        Outcome::of(Command::new("chromium").args(flags).args([&profile, action]).arg(folder.path("report.html")))
            .exits(0)
    };
    let tree = show("--dump-dom").stdout;
    assert_contains(&tree, &["<title>assay report</title>", "&lt;script&gt;document.title"]);
    assert_eq!([tree.matches("<img ").count(), tree.matches("<script").count()], [3, 0]);
    show(&format!("--screenshot={}/report.png", env!("CARGO_TARGET_TMPDIR")));
}
