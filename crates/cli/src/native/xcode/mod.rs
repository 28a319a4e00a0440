//! Xcode projects: their kernels for `assay check`, and a stand-in for `xcodebuild`.

mod arguments;
mod flags;
mod plist;
mod products;
mod project;
mod settings;
mod testing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use metal_assay::CompileOptions;

use self::arguments::Arguments;
use self::products::Stop;
use self::project::{Target, has_extension};
use super::metal;
use crate::failure::Failure;
use crate::output;

const UNIT_TESTS: &str = "bundle.unit-test";

pub fn is_project(path: &Path) -> bool {
    has_extension(path, &["xcodeproj", "xcworkspace"])
}

/// Each `.metal` file that a target compiles, once for each way in which it is compiled.
pub fn kernel_sources(path: &Path) -> Result<Vec<(PathBuf, CompileOptions)>, Failure> {
    let mut all = Vec::new();
    for target in targets(path, None, &[])? {
        for source in target.sources_in(&["metal"]) {
            let own = (source.path.clone(), target.metal_flags(source));
            all.extend((!all.contains(&own)).then_some(own));
        }
    }
    if all.is_empty() {
        return Err(Failure::usage(format!("no target of {} compiles a .metal file", path.display())));
    }
    let here = env::current_dir().unwrap_or_default();
    let short = |file: PathBuf| file.strip_prefix(&here).map(Path::to_owned).unwrap_or(file);
    all.into_iter().map(|(file, flags)| Ok((short(file), metal::options_of(flags)?))).collect()
}

fn targets(path: &Path, configuration: Option<&str>, overrides: &[(String, String)]) -> Result<Vec<Target>, Failure> {
    let each = project::projects_of(path).into_iter().map(|project| project::read(&project, configuration, overrides));
    Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Does what `xcodebuild` does.
pub fn build(words: &[String]) -> Result<u8, Failure> {
    let arguments = Arguments::of(words)?;
    if arguments.asks_version {
        return output::to_stdout("Xcode 16.0\nBuild version 16A242d").map(|()| 0);
    }
    let Some(path) = arguments.project() else {
        if !Path::new("Package.swift").exists() {
            return Err(Failure::usage("there is no Xcode project here, and no Swift package; name one with -project"));
        }
        return super::swift::run(vec![if arguments.tests { "test" } else { "build" }.into()]);
    };
    let all = targets(&path, arguments.configuration(), &arguments.overrides)?;
    if arguments.lists {
        let names = String::from_iter(all.iter().map(|target| format!("        {}\n", target.name)));
        return output::to_stdout(&format!("    Targets:\n{names}\n    Schemes:\n{names}")).map(|()| 0);
    }
    let chosen = arguments.choose(&path, &all)?;
    let action = if arguments.tests { "TEST" } else { "BUILD" };
    // Settings name files from the project's folder.
    env::set_current_dir(chosen[0].settings.get("SRCROOT")).map_err(super::unusable)?;
    match carry_out(&arguments, &chosen, &all) {
        Ok(()) => output::to_stdout(&format!("** {action} SUCCEEDED **")).map(|()| 0),
        Err(Stop::Status(status)) => output::to_stdout(&format!("** {action} FAILED **")).map(|()| status),
        Err(Stop::Failure(failure)) => Err(failure),
    }
}

/// Each target after all that it depends on.
fn with_dependencies<'a>(targets: &[&'a Target], all: &'a [Target]) -> Vec<&'a Target> {
    fn add<'a>(target: &'a Target, all: &'a [Target], seen: &mut HashSet<&'a str>, order: &mut Vec<&'a Target>) {
        if seen.insert(&target.name) {
            let others = all.iter().filter(|other| target.dependencies.contains(&other.name));
            others.for_each(|other| add(other, all, seen, order));
            order.push(target);
        }
    }
    let (mut seen, mut order) = (HashSet::new(), Vec::new());
    targets.iter().for_each(|target| add(target, all, &mut seen, &mut order));
    order
}

fn carry_out(arguments: &Arguments, chosen: &[&Target], all: &[Target]) -> Result<(), Stop> {
    let folder = products::folder(chosen[0]);
    if arguments.cleans && folder.join(".intermediates").exists() {
        fs::remove_dir_all(folder.join(".intermediates"))?;
    }
    if !arguments.builds {
        return Ok(());
    }
    fs::create_dir_all(&folder)?;
    let (ordered, mut has_done) = (with_dependencies(chosen, all), false);
    let leave_out = |what: String| output::to_stderr(&format!("assay: left out {what}\n"));
    for &target in &ordered {
        let (name, needed) = (&target.name, with_dependencies(&[target], all));
        target.scripts.iter().for_each(|script| leave_out(format!("the script `{script}` of `{name}`")));
        let is_tests = target.kind == UNIT_TESTS;
        let in_objc = (is_tests && target.sources_in(&["m", "mm"]).next().is_some())
            .then(|| "its tests are in Objective-C".into());
        let obstacle = in_objc.or_else(|| needed.iter().find_map(|target| products::obstacle(target)));
        let is_code = !arguments.tests && (target.kind == "tool" || products::is_library(target));
        match obstacle {
            Some(why) if is_code || is_tests && arguments.tests => {
                return Err(Failure::gap(format!("assay cannot build the target `{name}` yet: {why}")).into());
            }
            _ if is_tests && arguments.tests => testing::run(&needed, &arguments.only_testing)?,
            _ if is_code => {
                products::kernels(&needed, &folder.join("default.metallib"))?;
                products::copy_resources(target, &folder)?;
                let libraries = needed.iter().copied().filter(|it| products::is_library(it) && it.name != *name);
                products::code(target, &Vec::from_iter(libraries))?;
            }
            // Its code is built with the tests.
            _ if arguments.tests && !target.kind.contains("ui-testing") || target.kind.is_empty() => continue,
            _ => {
                products::kernels(&[target], &products::intermediates(target).join("default.metallib"))?;
                leave_out(format!("the code of `{name}`, a target of the type `{}`", target.kind));
                continue;
            }
        }
        has_done = true;
    }
    let lacking = if arguments.tests {
        "no unit tests"
    } else {
        "no tool and no library; run `assay check` on the project, or its unit tests"
    };
    if has_done {
        Ok(())
    } else {
        Err(Failure::gap(format!("assay builds no user interface, and these targets have {lacking}")).into())
    }
}
