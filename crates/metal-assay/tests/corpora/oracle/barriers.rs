//! A barrier that is taken out of one of Apple's modules is missed.

use assay_air::BinaryLibrary;
use assay_llvm::{Context, Module};
use metal_assay::{Device, Kind, Options};

use super::mlx;
use crate::harness::{Gpu, succeed};

#[test]
#[ignore = "make test-oracle"]
fn each_barrier_of_softmax_is_needed() {
    let name = "block_softmax_float32";
    let air = BinaryLibrary::open(&mlx().0).unwrap().air(name).unwrap();
    let run = |removed: Option<usize>| {
        let mut module = Module::from_bitcode(&Context::default(), &air).unwrap();
        let barriers = module.function("air.wg.barrier").unwrap().users();
        let count = barriers.len();
        removed.inspect(|&place| module.erase(barriers[place]));
        let device = Device::new(Options::default()).unwrap();
        let gpu = Gpu { library: succeed(device.make_library_with_data(&module.bitcode())), device };
        // With the maximum in the first SIMD-group, one race would be harmless.
        let input = Vec::from_iter((0..512).map(|i| i as f32 / 64.0));
        let findings = gpu.kernel(name).input(&input).input(&[0f32; 512]).value(512).findings(128, 128);
        (count, findings.iter().any(|finding| finding.kind == Kind::DataRace && finding.is_error()))
    };
    let (count, has_race) = run(None);
    assert!(count > 0 && !has_race);
    assert_eq!(Vec::from_iter((0..count).map(|place| run(Some(place)).1)), vec![true; count]);
}
