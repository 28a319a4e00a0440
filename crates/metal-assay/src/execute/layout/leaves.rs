//! The numbers that a type is made of, on either side.

use std::ops::Range;

use assay_module::{DataType, Layout};

use crate::{HostLayout, HostType};

/// The elements of an array repeat one layout, so the first few show any disagreement.
const MAX_ELEMENTS: u64 = 32;
const MAX_LEAVES: usize = 1024;

/// One number in a type of the kernel.
pub(super) struct Leaf<'a> {
    pub offset: u64,
    pub size: u64,
    pub class: HostLayout,
    /// The scalar, vector or pointer that it is, or is a component of.
    pub data_type: &'a DataType,
    pub component: u64,
    /// The name and the bytes of the innermost member that holds it.
    pub member: (&'a str, Range<u64>),
}

impl Leaf<'_> {
    pub fn is_float(&self) -> bool {
        is_float(&self.class)
    }
}

/// The numbers of a type, but for those in members that are named as padding.
pub(super) fn of_kernel(data_type: &DataType) -> Vec<Leaf<'_>> {
    fn gather<'a>(data_type: &'a DataType, offset: u64, member: &(&'a str, Range<u64>), all: &mut Vec<Leaf<'a>>) {
        let leaf = |class, size, component| Leaf {
            offset: offset + component * size,
            size,
            class,
            data_type,
            component,
            member: member.clone(),
        };
        match data_type.layout {
            _ if all.len() >= MAX_LEAVES => {}
            Layout::Scalar(scalar) => all.push(leaf(HostLayout::of(scalar), scalar.size(), 0)),
            Layout::Vector(scalar, count) => {
                all.extend((0..count.into()).map(|component| leaf(HostLayout::of(scalar), scalar.size(), component)));
            }
            Layout::Pointer(_) => all.push(leaf(HostLayout::Unsigned, data_type.size, 0)),
            Layout::Array(ref element, count) => {
                (0..count.min(MAX_ELEMENTS)).for_each(|nth| gather(element, offset + nth * element.size, member, all));
            }
            Layout::Struct(ref members) => {
                for inner in members.iter().filter(|inner| !is_padding(&inner.name)) {
                    let start = offset + inner.offset;
                    gather(&inner.data_type, start, &(&inner.name, start..start + inner.data_type.size), all);
                }
            }
            Layout::Opaque => {}
        }
    }
    let mut all = Vec::new();
    gather(data_type, 0, &("", 0..data_type.size), &mut all);
    all
}

/// How many numbers a type has, unless it has bytes of unknown meaning.
pub(super) fn count_in_kernel(data_type: &DataType) -> Option<u64> {
    match &data_type.layout {
        Layout::Scalar(_) | Layout::Pointer(_) => Some(1),
        Layout::Vector(_, count) => Some((*count).into()),
        Layout::Array(element, count) => count_in_kernel(element)?.checked_mul(*count),
        Layout::Struct(members) => {
            members.iter().filter(|it| !is_padding(&it.name)).map(|it| count_in_kernel(&it.data_type)).sum()
        }
        Layout::Opaque => None,
    }
}

/// Counts the numbers in a type of the host, or gives `None` if a part of it is opaque.
pub(super) fn count_in_host(host: &HostType) -> Option<u64> {
    match &host.layout {
        HostLayout::Array(element, count) => count_in_host(element)?.checked_mul(*count),
        HostLayout::Struct(members) => (members.iter().filter(|member| !is_padding(&member.name)))
            .try_fold(0, |sum: u64, member| sum.checked_add(count_in_host(&member.host_type)?)),
        HostLayout::Opaque => None,
        _ => Some(1),
    }
}

/// One number, or opaque bytes, in a type of the host.
pub(super) struct HostLeaf<'a> {
    pub offset: u64,
    pub host_type: &'a HostType,
    /// The name and the bytes of the innermost member that holds it.
    pub member: (&'a str, Range<u64>),
}

/// What holds the byte at `offset` in an array of `host`. None for padding.
pub(super) fn in_host_at(host: &HostType, offset: u64) -> Option<HostLeaf<'_>> {
    fn find<'a>(host: &'a HostType, start: u64, at: u64, member: (&'a str, Range<u64>)) -> Option<HostLeaf<'a>> {
        let within = at.checked_sub(start).filter(|&within| within < host.size)?;
        match &host.layout {
            HostLayout::Array(element, count) => {
                let nth = within.checked_div(element.size).filter(|nth| nth < count)?;
                find(element, start + nth * element.size, at, member)
            }
            HostLayout::Struct(members) => members.iter().filter(|it| !is_padding(&it.name)).find_map(|inner| {
                let start = start.checked_add(inner.offset)?;
                find(&inner.host_type, start, at, (&inner.name, start..start.saturating_add(inner.host_type.size)))
            }),
            _ => Some(HostLeaf { offset: start, host_type: host, member }),
        }
    }
    let start = offset - offset % host.size;
    find(host, start, offset, ("", start..start.saturating_add(host.size)))
}

pub(super) fn is_float(class: &HostLayout) -> bool {
    matches!(class, HostLayout::Float | HostLayout::Bfloat)
}

/// Whether a member's name says that it only takes up room, as `_pad0` and `reserved` do.
pub(super) fn is_padding(name: &str) -> bool {
    let word = name.trim_matches(|letter: char| letter == '_' || letter.is_ascii_digit());
    let words = ["pad", "padding", "unused", "reserved", "dummy", "spare"];
    word.is_empty() && name.starts_with('_') || words.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// Whether two languages' conventions may spell one name in these ways.
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|&letter| letter != b'_').map(|letter| letter.to_ascii_lowercase())
    }
    !one.is_empty() && letters(one).eq(letters(other))
}
