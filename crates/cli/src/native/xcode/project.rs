//! The targets of an Xcode project, with their files and their settings.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use assay_report::normalized;
use serde_json::Value;
use walkdir::WalkDir;

use super::plist;
use super::settings::{Settings, split};
use crate::failure::Failure;

const COMPILED: [&str; 10] = ["c", "cc", "cpp", "cxx", "m", "mm", "metal", "s", "S", "swift"];
const HEADERS: [&str; 5] = ["h", "hh", "hpp", "hxx", "inl"];

pub struct Source {
    pub path: PathBuf,
    pub flags: Vec<String>,
}

#[derive(Default)]
pub struct Target {
    pub name: String,
    /// Such as `tool` or `bundle.unit-test`.
    pub kind: String,
    pub settings: Settings,
    pub sources: Vec<Source>,
    /// The files that go beside the product, each with the folder below that.
    pub copied: Vec<(PathBuf, String)>,
    /// The frameworks of the system by their names, and other libraries by their paths.
    pub linked: Vec<PathBuf>,
    /// The names of targets.
    pub dependencies: Vec<String>,
    /// The names of the products of Swift packages.
    pub packages: Vec<String>,
    pub scripts: Vec<String>,
    /// Xcode finds a header anywhere in the project.
    pub header_folders: BTreeSet<PathBuf>,
}

pub fn has_extension(path: &Path, all: &[&str]) -> bool {
    path.extension().is_some_and(|extension| all.iter().any(|it| extension == *it))
}

/// The projects of a workspace, or the project itself.
pub fn projects_of(path: &Path) -> Vec<PathBuf> {
    let Ok(text) = fs::read_to_string(path.join("contents.xcworkspacedata")) else { return vec![path.into()] };
    let named = text.split('"').filter(|part| part.ends_with(".xcodeproj")).filter_map(|part| part.split_once(':'));
    named.map(|(_, name)| normalized(&path.join("..").join(name))).collect()
}

/// `configuration` is the project's default unless it is given. `overrides` go over all its settings.
pub fn read(path: &Path, configuration: Option<&str>, overrides: &[(String, String)]) -> Result<Vec<Target>, Failure> {
    let file = path.join("project.pbxproj");
    let wrong = |what: String| Failure::usage(format!("cannot read {}: {what}", file.display()));
    let bytes = fs::read(&file).map_err(|error| wrong(error.to_string()))?;
    let whole = plist::parse(&assay_report::decode(&bytes));
    let whole = whole.map_err(|line| wrong(format!("line {line} is not in Xcode's format; is a merge unfinished?")))?;
    let mut project = Project { objects: &whole["objects"], root: normalized(&path.join("..")), paths: HashMap::new() };
    let own = project.object(&whole["rootObject"]);
    if !own["targets"].is_array() {
        return Err(wrong("it lists no targets".into()));
    }
    project.root = normalized(&project.root.join(text(&own["projectDirPath"])));
    project.locate(text(&own["mainGroup"]), &project.root.clone());

    let list = project.object(&own["buildConfigurationList"]);
    let names = Vec::from_iter(project.each(&list["buildConfigurations"]).map(|it| text(&it["name"])));
    let configuration =
        configuration.or(list["defaultConfigurationName"].as_str()).or(names.last().copied()).unwrap_or("Release");
    if !names.is_empty() && !names.contains(&configuration) {
        return Err(wrong(format!("it has no configuration `{configuration}`, only {}", names.join(", "))));
    }
    let root = project.root.display().to_string();
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut settings = Settings::default();
    let defaults = [
        ("SRCROOT", &*root),
        ("PROJECT_DIR", "$(SRCROOT)"),
        ("SOURCE_ROOT", "$(SRCROOT)"),
        ("PROJECT_NAME", &name),
        ("CONFIGURATION", configuration),
        ("SYMROOT", "$(SRCROOT)/build"),
        ("CONFIGURATION_BUILD_DIR", "$(SYMROOT)/$(CONFIGURATION)"),
        ("BUILT_PRODUCTS_DIR", "$(CONFIGURATION_BUILD_DIR)"),
        ("PRODUCT_NAME", "$(TARGET_NAME)"),
        ("PRODUCT_MODULE_NAME", "$(PRODUCT_NAME)"),
        ("SDK_NAME", "macosx15.0"),
        ("CURRENT_ARCH", "arm64"),
        ("CURRENT_VARIANT", "normal"),
        ("GCC_OPTIMIZATION_LEVEL", "s"),
        ("SWIFT_OPTIMIZATION_LEVEL", "-O"),
    ];
    defaults.into_iter().for_each(|(key, value)| settings.define(key, value));
    project.configure(&mut settings, own)?;
    let targets = Vec::from_iter(project.each(&own["targets"]));
    let target = |&object: &&Value| {
        let mut settings = settings.clone();
        settings.define("TARGET_NAME", text(&object["name"]));
        project.configure(&mut settings, object)?;
        overrides.iter().for_each(|(key, value)| settings.define(key, value));
        Ok(project.target(object, &targets, settings))
    };
    targets.iter().map(target).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

struct Project<'a> {
    objects: &'a Value,
    root: PathBuf,
    /// Of each file and group, by its name among the objects.
    paths: HashMap<&'a str, PathBuf>,
}

