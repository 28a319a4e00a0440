//! The `assay` command.

#[global_allocator]
static ALLOCATOR: metal_assay::Allocator = metal_assay::Allocator;

/// This runs before the constructors of LLVM, which allocate too.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".preinit_array")]
static BEFORE_LIBRARIES: extern "C" fn() = metal_assay::end_plainly_without_memory;

fn main() -> std::process::ExitCode {
    assay_cli::run(std::env::args_os()).into()
}
