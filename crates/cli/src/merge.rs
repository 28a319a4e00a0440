//! `assay merge`.

use std::collections::BTreeSet;
use std::fs;

use assay_report::decode;
use assay_report::json::Merged;

use crate::args::Merge;
use crate::failure::Failure;
use crate::output::Output;

pub fn run(arguments: &Merge) -> Result<u8, Failure> {
    let output = Output::new(&arguments.output, arguments.coverage.as_deref())?;
    let (mut merged, mut seen) = (Merged::default(), BTreeSet::new());
    let own = arguments.output.report.as_ref().and_then(|file| file.canonicalize().ok());
    for path in &arguments.reports {
        let name = path.display().to_string();
        let unreadable = |why: String| Failure::usage(format!("cannot read {name}: {why}"));
        let real = path.canonicalize().map_err(|error| unreadable(error.to_string()))?;
        if own.as_ref() == Some(&real) {
            return Err(Failure::usage(format!("{name} is both a part and the `--report`; give that its own file")));
        } else if seen.insert(real) {
            let text = decode(&fs::read(path).map_err(|error| unreadable(error.to_string()))?);
            merged.add(&name, text.leak()).map_err(unreadable)?;
        }
    }
    let failure = merged.report.failure.take();
    output.finish(&merged.report, failure.map_or(Ok(()), |failure| Err(failure.into())))
}
