//! `assay compare`: what the programs of `make mac-check` printed on a Mac, beside what assay gives for their jobs.
//!
//! The file has a line `== NAME` before the output of each program, whose job is `NAME/job.toml` beside the file.

use std::collections::BTreeMap;
use std::path::Path;

use assay_report::{counted, printable, read_text};
use metal_assay::{GpuFamily, Profile};

use crate::failure::Failure;
use crate::job;
use crate::output::to_stdout;

/// The first words of the lines that are compared. The others are the system's messages.
const FACTS: [&str; 6] = ["threadgroup memory", "functions", "threads of ", "expectation of ", "values of ", "failure"];

pub fn run(results: &Path) -> Result<u8, Failure> {
    let wrong = |why: &str| Failure::usage(format!("cannot compare {}: {why}", results.display()));
    let (text, folder) = (read_text(results).map_err(|error| wrong(&error.to_string()))?, results.with_file_name(""));
    let rows = BTreeMap::from_iter(
        text.split("\n== ").skip(1).filter_map(|row| row.split_once('\n')).map(|(name, rest)| (name.trim(), rest)),
    );
    let named = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let name = named("device: ").ok_or_else(|| wrong("no program in it has found a device"))?;
    let device =
        model_of(name).ok_or_else(|| Failure::not_yet(&format!("a model of the device `{}`", printable(name))))?;
    let jobs = walkdir::WalkDir::new(Path::new(".").join(&folder))
        .min_depth(2)
        .max_depth(2)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let jobs = Vec::from_iter(jobs.filter(|entry| entry.file_name() == "job.toml").map(walkdir::DirEntry::into_path));
    if jobs.is_empty() {
        return Err(wrong("it must lie in the folder that `make mac-check` made, whose jobs are run again here"));
    }

    to_stdout(&format!("{}, against assay's `{}`", printable(name), device.name))?;
    let families = GpuFamily::ALL
        .iter()
        .filter(|&&family| device.supports_family(family))
        .map(|&family| format!(" {}", family as u32));
    let mut differing = usize::from(!report(
        "families",
        &format!("families:{}", named("families:").unwrap_or("")),
        &format!("families:{}", String::from_iter(families)),
        &["families"],
    )?);
    for job in &jobs {
        let name = job.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let on_mac = rows.get(&*name).copied().unwrap_or("failure: it was not run");
        differing += usize::from(!report(&name, on_mac, &job::transcript(job, device)?, &FACTS)?);
    }
    to_stdout(&format!("{differing} of {} differ", counted(jobs.len() as u64 + 1, "row")))?;
    Ok((differing > 0).into())
}

/// The variants of a chip, such as `Apple M2 Max`, have one model.
fn model_of(name: &str) -> Option<&'static Profile> {
    let chip = name.strip_prefix("Apple ").and_then(|rest| rest.split(' ').next());
    chip.map_or_else(|| Profile::named("mac2"), Profile::named)
}

/// Prints a row, and gives whether both sides agree.
fn report(name: &str, on_mac: &str, in_assay: &str, keys: &[&str]) -> Result<bool, Failure> {
    let [mac, assay] = [on_mac, in_assay].map(|text| {
        let facts = text
            .lines()
            .filter(|line| keys.iter().any(|key| line.starts_with(key)))
            .filter_map(|line| line.rsplit_once(':'));
        BTreeMap::from_iter(facts.map(|(key, value)| (key, value.trim())))
    });
    // A failure explains all that is missing after it.
    let has_failed = mac.contains_key("failure") || assay.contains_key("failure");
    let mut differences = String::new();
    for key in std::collections::BTreeSet::from_iter(mac.keys().chain(assay.keys())) {
        let [one, other] = [&mac, &assay].map(|facts| facts.get(key).copied().unwrap_or("none"));
        if (!has_failed || *key == "failure") && !agree(one, other) {
            differences += &format!(
                "\n  {}\n    on the Mac: {}\n    in assay:   {}",
                printable(key),
                printable(one),
                printable(other)
            );
        }
    }
    let remarks = on_mac
        .lines()
        .filter(|line| line.contains("error") || line.starts_with("  "))
        .take(3)
        .filter(|_| !differences.is_empty());
    let remarks = String::from_iter(remarks.map(|line| format!("\n  the Mac says: {}", printable(line.trim()))));
    let verdict = if differences.is_empty() { "agrees " } else { "DIFFERS" };
    to_stdout(&format!("{verdict} {}{differences}{remarks}", printable(name))).map(|()| differences.is_empty())
}

/// Word by word, and numbers by their values, as C and Rust spell them in their own ways.
fn agree(one: &str, other: &str) -> bool {
    let value = |word: &str| {
        word.parse::<f64>()
            .map(|number| if number.is_nan() { 0 } else { !number.to_bits() })
            .map_err(|_| word.to_owned())
    };
    one.split_whitespace().map(value).eq(other.split_whitespace().map(value))
}
