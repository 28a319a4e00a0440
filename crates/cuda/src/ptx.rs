//! Links a kernel with the runtime, optimises it, and turns it into PTX. It needs no GPU and no CUDA toolkit.

use std::process::Command;
use std::sync::{Arc, LazyLock, Once};

use assay_cache::Key;
use assay_codegen::gpu::{Code, ENTRY, Layout, Level};
use assay_engine::BuildError;
use assay_frontend::Toolchain;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::abi;

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../runtime/", $name)))),*] };
}
const SOURCES: [(&str, &str); 13] = sources!(
    "barriers.h",
    "digests.h",
    "faults.h",
    "footprints.h",
    "gpu.h",
    "kernel.cpp",
    "lanes.h",
    "loops.h",
    "matrices.h",
    "memory.h",
    "shadow.h",
    "sweep.cpp",
    "thread.h"
);

const TRIPLE: &str = "nvptx64-nvidia-cuda";
const FEATURES: &str = "+ptx78";
/// Pointers to shared memory get 32 bits, so that the constant part of an index folds into the instruction.
const SHORT_POINTERS: &std::ffi::CStr = c"-nvptx-short-ptr";
const CLANG: &str = "-cc1 -std=c++20 -O2 -w -Wno-c++11-narrowing -fconvergent-functions -fno-finite-loops \
    -relaxed-aliasing -fcuda-short-ptr -nostdsysteminc -nobuiltininc -emit-llvm-bc -o -";
/// Address spaces are found early, so that the other passes know the size of a pointer and what it may alias.
const PASSES: &str = "always-inline,globaldce,function(sroa,early-cse,simplifycfg,infer-address-spaces),default<O2>";

/// The oldest GPUs that can do all that the runtime has a fast way for. Newer ones run their PTX too.
pub const USUAL_ARCHITECTURE: u32 = 80;

/// The PTX of a kernel that was written for this level.
pub fn kernel(code: &Code, level: Level, architecture: u32) -> Result<String, BuildError> {
    compile(&code.ir, Runtime { file: "kernel.cpp", level, layout: code.layout, architecture })
}

/// The PTX of the kernel that follows each dispatch that detects races.
pub fn sweep(architecture: u32) -> Result<String, BuildError> {
    compile("", Runtime { file: "sweep.cpp", level: Level::Detect, layout: Layout::default(), architecture })
}

/// One build of the runtime.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Runtime {
    file: &'static str,
    level: Level,
    layout: Layout,
    architecture: u32,
}

impl Runtime {
    fn key(self) -> Key {
        static COMMON: LazyLock<Key> = LazyLock::new(|| {
            // This file has the flags, the passes and what is done to their result.
            Key::of((SOURCES, include_str!("ptx.rs"), abi::header(), inkwell::support::get_llvm_version()))
        });
        Key::of((*COMMON, self))
    }

    /// From this process's memory, from the cache, or compiled now.
    fn bitcode(self) -> Result<Arc<[u8]>, BuildError> {
        static LOADED: LazyLock<Mutex<FxHashMap<Runtime, Arc<[u8]>>>> = LazyLock::new(Mutex::default);
        let mut loaded = LOADED.lock();
        if let Some(bitcode) = loaded.get(&self) {
            return Ok(bitcode.clone());
        }
        let bitcode = match self.key().load() {
            Some(((), bitcode)) => bitcode,
            None => self.run_clang().inspect(|bitcode| self.key().store(&(), bitcode))?,
        };
        Ok(loaded.entry(self).or_insert(bitcode.into()).clone())
    }

    fn run_clang(self) -> Result<Vec<u8>, BuildError> {
        let failure =
            |error: std::io::Error| BuildError::Machine(format!("the GPU's runtime cannot be built: {error}"));
        let toolchain = Toolchain::probe().map_err(|error| BuildError::Machine(error.to_string()))?;
        let scratch = tempfile::TempDir::with_prefix("assay-").map_err(failure)?;
        SOURCES.iter().try_for_each(|(name, text)| std::fs::write(scratch.path().join(name), text)).map_err(failure)?;
        std::fs::write(scratch.path().join("abi.h"), abi::header()).map_err(failure)?;
        let own = [
            ("LEVEL", self.level as usize),
            ("ARCHITECTURE", self.architecture as usize),
            ("USES_TENSOR_CORES", self.layout.uses_tensor_cores.into()),
            ("SWIZZLES", self.layout.swizzles.into()),
        ];
        let output = Command::new(toolchain.clang)
            .current_dir(&scratch)
            .args(CLANG.split_whitespace())
            .args(["-triple", TRIPLE, "-target-feature", FEATURES, "-target-cpu", &format!("sm_{}", self.architecture)])
            .args(["-mllvm", &SHORT_POINTERS.to_string_lossy(), self.file])
            .args(own.map(|(name, value)| format!("-D{name}={value}")))
            .output()
            .map_err(failure)?;
        let messages = || format!("the GPU's runtime does not compile:\n{}", String::from_utf8_lossy(&output.stderr));
        if output.status.success() { Ok(output.stdout) } else { Err(BuildError::Internal(messages())) }
    }
}

