//! Divides the fields of a group among registers, so that neighbours can be loaded or stored with one instruction.

use std::collections::BTreeSet;

use assay_ir::Type;

use super::groups::Group;
use crate::text::{Builder, Operand, Ty};

const WORD: i64 = 4;

/// The bytes that one register holds: a field, or a word of several.
#[derive(Clone, Copy)]
pub struct Piece {
    pub position: i64,
    pub size: i64,
}

impl Piece {
    pub fn ty(self) -> Type {
        Type::Int(self.size as u32 * 8)
    }

    fn holds(self, other: Piece) -> bool {
        (self.position..self.position + self.size).contains(&other.position)
    }
}

pub struct Words {
    /// Those of all members, in their order.
    pub fields: Vec<Piece>,
    /// The pieces of each instruction. Several are words, and aligned as a whole.
    pub runs: Vec<Vec<Piece>>,
    /// What the offsets' common part must be a multiple of for that, if it is more than the members promise.
    pub alignment: Option<u64>,
}

impl Words {
    pub fn new(group: &Group, may_widen: bool) -> Self {
        let fields = group.members.iter().flat_map(|member| {
            let piece = |field: &assay_ir::Field| Piece {
                position: member.position + field.offset as i64,
                size: field.size as i64,
            };
            member.access.fields.iter().map(move |field| (piece(field), member.access.alignment as i64))
        });
        let (fields, promises): (Vec<_>, Vec<_>) = fields.unzip();
        let may_widen = may_widen && fields.iter().all(|field| field.position % field.size == 0);
        let mut left = BTreeSet::from_iter(fields.iter().flat_map(|field| field.position..field.position + field.size));
        let (mut runs, mut alignment) = (Vec::new(), None);
        for width in [16, 8, WORD].into_iter().filter(|&width| may_widen && width as u64 <= group.likely_alignment) {
            for (field, &promise) in fields.iter().zip(&promises).filter(|(field, _)| field.position % width == 0) {
                let bytes = field.position..field.position + width;
                if bytes.clone().all(|byte| left.contains(&byte)) {
                    left.retain(|byte| !bytes.contains(byte));
                    runs.push(bytes.step_by(WORD as usize).map(|position| Piece { position, size: WORD }).collect());
                    alignment = alignment.max((promise < width).then_some(width as u64));
                }
            }
        }
        let alignment = alignment.and(runs.first().map(|run: &Vec<_>| run.len() as u64 * WORD as u64));
        if alignment.is_none() {
            runs.clear();
        }
        runs.extend(
            fields.iter().filter(|it| alignment.is_none() || left.contains(&it.position)).map(|&field| vec![field]),
        );
        Self { fields, runs, alignment }
    }

    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.runs.iter().flatten().copied()
    }

    /// The value of each piece, from those of the fields.
    pub fn join(&self, b: &mut Builder, values: &[Operand]) -> Vec<Operand> {
        let join = |piece: Piece| {
            let inside = self.fields.iter().zip(values).filter(|(field, _)| piece.holds(**field));
            inside.fold(Ty::Scalar(piece.ty()).constant(0), |all, (field, value)| {
                let wide = b.resize(value, piece.ty(), false);
                let moved = b.with_constant("shl", &wide, 8 * (field.position - piece.position) as u64);
                b.binary("or", &all, &moved)
            })
        };
        self.pieces().map(join).collect()
    }

    /// The value of each field, from those of the pieces.
    pub fn split(&self, b: &mut Builder, values: &[Operand]) -> Vec<Operand> {
        let split = |&field: &Piece| {
            let (piece, value) = self.pieces().zip(values).find(|(piece, _)| piece.holds(field))?;
            let moved = b.with_constant("lshr", value, 8 * (field.position - piece.position) as u64);
            Some(b.resize(&moved, field.ty(), false))
        };
        self.fields.iter().filter_map(split).collect()
    }
}
