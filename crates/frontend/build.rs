//! Embeds `include/`, generates the swizzles, and fingerprints for the cache all code that shapes a module.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("swizzles.inc"), swizzles())?;

    let include = Path::new("include");
    // Not by absolute path: checkouts that share a target directory also share this file.
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix(include).expect("it was found there");
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), '/', {path:?}))),\n")
    };
    fs::write(out.join("headers.rs"), format!("&[{}]", files(include)?.iter().map(entry).collect::<String>()))?;

    let mut hasher = DefaultHasher::new();
    for input in ["build.rs", "include", "src", "../debug-info/src", "../llvm/src", "../module/src"] {
        println!("cargo::rerun-if-changed={input}");
        for path in files(Path::new(input))? {
            (&path, fs::read(&path)?).hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=FRONTEND_FINGERPRINT={:x}", hasher.finish());
    Ok(())
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}

/// One empty base class with a property for every swizzle, so that a swizzle is a plain value in overload resolution.
fn swizzles() -> String {
    let mut text = String::from("struct __swizzles : __halves {\n");
    for length in 1..=4 {
        for code in 0..4usize.pow(length) {
            let lanes: Vec<usize> = (0..length).rev().map(|digit| code >> (2 * digit) & 3).collect();
            swizzle(&mut text, &lanes).expect("writing to a string cannot fail");
        }
    }
    text + "};\n"
}

fn swizzle(text: &mut String, lanes: &[usize]) -> std::fmt::Result {
    let spell = |letters: &str| lanes.iter().map(|&lane| &letters[lane..=lane]).collect::<String>();
    let (name, colour) = (spell("xyzw"), spell("rgba"));
    let single = lanes.len() == 1;
    let writable = lanes.iter().enumerate().all(|(i, lane)| !lanes[..i].contains(lane));

    // `x`, `y`, `z` and `w` are real fields. The declared type of a property is never used.
    let names = if single { colour } else { format!("{colour}, {name}") };
    let put = if writable { format!(", put=__set_{name}") } else { String::new() };
    writeln!(text, "  __declspec(property(get=__get_{name}{put})) int {names};")?;

    // The result is const so that a write to part of it is an error, not a write to a temporary.
    let value = if single { "typename S::__T".into() } else { format!("vec<typename S::__T, {}>", lanes.len()) };
    let reads = name.chars().map(|lane| format!("s.{lane}")).collect::<Vec<_>>().join(", ");
    let head = "  template <class S> __ASSAY_CONSTEXPR";
    writeln!(text, "{head} const {value} __get_{name}(this const S &s) {{ return {value}({reads}); }}")?;
    if writable {
        let write = |(to, from)| if single { format!("s.{to} = v; ") } else { format!("s.{to} = v.{from}; ") };
        let writes: String = name.chars().zip("xyzw".chars()).map(write).collect();
        writeln!(text, "{head} {value} __set_{name}(this S &s, {value} v) {{ {writes}return v; }}")?;
    }
    Ok(())
}
