//! Inside a crate, modules import each other one way, and no type gathers methods from all over.

use std::collections::BTreeSet;
use std::fs;

use super::sources::Sources;
use crate::support::repository;

/// A crate's top-level folders and modules, lowest first. Each may name only those before it. `lib` stands for the
/// items that the crate's root defines itself, and comes last unless it is listed.
#[rustfmt::skip]
const ORDERS: &[(&str, &str)] = &[
    // The code generator.
    ("codegen", "dump shelter layout text outline abi sites analysis atomics usage limits passes instrument needs link prepare \
        import lower bytecode widen gpu snapshot_tests"),

    // The CPU engine.
    ("cpu", "atomic lanes ranges tuning tier exec detect observe diagnose driver"),

    // The host model.
    ("metal-assay", "error size call_site watch journal suppress trace_options options filters memory program execute \
        capture device raw properties"),
];

const MAX_FILES_WITH_METHODS: usize = 3;

fn sources(name: &str) -> Sources {
    Sources::read(&repository().join("crates").join(name).join("src"))
}

#[test]
fn imports_lead_only_down() {
    let mut offences = Vec::new();
    for (name, order) in ORDERS {
        let (sources, order) = (sources(name), Vec::from_iter(order.split_whitespace()));
        let listed = BTreeSet::from_iter(order.iter().copied().filter(|&module| module != "lib"));
        assert_eq!(listed, sources.top_level_modules(), "every module of {name} has a place in its order");
        let rank = |module: &str| order.iter().position(|&listed| listed == module).unwrap_or(order.len());
        let upward = sources.imports().into_iter().filter(|((from, to), _)| rank(to) > rank(from));
        offences.extend(upward.map(|((from, to), files)| format!("{name}: `{from}` names `{to}` in {files:?}")));
    }
    assert!(offences.is_empty(), "imports that lead up:\n{}", offences.join("\n"));
}

#[test]
fn no_type_has_its_methods_in_many_files() {
    let mut offences = Vec::new();
    for entry in fs::read_dir(repository().join("crates")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let sources = sources(&name);
        let spread = sources.files_with_methods().into_iter().filter(|(_, files)| files.len() > MAX_FILES_WITH_METHODS);
        offences.extend(spread.map(|(ty, files)| format!("{name}: `{ty}` in {files:?}")));
    }
    assert!(offences.is_empty(), "methods in more than {MAX_FILES_WITH_METHODS} files:\n{}", offences.join("\n"));
}
