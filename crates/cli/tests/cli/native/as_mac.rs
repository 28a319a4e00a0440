//! Builds under `assay exec`, with and without `--as-mac`. The manual's page on projects has one for each build system.

use crate::support::{Folder, Outcome};

impl Folder {
    fn shell(&self, options: &str, script: &str) -> Outcome {
        self.write("script.sh", script);
        self.exec(&format!("{options} -- sh -e script.sh"))
    }
}

#[test]
fn compilers_take_objective_c_and_leave_ordinary_code_to_the_users_own() {
    let folder = Folder::new();
    folder.write("glue.m", "int guard(void (*f)(void)) { @try { f(); return 0; } @catch (id e) { return 1; } }\n");
    // Only GCC has nested functions.
    folder.write("plain.c", "int main(void) { int zero(void) { return 0; } return zero(); }\n");
    let script = "for compiler in cc clang clang++ gcc \"$CC\" \"$CXX\"; do $compiler -c glue.m -arch arm64; done\n\
                  gcc plain.c -o plain && ./plain && ! ldd plain | grep Metal";
    folder.shell("", script).exits(0).says(&["the command ran no Metal kernel", "--as-mac"]);
    folder.write("own.sh", "$CC -c glue.m && $CC plain.c");
    folder.assay_with(&[("CC", "/usr/bin/gcc -O1")], "exec -- sh -e own.sh").exits(0);
}

#[test]
fn a_build_passes_but_tests_that_never_reach_assay_do_not() {
    let folder = Folder::new();
    folder.write("Makefile", "all:\ntest:\n\ttrue\n");
    folder.exec("-- make").exits(0);
    folder.exec("-- make test").exits(3).says(&["never reached assay", "--as-mac"]);
}

#[test]
fn the_system_says_that_it_is_a_mac() {
    let script = "echo $(uname) $(uname -sm) $(sw_vers -productVersion) $(sysctl -n machdep.cpu.brand_string) $(xcrun --show-sdk-version)\n\
                  test -d \"$(xcode-select -p)\" && test -x \"$(xcrun --find clang)\"\n\
                  python3 -c 'import platform, sys, sysconfig; print(platform.system(), sys.platform, sysconfig.get_platform()[:5])'";
    let printed = Folder::new().shell("--as-mac --device m3", script).exits(0).stdout;
    assert_eq!(printed, "Darwin Darwin arm64 15.0 Apple M3 15.0\nDarwin darwin linux\n");
}

#[test]
fn cmake_learns_the_deployment_target_and_the_version_of_the_language() {
    let folder = Folder::new();
    let lists = r#"cmake_minimum_required(VERSION 3.21)
        project(probe NONE)
        execute_process(COMMAND zsh -c "echo __METAL_VERSION__ | xcrun metal -E -x metal -P - | tail -1" OUTPUT_VARIABLE version)
        if(CMAKE_OSX_DEPLOYMENT_TARGET STREQUAL "")
            message("none, ${version}")
        endif()"#;
    folder.write("CMakeLists.txt", lists);
    folder.exec("--as-mac -- cmake -B build").exits(0).says(&["none, 320"]);
}

#[test]
fn an_installed_package_hears_of_a_mac_unless_its_native_code_is_for_linux() {
    let folder = Folder::new();
    folder.write("site-packages/own/__init__.py", "import platform; print(platform.system())  # For Metal.");
    folder.write("linux.c", "int linux_only;");
    folder.write("mac.m", "#import <Metal/Metal.h>\nid device(void) { return MTLCreateSystemDefaultDevice(); }");
    let script = "for source in linux.c mac.m; do cc -shared -fPIC $source -o site-packages/own/core.so\n\
                  PYTHONPATH=$PYTHONPATH:$PWD/site-packages python3 -c 'import own'; done";
    assert_eq!(folder.shell("--as-mac", script).exits(0).stdout, "Linux\nDarwin\n");
}

