//! The `[expect]` table.

use assay_report::{Picture, Subject};
use metal_assay::{Finding, Kind};

use super::Job;
use super::buffers::load_array;
use super::node::{Name, Node, Result};
use super::pattern::Differences;
use super::resources::Resource;
use super::textures;
use crate::data::{Array, Number, numbers};

pub struct Expectation<'a> {
    pub name: Name<'a>,
    pub actual: &'a Resource,
    pub wanted: Array,
    /// Where in the resource `wanted` begins, if it is only a part.
    pub start: Option<usize>,
    pub tolerance: Tolerance,
}

pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    fn admits(&self, got: Number, want: Number) -> bool {
        let (x, y) = (got.as_f64(), want.as_f64());
        if x.is_finite() && y.is_finite() {
            distance(got, want) <= self.absolute + self.relative * y.abs()
        } else {
            x == y || (x.is_nan() && y.is_nan())
        }
    }
}

/// Integers are subtracted first, as `f64` cannot tell large neighbours apart.
fn distance(got: Number, want: Number) -> f64 {
    match (got, want) {
        (Number::Integer(got), Number::Integer(want)) => got.abs_diff(want) as f64,
        _ => (got.as_f64() - want.as_f64()).abs(),
    }
}

/// The lengths of nested lists, if they are regular.
fn nesting(node: Node) -> Option<Vec<u64>> {
    let Some(items) = node.value().as_array() else { return Some(Vec::new()) };
    let mut inner = items.iter().map(|item| nesting(Node(item)));
    let first = inner.next()??;
    inner.all(|other| other.as_ref() == Some(&first)).then(|| [vec![items.len() as u64], first].concat())
}

fn tolerance(node: Node) -> Result<f64> {
    let value = node.number()?.as_f64();
    if value.is_finite() && value >= 0.0 {
        Ok(value)
    } else {
        Err(node.mistake("a tolerance is finite, and 0 or more"))
    }
}

impl<'a> Expectation<'a> {
    pub fn read(job: &'a Job, name: Name<'a>, node: Node) -> Result<Self> {
        let actual = job.resources.find(&name)?;
        let table =
            node.table().map_err(|mistake| mistake.help("write `{ values = [1, 2] }` or `{ file = \"want.npy\" }`"))?;
        table.allow(&["values", "file", "start", "atol", "rtol"])?;
        let wanted = match (actual, table.exactly_one(&["values", "file"])?) {
            (Resource::Buffer(buffer), ("file", node)) => load_array(job.file, node, Some(buffer.scalar))?,
            (Resource::Buffer(buffer), (_, node)) => {
                let array = node.array(buffer.scalar)?;
                Array { shape: nesting(node).filter(|shape| shape.len() > 1).unwrap_or(array.shape), ..array }
            }
            (Resource::Texture(texture), given) => textures::expected(job.file, texture, given)?,
            (Resource::Sampler(_), _) => return Err(name.mistake("a sampler has no contents to compare")),
            (Resource::Table(_), _) => return Err(name.mistake("a function table has no contents to compare")),
        };
        let tolerance = Tolerance {
            absolute: table.optional("atol", tolerance)?.unwrap_or(0.0),
            relative: table.optional("rtol", tolerance)?.unwrap_or(0.0),
        };
        Ok(Self { name, actual, wanted, start: table.optional("start", Node::unsigned)?, tolerance })
    }

    /// `culprit` is the kind of an earlier finding that may be the cause.
    pub fn mismatch(&self, job: &Job, culprit: Option<Kind>) -> metal_assay::Result<Option<Finding>> {
        Ok(self.actual.contents()?.and_then(|actual| self.compare(job, &actual, culprit)))
    }

    fn element_name(&self, index: usize) -> String {
        match self.actual {
            Resource::Texture(texture) => format!("{} of `{}`", textures::channel_name(texture, index), self.name.text),
            _ => format!("`{}[{index}]`", self.name.text),
        }
    }

    fn compare(&self, job: &Job, actual: &Array, culprit: Option<Kind>) -> Option<Finding> {
        let name = self.name.text;
        let finding = |message: String| {
            Finding::new(Kind::Mismatch, message).buffer(name).at(job.file.position(&self.name.span), "expected here")
        };
        let got = numbers(actual.scalar, &actual.bytes);
        let want = numbers(self.wanted.scalar, &self.wanted.bytes);

        let (length, compared, start) = (got.len(), want.len(), self.start.unwrap_or(0));
        let end = start.saturating_add(compared);
        if end > length || (self.start.is_none() && end < length) {
            let message = format!("`{name}` has a length of {length}, but {end} is expected");
            return Some(finding(message).help("to compare a part of a buffer, give its first index as `start`"));
        }

        let pairs = got.zip(0_usize..).skip(start).zip(want).map(|((got, index), want)| (index, got, want));
        let mut differences = pairs.filter(|&(_, got, want)| !self.tolerance.admits(got, want));
        let wrong = differences.clone().map(|(index, ..)| index as u64);
        let first = differences.next()?;
        let (count, worst) = differences.fold((1, first), |(count, worst), next| {
            (
                count + 1,
                if distance(next.1, next.2).total_cmp(&distance(worst.1, worst.2)).is_gt() { next } else { worst },
            )
        });
        let describe = |(index, got, want)| format!("{} is {got}, but {want} is expected", self.element_name(index));
        let mut found =
            finding(describe(first)).count(count).note(format!("elements that differ: {count} of {compared}"));
        if worst.0 != first.0 {
            found = found.note(format!("the largest difference: {}", describe(worst)));
        }
        // The reference may have the shape that a buffer of `count` elements lacks.
        let shape = [&self.wanted.shape, &actual.shape]
            .into_iter()
            .find(|it| it.len() > 1 && it.iter().product::<u64>() == length as u64);
        let pattern = Differences::new(name, shape.cloned(), start as u64..end as u64, wrong);
        let element = |array: &Array, index: u64| {
            Number::load(
                array.scalar,
                &array.bytes[(index * array.scalar.size()) as usize..][..array.scalar.size() as usize],
            )
        };
        let (got, want) = (|index| element(actual, index), |index| element(&self.wanted, index - start as u64));
        found = pattern
            .notes(&got, &want, &|got, want| self.tolerance.admits(got, want))
            .into_iter()
            .fold(found, Finding::note);
        if job.device.options().pictures {
            job.device.add_picture(Picture::of_elements(
                Subject::Wrong(name.into()),
                length as u64,
                pattern.columns(),
                pattern.runs(),
            ));
        }
        if let Some(kind) = culprit {
            return Some(found.help(format!("this may follow from the `{kind}` finding: fix that first")));
        }
        // Rounding does not turn a value into one that is far from it.
        if matches!(worst.1, Number::Float(_)) && distance(worst.1, worst.2) <= 0.05 * worst.2.as_f64().abs().max(0.1) {
            found = found.help("if only rounding differs, allow for it with `rtol` or `atol`");
        }
        Some(
            found.help(match self.actual {
                Resource::Buffer(_) => {
                    let words = [
                        "assay",
                        "run",
                        &job.file.path.to_string_lossy(),
                        "--trace-element",
                        &format!("{name}[{}]", first.0),
                    ];
                    format!("to see where the value came from: {}", shlex::try_join(words).unwrap_or_default())
                }
                _ => {
                    "`--trace-thread` shows what the thread that writes it does, and `--format html` shows the texture"
                        .into()
                }
            }),
        )
    }
}
