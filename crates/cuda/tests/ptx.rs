//! Every kernel in the repository's files becomes PTX, with no GPU.
//!
//! `make test` sets `ASSAY_ALSO_PTX`, so every kernel that any test runs becomes PTX that detects races.
//! These are the other levels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use assay_codegen::gpu::Variant;
use assay_codegen::{Specialisation, Unset};
use assay_cuda::Level;
use assay_frontend::{Options, Source, Unit};
use assay_module::Provider;
use assay_report::Kind;

const FOLDERS: [&str; 4] = ["tests", "examples", "crates/bench", "crates/cli/explain"];

fn metal_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| if path.is_dir() { metal_files(&path) } else { vec![path] };
    paths.flat_map(within).filter(|path| path.extension().is_some_and(|extension| extension == "metal")).collect()
}

/// The PTX of each kernel that the CPU engine can run. Some files are there for their compile errors.
fn generate(source: &Source, level: Level) -> Vec<String> {
    let Ok(module) = Unit::open(source, &Options::default()).and_then(|unit| unit.compile_all()) else { return vec![] };
    let (kernels, checks) = (Vec::from_iter(&module.kernels), BTreeSet::from_iter(Kind::ALL.iter().copied()));
    let each = |kernel: &assay_module::Kernel, program: Result<_, _>| {
        let ptx = assay_cuda::ptx(kernel, &program.ok()?, &checks, level, kernel.name.len().is_multiple_of(2));
        Some(ptx.unwrap_or_else(|error| panic!("`{}` at {}: {error}", kernel.name, kernel.position)))
    };
    let (values, unrolls) = (&<_>::default(), level.unrolls());
    let specialisation =
        Specialisation { values, unset: Unset::Unknown, checks: &checks, unrolls, marks: <_>::default() };
    let lower = || assay_codegen::lower(&module, &kernels, specialisation, each);
    assay_codegen::sheltered(lower).unwrap().into_iter().flatten().collect()
}

fn every_kernel(level: Level) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = FOLDERS.iter().flat_map(|folder| metal_files(&root.join(folder)));
    let all: Vec<_> = files.flat_map(|path| generate(&Source::File(path), level)).collect();
    assert!(all.len() > 200, "only {} kernels were found", all.len());
    for ptx in all {
        assert!(ptx.contains(".entry kernel("), "{ptx}");
        assert!(!ptx.contains(".extern .func"), "it calls what the runtime lacks:\n{ptx}");
    }
}

#[test]
fn every_kernel_becomes_unchecked_ptx() {
    every_kernel(Level::Unchecked);
}

#[test]
fn every_kernel_becomes_ptx_with_bounds_checks() {
    every_kernel(Level::Bounds);
}

#[test]
fn every_kernel_becomes_ptx_that_marks_footprints() {
    every_kernel(Level::Footprints);
}

#[test]
fn a_repeat_has_no_marks() {
    let text = "kernel void k(device float* x, uint i [[thread_position_in_grid]]) { x[i] += x[i + 64]; }";
    let ptx = |level| generate(&Source::Text { name: "k.metal".into(), text: text.into() }, level).remove(0);
    assert!(ptx(Level::Footprints).contains("redux.sync.or") && !ptx(Level::Repeat).contains("redux.sync.or"));
}

#[test]
fn every_kernel_becomes_ptx_that_tracks_taint() {
    every_kernel(Level::Taint);
}

#[test]
fn only_products_with_a_narrow_right_factor_go_to_the_tensor_cores() {
    for (left, factor, instruction) in [
        ("half", "half", Some("f32.f16.f16.f32")),
        ("bfloat", "bfloat", Some("f32.bf16.bf16.f32")),
        ("float", "half", Some("f32.tf32.tf32.f32")),
        ("float", "float", None),
    ] {
        let text = format!(
            "#include <metal_stdlib>
             using namespace metal;
             kernel void square(device const {factor} *in, device float *out) {{
               simdgroup_matrix<{factor}, 8, 8> a;
               simdgroup_load(a, in);
               simdgroup_float8x8 sum(0);
               simdgroup_multiply_accumulate(sum, make_filled_simdgroup_matrix<{left}, 8>(*(device {left} *)out), a, sum);
               simdgroup_store(sum, out);
             }}"
        );
        let ptx = generate(&Source::Text { name: "square.metal".into(), text }, Level::Unchecked).remove(0);
        let products: Vec<_> = ptx.lines().filter(|line| line.contains("mma.sync")).collect();
        assert_eq!(products.len(), usize::from(instruction.is_some()), "{ptx}");
        assert!(products.iter().zip(instruction).all(|(line, types)| line.contains(types)), "{ptx}");
    }
}

#[test]
fn neighbouring_products_are_joined_and_their_tiles_loaded_four_at_once() {
    let text = "#include <metal_stdlib>
        using namespace metal;
        kernel void blocks(threadgroup half *in, device float *out) {
          simdgroup_half8x8 a[4], b[4];
          simdgroup_float8x8 sums[4];
          for (int i = 0; i < 4; i++) simdgroup_load(a[i], in + 64 * i), simdgroup_load(b[i], in + 256 + 64 * i);
          for (int i = 0; i < 4; i++) {
            simdgroup_float8x8 sum(0);
            for (int k = 0; k < 2; k++) simdgroup_multiply_accumulate(sum, a[i / 2 * 2 + k], b[i % 2 * 2 + k], sum);
            sums[i] = sum;
          }
          for (int i = 0; i < 4; i++) simdgroup_store(sums[i], out + 64 * i);
        }";
    let ptx = generate(&Source::Text { name: "blocks.metal".into(), text: text.into() }, Level::Unchecked).remove(0);
    // 16 x 16 x 16 is two of the tensor cores' products.
    assert_eq!(["mma.sync", "m16n8k16", "ldmatrix"].map(|name| ptx.matches(name).count()), [2, 2, 2], "{ptx}");
}

#[test]
fn a_load_counts_as_an_update_only_if_its_thread_is_sure_to_store_there() {
    let is_update = |between: &str| {
        let text = format!(
            "kernel void k(device uint* x, device uint* y, uint i [[thread_position_in_grid]]) {{
               uint v = x[i]; {between} x[i] = v + 1;
             }}"
        );
        let module = Unit::open(&Source::Text { name: "k.metal".into(), text }, &Options::default()).unwrap();
        let (module, checks) = (module.compile_all().unwrap(), BTreeSet::from([Kind::DataRace]));
        let (kernel, level) = (&module.kernels[0], Level::Footprints);
        let program =
            assay_codegen::lower_one(&module, kernel, &<_>::default(), &checks, true, <_>::default()).unwrap();
        let variant = Variant {
            level,
            is_direct: true,
            is_ampere: true,
            is_in_lockstep: false,
            max_threads: 256,
            parameter_bytes: 8,
        };
        let ir = assay_codegen::gpu::write(&program, kernel, &checks, variant).ir;
        ir.lines().any(|line| line.contains("call void @observe") && line.ends_with("i1 true)"))
    };
    assert!(is_update("if (v > 3) y[i] = v;") && is_update("for (uint k = v; k > 1; k /= 3) y[i + k] = k;"));
    assert!(!is_update("if (v > 3) return;") && !is_update("if (v > 3)"));
}
