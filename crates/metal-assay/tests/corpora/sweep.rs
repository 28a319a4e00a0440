//! Every kernel of each package passes what `assay check` does.
//!
//! `ASSAY_TEST_FILES=norm,rope` checks only those files.

use std::env;

use metal_assay::FunctionConstantValues;

use crate::packages::{Package, candle, llama, mlx};

/// The count guards against kernels that are lost without a word.
fn sweep(package: &Package, kernels: usize) {
    let only = env::var("ASSAY_TEST_FILES").ok();
    // llama.cpp's `_common` files are only ever included.
    let wanted =
        |name: &String| only.as_ref().map_or(!name.ends_with("_common"), |only| only.split(',').any(|n| n == name));
    let (mut passed, mut failures) = (0, vec![]);
    for name in package.files().into_iter().filter(wanted) {
        let gpu = package.open(&name);
        let result = gpu.library.check(&FunctionConstantValues::new());
        let records = gpu.device.report().kernels;
        let ok = records.iter().filter(|record| record.ok).count();
        println!("{name}: {ok} of {} kernels", records.len());
        failures.extend(result.err().map(|error| format!("{name}: {error}")));
        failures
            .extend(records.iter().filter(|record| !record.ok).map(|record| format!("{name}: {} failed", record.name)));
        passed += ok;
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(only.is_some() || passed == kernels, "{passed} kernels passed, not {kernels}");
}

#[test]
#[ignore = "make test-corpora"]
fn every_kernel_of_candle() {
    sweep(&candle(), 1734);
}

#[test]
#[ignore = "make test-corpora"]
fn every_kernel_of_llama() {
    sweep(&llama(), 1126);
}

#[test]
#[ignore = "make test-corpora"]
fn every_family_of_mlx() {
    sweep(&mlx(), 184);
}
