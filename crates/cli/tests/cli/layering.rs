//! Each crate knows only what docs/architecture.md allows it to.

mod modules;
mod sources;

use std::collections::BTreeSet;
use std::fs;

use crate::support::repository;

/// A crate's directory, and what it may depend on among the others and inkwell, which links to LLVM.
const LAYERS: &[(&str, &str)] = &[
    ("sys", ""),
    ("report", ""),
    ("profile", ""),
    ("testing", ""),
    ("log", ""),
    ("cache", "log"),
    ("api", ""),
    ("objc-macros", ""),
    ("module", "report"),
    ("llvm", "inkwell report"),
    ("debug-info", "llvm module"),
    ("frontend", "llvm cache debug-info module report sys"),
    ("air", "llvm cache frontend module report"),
    ("engine", "module profile report sys"),
    ("ir", "engine module report"),
    ("codegen", "inkwell llvm cache debug-info engine ir module report sys"),
    ("cpu", "inkwell cache codegen engine ir log module report sys"),
    ("cuda", "inkwell cache codegen cpu engine frontend ir module report"),
    ("metal-assay", "air cache cpu cuda engine frontend module profile report sys"),
    ("kit", "metal-assay"),
    ("capi", "metal-assay kit sys"),
    ("objc", "metal-assay kit objc-macros report sys"),
    ("cli", "metal-assay capi objc cache kit report sys"),
    ("python", "metal-assay cli sys"),
    ("bench", "metal-assay"),
];

fn layer(package: &str) -> Option<&str> {
    match package {
        "inkwell" | "metal-assay" => Some(package),
        _ => package.trim_start_matches("metal-").strip_prefix("assay-"),
    }
}

#[test]
fn dependencies_lead_only_down() {
    for entry in fs::read_dir(repository().join("crates")).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        let (_, allowed) = LAYERS.iter().find(|(known, _)| name == *known).expect("every crate has a layer");
        let manifest: toml::Table = fs::read_to_string(entry.path().join("Cargo.toml")).unwrap().parse().unwrap();
        let packages =
            manifest.get("dependencies").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys);
        let used = BTreeSet::from_iter(packages.filter_map(|package| layer(package)));
        assert!(used.is_subset(&allowed.split(' ').collect()), "{name:?} depends on {used:?}");
    }
}
