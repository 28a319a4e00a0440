//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, ValueEnum};
use metal_assay::Options;

use crate::failure::Failure;

const EXIT_STATUS: &str = "\
Exit status:
  0  no errors
  1  at least one finding is an error
  2  the call, the job file or the installation is wrong
  3  assay cannot do this yet";

/// What `--help` ends with.
fn examples(lines: &[&str]) -> String {
    format!("Examples:\n  assay {}\n\n{EXIT_STATUS}", lines.join("\n  assay "))
}

/// Runs Apple Metal compute code without a Mac, and explains its silent failures.
#[derive(Parser)]
#[command(name = "assay", version, args_override_self = true, after_help = examples(&[
    "check shaders/*.metal",
    "run job.toml",
    "exec -- python train.py",
    "cc -fobjc-arc main.m -framework Metal -o main",
    "explain data-race",
]))]
pub enum Command {
    /// Run a job file with checks on
    #[command(after_help = examples(&[
        "run job.toml --device a14 --save out",
        "run job.toml --checks all --trace-thread 5",
        "run job.toml --trace-element y[60]",
        "run job.toml --profile --coverage lcov.info",
        "run job.toml --format sarif --report assay.sarif",
    ]))]
    Run(Run),
    /// Compile every kernel and check it against the device, without running
    #[command(after_help = examples(&[
        "check shaders/*.metal -I include -D TILE=8",
        "check gemm.metal --device all --registers",
    ]))]
    Check(Check),
    /// Run a program with assay in the place of Metal, and report what it and its child processes find
    #[command(after_help = examples(&[
        "exec -- pytest tests",
        "exec --capture bug -- ./main",
        "exec --as-mac -- make test",
        "exec --suppress known.toml -- cargo test",
    ]) + "\nThe program's own status is passed on if it is not 0.")]
    Exec(Exec),
    /// Step through the kernels of a job, or through one dispatch of a program, forward and back
    #[command(after_help = examples(&[
        "debug job.toml",
        "debug --kernel attention --dispatch 3 -- python train.py",
        "debug --dap",
    ]))]
    Debug(Debug),
    /// Make one verdict of the JSON reports of a suite that ran in parts
    #[command(after_help = examples(&["merge part-*.json", "merge part-*.json --format sarif --report assay.sarif"]))]
    Merge(Merge),
    /// Write a job as an Objective-C program, which makes its calls and checks its expectations on a Mac
    #[command(after_help = examples(&["export job.toml --output job.m"]))]
    Export {
        /// A job or a capture
        #[arg(value_name = "JOB.toml")]
        job: PathBuf,
        /// Write it to this file, and not to standard output
        #[arg(long, short, value_name = "FILE.m")]
        output: Option<PathBuf>,
    },
    /// Compare what a Mac gave for the folder of `make mac-check` with what assay gives
    Compare {
        /// The file that the folder's script wrote, in that folder
        #[arg(value_name = "RESULTS")]
        results: PathBuf,
    },
    /// Show the GPUs that can be modelled, with their families, features and limits
    Devices(crate::devices::Devices),
    /// Say what a kind of finding means, what a real GPU does then, and the usual fixes
    Explain {
        /// As a report spells it, such as out-of-bounds; leave it out to list them all
        kind: Option<String>,
    },
    /// Show what is installed, what is missing, and how to install it
    Doctor,
    /// Run clang with assay's Metal and Foundation; usable as CC, CXX and OBJC
    Cc(Passed),
    /// Stand in for `xcrun metal` and `xcrun metallib`
    Xcrun(Passed),
    /// Print the directory of the headers, the libraries, the tools and toolchain.cmake
    Sdk {
        /// Print the path of libassay.so, the library of the C API and the Swift package, instead
        #[arg(long)]
        c_library: bool,
    },
    /// Print a script with which a shell completes assay's commands and options
    #[command(after_help = "Example:\n  assay completions bash > ~/.local/share/bash-completion/completions/assay")]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Tool(Passed),
}

impl Command {
    pub fn completions(shell: clap_complete::Shell) -> String {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "assay", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }

