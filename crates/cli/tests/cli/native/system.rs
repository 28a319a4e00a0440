//! The pieces of Apple's system that compute programs touch.

use super::PROGRAMS;
use crate::support::Folder;

#[test]
fn dispatch_the_registry_sections_accelerate_and_the_texture_loader_work() {
    let folder = Folder::copy_of(PROGRAMS);
    folder.write("words.txt", "four");
    let mut encoder = png::Encoder::new(std::fs::File::create(folder.path("two.png")).unwrap(), 1, 2);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[1, 2, 3, 4, 5, 6]).unwrap();
    folder.build(
        "system",
        "-framework Accelerate -Wl,-sectcreate,__TEXT,__words,words.txt -Wno-nonportable-include-path",
    );
    folder.check("--device m2 -- ./system two.png").finds_nothing();
}

#[test]
fn performance_shaders_compute_are_checked_or_are_refused() {
    let folder = Folder::copy_of(PROGRAMS);
    assert_eq!(folder.build("shaders", "").check("-- ./shaders none").finds_nothing().list("dispatches").len(), 6);
    assert_eq!(folder.check("-- ./shaders short").exits(1).finding("out-of-bounds")["buffer"], "rightMatrix");
    folder.exec("-- ./shaders early").exits(1).says(&["error[hazard]"]);
    folder.exec("-- ./shaders shape").exits(1).says(&["the left matrix is 12 × 4, but the product needs 12 × 5"]);
    folder.exec("-- ./shaders graph").exits(3).says(&["`MPSGraph`"]);
}

#[test]
fn a_source_gets_the_headers_that_apples_library_includes_by_the_way() {
    let folder = Folder::new();
    folder.write("Pair.hpp", "#pragma once\n#include <random>\nstd::array<int, 2> pair;\n");
    folder.write(
        "main.mm",
        "#include \"pair.hpp\"\n#include \"Pair.hpp\"\nauto start = std::chrono::steady_clock::now();\nfloat e = std::expf(1);\n",
    );
    folder.assay("cc -std=c++17 -fsyntax-only main.mm").exits(0);
}

#[test]
fn a_test_framework_that_sees_our_macros_can_ask_for_a_debugger() {
    let folder = Folder::new();
    let source = "#include <Availability.h>\n#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\n\
                  TEST_CASE(\"sum\") { CHECK(1 + 1 == 3); }\n";
    folder.write("main.cpp", source);
    folder.assay("cc main.cpp -framework Metal -o main").exits(0);
    assert!(folder.alone("main", "").exits(1).stdout.contains("1 failed"));
}

#[test]
fn a_program_outlives_the_cache() {
    let folder = Folder::copy_of(PROGRAMS);
    let cache = folder.path("cache");
    std::fs::create_dir(&cache).unwrap();
    folder
        .assay_with(&[("ASSAY_CACHE_DIR", cache.to_str().unwrap())], "cc -fobjc-arc foundation.m -o foundation")
        .exits(0);
    std::fs::remove_dir_all(cache).unwrap();
    folder.alone("foundation", "").exits(0);
}

#[test]
fn the_idioms_of_pyobjc_and_ctypes_work() {
    let folder = Folder::new();
    let script = "import Cocoa, ctypes, objc\nfrom ctypes.macholib.dyld import dyld_find\n\
        objc.loadBundle('Metal', globals(), bundle_path='/System/Library/Frameworks/Metal.framework')\n\
        buffer = MTLCreateSystemDefaultDevice().newBufferWithBytes_length_options_(b'four', 4, MTLResourceStorageModeShared)\n\
        metal = ctypes.CDLL(dyld_find('/System/Library/Frameworks/Metal.framework/Metal'))\n\
        print(bytes(buffer.contents().as_buffer(count=4)), Cocoa.NSMakeRange(1, 2).length, bool(metal.MTLCreateSystemDefaultDevice()))";
    folder.write("idioms.py", script);
    assert_eq!(folder.exec("-- python3 idioms.py").exits(0).stdout, "b'four' 2 True\n");
}
