//! Writes the container of Apple's binary libraries.

use sha2::{Digest, Sha256};

/// A `.metallib` of kernels, each with its name and the bytes of its module.
pub fn metallib(kernels: &[(&str, &[u8])]) -> Vec<u8> {
    let tag = |name: &str, value: &[u8]| [name.as_bytes(), &(value.len() as u16).to_le_bytes(), value].concat();
    let numbers = |numbers: &[usize]| Vec::from_iter(numbers.iter().flat_map(|&it| (it as u64).to_le_bytes()));
    let group = |tags: &[u8]| [&(tags.len() as u32 + 8).to_le_bytes(), tags, b"ENDT"].concat();
    let (mut list, mut metadata, mut modules) = (Vec::new(), Vec::new(), Vec::new());
    for &(name, module) in kernels {
        let tags = [
            tag("NAME", format!("{name}\0").as_bytes()),
            tag("TYPE", &[2]),
            tag("HASH", &Sha256::digest(module)),
            tag("MDSZ", &numbers(&[module.len()])),
            tag("OFFT", &numbers(&[metadata.len(), metadata.len(), modules.len()])),
            tag("VERS", &[2, 0, 7, 0, 3, 0, 2, 0]),
        ];
        list.extend(group(&tags.concat()));
        metadata.extend(group(&[]));
        modules.extend(module);
    }
    let public = 88 + 4 + list.len();
    let (private, code) = (public + metadata.len(), public + 2 * metadata.len());
    let places =
        [code + modules.len(), 88, list.len(), public, metadata.len(), private, metadata.len(), code, modules.len()];
    let start = b"MTLB\x01\x80\x02\0\x08\0\0\x81\x0f\0\0\0";
    [start, &numbers(&places)[..], &(kernels.len() as u32).to_le_bytes(), &list, &metadata, &metadata, &modules]
        .concat()
}
