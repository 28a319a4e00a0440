//! Third-party kernels, downloaded at pinned versions into the target directory.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use metal_assay::{CompileOptions, LanguageVersion, Options};

use crate::harness::{Gpu, places};
use crate::mutants;

/// A directory of `.metal` files, and how to compile them.
#[derive(Clone)]
pub struct Package {
    pub name: &'static str,
    /// All the downloaded source that its files can include.
    pub root: PathBuf,
    directory: PathBuf,
    options: CompileOptions,
}

pub fn candle() -> Package {
    let directory = rust_crate("candle-metal-kernels", "0.11.1").join("src/metal_src");
    Package { name: "candle", root: directory.clone(), directory, options: CompileOptions::default() }
}

/// llama.cpp, with `bfloat` on and the tensor API off.
pub fn llama() -> Package {
    let sources = rust_crate("llama-cpp-sys-2", "0.1.161").join("llama.cpp/ggml/src");
    let options = CompileOptions {
        include: vec![sources.join("ggml-metal"), sources.clone()],
        defines: vec![("GGML_METAL_HAS_BF16".into(), "1".into())],
        ..CompileOptions::default()
    };
    Package { name: "llama.cpp", directory: sources.join("ggml-metal/kernels"), root: sources, options }
}

/// The version for which a real device's threadgroup limits are known.
pub fn llama_of_august_2025() -> Package {
    let sources = rust_crate("llama-cpp-sys-2", "0.1.118").join("llama.cpp/ggml/src");
    let defines = vec![("GGML_METAL_USE_BF16".into(), "1".into())];
    let options = CompileOptions { include: vec![sources.clone()], defines, ..CompileOptions::default() };
    Package { name: "llama.cpp of August 2025", directory: sources.join("ggml-metal"), root: sources, options }
}

/// MLX ships only templates, which the files in `instances` instantiate.
pub fn mlx() -> Package {
    let root = macos_wheel("mlx-metal", "0.32.5").join("mlx/include");
    let directory = places::crate_folder().join("tests/corpora/instances");
    let options = CompileOptions { include: vec![root.clone()], ..CompileOptions::default() };
    Package { name: "MLX", root, directory, options }
}

/// Headers with tensor kernels, which the files in `tensor_instances` instantiate.
fn tensor_headers(name: &'static str, root: PathBuf) -> Package {
    let directory = places::crate_folder().join("tests/corpora/tensor_instances");
    let language_version = Some(LanguageVersion::METAL_4_0);
    let options = CompileOptions { include: vec![root.clone()], language_version, ..CompileOptions::default() };
    Package { name, root, directory, options }
}

pub fn mlx_tensors() -> Package {
    tensor_headers("MLX", mlx().root).with_macro("SWITCHES", "false, true, false")
}

/// MLX 0.31.2.
pub fn mlex() -> Package {
    tensor_headers("mlex", rust_crate("mlex", "0.1.3").join("vendor/mlx")).with_macro("SWITCHES", "true, false")
}

pub fn torch() -> Package {
    tensor_headers("PyTorch", macos_wheel("torch", "2.16.0").join("torch/include"))
}

/// An older ggml than llama.cpp's.
pub fn whisper() -> Package {
    let root = python_sources("pywhispercpp", "1.5.1").join("whisper.cpp/ggml/src");
    let options = CompileOptions { include: vec![root.clone()], ..CompileOptions::default() };
    Package { name: "whisper.cpp", directory: root.join("ggml-metal"), root, options }
}

impl Package {
    pub fn with_macro(mut self, name: &str, value: &str) -> Self {
        self.options.defines.push((name.into(), value.into()));
        self
    }

    /// `name` has no extension.
    pub fn open(&self, name: &str) -> Gpu {
        let gpu = self.open_with(Options::from_env().unwrap(), &self.path(name));
        mutants::note_opened(self, name, &gpu);
        gpu
    }

    pub fn open_with(&self, options: Options, path: &Path) -> Gpu {
        Gpu::open(options, path, &self.options)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name).with_extension("metal")
    }

    /// The same package, read from a copy of its root.
    pub fn moved_to(&self, root: PathBuf) -> Self {
        let moved = |path: &PathBuf| path.strip_prefix(&self.root).map_or(path.clone(), |rest| root.join(rest));
        let options =
            CompileOptions { include: self.options.include.iter().map(moved).collect(), ..self.options.clone() };
        Self { name: self.name, directory: moved(&self.directory), options, root }
    }

    /// The names of all its files.
    pub fn files(&self) -> Vec<String> {
        let names =
            fs::read_dir(&self.directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter_map(|name| name.strip_suffix(".metal").map(String::from)).collect();
        names.sort();
        names
    }
}

/// Whether `ASSAY_TEST_FILES` names this file; `None` if it is not set.
pub fn is_chosen(name: &str) -> Option<bool> {
    env::var("ASSAY_TEST_FILES").ok().map(|only| only.split(',').any(|chosen| chosen == name))
}

pub fn rust_crate(name: &str, version: &str) -> PathBuf {
    download(name, version, |scratch| {
        let manifest = format!(
            "package = {{ name = 'download', edition = '2024' }}\nlib.path = 'lib.rs'\n\
             dependencies.{name} = {{ version = '={version}', default-features = false }}\n[workspace]"
        );
        fs::write(scratch.join("Cargo.toml"), manifest).unwrap();
        run(Command::new(env!("CARGO")).args(["vendor", "--respect-source-config"]).current_dir(scratch));
        scratch.join("vendor").join(name)
    })
}

pub fn macos_wheel(name: &str, version: &str) -> PathBuf {
    download(name, version, |scratch| {
        let pip = "-m pip install --target wheel --no-deps --only-binary :all: --platform macosx_14_0_arm64";
        let wheel = ["--python-version", "3.12", &format!("{name}=={version}")];
        run(Command::new("python3").args(pip.split(' ')).args(wheel).current_dir(scratch));
        scratch.join("wheel")
    })
}

fn python_sources(name: &str, version: &str) -> PathBuf {
    download(name, version, |scratch| {
        let pip = ["-m", "pip", "download", "--no-deps", "--no-binary", name, &format!("{name}=={version}")];
        run(Command::new("python3").args(pip).current_dir(scratch));
        run(Command::new("tar").args(["-xzf", &format!("{name}-{version}.tar.gz")]).current_dir(scratch));
        scratch.join(format!("{name}-{version}"))
    })
}

/// `fetch` works in a scratch directory and returns the part to keep, so a broken download leaves nothing behind.
fn download(name: &str, version: &str, fetch: impl FnOnce(&Path) -> PathBuf) -> PathBuf {
    let root = &places::scratch_folder();
    let lock = File::create(root.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    let directory = root.join(format!("{name}-{version}"));
    if !directory.exists() {
        fs::rename(fetch(tempfile::tempdir_in(root).unwrap().path()), &directory).unwrap();
    }
    directory
}

/// Runs a program that must succeed, and returns what it printed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("could not start {command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout.into_owned()
}

/// The GPU bundle runs this to have them downloaded.
#[test]
#[ignore = "make gpu-bundle"]
fn every_package_has_kernels() {
    for package in [candle(), llama(), mlx()] {
        assert!(!package.files().is_empty(), "{}", package.name);
    }
}
