//! Running clang. Each run works in a temporary directory of its own.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use assay_module::address_space::{CONSTANT, DEVICE, THREADGROUP};
use assay_module::{Diagnostic, Error, LIBRARY};
use tempfile::TempDir;

use crate::limits::{self, COMPILING, DISASSEMBLING, PREPROCESSING, Ran, io_error};
use crate::overlay::Overlay;
use crate::prelude::Variant;
use crate::syntax::quote;
use crate::{
    LanguageVersion, MathFloatingPointFunctions, MathMode, Options, Source, Toolchain, diagnostics, headers, prelude,
};

/// The name of the rewritten source, as clang's messages give it.
pub const REWRITTEN: &str = "unit.cpp";
const PRELUDE: &str = "prelude.pch";
const BITCODE: &str = "unit.bc";

/// C++23 is for explicit object parameters, without which a method loses its object's address space.
const LANGUAGE: &str = "-cc1 -triple nvptx64 -std=c++23 -fno-char8_t -nostdsysteminc -nobuiltininc \
    -disable-free -fno-caret-diagnostics -fno-diagnostics-show-option -fno-elide-type -ferror-limit 0";
const PREPROCESS: &str = "-E -w -x c++ -D__METAL__=1 -D__METAL_MACOS__=1 -D__APPLE__=1 -U__NVPTX__ -U__PTX__ \
    -U__FINITE_MATH_ONLY__ -U__cplusplus";
/// `half` and `bfloat` round after every operation, and clang fuses nothing: [`crate::arithmetic`] does.
const ARITHMETIC: &str = "-fbfloat16-excess-precision=none -ffloat16-excess-precision=none -ffp-contract=off";
/// The bitcode must keep the user's bugs for the checks to find, so clang may assume as little as possible.
const NO_ASSUMPTIONS: &str = "-fwrapv-pointer -fno-finite-loops -fno-strict-return -fno-strict-float-cast-overflow -no-enable-noundef-analysis \
    -relaxed-aliasing -fconvergent-functions -O0 -disable-O0-optnone -disable-llvm-passes";
/// `kcfi` adds no code. It marks each function, and each call through a pointer, with a hash of its type.
const DIALECT: &str = "-fsanitize=kcfi -undef -fdeclspec -fno-rtti -fno-threadsafe-statics -fno-builtin -Wno-c++11-narrowing \
    -Wno-missing-template-arg-list-after-template-kw -Wno-invalid-constexpr -Wno-register \
    -Wno-elaborated-enum-base";
/// The precompiled header carries its sources, which are gone by the time it is used.
const PRECOMPILE: &str = "-x c++-header -w -emit-pch -fpch-instantiate-templates -fmodules-embed-all-files -I .";
const GENERATE: &str = "-x c++ -emit-llvm-bc -fno-validate-pch -debug-info-kind=standalone -dwarf-version=5 \
    -fdebug-compilation-dir=. -fdiagnostics-print-source-range-info -fno-diagnostics-use-presumed-location";
const DISASSEMBLE: &str = "-cc1 -triple nvptx64 -x ir -emit-llvm -O0 -disable-llvm-passes -w -o -";
/// Marks each variable that is declared without a value, at its declaration, for the code generator to track.
const MARK_UNSET: &str = "-ftrivial-auto-var-init=zero";

/// Some warnings mark what Metal rejects, or what must be repaired. The others only take time.
const WARNINGS: &str = "-Wimplicit-float-conversion -Wno-implicit-int-float-conversion -Wno-unused-value \
    -Wno-return-type -Wno-literal-conversion -Wno-constant-conversion -Wno-attributes \
    -Wc++20-extensions";
/// C++14 deduces no arguments of class templates.
const CXX14_WARNINGS: &str = "-Wctad-maybe-unsupported";

fn command(toolchain: &Toolchain, functions: MathFloatingPointFunctions, flags: &[&str]) -> Command {
    let mut command = Command::new(&toolchain.clang);
    command.stdin(Stdio::null()).args([LANGUAGE].iter().chain(flags).flat_map(|group| group.split_whitespace()));
    command.arg(format!("-D__ASSAY_FAST_MATH__={}", u8::from(functions == MathFloatingPointFunctions::Fast)));
    command
}

fn scratch() -> Result<TempDir, Error> {
    TempDir::with_prefix("assay-").map_err(io_error(env::temp_dir()))
}

fn write(path: PathBuf, content: impl AsRef<[u8]>) -> Result<(), Error> {
    fs::write(&path, content).map_err(io_error(path))
}

