//! Gathers the loads, or the stores, of a block that are a constant apart. One test then stands for them all, and they can
//! be made with wider instructions.

use std::ops::Range;
use std::rc::Rc;

use assay_ir::{Access, Block, Event, Op, Program, Structure, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::offsets::{Offsets, Sum};
use super::tiles::Tile;

/// A group holds this many bytes in registers at most, and spans this many of memory.
pub const MAX_BYTES: u64 = 64;
const MAX_SPAN: u64 = 1 << 20;

pub struct Member {
    pub value: Value,
    pub access: Access,
    /// The constant part of its offset.
    pub position: i64,
}

impl Member {
    pub fn bytes(&self) -> Range<i64> {
        self.position..self.position + self.access.extent() as i64
    }

    fn suits(&self, other: &Member) -> bool {
        let (own, others, distance) = (self.bytes(), other.bytes(), self.position.abs_diff(other.position));
        let are_apart = own.end <= others.start || others.end <= own.start;
        // The test of the strictest alignment must imply the others.
        are_apart && distance < MAX_SPAN && distance.is_multiple_of(self.access.alignment.min(other.access.alignment))
    }
}

/// Loads happen in the place of the first, and stores in that of the last.
pub struct Group {
    /// In the order of the program.
    pub members: Vec<Member>,
    /// If there are any, its members load just these.
    pub tiles: Vec<Tile>,
    /// What the part of the offsets that they share is likely to be a multiple of.
    pub likely_alignment: u64,
}

impl Group {
    pub fn of_one(value: Value, access: Access) -> Self {
        Self { members: vec![Member { value, access, position: 0 }], tiles: Vec::new(), likely_alignment: 1 }
    }

    fn has_room_for(&self, other: &Group) -> bool {
        let bytes = self.members.iter().chain(&other.members).map(|member| member.access.bytes()).sum::<u64>();
        let are_alike = match (self.tiles.first(), other.tiles.first()) {
            (Some(own), Some(other)) => own.loads_with(other),
            (own, other) => own.is_none() && other.is_none(),
        };
        are_alike && bytes <= MAX_BYTES && self.members.iter().all(|own| other.members.iter().all(|it| own.suits(it)))
    }
}

/// A group that later accesses may still join.
struct Open {
    is_store: bool,
    slot: usize,
    terms: usize,
    /// Whether the lanes had met at a barrier when it began, with no store since.
    follows_barrier: bool,
    group: Group,
}

/// Maps each member to its group. `tiles` has each tile by its first load.
#[expect(clippy::wildcard_enum_match_arm, reason = "accesses are told by what they touch")]
pub fn of_block(
    program: &Program,
    offsets: &Offsets,
    block: Block,
    mut tiles: FxHashMap<Value, Tile>,
    is_constant: impl Fn(usize) -> bool,
) -> FxHashMap<Value, Rc<Group>> {
    let (mut open, mut closed, mut follows_barrier) = (Vec::<Open>::new(), Vec::new(), false);
    let mut taken = FxHashSet::default();
    for &value in &program[block].body {
        let op = &program[value].op;
        let slot = op.is_access().then(|| program.slot_of(program[value].args[0])).flatten();
        if slot.is_some_and(|slot| program.slots[slot].is_private()) || taken.contains(&value) {
            continue;
        }
        let is_store = !matches!(op, Op::Load(_));
        let own = slot.filter(|_| matches!(op, Op::Load(access) | Op::Store(access) if !access.volatile));
        let own = own.and_then(|slot| Some((slot, single(program, offsets, value, tiles.remove(&value))?)));
        let joined = own.as_ref().and_then(|(slot, (sum, group))| {
            let is_alike = |it: &Open| (it.is_store, it.slot, it.terms) == (is_store, *slot, sum.terms);
            open.iter().rposition(|it| is_alike(it) && it.group.has_room_for(group))
        });
        // A group ends at anything that its members must not pass.
        let ends = |it: &Open| match op {
            Op::Notice(Event::Barrier { is_simdgroup: true, flags, .. }) if flags.0 == 0 => {
                it.is_store || !it.follows_barrier
            }
            Op::Notice(Event::Barrier { .. } | Event::Fence { .. } | Event::TextureFence) | Op::Fence => true,
            _ if op.is_access() => {
                let may_alias = slot.is_none_or(|slot| {
                    program.slots[slot].is_threadgroup == program.slots[it.slot].is_threadgroup
                        && !is_constant(slot)
                        && !is_constant(it.slot)
                });
                op.polls() || (may_alias && (is_store || it.is_store))
            }
            _ => false,
        };
        let mut group = joined.map(|place| open.remove(place));
        closed.extend(open.extract_if(.., |it| ends(it)));
        if let Some((slot, (sum, added))) = own {
            taken.extend(added.members.iter().map(|member| member.value));
            match &mut group {
                Some(Open { group, .. }) => {
                    group.members.extend(added.members);
                    group.tiles.extend(added.tiles);
                }
                None => group = Some(Open { is_store, slot, terms: sum.terms, follows_barrier, group: added }),
            }
        }
        open.extend(group);
        follows_barrier =
            matches!(op, Op::Notice(Event::Barrier { .. })) || (follows_barrier && !(op.is_access() && is_store));
    }
    let groups = closed.into_iter().chain(open).map(|it| Rc::new(it.group));
    groups.flat_map(|group| Vec::from_iter(group.members.iter().map(|member| (member.value, group.clone())))).collect()
}

/// The group of one access, or of the loads of one tile.
fn single(program: &Program, offsets: &Offsets, value: Value, tile: Option<Tile>) -> Option<(Sum, Group)> {
    let member = |value: Value| {
        let position = i32::try_from(offsets.sum(program[value].args[1]).constant).ok()?.into();
        Some(Member { value, access: program.access(value)?.1, position })
    };
    let (sum, values) = (offsets.sum(program[value].args[1]), tile.as_ref().map_or(vec![value], Tile::loads));
    let members = values.into_iter().map(member).collect::<Option<_>>()?;
    Some((sum, Group { members, tiles: Vec::from_iter(tile), likely_alignment: offsets.likely_alignment(sum) }))
}

/// The loads whose bytes a later store of the same thread is sure to overwrite.
pub fn overwritten_loads(program: &Program, structure: &Structure, offsets: &Offsets) -> FxHashSet<Value> {
    // For each block, the stores that all its lanes go on to.
    let (mut later, mut loads) = (vec![FxHashSet::default(); program.blocks.len()], FxHashSet::default());
    for block in program.block_ids().rev() {
        let mut stores = std::mem::take(&mut later[block]);
        for &value in program[block].body.iter().rev() {
            let (Op::Load(access) | Op::Store(access), args) = (&program[value].op, &program[value].args) else {
                continue;
            };
            let sum = offsets.sum(args[1]);
            let place = (program.slot_of(args[0]).ok_or(args[0]), sum.terms, sum.constant, access.pieces());
            if matches!(program[value].op, Op::Store(_)) {
                stores.insert(place);
            } else if stores.contains(&place) {
                loads.insert(value);
            }
        }
        if structure.gathers[block] {
            let all = &mut later[structure.parent[block]];
            if all.len() < stores.len() {
                std::mem::swap(all, &mut stores);
            }
            all.extend(stores);
        }
    }
    loads
}
