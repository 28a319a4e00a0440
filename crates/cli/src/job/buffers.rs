//! The `[buffers]` table.

use std::sync::Arc;

use metal_assay::{Buffer, Device, HazardTrackingMode, HostType, Scalar};

use super::Stop;
use super::file::JobFile;
use super::node::{Name, Node, Result, Table};
use crate::data::fill::{self, Fill};
use crate::data::{Array, SCALARS, npy};

/// A buffer, and the type that the job sees in it.
#[derive(Clone)]
pub struct TypedBuffer {
    pub buffer: Buffer,
    pub scalar: Scalar,
    pub shape: Vec<u64>,
}

impl TypedBuffer {
    pub fn contents(&self) -> Array {
        Array { scalar: self.scalar, shape: self.shape.clone(), bytes: self.buffer.to_vec() }
    }
}

enum Contents {
    Zeros,
    Uninitialized,
    Fill(Fill),
    Bytes(Vec<u8>),
}

pub fn scalar_type(node: Node) -> Result<Scalar> {
    node.name()?.keyword("scalar type", SCALARS)
}

/// The type of the data's rows, or of its numbers if it has none.
pub fn host_type(scalar: Scalar, row_length: Option<u64>) -> Arc<HostType> {
    row_length.filter(|&length| length > 1).into_iter().fold(HostType::scalar(scalar), HostType::array).into()
}

/// How many numbers each item of `values` has, if all have as many.
pub fn row_length(values: Node) -> Option<u64> {
    let mut lengths = values.items().into_iter().map(|item| item.leaves().len() as u64);
    lengths.next().filter(|&first| lengths.all(|length| length == first))
}

pub fn load_array(file: &JobFile, node: Node, scalar: Option<Scalar>) -> Result<Array> {
    file.load(node, |path| npy::read(path, |stored| scalar.or(stored)))
}

/// The size of the elements of the job's buffer of this name. A mistake is reported when the buffer is made.
pub fn element_size(file: &JobFile, root: &Table, name: &str) -> Option<u64> {
    let table = root.get("buffers")?.table().ok()?.get(name)?.table().ok()?;
    let stored = || Some(load_array(file, table.get("file")?, None).ok()?.scalar);
    table.optional("type", scalar_type).ok()?.or_else(stored).map(Scalar::size)
}

pub(super) fn make(
    file: &JobFile,
    device: &Device,
    name: &Name,
    table: &Table,
) -> std::result::Result<TypedBuffer, Stop> {
    table.allow(&["type", "count", "fill", "values", "file", "addresses", "hazard_tracking"])?;
    let modes = [("tracked", HazardTrackingMode::Tracked), ("untracked", HazardTrackingMode::Untracked)];
    let tracking = table.choice("hazard_tracking", "hazard tracking mode", &modes)?.unwrap_or_default();
    let (scalar, shape, contents) = match table.at_most_one(&["fill", "values", "file"])? {
        Some(("file", node)) => given(table, load_array(file, node, table.optional("type", scalar_type)?)?)?,
        Some(("values", node)) => given(table, node.array(scalar_type(table.require("type")?)?)?)?,
        fill => {
            let scalar = scalar_type(table.require("type")?)?;
            let seed = device.options().seed;
            let contents = fill.map_or(Ok(Contents::Zeros), |(_, node)| generated(node, scalar, seed, name.text))?;
            (scalar, vec![table.require("count")?.unsigned()?], contents)
        }
    };
    let count: u64 = shape.iter().product();
    let cannot_make = |why: &str| name.mistake(format!("cannot make `{}` of {count} elements: {why}", name.text));
    let length = count.checked_mul(scalar.size()).ok_or_else(|| cannot_make("no memory is that large"))? as usize;
    let buffer =
        file.calling(&name.span, || device.make_buffer_with_options(length, tracking)).map_err(
            |error| match error {
                metal_assay::Error::Usage(why) => Stop::Mistake(cannot_make(&why)),
                other => Stop::Host(other),
            },
        )?;
    buffer.set_label(name.text);
    let is_given = matches!(contents, Contents::Bytes(_));
    match contents {
        Contents::Zeros => {}
        Contents::Uninitialized => buffer.mark_uninitialized(),
        Contents::Fill(fill) => write_fill(&buffer, fill)?,
        Contents::Bytes(bytes) => buffer.write(0, &bytes)?,
    }
    // A generated buffer is the only way to make room for structures, so its type says nothing of theirs.
    if is_given {
        let row = table.get("values").map_or(shape.last().copied().filter(|_| shape.len() > 1), row_length);
        buffer.set_host_type(Some(host_type(scalar, row)), 0..length);
    }
    Ok(TypedBuffer { buffer, scalar, shape })
}

fn given(table: &Table, array: Array) -> Result<(Scalar, Vec<u64>, Contents)> {
    if let Some(node) = table.get("count")
        && node.unsigned::<u64>()? != array.count()
    {
        let message = format!("`count` disagrees with the {} elements that are given", array.count());
        return Err(node.mistake(message).help("`values` and `file` need no `count`"));
    }
    Ok((array.scalar, array.shape, Contents::Bytes(array.bytes)))
}

fn generated(node: Node, scalar: Scalar, seed: u64, name: &str) -> Result<Contents> {
    if node.value().is_str() {
        let fills = [
            ("iota", Contents::Fill(fill::iota(scalar))),
            ("random", Contents::Fill(fill::random(scalar, seed, name))),
            ("uninitialized", Contents::Uninitialized),
        ];
        return node.name()?.keyword("fill", fills);
    }
    let number = node.number()?;
    node.array(scalar)?;
    Ok(Contents::Fill(fill::constant(scalar, number)))
}

/// Goes piece by piece, so that a large buffer is not held twice.
fn write_fill(buffer: &Buffer, mut fill: Fill) -> metal_assay::Result<()> {
    const PIECE: usize = 1 << 16;
    let mut piece = vec![0; PIECE];
    (0..buffer.length()).step_by(PIECE).try_for_each(|offset| {
        piece.truncate(buffer.length() - offset);
        fill(&mut piece);
        buffer.write(offset, &piece)
    })
}