/// What the preprocessor has made of a source.
pub struct Expansion {
    /// After an error, as much as it has written.
    pub text: String,
    /// Its warnings, or its errors.
    pub outcome: Result<Vec<Diagnostic>, Error>,
    /// The header that it did not find.
    pub missing: Option<String>,
    /// The files in which it found errors.
    pub failed_in: Vec<String>,
}

/// Expands the macros and includes of `source`.
pub fn preprocess(toolchain: &Toolchain, source: &Source, options: &Options) -> Result<Expansion, Error> {
    let scratch = scratch()?;
    headers::unpack(scratch.path(), headers::PUBLIC)?;
    let search = [&options.include[..], &[scratch.path().join(headers::PUBLIC)]].concat();
    let mut overlay = Overlay::default();
    if let Source::File(path) = source {
        overlay.prepare(path, scratch.path())?;
    }
    loop {
        let mut command = preprocessor(toolchain, source, options, scratch.path())?;
        if let Some(description) = overlay.description() {
            let path = scratch.path().join("overlay.json");
            command.arg("-ivfsoverlay").arg(&path);
            write(path, description)?;
        }
        let Ran { succeeded, output, messages } = limits::run(&mut command, PREPROCESSING)?;
        if succeeded || !overlay.mend(&messages, &search, scratch.path())? {
            let unpacked = format!("{}/", scratch.path().display());
            return Ok(Expansion {
                text: String::from_utf8_lossy(&output).replace(&unpacked, LIBRARY),
                outcome: if succeeded { Ok(overlay.warnings) } else { Err(diagnostics::of_preprocessor(&messages)) },
                missing: diagnostics::missing_file(&messages),
                failed_in: diagnostics::files(&messages),
            });
        }
    }
}

fn preprocessor(toolchain: &Toolchain, source: &Source, options: &Options, scratch: &Path) -> Result<Command, Error> {
    let mut command = command(toolchain, options.math_functions, &[PREPROCESS]);
    command.args(predefined(options).map(|(name, value)| format!("-D{name}={value}")));
    let is_cxx17 = options.language_version >= LanguageVersion::METAL_4_0;
    command.arg(if is_cxx17 { "-D__cplusplus=201703L" } else { "-D__cplusplus=201402L" });
    // Sources use it before they include anything.
    command.arg("-DMETAL_FUNC=inline __attribute__((always_inline))");
    command.arg("-isystem").arg(scratch.join(headers::PUBLIC));
    for directory in &options.include {
        command.arg("-I").arg(directory);
    }
    command.args(options.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
    // clang's own follows each `#line`, so a text that has quoted its host's file could not return to itself by it.
    let own_name = match source {
        Source::File(path) => path.to_string_lossy(),
        Source::Text { name, .. } => name.into(),
    };
    command.arg(format!("-D__BASE_FILE__={}", quote(&own_name)));
    match source {
        // clang has no way to end its options.
        Source::File(path) if path.as_os_str().as_encoded_bytes().starts_with(b"-") => {
            command.arg(Path::new(".").join(path))
        }
        Source::File(path) => command.arg(path),
        Source::Text { name, text } => {
            let input = scratch.join(REWRITTEN);
            write(input.clone(), format!("#line 1 {}\n{}", quote(name), text.trim_start_matches('\u{feff}')))?;
            command.arg("-").stdin(File::open(&input).map_err(io_error(&input))?)
        }
    };
    Ok(command)
}

/// The macros by which a source asks for a feature, with the versions that added them.
const ADDED_MACROS: [(&str, LanguageVersion); 8] = [
    ("__HAVE_BFLOAT__", LanguageVersion::BFLOAT),
    ("__HAVE_TENSOR__", LanguageVersion::METAL_4_0),
    ("__HAVE_EXECUTION_UNIT__", LanguageVersion::METAL_4_0),
    ("__HAVE_INT4B_FORMAT_TYPE__", LanguageVersion::METAL_4_0),
    ("__HAVE_INT2B_FORMAT_TYPE__", LanguageVersion::METAL_4_1),
    ("__HAVE_METAL_FP4_E2M1_FORMAT_TYPE__", LanguageVersion::METAL_4_1),
    ("__HAVE_METAL_FP8_FORMAT_TYPE__", LanguageVersion::METAL_4_1),
    ("__HAVE_TENSOR_MULTIPLANE__", LanguageVersion::METAL_4_1),
];

/// The macros that tell a source of its options.
fn predefined(options: &Options) -> impl Iterator<Item = (&'static str, u16)> {
    let is_fast = options.math == MathMode::Fast;
    let switches = [
        ("__FAST_MATH__", is_fast),
        ("__METAL_MATH_FP32_FUNCTIONS_FAST__", options.math_functions == MathFloatingPointFunctions::Fast),
    ];
    let numbers = [("__METAL_VERSION__", options.language_version.number()), ("__FINITE_MATH_ONLY__", is_fast.into())];
    let added = ADDED_MACROS.into_iter().map(|(name, version)| (name, options.language_version >= version));
    switches.into_iter().chain(added).filter(|&(_, is_on)| is_on).map(|(name, _)| (name, 1)).chain(numbers)
}

/// Compiles rewritten sources against the standard library.
pub struct Compiler<'a> {
    toolchain: &'a Toolchain,
    variant: Variant,
    scratch: TempDir,
}