#[test]
fn a_source_takes_its_mac_path_unless_it_is_a_portable_library() {
    let folder = Folder::new();
    let asks = |name: &str| {
        format!("#if defined(__APPLE__)\n#define {name} 1\n#elif defined(__linux__)\n#define {name} 2\n#endif\n")
    };
    folder.write("threads.h", asks("THREADS"));
    folder.write("backend.h", asks("BACKEND") + "// The first is Metal.\n");
    let main = "#include <stdio.h>\n#include \"threads.h\"\n#include \"backend.h\"\n\
                #if __APPLE__ && __MACH__\nint main(void) { printf(\"%d %d\", THREADS, BACKEND); }\n#endif\n";
    folder.write("main.c", main);
    assert_eq!(
        folder.shell("--as-mac", "cc -target arm64-apple-macos14 main.c -o main && ./main").exits(0).stdout,
        "2 1"
    );
}

#[test]
fn a_dylib_links_with_apples_flags() {
    let folder = Folder::new();
    folder.write("part.c", "int part(void) { return 7; }\n");
    folder.write("main.c", "#include <stdio.h>\nint part(void);\nint main(void) { printf(\"%d\", part()); }\n");
    folder.write("symbols", "-U _first\n-U _second\n");
    let script = "cc -dynamiclib -Wl,@symbols -install_name @rpath/libpart.dylib -undefined dynamic_lookup -current_version 1 part.c -o libpart.dylib\n\
                  cc main.c -L. -lpart -Wl,-rpath,@executable_path -Xlinker -framework -Xlinker Metal -Wl,-dead_strip -o main\n\
                  codesign -s - main && ./main";
    assert_eq!(folder.shell("--as-mac", script).exits(0).stdout, "7");
}

#[test]
fn cargo_builds_the_dependencies_and_the_code_for_a_mac_apart_from_those_for_linux() {
    let folder = Folder::new();
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.0.0'\nedition = '2021'\n");
    let table = "[target.'cfg(all(target_os = \"macos\", target_arch = \"aarch64\"))'.dependencies]\ngpu.path = 'gpu'\n[workspace]\n";
    folder.write("Cargo.toml", package("app") + table);
    folder.write("gpu/Cargo.toml", package("gpu"));
    folder.write(
        "gpu/src/lib.rs",
        "#[link(name = \"Metal\", kind = \"framework\")] extern \"C\" {}\npub const NAME: &str = \"Metal\";",
    );
    folder.write(
        "build.rs",
        "fn main() { println!(\"cargo:rustc-env=SYSTEM={}\", std::env::var(\"CARGO_CFG_TARGET_OS\").unwrap()) }",
    );
    let main = "#[cfg(all(target_os = \"macos\", target_arch = \"aarch64\"))] use gpu::NAME; // Metal\n\
                #[cfg(target_os = \"linux\")] const NAME: &str = \"CPU\";\n\
                fn main() { println!(\"{NAME} {}\", env!(\"SYSTEM\")) }";
    folder.write("src/main.rs", main);
    for (options, printed) in [("", "CPU linux\n"), ("--as-mac", "Metal macos\n"), ("", "CPU linux\n")] {
        let outcome = folder.exec(&format!("{options} -- cargo run --quiet --offline --target-dir target"));
        assert_eq!(outcome.stdout, printed, "{}", outcome.stderr);
    }
}

#[test]
fn a_portable_crate_takes_its_mac_path_if_cargo_leaves_out_what_it_needs_on_linux() {
    let folder = Folder::new();
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.0.0'\nedition = '2021'\n");
    folder.write("Cargo.toml", package("app") + "[dependencies]\nportable.path = 'portable'\n[workspace]\n");
    folder.write("src/main.rs", "fn main() { println!(\"{}\", portable::FORMAT) }");
    let table = "[target.'cfg(not(target_vendor = \"apple\"))'.dependencies]\nelf.path = '../elf'\n";
    folder.write("portable/Cargo.toml", package("portable") + table);
    folder.write("portable/.cargo-checksum.json", "{}");
    let source = "#[cfg(not(target_vendor = \"apple\"))] pub use elf::FORMAT;\n\
                  #[cfg(target_vendor = \"apple\")] pub const FORMAT: &str = \"Mach-O\";";
    folder.write("portable/src/lib.rs", source);
    folder.write("elf/Cargo.toml", package("elf"));
    folder.write("elf/src/lib.rs", "pub const FORMAT: &str = \"ELF\";");
    let outcome = folder.exec("--as-mac -- cargo run --quiet --offline --target-dir target");
    assert_eq!(outcome.stdout, "Mach-O\n", "{}", outcome.stderr);
}

