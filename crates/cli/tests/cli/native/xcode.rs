//! Xcode projects. `make test-swift` builds the targets that are in Swift.

use crate::support::Folder;

fn project() -> Folder {
    let folder = Folder::new();
    let from = crate::support::repository().join("tests/xcode/.");
    assert!(std::process::Command::new("cp").arg("-r").arg(from).arg(folder.path("")).status().unwrap().success());
    folder
}

#[test]
fn check_compiles_the_kernels_of_each_target_with_its_settings() {
    let folder = project();
    assert_eq!(folder.assay("check Scale.xcodeproj --format json").finds_nothing().list("kernels").len(), 1);
    folder.edit("Settings.xcconfig", "= 14.0", "= 13.0");
    folder.assay("check Scale.xcodeproj").exits(1).says(&["Kernels/scale.metal:3", "macOS 14 has this version"]);
    folder.assay("check Scale.xcodeproj --std metal3.1").exits(0);
    folder.edit("Scale.xcodeproj/project.pbxproj", "\t\t011 =", "<<<<<<< HEAD\n\t\t011 =");
    folder.assay("check Scale.xcodeproj").exits(2).says(&["project.pbxproj", "line 20"]);
}

#[test]
fn xcodebuild_builds_a_tool_with_its_library_and_its_kernels() {
    let folder = project();
    folder.exec("--as-mac -- xcodebuild").exits(0);
    assert_eq!(folder.exec("-- build/Release/scale").exits(0).stdout, "12\n");
    folder.exec("--as-mac -- xcodebuild -scheme scale -derivedDataPath out GAIN=5 build").exits(0);
    assert_eq!(folder.exec("-- out/Build/Products/Debug/scale").exits(0).stdout, "20\n");
}

#[test]
fn a_resource_survives_a_build_into_its_own_folder() {
    let folder = project();
    folder.write("Kernels/table.txt", "kept");
    folder.edit("Scale.xcodeproj/project.pbxproj", "(scale.metal)", "(scale.metal, table.txt)");
    for products in ["out", "Kernels"] {
        folder.exec(&format!("--as-mac -- xcodebuild CONFIGURATION_BUILD_DIR={products}")).exits(0);
        assert_eq!(folder.read(&format!("{products}/table.txt")), "kept");
    }
}

#[test]
fn xcodebuild_names_what_it_cannot_build() {
    let folder = project();
    folder
        .exec("--as-mac -- xcodebuild -target Viewer")
        .exits(3)
        .says(&["left out the code of `Viewer`", "no user interface"]);
    folder.exec("--as-mac -- xcodebuild -scheme scale test").exits(3).says(&["no unit tests"]);
    folder.exec("--as-mac -- xcodebuild -scheme scael").exits(2).says(&["`scael`", "`scale`"]);
    folder.exec("--as-mac -- xcodebuild archive").exits(3).says(&["`xcodebuild archive`"]);
}