fn compile(ir: &str, runtime: Runtime) -> Result<String, BuildError> {
    let key = Key::of((ir, runtime.key()));
    let ptx = match key.load() {
        Some(((), ptx)) => ptx,
        None => generate(ir, &runtime.bitcode()?, runtime.architecture)
            .map_err(BuildError::Internal)
            .inspect(|ptx| key.store(&(), ptx))?,
    };
    let ptx = String::from_utf8_lossy(&ptx).into_owned();
    assay_codegen::dump(&[("gpu.ll", ir.as_bytes()), ("ptx", ptx.as_bytes())]).map_err(BuildError::Internal)?;
    Ok(ptx)
}

fn generate(ir: &str, runtime: &[u8], architecture: u32) -> Result<Vec<u8>, String> {
    let (context, machine) = (Context::create(), machine(architecture)?);
    let runtime = MemoryBuffer::create_from_memory_range_copy(runtime, "runtime");
    let module = Module::parse_bitcode_from_buffer(&runtime, &context).map_err(|error| error.to_string())?;
    let kernel = assay_codegen::parse(&context, ir)?;
    kernel.set_triple(&module.get_triple());
    kernel.set_data_layout(&module.get_data_layout());
    module.link_in_module(kernel).map_err(|error| error.to_string())?;
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        if function.get_name().to_bytes() != ENTRY.as_bytes() {
            function.set_linkage(Linkage::Internal);
        }
    }
    module.run_passes(PASSES, &machine, PassBuilderOptions::create()).map_err(|error| error.to_string())?;
    let ptx = machine.write_to_memory_buffer(&module, FileType::Assembly).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(ptx.as_slice()).trim_end_matches('\0').lines().map(mended).collect::<String>().into())
}

fn mended(line: &str) -> String {
    // Told to flush subnormal floats, LLVM flushes halves too.
    if line.split_whitespace().any(|word| word.contains(".ftz") && word.contains(".f16")) {
        return line.replacen(".ftz", "", 1) + "\n";
    }
    // NVIDIA's assembler lets the 16-bit absolute value of the lowest number spill into a 17th bit.
    match line.trim().strip_prefix("abs.s16").and_then(|operands| operands.trim_end_matches(';').split_once(',')) {
        Some((to, from)) => format!("{{ .reg .b32 w; cvt.s32.s16 w, {from}; abs.s32 w, w; cvt.u16.u32 {to}, w; }}\n"),
        None => format!("{line}\n"),
    }
}

fn machine(architecture: u32) -> Result<TargetMachine, String> {
    static TARGET: Once = Once::new();
    TARGET.call_once(|| {
        Target::initialize_nvptx(&InitializationConfig::default());
        let arguments = [c"assay".as_ptr(), SHORT_POINTERS.as_ptr()];
        // SAFETY: both are terminated strings. The option is read by this target alone, which has not been used yet.
        unsafe { LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()) };
    });
    let (triple, cpu) = (TargetTriple::create(TRIPLE), format!("sm_{architecture}"));
    let target = Target::from_triple(&triple).map_err(|error| error.to_string())?;
    let level = OptimizationLevel::Default;
    let machine = target.create_target_machine(&triple, &cpu, FEATURES, level, RelocMode::Default, CodeModel::Default);
    machine.ok_or_else(|| format!("LLVM cannot generate code for {cpu}"))
}

#[cfg(test)]
mod tests {
    /// No kernel's PTX includes the sweep, so nothing else compiles it where there is no GPU.
    #[test]
    fn the_sweep_becomes_ptx() {
        let ptx = super::sweep(super::USUAL_ARCHITECTURE).unwrap();
        assert!(ptx.contains(".entry kernel(") && !ptx.contains(".extern .func"), "{ptx}");
    }
}
