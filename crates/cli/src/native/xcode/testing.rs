//! Runs a target of unit tests in Swift, as a package of links to its sources and to those of what it tests.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::products::{self, Stop, done};
use super::project::Target;
use crate::native::platform::pattern;
use crate::native::{Sdk, status_of};
use crate::output;

/// What shows that a file starts a program, or is part of a user interface.
const INTERFACE: &str = r"(?mx)
    ^\s*import\ (SwiftUI|UIKit|ARKit|RealityKit|SceneKit)\b
    | ^\s*@(main|NSApplicationMain|UIApplicationMain)\b
    | \b(NS|MTK)View(Controller|Delegate)?\b";

/// `targets` are what the tests depend on, in order, and then they themselves.
pub fn run(targets: &[&Target], filters: &[String]) -> Result<(), Stop> {
    let Some(tests) = targets.last() else { return Ok(()) };
    let package = products::intermediates(tests).join("Package");
    let sources = package.join("Sources");
    fs::remove_dir_all(&sources).or_else(|error| if sources.exists() { Err(error) } else { Ok(()) })?;
    let is_interface = pattern(INTERFACE);
    let (mut list, mut modules) = (String::new(), Vec::new());
    for target in targets {
        let (module, is_test, mut has_files) = (target.module_name(), target.name == tests.name, false);
        fs::create_dir_all(sources.join(&module))?;
        for source in target.sources_in(&["swift"]) {
            if !is_test && (source.path.ends_with("main.swift") || is_interface.is_match(&fs::read(&source.path)?)) {
                output::to_stderr(&format!(
                    "assay: left out {}: it is the program's start or its interface\n",
                    source.path.display()
                ));
                continue;
            }
            symlink(&source.path, sources.join(&module).join(source.path.file_name().unwrap_or_default()))?;
            has_files = true;
        }
        let objects = Vec::from_iter(
            products::objects(target)?.iter().flat_map(|it| ["-Xlinker".into(), it.display().to_string()]),
        );
        if has_files {
            let kind = if is_test { "testTarget" } else { "target" };
            let settings = format!(
                "swiftSettings: [.unsafeFlags({:?})], linkerSettings: [.unsafeFlags({objects:?})]",
                target.swift_flags()
            );
            let _ = writeln!(
                list,
                "    .{kind}(name: {module:?}, dependencies: {modules:?}, path: \"Sources/{module}\", {settings}),"
            );
            modules.push(module);
        }
    }
    let manifest = format!(
        "// swift-tools-version: 5.9\nimport PackageDescription\n\nlet package = Package(name: \"Tests\", targets: [\n{list}])\n"
    );
    fs::write(package.join("Package.swift"), manifest)?;

    let (library, mut swift) = (package.join("default.metallib"), Command::new(Sdk::installed()?.path("mac/swift")));
    products::kernels(targets, &library)?;
    fs::create_dir_all(package.join(".build"))?;
    swift
        .arg("test")
        .arg("--package-path")
        .arg(&package)
        .envs(library.exists().then_some(("ASSAY_DEFAULT_LIBRARY", &library)));
    for filter in filters {
        swift.args(["--filter", &filter.split_once('/').map_or(".", |(_, case)| case).replace("()", "")]);
    }
    // The bundles of the tests and of their host are both the folder of the test program.
    let build =
        Command::new(swift.get_program()).args(["build", "--build-tests", "--package-path"]).arg(&package).status()?;
    done(Ok(build.code().unwrap_or(1) as u8))?;
    targets.iter().try_for_each(|target| products::copy_resources(target, &package.join(".build/debug")))?;
    done(status_of(&mut swift))
}
