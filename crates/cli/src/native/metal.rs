//! Stands in for Apple's `metal` and `metallib`. A "compiled" library is an archive of its sources.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use metal_assay::{CompileOptions, Device, Error, Report, Source, SourceArchive};

use super::note_build;
use crate::failure::{Failure, unless_findings};
use crate::output;

/// The flags whose value is the next argument.
const WITH_VALUE: [&str; 13] =
    ["-o", "-I", "-D", "-U", "-x", "-MF", "-MT", "-MQ", "-target", "-arch", "-isysroot", "-isystem", "-include"];
/// How the flags begin that would change the library in a way that an archive cannot hold.
const REFUSED: [&str; 4] = ["-include", "-dynamiclib", "-install_name", "-l"];
/// Builds search this for the flags that they may use.
const HELP: &str = "assay's stand-in for Apple's metal takes: -c -o -I -D -U -std= -E -P -H -M -MM -MD -MMD -MF -MT -ffast-math \
    -fno-fast-math -fmetal-math-mode= -fmetal-math-fp32-functions= -ffp-contract= -fmetal-enable-logging";

struct Call {
    /// Each is joined to its value.
    flags: Vec<String>,
    inputs: Vec<PathBuf>,
}

pub(super) fn run(arguments: impl Iterator<Item = String>) -> Result<u8, Failure> {
    note_build();
    let (flags, inputs): (Vec<_>, Vec<_>) =
        joined(arguments)?.into_iter().partition(|word| word.starts_with('-') && word != "-");
    let call = Call { flags, inputs: inputs.into_iter().map(PathBuf::from).collect() };
    let answer = |text| output::to_stdout(text).map(|()| 0);
    match () {
        () if call.has(&["--help", "-help"]) => answer(HELP),
        () if call.inputs.is_empty() && call.has(&["--version", "-v"]) => {
            answer("assay's stand-in for Apple metal version 32023")
        }
        () if call.inputs.is_empty() => Err(Failure::usage("`xcrun metal` and `xcrun metallib` need input files")),
        () if call.has(&["-E"]) && !call.has(&["-M", "-MM"]) => call.expand(),
        () => call.archive(),
    }
}

impl Call {
    fn has(&self, flags: &[&str]) -> bool {
        self.flags.iter().any(|flag| flags.contains(&&**flag))
    }

    fn value(&self, flag: &str) -> Option<&Path> {
        self.flags.iter().rev().find_map(|given| given.strip_prefix(flag)).map(Path::new)
    }

    fn expand(&self) -> Result<u8, Failure> {
        let (options, mut text) = (options_of(self.flags.clone())?, String::new());
        for input in &self.inputs {
            let source = match piped(input)? {
                Some(bytes) => Source::Text { name: "<stdin>".into(), text: assay_report::decode(&bytes) },
                None => Source::File(input.clone()),
            };
            let expanded = match options.expand(&source) {
                Err(Error::Findings(findings)) => {
                    let mut report = Report::default();
                    findings.into_iter().for_each(|finding| report.add(finding));
                    output::to_stderr(&report.to_human(true));
                    return Ok(1);
                }
                other => other?,
            };
            for (depth, header) in expanded.headers().iter().filter(|_| self.has(&["-H"])) {
                output::to_stderr(&format!("{} {header}\n", ".".repeat(*depth)));
            }
            text += &if self.has(&["-P"]) { expanded.plain_text() + "\n" } else { expanded.text().into() };
        }
        write(self.value("-o").unwrap_or("-".as_ref()), text.as_bytes()).map(|()| 0)
    }

    fn archive(&self) -> Result<u8, Failure> {
        let (options, output) = (options_of(self.flags.clone())?, self.value("-o"));
        let mut whole = SourceArchive::default();
        for input in &self.inputs {
            let Some(part) = read(input, &options)? else { return Ok(1) };
            let own = Path::new(input.file_name().unwrap_or_default()).with_extension("air");
            if self.has(&["-M", "-MM"]) {
                write(self.value("-MF").or(output).unwrap_or("-".as_ref()), self.rule(&own, &part).as_bytes())?;
            } else if self.has(&["-c"]) && output.is_none() {
                // As with clang, each input then gets an output of its own.
                self.deliver(&own, &part)?;
            } else {
                whole.append(part);
            }
        }
        if !self.has(&["-M", "-MM"]) && (output.is_some() || !self.has(&["-c"])) {
            self.deliver(output.unwrap_or("default.metallib".as_ref()), &whole)?;
        }
        Ok(0)
    }

