//! Suppression files: findings to leave out, by kind, kernel, file and line.

use std::ops::Range;
use std::path::{Path, PathBuf};

use assay_report::{Filter, Finding, Kind, Position, normalized, read_text, suggest};
use glob::{MatchOptions, Pattern};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Error, Result};

/// Raised when a key changes its meaning or goes away.
const VERSION: &str = "1";

/// The rules of a suppression file. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Suppressions(Vec<Rule>);

/// A finding must match one item of each list that has any.
#[derive(Clone, Debug)]
struct Rule {
    /// What reports call it.
    filter: Filter,
    kinds: Vec<Kind>,
    kernels: Vec<Pattern>,
    files: Vec<FileGlob>,
    lines: Vec<u32>,
}

#[derive(Clone, Debug)]
enum FileGlob {
    /// For the file's name, in any directory.
    Name(Pattern),
    /// For the absolute path of the file, or of a directory above it.
    Path(Pattern),
}

/// Where the file is wrong, and why.
type Mistake = (Range<usize>, String);

type Node<'a> = Spanned<DeValue<'a>>;

impl Suppressions {
    /// Reads a suppression file. A mistake in it is an [`Error::Usage`] that gives its position.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display();
        let text = read_text(path)
            .map_err(|error| Error::Usage(format!("cannot read the suppression file {name}: {error}")))?;
        let file = File::new(path, &text);
        parse(&file).map(Self).map_err(|(span, why)| {
            let Position { line, column, .. } = file.position(span.start);
            Error::Usage(format!("{name}:{line}:{column}: {why}"))
        })
    }

    pub(crate) fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.0.iter().map(|rule| &rule.filter)
    }

    /// The rules that match a finding. `is_named` says whether a glob matches a kernel.
    pub(crate) fn matching(&self, finding: &Finding, is_named: impl Fn(&str, &Pattern) -> bool) -> Vec<&Filter> {
        let rules = self.0.iter().filter(|rule| {
            allows(&rule.kinds, |&kind| kind == finding.kind)
                && allows(&rule.kernels, |glob| finding.kernel.as_ref().is_some_and(|name| is_named(name, glob)))
                && allows(&rule.files, |glob| finding.position().is_some_and(|at| glob.matches(Path::new(&at.file))))
                && allows(&rule.lines, |&line| finding.position().is_some_and(|at| at.line == line))
        });
        rules.map(|rule| &rule.filter).collect()
    }
}

/// A suppression file that is being read.
struct File<'a> {
    path: PathBuf,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> File<'a> {
    fn new(path: &Path, text: &'a str) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        Self { path: normalized(path), text, line_starts }
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = offset - self.line_starts[line - 1] + 1;
        Position { file: self.path.display().to_string(), line: line as u32, column: column as u32 }
    }
}

fn allows<T>(items: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    items.is_empty() || items.iter().any(matches)
}

impl FileGlob {
    fn new(text: &str, directory: &Path) -> Result<Self, String> {
        if !text.contains('/') {
            return glob(text).map(Self::Name);
        }
        let base = if text.starts_with("**") { "/".into() } else { Pattern::escape(&directory.to_string_lossy()) };
        glob(&normalized(&Path::new(&base).join(text)).to_string_lossy()).map(Self::Path)
    }

    fn matches(&self, file: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        match self {
            Self::Name(glob) => file.file_name().is_some_and(|name| glob.matches_path(Path::new(name))),
            Self::Path(glob) => normalized(file).ancestors().any(|path| glob.matches_path_with(path, options)),
        }
    }
}

fn parse(file: &File) -> Result<Vec<Rule>, Mistake> {
    let root = DeTable::parse(file.text).map_err(|error| {
        let why = format!("{}; the file is TOML, as in `kind = \"out-of-bounds\"`", error.message());
        (error.span().unwrap_or_default(), why)
    })?;
    let root = root.get_ref();
    // The version comes first, as another one may have other keys.
    let version = root.get("version");
    if let Some(node) = version
        && node.get_ref().as_integer().is_none_or(|number| number.as_str() != VERSION)
    {
        return Err((node.span(), format!("this assay reads only `version = {VERSION}`")));
    }
    allow_keys(root, &["version", "suppress"])?;
    version.ok_or_else(|| (0..0, format!("`version` is missing; begin the file with `version = {VERSION}`")))?;
    root.get("suppress").into_iter().flat_map(items).map(|node| rule(node, file)).collect()
}

