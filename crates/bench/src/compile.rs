//! The CPU time of compiling with an empty cache, beside another build of assay if there is one.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::{as_a_user, assay_command, ggml, heading, usage};

/// The directory of candle's kernels, which `cargo xtask bench` downloads.
const CANDLE: &str = "ASSAY_BENCH_CANDLE";
/// The `assay` command of the build to compare with.
const BASELINE: &str = "ASSAY_BENCH_BASELINE";

/// The arguments of each run of a row, and the status that it must end with.
type Runs = Vec<(Vec<OsString>, i32)>;
type Row = (&'static str, &'static str, fn(&Path) -> Result<Runs>);

const ROWS: [Row; 3] = [
    ("compile-llama", "`assay check` of llama.cpp's kernels", llama),
    ("compile-candle", "`assay check` of candle's kernels", candle),
    ("compile-samples", "`assay run` of a kernel with 49 `sample` calls", samples),
];

pub fn report(filter: &str) -> Result<()> {
    let baseline = env::var_os(BASELINE);
    for (row, (_, title, runs)) in ROWS.into_iter().filter(|(name, ..)| name.contains(filter)).enumerate() {
        if row == 0 {
            heading(if baseline.is_some() {
                "Cold | assay, s | Baseline, s | assay / baseline"
            } else {
                "Cold | assay, s"
            });
        }
        let folder = tempfile::tempdir()?;
        let (mut own, mut other) = (0.0, 0.0);
        for (arguments, status) in runs(folder.path())? {
            let seconds = |mut command: Command, cache: &str| {
                command.args(&arguments).env("ASSAY_CACHE_DIR", folder.path().join(cache));
                usage::measure(&mut command, status).map(|[seconds, _]| seconds)
            };
            own += seconds(assay_command()?, "own")?;
            other += baseline.as_ref().map_or(Ok(0.0), |program| seconds(as_a_user(program), "other"))?;
        }
        match baseline {
            Some(_) => println!("| {title} | {own:.1} | {other:.1} | {:.2} |", own / other),
            None => println!("| {title} | {own:.1} |"),
        }
    }
    Ok(())
}

/// A run for each source in a directory, but for those that are only ever included.
fn check_each(directory: &Path, options: &[OsString], faulty: &str) -> Result<Runs> {
    let mut files = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.to_str().is_some_and(|name| name.ends_with(".metal") && !name.ends_with("_common.metal")));
    files.sort();
    let run = |file: PathBuf| {
        let status = i32::from(file.file_stem().is_some_and(|stem| stem == faulty));
        ([&["check".into(), file.into()], options].concat(), status)
    };
    Ok(files.into_iter().map(run).collect())
}

fn llama(_: &Path) -> Result<Runs> {
    let sources = ggml::directory()?.join("src");
    let metal = sources.join("ggml-metal");
    let options = ["-DGGML_METAL_HAS_BF16".into(), "-I".into(), sources.into(), "-I".into(), metal.clone().into()];
    check_each(&metal.join("kernels"), &options, "")
}

/// Two of its attention kernels declare more threadgroup memory than a device has.
fn candle(_: &Path) -> Result<Runs> {
    let directory = env::var_os(CANDLE).context("`make bench` downloads candle")?;
    check_each(Path::new(&directory), &[], "scaled_dot_product_attention")
}

fn samples(folder: &Path) -> Result<Runs> {
    let tap =
        |index: i32| format!("sum += a.sample(linear, middle + float2({}, {}) / 256);\n", index % 7 - 3, index / 7 - 3);
    let source = format!(
        "#include <metal_stdlib>
        using namespace metal;
        kernel void blur(texture2d<float> a, texture2d<float, access::write> b, uint2 at [[thread_position_in_grid]]) {{
            constexpr sampler linear(filter::linear);
            float2 middle = float2(at) / 256;
            float4 sum = 0;
            {}b.write(sum, at);
        }}",
        String::from_iter((0..49).map(tap))
    );
    let job = "source = 'blur.metal'
        textures.a = { format = 'rgba8Unorm', size = [256, 256] }
        textures.b = { format = 'rgba8Unorm', size = [256, 256] }
        [[step]]
        dispatch = 'blur'
        threads = [256, 256]
        threads_per_threadgroup = [16, 16]
        bind = { a = 'a', b = 'b' }";
    fs::write(folder.join("blur.metal"), source)?;
    fs::write(folder.join("blur.toml"), job)?;
    Ok(vec![(vec!["run".into(), folder.join("blur.toml").into()], 0)])
}