    /// Exits if the arguments are wrong. An empty variable counts as unset, as it does in the library.
    pub fn from_arguments(arguments: Vec<OsString>) -> Self {
        let unless_empty = |argument: Arg| match argument.get_env().and_then(std::env::var_os) {
            Some(value) if value.is_empty() => argument.env(None),
            _ => argument,
        };
        let matches =
            Self::command().mut_subcommands(|command| command.mut_args(unless_empty)).get_matches_from(arguments);
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// Arguments for another tool.
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Passed {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct Run {
    /// Buffers and host calls, in TOML
    #[arg(value_name = "JOB.toml")]
    pub job: PathBuf,
    /// Write each buffer and texture as DIR/NAME.npy, and each texture as DIR/NAME.png, at the end, also after findings
    #[arg(long, env = "ASSAY_SAVE", value_name = "DIR")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub options: RunOptions,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Args)]
pub struct Exec {
    /// The program and its arguments, such as: -- python train.py
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    /// Have the build and the program take the paths that they take on a Mac
    #[arg(long, env = "ASSAY_AS_MAC", value_parser = clap::builder::FalseyValueParser::new())]
    pub as_mac: bool,
    /// Let a fault set the status and the error of its command buffer, in a program that links libMetal
    #[arg(long, env = "ASSAY_HALT", value_parser = clap::builder::FalseyValueParser::new())]
    pub halt: bool,
    /// Write the first command buffer with an error, or else what --dispatch picks, to this folder as a job for `assay run`
    #[arg(long, env = "ASSAY_CAPTURE", value_name = "DIR")]
    pub capture: Option<PathBuf>,
    #[command(flatten)]
    pub options: RunOptions,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Args)]
pub struct Debug {
    /// A job or a capture
    #[arg(value_name = "JOB.toml", required_unless_present_any = ["command", "dap"], conflicts_with = "command")]
    pub job: Option<PathBuf>,
    /// A program and its arguments. Without --kernel and --dispatch, its first command buffer with an error is debugged
    #[arg(value_name = "PROGRAM", last = true)]
    pub command: Vec<OsString>,
    /// Serve an editor, with the Debug Adapter Protocol on standard input and output
    #[arg(long, conflicts_with_all = ["job", "command"])]
    pub dap: bool,
    /// Have the build and the program take the paths that they take on a Mac
    #[arg(long, env = "ASSAY_AS_MAC", value_parser = clap::builder::FalseyValueParser::new())]
    pub as_mac: bool,
    /// Debug only this dispatch, counted from 1 among those of --kernel
    #[arg(long, env = "ASSAY_DISPATCH", value_name = "N", allow_negative_numbers = true)]
    pub dispatch: Option<String>,
    #[command(flatten)]
    pub device: DeviceOptions,
}

#[derive(Args)]
pub struct Merge {
    /// What `--report` or `--format json` has written
    #[arg(value_name = "REPORT.json", required = true)]
    pub reports: Vec<PathBuf>,
    /// Write their coverage to this file, as LCOV
    #[arg(long, value_name = "FILE")]
    pub coverage: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Args)]
pub struct Check {
    /// Sources, binary libraries and Xcode projects; a function that a source only declares is looked for in the other sources
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Search this directory for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// Define a macro; its value is 1 unless given
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// The version of the language [default: metal4.0 on m5 and a19, otherwise metal3.2]
    #[arg(long, value_name = "VERSION")]
    pub std: Option<metal_assay::LanguageVersion>,
    /// Set a function constant, by name or index; one left unset counts as unknown
    #[arg(long = "constant", value_name = "NAME=VALUE")]
    pub constants: Vec<String>,
    /// Show each kernel's estimated register use: its peak, what is live there, and what a barrier keeps alive
    #[arg(long)]
    pub registers: bool,
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub output: OutputOptions,
}

/// The options of a command that runs kernels.
#[derive(Args)]
pub struct RunOptions {
    /// Print the lines, variables, loads and stores of the thread at this position in the grid
    #[arg(long, env = "ASSAY_TRACE_THREAD", value_name = "X[,Y[,Z]]", allow_hyphen_values = true)]
    trace_thread: Option<String>,
    /// Print where the last value of this element of a buffer came from
    #[arg(long, env = "ASSAY_TRACE_ELEMENT", value_name = "NAME[INDEX]")]
    trace_element: Option<String>,
    /// Keep only these lines in a trace, as in 7,20-25
    #[arg(long, env = "ASSAY_TRACE_LINES", value_name = "LINES")]
    trace_lines: Option<String>,
    /// Keep only these variables and arrays in a trace, as in sum,y
    #[arg(long, env = "ASSAY_TRACE_VARIABLES", value_name = "NAMES")]
    trace_variables: Option<String>,
    /// Keep only these passes of the loop on this line in a thread's trace, as in 34:1-2
    #[arg(long, env = "ASSAY_TRACE_PASSES", value_name = "LINE:PASSES")]
    trace_passes: Option<String>,
    /// Trace or capture only this dispatch, counted from 1 among those of --kernel
    #[arg(long, env = "ASSAY_DISPATCH", value_name = "N", allow_negative_numbers = true)]
    dispatch: Option<String>,
    /// Write how many threads ran each line and took each branch to this file, as LCOV
    #[arg(long, env = "ASSAY_COVERAGE", value_name = "FILE")]
    pub coverage: Option<PathBuf>,
    /// Count each line's bytes, memory lines, bank conflicts, idle lanes, barriers and atomics
    #[arg(long, env = "ASSAY_PROFILE", value_parser = clap::builder::FalseyValueParser::new())]
    profile: bool,
    #[command(flatten)]
    device: DeviceOptions,
}

impl RunOptions {
    /// The name and the value of each, with those that the report's format needs.
    pub fn given(&self, output: &OutputOptions) -> impl Iterator<Item = (&str, &str)> {
        let texts = [
            ("trace-thread", &self.trace_thread),
            ("trace-element", &self.trace_element),
            ("trace-lines", &self.trace_lines),
            ("trace-variables", &self.trace_variables),
            ("trace-passes", &self.trace_passes),
            ("dispatch", &self.dispatch),
        ];
        let flags = [
            ("coverage", self.coverage.is_some()),
            ("profile", self.profile),
            ("pictures", output.format() == Format::Html),
        ];
        let texts = texts.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        self.device.given().chain(texts).chain(flags.into_iter().filter(|flag| flag.1).map(|(name, _)| (name, "1")))
    }
}

/// Overrides `options` with those that were given.
pub fn apply<'a>(
    mut options: Options,
    mut given: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<Options, Failure> {
    given.try_for_each(|(name, value)| options.set(name, value))?;
    Ok(options)
}

/// Kept as text: the library parses these, so that they mean the same in every host.
#[derive(Args)]
pub struct DeviceOptions {
    /// The GPU to model: a11 to a19, m1 to m5, paravirtual or mac2; `check` also takes all [default: m1]
    #[arg(long, env = "ASSAY_DEVICE", value_name = "NAME")]
    device: Option<String>,
    /// Where kernels run: cpu or cuda [default: cpu]
    #[arg(long, env = "ASSAY_ENGINE", value_name = "NAME")]
    engine: Option<String>,
    /// default, all, bounds, none, or a comma-separated list of kinds
    #[arg(long, env = "ASSAY_CHECKS", value_name = "SET")]
    checks: Option<String>,
    /// CPU threads [default: all]
    #[arg(long, env = "ASSAY_THREADS", value_name = "N", allow_negative_numbers = true)]
    threads: Option<String>,
    /// Picks the order of threadgroups and SIMD-groups, and random fills [default: 0]
    #[arg(long, env = "ASSAY_SEED", value_name = "N", allow_negative_numbers = true)]
    seed: Option<String>,
    /// Check only these kernels; it is an error if none matches
    #[arg(long, env = "ASSAY_KERNEL", value_name = "GLOB")]
    kernel: Option<String>,
    /// Report a hang once a threadgroup has taken this much CPU time; 0 for no limit [default: 30]
    #[arg(long, env = "ASSAY_TIMEOUT", value_name = "SECONDS", allow_negative_numbers = true)]
    timeout: Option<String>,
    /// Lower every pipeline's maxTotalThreadsPerThreadgroup to this, to test that the host respects it
    #[arg(long, env = "ASSAY_PIPELINE_LIMIT", value_name = "THREADS", allow_negative_numbers = true)]
    pipeline_limit: Option<String>,
    /// Leave out the findings that this TOML file lists by kind, kernel, file and line
    #[arg(long, env = "ASSAY_SUPPRESS", value_name = "FILE")]
    suppress: Option<String>,
}

impl DeviceOptions {
    /// Whether `--device all` was given. That names no one device, so it is taken out.
    pub fn take_all_devices(&mut self) -> bool {
        self.device.take_if(|name| name.eq_ignore_ascii_case("all")).is_some()
    }

    /// The name and the value of each.
    pub fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            ("device", &self.device),
            ("engine", &self.engine),
            ("checks", &self.checks),
            ("threads", &self.threads),
            ("seed", &self.seed),
            ("kernel", &self.kernel),
            ("timeout", &self.timeout),
            ("pipeline-limit", &self.pipeline_limit),
            ("suppress", &self.suppress),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }
}

#[derive(Args)]
pub struct OutputOptions {
    /// The report: human goes to standard error, the others to standard output [default: human; with --report, json or by the name html]
    #[arg(long, env = "ASSAY_FORMAT", ignore_case = true)]
    format: Option<Format>,
    /// Write the report to this file, and the human one to standard error
    #[arg(long, env = "ASSAY_REPORT", value_name = "FILE")]
    pub report: Option<PathBuf>,
}

impl OutputOptions {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(match &self.report {
            Some(file) if file.extension().is_some_and(|end| end == "html") => Format::Html,
            Some(_) => Format::Json,
            None => Format::Human,
        })
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
    Github,
    Html,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_of_the_help_are_valid_calls() {
        let root = Command::command();
        let helps = root.get_subcommands().chain([&root]).filter_map(clap::Command::get_after_help);
        let helps = helps.map(ToString::to_string).collect::<Vec<_>>().join("\n");
        let examples = Vec::from_iter(helps.lines().filter(|line| line.starts_with("  assay ")));
        assert!(examples.len() > 10);
        for example in examples {
            let words = example.split_whitespace().take_while(|&word| word != ">");
            assert!(Command::try_parse_from(words).is_ok(), "{example}");
        }
    }
}