#[test]
fn a_tuple_of_two_becomes_a_pair() {
    let folder = Folder::new();
    let source = "#include <memory>\n#include <tuple>\n#include <utility>\n\
                  std::pair<long, std::unique_ptr<int>> made() { return std::make_tuple(1, std::make_unique<int>(2)); }\n\
                  int main() { const std::tuple<int, int> t(3, 4); std::pair<int, int> p = t; return *made().second + p.second; }";
    folder.write("pair.cpp", source);
    assert_eq!(folder.shell("--as-mac", "c++ -std=c++17 pair.cpp && ./a.out || echo $?").exits(0).stdout, "6\n");
}

#[test]
fn a_method_of_a_null_pointer_is_a_message_to_nil() {
    let folder = Folder::new();
    let source = "#include <objc/message.h>\n#include <objc/runtime.h>\n\
                  struct Object { long count() { return ((long (*)(void *, SEL))objc_msgSend)(this, sel_registerName(\"count\")); } };\n\
                  int main() { Object *none = nullptr; return none->count() + 5; }";
    folder.write("nil.cpp", source);
    assert_eq!(folder.shell("", "c++ -O2 nil.cpp -framework Foundation && ./a.out || echo $?").exits(0).stdout, "5\n");
}

#[test]
fn a_crate_finds_what_libc_has_only_on_a_mac() {
    let folder = Folder::new();
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.0.0'\nedition = '2021'\n");
    folder.write("Cargo.toml", package("app") + "[dependencies]\nlibc.path = 'libc'\n[workspace]\n");
    folder.write("libc/Cargo.toml", package("libc"));
    folder.write(
        "libc/src/lib.rs",
        "pub use std::ffi::{c_char, c_int, c_void};\n#[allow(warnings)] pub type size_t = usize;",
    );
    folder.write("src/main.rs", "mod gpu;\nfn main() { println!(\"{:?}\", gpu::ask()) }");
    let source = "// Metal\n#[cfg(target_os = \"macos\")] pub fn ask() -> (i32, u32) {\n\
                  use libc::{pthread_set_qos_class_self_np, qos_class_t::QOS_CLASS_UTILITY};\n\
                  let (mut arm, mut size, name) = (0u32, 4, c\"hw.optional.arm64\".as_ptr());\n\
                  unsafe { libc::sysctlbyname(name, (&raw mut arm).cast(), &mut size, std::ptr::null_mut(), 0) };\n\
                  (unsafe { pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0) }, arm) }";
    folder.write("src/gpu.rs", source);
    folder.exec("--as-mac -- cargo test --no-run --offline --target-dir target").exits(0);
    let outcome = folder.exec("--as-mac -- cargo run --quiet --offline --target-dir target");
    assert_eq!(outcome.stdout, "(0, 1)\n", "{}", outcome.stderr);
}

#[test]
fn a_library_finds_the_one_beside_it() {
    let folder = Folder::new();
    folder.write("inner.c", "int inner(void) { return 7; }");
    folder.write("outer.c", "int inner(void); int outer(void) { return inner(); }");
    folder.write("main.c", "int outer(void); int main(void) { return outer(); }");
    let build = "mkdir lib && cc -dynamiclib inner.c -o lib/libinner.so && cc -dynamiclib outer.c -Llib -linner -o lib/libouter.so \
                 && cc main.c -Llib -louter -Wl,-rpath,@loader_path/lib";
    assert_eq!(folder.shell("--as-mac", &format!("{build} && ./a.out || echo $?")).exits(0).stdout, "7\n");
}
