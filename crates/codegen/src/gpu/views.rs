//! Gives each origin a `View` of the runtime: where its allocation is, and what is kept about it.

use assay_engine::Address;
use assay_ir::{Access, Op, Program, Storage, Value, slot_origin};
use assay_module::ArgumentKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Level, Writer, groups, number};
use crate::text::{Builder, Operand, Ty};

/// Room for the runtime's types, which checks that they fit.
pub const THREAD_BYTES: u64 = 512;
const VIEW_BYTES: u64 = 96;
/// The runtime's `Control`, at the start of shared memory.
const CONTROL_BYTES: u64 = 32;

pub struct Views {
    slots: Vec<Operand>,
    /// The views of the origins that are only known as the kernel runs.
    untraced: FxHashMap<Value, Operand>,
    /// The slots that such an origin may name, and that the dispatch does not list.
    escaping: Vec<usize>,
    /// The fields of an access that the runtime carries out.
    pub data: Operand,
    pub shared_bytes: u64,
}

impl Views {
    pub fn new(program: &Program, b: &mut Builder) -> Self {
        let (mut untraced, mut escaping) = (FxHashMap::default(), FxHashSet::default());
        for instruction in program.instructions().map(|value| &program[value]) {
            let (origin, rest) = instruction.args.split_at(instruction.op.takes_address().into());
            for &origin in origin.iter().filter(|&&origin| program.slot_of(origin).is_none()) {
                untraced.entry(origin).or_insert_with(|| b.reserve(VIEW_BYTES));
            }
            escaping.extend(rest.iter().filter_map(|&arg| program.slot_of(arg)));
        }
        // A table of pointers holds their addresses.
        for slot in &program.slots {
            let Storage::Constant(bytes) = &slot.storage else { continue };
            let ids = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word) >> Address::OFFSET_BITS);
            escaping.extend(ids.filter_map(|id| (id as usize).checked_sub(slot_origin(0) as usize)));
        }
        let is_own = |&slot: &usize| {
            program.slots[slot].is_threadgroup || !matches!(program.slots[slot].storage, Storage::Argument(_))
        };
        Self {
            slots: program.slots.iter().map(|_| b.reserve(VIEW_BYTES)).collect(),
            untraced,
            escaping: (0..program.slots.len()).filter(|slot| escaping.contains(slot)).filter(is_own).collect(),
            data: b.reserve(4 * groups::MAX_BYTES.max(Access::MAX_FIELDS as u64)),
            shared_bytes: CONTROL_BYTES,
        }
    }
}

impl Writer<'_> {
    pub(super) fn view_slots(&mut self) {
        let program = self.program;
        let declarations = program.instructions().filter(|&value| matches!(program[value].op, Op::Declare { .. }));
        let unset: FxHashSet<_> = declarations.filter_map(|value| program.slot_of(program[value].args[0])).collect();
        for (index, slot) in program.slots.iter().enumerate() {
            let (view, origin) = (self.views.slots[index].clone(), number(slot_origin(index) as usize));
            let length = Ty::I64.constant(slot.length);
            match &slot.storage {
                Storage::Argument(_) => {
                    let name = if slot.is_threadgroup { "view_threadgroup_argument" } else { "view_argument" };
                    self.call_with_thread(Ty::VOID, name, &[&view, &self.argument_number(index)])
                }
                Storage::Threadgroup => {
                    let offset = number(self.views.shared_bytes as usize);
                    self.views.shared_bytes += slot.length.next_multiple_of(16);
                    self.call_with_thread(Ty::VOID, "view_threadgroup", &[&view, &offset, &length, &origin])
                }
                Storage::Constant(bytes) => {
                    let text: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
                    let start = self.constant(&format!("slot.{index}"), format!("[{} x i8] c\"{text}\"", bytes.len()));
                    self.call(Ty::VOID, "view_constant", &[&view, &start, &length, &origin])
                }
                Storage::Private { .. } => {
                    let start = self.b.reserve(slot.length);
                    let has_taints = self.variant.level == Level::Taint || (self.detects() && unset.contains(&index));
                    let taints =
                        if has_taints { self.b.reserve(slot.length) } else { Operand::new(Ty::Pointer, "null") };
                    self.call(Ty::VOID, "view_private", &[&view, &start, &taints, &length, &origin])
                }
            };
        }
    }

    /// Whether it is an argument that nothing can change while the kernel runs.
    pub(super) fn is_constant_slot(&self, slot: usize) -> bool {
        let Storage::Argument(place) = self.program.slots[slot].storage else { return false };
        match self.kernel.arguments[place].kind {
            ArgumentKind::Buffer { constant, .. } => constant,
            ArgumentKind::Texture { .. } | ArgumentKind::Sampler { .. } => true,
            ArgumentKind::Threadgroup { .. } | ArgumentKind::Attribute(_) => false,
        }
    }

    /// A pointer to a constant in the GPU's memory.
    pub(super) fn constant(&mut self, name: &str, contents: String) -> Operand {
        self.declarations.insert(format!("@{name} = internal addrspace(1) constant {contents}, align 16\n"));
        Operand::new(Ty::Pointer, format!("addrspacecast (ptr addrspace(1) @{name} to ptr)"))
    }

    /// The place of a slot among those that are arguments.
    fn argument_number(&self, slot: usize) -> Operand {
        number(self.program.slots[..slot].iter().filter(|slot| matches!(slot.storage, Storage::Argument(_))).count())
    }

    pub(super) fn origin(&mut self, slot: usize) -> Operand {
        self.call(Ty::I32, "origin_of", &[&self.views.slots[slot].clone()])
    }

    pub(super) fn start(&mut self, slot: usize) -> Operand {
        match self.program.slots[slot].storage {
            Storage::Argument(_) if !self.program.slots[slot].is_threadgroup => {
                self.call_with_thread(Ty::I64, "start_of", &[&self.argument_number(slot)])
            }
            Storage::Argument(_) | Storage::Threadgroup | Storage::Constant(_) | Storage::Private { .. } => {
                Ty::I64.constant(0)
            }
        }
    }

    /// Looks an origin up where it is made, which is often outside the loop that uses it.
    pub(super) fn view_if_origin(&mut self, value: Value) {
        let Some(view) = self.views.untraced.get(&value).cloned() else { return };
        self.call_with_thread(Ty::VOID, "view_address", &[&view, &self.operand(value)]);
        for slot in self.views.escaping.clone() {
            self.call(Ty::VOID, "view_if_same", &[&view, &self.views.slots[slot].clone()]);
        }
    }

    /// The view and the offset that an instruction is given.
    pub(super) fn address(&self, value: Value) -> [Operand; 2] {
        let args = &self.program[value].args;
        let view = self
            .program
            .slot_of(args[0])
            .map_or_else(|| &self.views.untraced[&args[0]], |slot| &self.views.slots[slot]);
        [view.clone(), self.operand(args[1])]
    }
}
