//! Build settings: layers of definitions, each of which may refer to others and to its own earlier value.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::failure::Failure;

/// Ends a definition that leads back to itself.
const MAX_DEPTH: usize = 16;
const MAX_LENGTH: usize = 1 << 20;
/// Stands for a space that separates no words.
const SPACE: &str = "\u{1}";

#[derive(Clone, Default)]
pub struct Settings(HashMap<String, String>);

impl Settings {
    /// A key may have conditions, as in `OTHER_CFLAGS[sdk=macosx*]`.
    pub fn define(&mut self, key: &str, value: &str) {
        let mut parts = key.split(['[', ']', ',']).map(str::trim).filter(|part| !part.is_empty());
        let Some(name) = parts.next() else { return };
        let holds = |condition: &str| {
            let (subject, wanted) = condition.split_once('=').unwrap_or_default();
            let actual = self.get(match subject {
                "sdk" => "SDK_NAME",
                "arch" => "CURRENT_ARCH",
                "config" => "CONFIGURATION",
                _ => "CURRENT_VARIANT",
            });
            wanted.strip_suffix('*').map_or(actual == wanted, |start| actual.starts_with(start))
        };
        if parts.all(holds) {
            let before = self.0.remove(name).unwrap_or_default();
            let own = ["$(inherited)".to_owned(), "${inherited}".to_owned(), format!("$({name})")];
            self.0.insert(name.into(), own.iter().fold(value.to_owned(), |value, word| value.replace(word, &before)));
        }
    }

    /// Adds the `buildSettings` of a configuration. A key comes before the same with conditions.
    pub fn add(&mut self, settings: &Value) {
        let mut all = Vec::from_iter(settings.as_object().into_iter().flatten());
        all.sort_by_key(|(key, _)| key.len());
        for (key, value) in all {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            self.define(key, &Vec::from_iter(items.iter().filter_map(Value::as_str)).join(" "));
        }
    }

    /// Adds an `.xcconfig` file.
    pub fn read(&mut self, file: &Path, depth: usize) -> Result<(), Failure> {
        let bytes =
            std::fs::read(file).map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?;
        for line in assay_report::decode(&bytes).lines().filter_map(|line| line.split("//").next()).map(str::trim) {
            if let Some(rest) = line.strip_prefix("#include").filter(|_| depth < MAX_DEPTH) {
                let other = file.with_file_name("").join(rest.split('"').nth(1).unwrap_or_default());
                if other.is_file() || !rest.starts_with('?') {
                    self.read(&other, depth + 1)?;
                }
            } else if let Some((key, value)) = split_definition(line) {
                self.define(key, value.trim().trim_end_matches(';'));
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> String {
        self.expand(&format!("$({name})"))
    }

    pub fn words(&self, name: &str) -> Vec<String> {
        split(&self.get(name))
    }

    /// A list of folders, of which one that ends in `/**` stands for all below it too.
    pub fn folders(&self, name: &str) -> Vec<PathBuf> {
        // The project's own folder may have spaces, with no quotes around it.
        let root = self.get("SRCROOT");
        let words = split(&self.get(name).replace(&root, &root.replace(' ', SPACE)));
        let each = |word: String| {
            let folder = Path::new(&root).join(word.trim_end_matches("/**").replace(SPACE, " "));
            let below = walkdir::WalkDir::new(folder).max_depth(if word.ends_with("/**") { usize::MAX } else { 0 });
            below.sort_by_file_name().into_iter().flatten().map(|entry| entry.into_path()).filter(|it| it.is_dir())
        };
        words.into_iter().flat_map(each).collect()
    }

    pub fn expand(&self, text: &str) -> String {
        let mut text = text.to_owned();
        // The last opening is the innermost.
        for _ in 0..MAX_DEPTH * 64 {
            let Some(start) = text.rfind("$(").max(text.rfind("${")).filter(|_| text.len() < MAX_LENGTH) else { break };
            let Some(length) = text[start..].find([')', '}']) else { break };
            let (name, operator) =
                text[start + 2..start + length].split_once(':').unwrap_or((&text[start + 2..start + length], ""));
            let value = self.0.get(name).cloned().unwrap_or_default();
            let value = match operator.strip_prefix("default=") {
                Some(default) if value.is_empty() => default.to_owned(),
                _ => value,
            };
            text.replace_range(start..=start + length, &value);
        }
        text
    }
}

/// The conditions of a key have equals signs of their own.
pub fn split_definition(line: &str) -> Option<(&str, &str)> {
    let is_outside = |&(at, _): &(usize, &str)| line[..at].matches('[').count() == line[..at].matches(']').count();
    line.match_indices('=').find(is_outside).map(|(at, _)| (&line[..at], &line[at + 1..]))
}

pub fn split(text: &str) -> Vec<String> {
    shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect())
}
