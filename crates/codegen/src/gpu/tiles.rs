//! Finds the factors that come straight from memory as tiles of 8 x 8 with 16 bits to an element. Four of those can be
//! loaded at once, and transposed on the way.

use assay_engine::SIMD_WIDTH;
use assay_ir::matrix::place_of;
use assay_ir::{Block, Op, Program, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::matrices::{Factor, Narrowness, Side};
use super::offsets::Offsets;
use crate::analysis::Shapes;

/// The bytes of an element, and of a row.
const ELEMENT: i64 = 2;
pub const ROW_BYTES: i64 = 16;
const MAX_STRIDE: i64 = 1 << 16;

#[derive(Clone)]
pub struct Tile {
    pub factor: Factor,
    /// The load and the field of each of a lane's two elements.
    pub elements: [(Value, usize); 2],
    /// The constant part of the offset of the first.
    pub position: i64,
    /// The bytes from one row of the factor to the next, and from one column to the next. One of them is an element's.
    pub steps: [i64; 2],
}

impl Tile {
    pub fn loads(&self) -> Vec<Value> {
        let [(first, _), (second, _)] = self.elements;
        if first == second { vec![first] } else { vec![first, second] }
    }

    /// The bytes from one run of eight elements to the next.
    pub fn stride(&self) -> i64 {
        self.steps[0].max(self.steps[1])
    }

    /// The tensor cores want the runs of either factor along the sum.
    pub fn transposes(&self) -> bool {
        (self.steps[1] == ELEMENT) == (self.factor.side == Side::Right)
    }

    pub fn loads_with(&self, other: &Tile) -> bool {
        (self.steps, self.transposes()) == (other.steps, other.transposes())
            && (self.position - other.position) % ROW_BYTES == 0
    }
}

/// Each tile of a block, by its first load.
pub fn of_block(
    program: &Program,
    shapes: &Shapes,
    offsets: &Offsets,
    narrowness: &Narrowness,
    block: Block,
) -> FxHashMap<Value, Tile> {
    let body = &program[block].body;
    let places = FxHashMap::from_iter(body.iter().enumerate().map(|(place, &value)| (value, place)));
    let tile = |factor: Factor| {
        let element = |element: Value| {
            let field = &program[narrowness.bits_of(program, element)?];
            let Op::Field(index) = field.op else { return None };
            let (load, Op::Load(access)) = (field.args[0], &program[field.args[0]].op) else { return None };
            let (slot, sum) = (program.slot_of(program[load].args[0])?, offsets.sum(program[load].args[1]));
            let position = i64::from(i32::try_from(sum.constant).ok()?) + access.fields[index].offset as i64;
            (!access.volatile).then_some(((load, index), (slot, sum.terms), position, access.fields.len()))
        };
        let [(first, base, position, count), (second, other_base, next, other_count)] =
            [element(factor.elements[0])?, element(factor.elements[1])?];
        let between = body.get(*places.get(&first.0)?..*places.get(&second.0)?)?;
        let loads_no_more = if first.0 == second.0 { count == 2 } else { count + other_count == 2 };
        let lanes = shapes.steps(program[first.0].args[1], false)?;
        // Lane 2 has the second row.
        let steps = [lanes[2], next - position];
        let is_regular = (0..SIMD_WIDTH).all(|lane| {
            let [row, column] = place_of(lane).map(|index| index as i64);
            lanes[lane] == row.wrapping_mul(steps[0]).wrapping_add(column * steps[1])
        });
        let tile = Tile { factor, elements: [first, second], position, steps };
        let has_rows = steps.contains(&ELEMENT)
            && (ROW_BYTES..MAX_STRIDE).contains(&tile.stride())
            && tile.stride() % ROW_BYTES == 0;
        let are_together = base == other_base && !between.iter().any(|&value| program[value].op.has_effect());
        (is_regular && has_rows && loads_no_more && are_together).then_some(tile)
    };
    let mut taken = FxHashSet::default();
    let tiles = body.iter().flat_map(|&value| narrowness.narrow_factors(program, value)).filter_map(tile);
    tiles
        .filter(|tile| tile.loads().into_iter().all(|load| taken.insert(load)))
        .map(|tile| (tile.elements[0].0, tile))
        .collect()
}
