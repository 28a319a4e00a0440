//! Fingerprints this crate's code for the cache.

use std::hash::{DefaultHasher, Hash, Hasher};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut hasher = DefaultHasher::new();
    for path in glob::glob("src/**/*.*")? {
        std::fs::read(path?)?.hash(&mut hasher);
    }
    println!("cargo::rerun-if-changed=src\ncargo::rustc-env=AIR_FINGERPRINT={:x}", hasher.finish());
    Ok(())
}
