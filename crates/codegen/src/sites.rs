//! What the engine is told of an instruction, whether that is compiled or interpreted.

use crate::abi::{Action, Index, MemorySite, SiteKind};
use crate::ir::{Access, Op, Program, Storage, Value};

impl Program {
    /// That of an access whose lanes may all differ.
    pub(crate) fn memory_site(&self, value: Value, action: Action, access: &Access, index: Index) -> MemorySite {
        let slot = self.slot_of(self[value].args[0]);
        MemorySite {
            id: self.access_ids.get(&value).copied().unwrap_or_default(),
            is_tally: self.tallies.contains(&value),
            is_calm: self.calm_loads.contains(&value),
            is_lookup: false,
            action,
            access: access.clone(),
            index,
            slot,
            has_origins: slot.is_none(),
            shared_by: 1,
        }
    }

    /// The service for the declaration of a variable, if it needs one.
    pub(crate) fn forgetting(&self, value: Value) -> Option<SiteKind> {
        let Op::Forget { size, variable } = self[value].op else { return None };
        let (slot, offset) = (self.private_slot(value)?, self.constant(self[value].args[1])?);
        Some(SiteKind::Forget { slot, bytes: offset..offset.saturating_add(size), variable })
    }

    /// The private variable that an access was traced to, if it was.
    pub(crate) fn private_slot(&self, access: Value) -> Option<usize> {
        self.slot_of(self[access].args[0]).filter(|&slot| matches!(self.slots[slot].storage, Storage::Private { .. }))
    }

    /// Whether the other SIMD-groups get a turn before a store.
    pub(crate) fn waits_before(&self, store: Value) -> bool {
        self.keeps_step && self.slot_of(self[store].args[0]).is_some_and(|slot| self.slots[slot].is_threadgroup)
    }
}
