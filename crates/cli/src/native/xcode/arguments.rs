//! The command line of `xcodebuild`, and the targets that it chooses.

use std::fs;
use std::path::{Path, PathBuf};

use assay_report::{normalized, suggest};

use super::project::{Target, has_extension, projects_of};
use super::settings::split_definition;
use super::{UNIT_TESTS, is_project};
use crate::failure::Failure;

/// Options with a value that changes nothing here.
const IGNORED_WITH_VALUE: [&str; 8] = [
    "-arch",
    "-destination",
    "-enableCodeCoverage",
    "-jobs",
    "-parallel-testing-enabled",
    "-resultBundlePath",
    "-sdk",
    "-toolchain",
];
const IGNORED: [&str; 7] = [
    "-allowProvisioningUpdates",
    "-hideShellScriptEnvironment",
    "-parallelizeTargets",
    "-quiet",
    "-skipMacroValidation",
    "-skipPackagePluginValidation",
    "-verbose",
];

#[derive(Default)]
pub struct Arguments {
    project: Option<PathBuf>,
    scheme: Option<String>,
    targets: Vec<String>,
    has_all_targets: bool,
    configuration: Option<String>,
    pub overrides: Vec<(String, String)>,
    pub only_testing: Vec<String>,
    pub asks_version: bool,
    pub lists: bool,
    pub cleans: bool,
    pub builds: bool,
    pub tests: bool,
}

impl Arguments {
    pub fn of(words: &[String]) -> Result<Self, Failure> {
        let (mut this, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let mut value = || words.next().cloned().ok_or_else(|| Failure::usage(format!("`{word}` needs a value")));
            match word.as_str() {
                "-project" | "-workspace" => this.project = Some(value()?.into()),
                "-scheme" => this.scheme = Some(value()?),
                "-target" => this.targets.push(value()?),
                "-alltargets" => this.has_all_targets = true,
                "-configuration" => this.configuration = Some(value()?),
                "-derivedDataPath" => {
                    let products = normalized(&Path::new(&value()?).join("Build/Products"));
                    this.overrides.push(("SYMROOT".into(), products.display().to_string()));
                }
                "-version" => this.asks_version = true,
                "-list" => this.lists = true,
                "clean" => this.cleans = true,
                "build" | "build-for-testing" => this.builds = true,
                "test" | "test-without-building" => (this.builds, this.tests) = (true, true),
                flag if IGNORED.contains(&flag) => {}
                flag if IGNORED_WITH_VALUE.contains(&flag) => drop(value()?),
                other => match (other.strip_prefix("-only-testing:"), split_definition(other)) {
                    (Some(test), _) => this.only_testing.push(test.into()),
                    (_, Some((key, value))) if !key.starts_with('-') => this.overrides.push((key.into(), value.into())),
                    _ => return Err(Failure::not_yet(&format!("`xcodebuild {other}`"))),
                },
            }
        }
        this.builds |= !this.cleans;
        Ok(this)
    }

    pub fn project(&self) -> Option<PathBuf> {
        let here = || fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.path());
        let found = || {
            here()
                .filter(|path| is_project(path))
                .min_by_key(|path| (!has_extension(path, &["xcodeproj"]), path.clone()))
        };
        self.project.clone().or_else(found)
    }

    pub fn configuration(&self) -> Option<&str> {
        self.configuration.as_deref().or(self.scheme.as_ref().map(|_| "Debug"))
    }

    /// There is at least one.
    pub fn choose<'a>(&self, project: &Path, all: &'a [Target]) -> Result<Vec<&'a Target>, Failure> {
        let mut names = match &self.scheme {
            Some(scheme) => scheme_targets(project, scheme).unwrap_or_else(|| vec![scheme.clone()]),
            None if self.has_all_targets => all.iter().map(|target| target.name.clone()).collect(),
            None if self.targets.is_empty() => all.iter().take(1).map(|target| target.name.clone()).collect(),
            None => self.targets.clone(),
        };
        // A scheme that Xcode makes by itself has the tests of its target.
        let is_wanted = |it: &&Target| it.kind == UNIT_TESTS && it.dependencies.iter().any(|name| names.contains(name));
        names.extend(Vec::from_iter(all.iter().filter(|_| self.tests).filter(is_wanted).map(|it| it.name.clone())));
        let is_run = |it: &&Target| match it.kind == UNIT_TESTS {
            true => {
                self.only_testing.is_empty()
                    || self.only_testing.iter().any(|test| test.split('/').next() == Some(&it.name))
            }
            false => true,
        };
        let chosen = Vec::from_iter(all.iter().filter(|target| names.contains(&target.name)).filter(is_run));
        if chosen.is_empty() {
            let (known, name) =
                (Vec::from_iter(all.iter().map(|it| it.name.as_str())), names.first().map_or("", |it| it));
            return Err(Failure::usage(format!("there is no scheme or target `{name}`; {}", suggest(name, &known))));
        }
        Ok(chosen)
    }
}

/// Those that a shared scheme names.
fn scheme_targets(project: &Path, scheme: &str) -> Option<Vec<String>> {
    let mut places = projects_of(project).into_iter().chain([project.to_owned()]);
    let text =
        places.find_map(|it| fs::read_to_string(it.join(format!("xcshareddata/xcschemes/{scheme}.xcscheme"))).ok())?;
    Some(text.split("BlueprintName").skip(1).filter_map(|rest| Some(rest.split('"').nth(1)?.to_owned())).collect())
}