impl<'a> Project<'a> {
    fn object(&self, name: &Value) -> &'a Value {
        &self.objects[text(name)]
    }

    fn each(&self, names: &'a Value) -> impl Iterator<Item = &'a Value> {
        names.as_array().into_iter().flatten().map(|name| self.object(name))
    }

    fn locate(&mut self, name: &'a str, parent: &Path) {
        let object = &self.objects[name];
        let base = match text(&object["sourceTree"]) {
            "<group>" => parent,
            "SOURCE_ROOT" | "<absolute>" => &self.root,
            // A product, or a part of the system.
            _ => Path::new("/<elsewhere>"),
        };
        let path = normalized(&base.join(text(&object["path"])));
        if self.paths.insert(name, path.clone()).is_none() {
            object["children"].as_array().into_iter().flatten().for_each(|child| self.locate(text(child), &path));
        }
    }

    fn path(&self, name: &Value) -> Option<PathBuf> {
        let outside_groups = || self.object(name)["path"].as_str().map(|path| self.root.join(path));
        self.paths.get(text(name)).cloned().or_else(outside_groups)
    }

    fn configure(&self, settings: &mut Settings, owner: &'a Value) -> Result<(), Failure> {
        let (list, wanted) = (self.object(&owner["buildConfigurationList"]), settings.get("CONFIGURATION"));
        let Some(chosen) = self.each(&list["buildConfigurations"]).find(|it| it["name"] == *wanted) else {
            return Ok(());
        };
        let anchored = self.path(&chosen["baseConfigurationReferenceAnchor"]);
        let anchored = anchored.map(|folder| folder.join(text(&chosen["baseConfigurationReferenceRelativePath"])));
        // Xcode only warns of one that is missing.
        if let Some(file) = self.path(&chosen["baseConfigurationReference"]).or(anchored).filter(|it| it.exists()) {
            settings.read(&file, 0)?;
        }
        settings.add(&chosen["buildSettings"]);
        Ok(())
    }

    fn target(&self, object: &'a Value, targets: &[&Value], settings: Settings) -> Target {
        let kind = text(&object["productType"]).trim_start_matches("com.apple.product-type.").into();
        let mut target = Target { name: text(&object["name"]).into(), kind, settings, ..Target::default() };
        let depended =
            self.each(&object["dependencies"]).map(|it| text(&self.object(&it["target"])["name"]).to_owned());
        target.dependencies.extend(depended.filter(|name| !name.is_empty()));
        target
            .packages
            .extend(self.each(&object["packageProductDependencies"]).map(|it| text(&it["productName"]).into()));
        for phase in self.each(&object["buildPhases"]).filter(|it| it["runOnlyForDeploymentPostprocessing"] != "1") {
            if phase["isa"] == "PBXShellScriptBuildPhase" {
                target.scripts.push(phase["name"].as_str().unwrap_or("Run Script").into());
            }
            for file in self.each(&phase["files"]) {
                let Some(path) = self.path(&file["fileRef"]) else { continue };
                let maker = targets.iter().find(|it| it["productReference"] == file["fileRef"]);
                match (text(&phase["isa"]), maker) {
                    (_, Some(maker)) => target.dependencies.push(text(&maker["name"]).into()),
                    ("PBXSourcesBuildPhase", _) => {
                        let flags = split(&target.settings.expand(text(&file["settings"]["COMPILER_FLAGS"])));
                        target.sources.push(Source { path, flags });
                    }
                    ("PBXFrameworksBuildPhase", _) => target.linked.push(path),
                    ("PBXResourcesBuildPhase" | "PBXCopyFilesBuildPhase", _) => {
                        target.copied.push((path, text(&phase["dstPath"]).into()));
                    }
                    _ => {}
                }
            }
        }
        let mut files = Vec::from_iter(self.paths.values().cloned());
        for (name, folder) in
            self.paths.iter().filter(|it| self.objects[*it.0]["isa"] == "PBXFileSystemSynchronizedRootGroup")
        {
            let below =
                WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter(|it| it.file_type().is_file());
            let below = Vec::from_iter(below.map(|entry| entry.into_path()));
            self.add_members(&mut target, object, name, &below);
            files.extend(below);
        }
        target.sources.sort_by(|one, other| one.path.cmp(&other.path));
        let headers = files.iter().filter(|path| has_extension(path, &HEADERS));
        target.header_folders.extend(headers.filter_map(|path| Some(path.parent()?.to_owned())));
        target
    }

    /// A target has all files of the folders that it lists, but the exceptions. Of other folders it has just those.
    fn add_members(&self, target: &mut Target, object: &Value, group: &str, files: &[PathBuf]) {
        let is_listed =
            object["fileSystemSynchronizedGroups"].as_array().is_some_and(|all| all.iter().any(|it| it == group));
        let own = self
            .each(&self.objects[group]["exceptions"])
            .filter(|it| self.object(&it["target"])["name"] == object["name"]);
        let exceptions = own.flat_map(|it| it["membershipExceptions"].as_array().into_iter().flatten());
        let exceptions = Vec::from_iter(exceptions.map(|name| self.paths[group].join(text(name))));
        for path in files.iter().filter(|path| exceptions.iter().any(|it| path.starts_with(it)) != is_listed).cloned() {
            if has_extension(&path, &COMPILED) {
                target.sources.push(Source { path, flags: Vec::new() });
            } else if !has_extension(&path, &HEADERS) {
                target.copied.push((path, String::new()));
            }
        }
    }
}