    fn deliver(&self, path: &Path, archive: &SourceArchive) -> Result<(), Failure> {
        if self.has(&["-MD", "-MMD"]) {
            write(self.value("-MF").unwrap_or(&path.with_extension("d")), self.rule(path, archive).as_bytes())?;
        }
        write(path, &archive.to_bytes()?)
    }

    /// The rule for make by which a changed header has the library built again.
    fn rule(&self, target: &Path, archive: &SourceArchive) -> String {
        let word = |path: &Path| path.display().to_string().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
        let given = self.value("-MT").map(|target| target.display().to_string());
        let target = given.unwrap_or_else(|| word(self.value("-MQ").unwrap_or(target)));
        let files = Vec::from_iter(archive.files().map(word));
        let phony = String::from_iter(files.iter().filter(|_| self.has(&["-MP"])).map(|file| format!("{file}:\n")));
        format!("{target}: {}\n{phony}", files.join(" "))
    }
}

/// Each flag with its value as one word.
fn joined(mut words: impl Iterator<Item = String>) -> Result<Vec<String>, Failure> {
    let mut all = Vec::new();
    while let Some(mut word) = words.next() {
        if WITH_VALUE.contains(&&*word) {
            word += &words.next().ok_or_else(|| Failure::usage(format!("`{word}` needs a value")))?;
        }
        all.push(word);
    }
    Ok(all)
}

/// What the flags of `metal` ask for.
pub(super) fn options_of(flags: Vec<String>) -> Result<CompileOptions, Failure> {
    let flags = Vec::from_iter(joined(flags.into_iter())?.iter().map(|flag| flag.replacen("-isystem", "-I", 1)));
    if let Some(flag) = flags.iter().find(|flag| REFUSED.iter().any(|start| flag.starts_with(start))) {
        return Err(Failure::not_yet(&format!("`xcrun metal {flag}`")));
    }
    Ok(CompileOptions::of_flags(flags.iter().map(String::as_str))?)
}

/// The bytes of standard input, if that is what `input` names.
fn piped(input: &Path) -> Result<Option<Vec<u8>>, Failure> {
    let mut bytes = Vec::new();
    let read = (input == Path::new("-")).then(|| std::io::stdin().read_to_end(&mut bytes)).transpose();
    Ok(read.map_err(|error| Failure::usage(format!("cannot read standard input: {error}")))?.map(|_| bytes))
}

/// `None` if a source has errors, which are printed.
fn read(input: &Path, options: &CompileOptions) -> Result<Option<SourceArchive>, Failure> {
    let unreadable = |error| Failure::usage(format!("cannot read {}: {error}", input.display()));
    let piped = piped(input)?;
    let is_piped = piped.is_some();
    let bytes = piped.map_or_else(|| fs::read(input).map_err(unreadable), Ok)?;
    let is_built = input.extension().is_some_and(|extension| extension == "air" || extension == "metallib");
    if is_built || bytes.starts_with(b"MTLB") {
        return Ok(Some(SourceArchive::from_bytes(&bytes)?));
    }
    let archive = if is_piped {
        SourceArchive::of_text(&assay_report::decode(&bytes), options)
    } else {
        SourceArchive::of_file(input, options)?
    };
    let device = Device::system_default()?;
    if unless_findings(device.make_library_with_data(&archive.to_bytes()?).and_then(|library| library.precompile()))?
        .is_none()
    {
        output::to_stderr(&device.report().to_human(true));
        return Ok(None);
    }
    Ok(Some(archive))
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    if path == Path::new("-") {
        let written = std::io::Write::write_all(&mut std::io::stdout(), bytes);
        return written.map_err(|error| Failure::usage(format!("cannot write to standard output: {error}")));
    }
    output::write_file(path, |file| file.write_all(bytes))
}
