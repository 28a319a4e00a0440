//! The time from source to result of a small kernel, in a new process.

use anyhow::{Result, ensure};

use crate::assay::Assay;
use crate::opencl::{self, OpenCl};
use crate::workload::Workload;
use crate::{Runner, child, heading, median, numbers, seconds};

/// Makes this program call [`run_in_child`].
pub const CHILD: &str = "--start";

const ROUNDS: usize = 5;
const RUNTIMES: [&str; 2] = ["PoCL", "assay"];

pub fn report() -> Result<()> {
    // By state of the caches, and by runtime.
    let mut times = [const { [const { Vec::new() }; 2] }; 2];
    for _ in 0..ROUNDS {
        let cache = tempfile::tempdir()?;
        for (is_warm, which) in [(false, 0), (false, 1), (true, 0), (true, 1)] {
            let mut command = child(&[CHILD, RUNTIMES[which]])?;
            command.envs(["ASSAY_CACHE_DIR", "POCL_CACHE_DIR"].map(|name| (name, cache.path().join(name))));
            times[usize::from(is_warm)][which].push(seconds(|| {
                let [faults_of_children] = numbers(command.env_remove("ASSAY_COMPILE"))?;
                ensure!(!is_warm || which == 0 || faults_of_children == 0.0, "a warm run started another program");
                Ok(())
            })?);
        }
    }
    heading("Caches | PoCL, ms | assay, ms | PoCL / assay");
    for (name, times) in ["Cold", "Warm"].into_iter().zip(times) {
        let [pocl, assay] = times.map(|times| median(times) * 1e3);
        println!("| {name} | {pocl:.0} | {assay:.0} | {:.2} |", pocl / assay);
    }
    Ok(())
}

/// Prints how many page faults its own children have had, which is 0 only if it had none.
pub fn run_in_child(runtime: &str) -> Result<()> {
    let workload = &Workload::new("negate", 64, 1);
    let runner: &dyn Runner = match runtime {
        "assay" => &Assay::new(workload, "default", 1)?,
        _ => &OpenCl::new(workload, &opencl::device(opencl::POCL)?)?,
    };
    runner.run()?;
    ensure!(runner.contents()?[1].iter().zip(&workload.buffers[0]).all(|(out, bits)| *out == bits ^ 1 << 31));
    // SAFETY: all zeros is a valid `rusage`, which the call only fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    println!("{}", usage.ru_minflt);
    Ok(())
}
