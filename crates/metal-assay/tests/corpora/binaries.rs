//! Small libraries that Apple's compiler has built, from the examples of the crate `metal`.

use metal_assay::{CompileOptions, Error, Kind, Options};

use crate::harness::Gpu;
use crate::packages::rust_crate;

fn example(name: &str) -> Gpu {
    let path = rust_crate("metal", "0.33.0").join("examples").join(name).join("shaders.metallib");
    Gpu::open(Options::default(), &path, &CompileOptions::default())
}

#[test]
fn a_library_of_2019_sums() {
    let gpu = example("compute");
    let sum = gpu.zeros::<u32>(1);
    gpu.kernel("sum").input(&Vec::from_iter(1..=100u32)).buffer(&sum).threads(100, 32);
    assert_eq!(sum.to_vec::<u32>(), [5050]);
}

#[test]
fn a_finding_quotes_the_source_that_a_library_has_recorded() {
    let gpu = example("mps");
    let findings = gpu.kernel("generateRays").input(&[0f32; 8 * 15]).findings([4, 4], [4, 4]);
    let position = findings[0].position().unwrap();
    let source = std::fs::read_to_string(&position.file).unwrap();
    assert_eq!(findings[0].kind, Kind::OutOfBounds);
    assert!(
        position.file.ends_with("/shaders.metal")
            && source.lines().nth(position.line as usize - 1).unwrap().contains("rays[")
    );
}

#[test]
fn only_kernels_are_listed_and_ray_tracing_is_refused() {
    let library = example("raytracing").library;
    assert_eq!(library.function_names(), ["raytracingKernel"]);
    assert!(
        matches!(library.make_function("raytracingKernel"), Err(Error::Unsupported { feature, .. }) if feature == "ray tracing")
    );
}
