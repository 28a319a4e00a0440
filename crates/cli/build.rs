//! Tells the command where cargo leaves the shared libraries that it hands to programs.

use std::env;
use std::path::PathBuf;

fn main() {
    // `include_dir!` does not notice a new file by itself.
    println!("cargo::rerun-if-changed=explain");
    println!("cargo::rerun-if-changed=sdk");
    println!("cargo::rerun-if-changed=../../swift/Sources");

    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let libraries = output.ancestors().nth(3).expect("it is PROFILE/build/PACKAGE/out").join("deps");
    println!("cargo::rustc-env=LIBRARY_DIRECTORY={}", libraries.display());
    // `cargo install` and pip take only one file, so a release build carries them inside.
    println!("cargo::rustc-check-cfg=cfg(embedded)");
    if env::var("PROFILE").is_ok_and(|profile| profile == "release")
        && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux")
    {
        println!("cargo::rustc-cfg=embedded");
    }
}