fn rule(node: &Node, file: &File) -> Result<Rule, Mistake> {
    let table = node.get_ref().as_table();
    let table = table.ok_or_else(|| (node.span(), "expected a table; begin each rule with `[[suppress]]`".into()))?;
    allow_keys(table, &["kind", "kernel", "file", "line", "reason"])?;
    strings(table, "reason", |_| Ok(()))?;
    let written = |key| Some(format!("{key} = {}", file.text.get(table.get(key)?.span())?));
    let rule = Vec::from_iter(["kind", "kernel", "file", "line"].into_iter().filter_map(written)).join(", ");
    let directory = file.path.parent().unwrap_or(&file.path);
    let rule = Rule {
        filter: Filter::Suppression { position: file.position(node.span().start), rule },
        kinds: strings(table, "kind", kind)?,
        kernels: strings(table, "kernel", glob)?,
        files: strings(table, "file", |text| FileGlob::new(text, directory))?,
        lines: table.get("line").map_or(Ok(Vec::new()), lines)?,
    };
    if !rule.lines.is_empty() && rule.files.is_empty() {
        return Err((node.span(), "a `line` needs its `file`".into()));
    }
    if rule.kinds.is_empty() && rule.kernels.is_empty() && rule.files.is_empty() {
        return Err((node.span(), "this rule would hide every finding; give it a `kind`, `kernel` or `file`".into()));
    }
    Ok(rule)
}

fn lines(node: &Node) -> Result<Vec<u32>, Mistake> {
    let line = |item: &Node| item.get_ref().as_integer()?.as_str().parse().ok().filter(|&line| line > 0);
    let lines = items(node).iter().map(line).collect::<Option<Vec<_>>>().filter(|lines| !lines.is_empty());
    lines.ok_or_else(|| (node.span(), "expected a line's number, or a list of them, as in `line = [12, 40]`".into()))
}

fn kind(name: &str) -> Result<Kind, String> {
    match Kind::named(name) {
        Some(Kind::CompileError) => {
            Err("`compile-error` cannot be suppressed, as nothing could run; leave that source or kernel out".into())
        }
        Some(kind) => Ok(kind),
        None => {
            let names: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
            Err(format!("there is no kind of finding `{name}`; {}", suggest(name, &names)))
        }
    }
}

fn glob(text: &str) -> Result<Pattern, String> {
    Pattern::new(text).map_err(|error| format!("{}; globs look like `gemm_*` or `vendor/**/*.metal`", error.msg))
}

fn allow_keys(table: &DeTable, keys: &[&str]) -> Result<(), Mistake> {
    match table.keys().find(|key| !keys.contains(&key.get_ref().as_ref())) {
        Some(key) => Err((key.span(), format!("unknown key `{}`; {}", key.get_ref(), suggest(key.get_ref(), keys)))),
        None => Ok(()),
    }
}

/// Any value but an array counts as an array of one.
fn items<'n, 'a>(node: &'n Node<'a>) -> &'n [Node<'a>] {
    node.get_ref().as_array().map_or(std::slice::from_ref(node), |array| array)
}

/// Reads the string, or the list of them, under a key that may be absent.
fn strings<T>(table: &DeTable, key: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Mistake> {
    let Some(node) = table.get(key) else { return Ok(Vec::new()) };
    if items(node).is_empty() {
        return Err((node.span(), format!("this list is empty; fill it, or leave `{key}` out")));
    }
    let read = |item: &Node| match item.get_ref().as_str() {
        Some(text) => read(text).map_err(|why| (item.span(), why)),
        None => Err((item.span(), format!("expected a string, as in `{key} = \"…\"`"))),
    };
    items(node).iter().map(read).collect()
}