impl<'a> Compiler<'a> {
    pub fn new(toolchain: &'a Toolchain, variant: Variant) -> Result<Self, Error> {
        Ok(Self { toolchain, variant, scratch: scratch()? })
    }

    /// Gives clang's messages and, unless they hold errors, the path of the bitcode. It lasts as long as the compiler.
    pub fn compile(&self, text: &str) -> Result<(Option<PathBuf>, String), Error> {
        let library = self.scratch.path().join(PRELUDE);
        // A repair adds no call, so the first text decides for all.
        if !library.exists() {
            write(library, prelude::for_source(self.toolchain, self.variant, text)?)?;
        }
        write(self.scratch.path().join(REWRITTEN), text)?;
        let mut command = command(
            self.toolchain,
            self.variant.functions,
            &[ARITHMETIC, NO_ASSUMPTIONS, MARK_UNSET, DIALECT, WARNINGS, GENERATE],
        );
        command.args((self.variant.version < LanguageVersion::METAL_4_0).then_some(CXX14_WARNINGS));
        command.current_dir(&self.scratch).args(["-include-pch", PRELUDE, REWRITTEN, "-o", BITCODE]);
        let Ran { succeeded, messages, .. } = limits::run(&mut command, COMPILING)?;
        Ok((succeeded.then(|| self.scratch.path().join(BITCODE)), messages))
    }
}

/// Compiles the standard library.
pub fn precompile(
    toolchain: &Toolchain,
    Variant { functions, version, has_apple10_layout }: Variant,
    is_abridged: bool,
) -> Result<Vec<u8>, Error> {
    let scratch = scratch()?;
    headers::unpack(scratch.path(), "")?;
    let mut command = command(toolchain, functions, &[ARITHMETIC, NO_ASSUMPTIONS, MARK_UNSET, DIALECT, PRECOMPILE]);
    let spaces = [("DEVICE", DEVICE), ("THREADGROUP", THREADGROUP), ("CONSTANT", CONSTANT)];
    command.args(spaces.map(|(name, number)| format!("-D__ASSAY_{name}_SPACE__={number}")));
    command.arg(format!("-D__ASSAY_LANGUAGE__={}", version.number()));
    command.arg(format!("-D__ASSAY_APPLE10__={}", u8::from(has_apple10_layout)));
    command.args(is_abridged.then_some("-D__ASSAY_ABRIDGED__"));
    let Ran { succeeded, output, messages } =
        limits::run(command.current_dir(&scratch).args([headers::ROOT, "-o", "-"]), COMPILING)?;
    succeeded
        .then_some(output)
        .ok_or_else(|| Error::Internal(format!("the standard library does not compile:\n{messages}")))
}

/// Turns bitcode for any target into assembly for ours, or says why it cannot be read.
///
/// Damaged bitcode can crash LLVM's reader, or make it ask for all memory. Here that ends only clang.
pub fn disassemble(bitcode: &[u8]) -> Result<Result<String, String>, Error> {
    let (scratch, mut command) = (scratch()?, Command::new(Toolchain::find()?.clang));
    write(scratch.path().join(BITCODE), bitcode)?;
    command.stdin(Stdio::null()).current_dir(&scratch).args(DISASSEMBLE.split(' ')).arg(BITCODE);
    match limits::run(&mut command, DISASSEMBLING) {
        Ok(Ran { succeeded: true, output, .. }) => Ok(Ok(String::from_utf8_lossy(&output).into_owned())),
        Ok(Ran { messages, .. }) => {
            Ok(Err(messages.lines().next().unwrap_or("").rsplit("error: ").next().unwrap_or("").into()))
        }
        Err(Error::Internal(_) | Error::Limit(_)) => Ok(Err("LLVM's reader gives up on it".into())),
        Err(error) => Err(error),
    }
}
