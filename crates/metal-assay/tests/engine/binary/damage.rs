//! A library that is not what it should be gets a message, and the process goes on.

use assay_testing::metallib;
use metal_assay::{Device, Error, FunctionConstantValues, Options, Result};

use super::{REVERSE, bitcode};

fn check(library: &[u8]) -> Result<()> {
    Device::new(Options::default())?.make_library_with_data(library)?.check(&FunctionConstantValues::new())
}

#[test]
fn each_kind_of_damage_is_named() {
    let module = bitcode(REVERSE);
    let whole = metallib(&[("reverse", &module)]);
    let mut flipped = whole.clone();
    *flipped.last_mut().unwrap() ^= 1;
    let cases = [
        (whole[..whole.len() - 9].to_vec(), 2, "is truncated"),
        (flipped, 2, "the code of `reverse` does not match its hash"),
        (b"\x1f\x8b\x08\0 as gzip starts".to_vec(), 2, "is not a Metal library"),
        (Vec::new(), 2, "is not a Metal library"),
        (b"\xcf\xfa\xed\xfe MTLBuffer".to_vec(), 2, "holds no Metal library"),
        (metallib(&[("reverse", b"bvx2 as LZFSE starts")]), 3, "compressed functions"),
        (metallib(&[("reverse", &module[..module.len() / 8 * 4])]), 2, "the code of `reverse` cannot be read"),
        (
            metallib(&[("reverse", &bitcode(&REVERSE.replace("i32 1, i32 1, !", "i32 99, i32 1, !")))]),
            2,
            "has reflection",
        ),
    ];
    for (library, status, message) in cases {
        let error = check(&library).unwrap_err();
        assert!(error.exit_code() == status && error.to_string().contains(message), "{message}: {error}");
    }
}

#[test]
fn nonsense_in_a_module_with_the_right_hash_is_no_fault_of_assay() {
    let module = bitcode(REVERSE);
    assay_testing::check_many(0..4, 6, (0..module.len(), 0..8u8), |_, (byte, bit)| {
        let mut changed = module.clone();
        changed[byte] ^= 1u8 << bit;
        let result = check(&metallib(&[("reverse", &changed)]));
        assert!(!matches!(result, Err(Error::Internal(_))), "{result:?}");
    });
}
