//! A seeded sample of the kernels that MLX and PyTorch ship passes what `assay check` does.

use std::path::Path;

use assay_air::BinaryLibrary;
use assay_module::Provider;
use assay_testing::metallib;
use metal_assay::{Device, Error, FunctionConstantValues, Options, Profile};

use super::{mlx, spread};
use crate::harness::succeed;
use crate::packages::macos_wheel;

const KERNELS: usize = 1000;

fn check(path: &Path) {
    let whole = BinaryLibrary::open(path).unwrap();
    let names = spread(whole.kernel_names().to_vec(), KERNELS);
    let modules = Vec::from_iter(names.iter().map(|name| whole.air(name).unwrap()));
    let kernels = Vec::from_iter(names.iter().zip(&modules).map(|(name, module)| (name.as_str(), &module[..])));
    // The first chip that has every feature of the language.
    let device = Device::new(Options { device: Profile::named("m3").unwrap(), ..Options::default() }).unwrap();
    let result = succeed(device.make_library_with_data(&metallib(&kernels))).check(&FunctionConstantValues::new());
    let report = device.report();
    let has_tensors = |module: &[u8]| {
        [&b"_tensor"[..], b"tensorops"].iter().any(|word| module.windows(word.len()).any(|it| it == *word))
    };
    let plain = Vec::from_iter(report.kernels.iter().zip(&modules).filter(|(_, module)| !has_tensors(module)));
    let passed = plain.iter().filter(|(record, _)| record.ok).count();
    println!(
        "{}: {passed} of {} without tensors pass, of {}; {result:?}",
        path.display(),
        plain.len(),
        report.kernels.len()
    );
    assert!(
        matches!(result, Ok(()) | Err(Error::Unsupported { .. })) && report.findings.is_empty(),
        "{}",
        report.to_human(false)
    );
    assert!(report.kernels.len() == KERNELS && passed * 100 >= plain.len() * 99);
}

#[test]
#[ignore = "make test-oracle"]
fn the_library_of_mlx_is_checked() {
    check(&mlx().0);
}

#[test]
#[ignore = "make test-oracle"]
fn the_libraries_inside_pytorch_are_checked() {
    check(&macos_wheel("torch", "2.16.0").join("torch/lib/libtorch_cpu.dylib"));
}
