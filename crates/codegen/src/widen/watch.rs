//! Shows the engine the accesses and events that its checks need, and moves taints in and out of memory.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::service::data_row;
use crate::abi::{Action, Attention, Context, Head, Index, Region, SimdGroup, SiteKind, State, Walk};
use crate::event::{Event, Space};
use crate::instrument::Mode;
use crate::ir::{Access, Block, Type, Value};
use crate::text::{Label, Operand, Ty};

/// Where a fast path is about to touch memory.
#[derive(Clone, Copy)]
pub enum Places<'a> {
    /// Where each row of a walk starts.
    Rows(&'a [Operand], &'a Walk),
    /// Each lane's offset, in 32 bits.
    Lanes(&'a Operand),
}

impl Widener<'_> {
    /// Writes the current access in the journal, if the engine asks for that. It may then want the slow path.
    pub(super) fn watch(&mut self, places: Places<'_>, slow: Label) {
        let Some((value, region)) = self.watched.take() else { return };
        let Some((action, access)) = self.program.access(value) else { return };
        let is_wanted = match self.program.private_slot(value) {
            Some(slot) if self.program.mode == Mode::Watch && self.is_declared_unset[slot] => self.has_doubts(slot),
            Some(_) => return,
            None => self.has_attention(&region, self.attention(value, action)),
        };
        let (show, done) = (self.b.label(), self.b.label());
        let slot = self.program.slot_of(self.program[value].args[0]);
        let is_threadgroup = slot.is_some_and(|slot| self.program.slots[slot].is_threadgroup);
        if is_threadgroup || self.program.private_slot(value).is_some() {
            let is_unwanted = self.b.with_constant("xor", &is_wanted, 1);
            self.b.expect(&is_unwanted, show);
            self.b.jump(done);
        } else {
            self.b.branch(&is_wanted, show, done);
        }
        self.b.begin(show);
        let (record, mut may_wait) = self.record(value, &region, places, action, &access);
        if self.program.private_slot(value).is_some() {
            may_wait = Ty::BOOL.constant(0);
        } else if action.writes() && !is_threadgroup {
            let is_saved = self.is_saved(&region, places, access.extent());
            may_wait = self.b.binary("and", &may_wait, &is_saved);
        }
        let urgent = self.b.label();
        self.b.expect(&may_wait, urgent);
        self.b.jump(done);
        self.b.begin(urgent);
        let attend = self.b.fixed(Ty::Pointer, &self.context, offset_of!(Context, attend));
        let is_fine = self.b.call(Ty::I32, &attend.text, &[&self.context, &record, &region]);
        let is_fine = self.b.compare_with("icmp ne", &is_fine, 0);
        self.b.expect(&is_fine, slow);
        self.b.jump(done);
        self.b.begin(done);
    }

    /// Returns where the record starts, and whether the journal has room for more.
    fn record(
        &mut self,
        value: Value,
        region: &Operand,
        places: Places<'_>,
        action: Action,
        access: &Access,
    ) -> (Operand, Operand) {
        let (index, offsets, words) = match places {
            Places::Rows(starts, walk) => (Index::Rows(walk.clone().into()), starts, starts.len()),
            Places::Lanes(offsets) => {
                (Index::Narrow { signed: false, scale: 1 }, std::slice::from_ref(offsets), SIMD_WIDTH / 2)
            }
        };
        let site = self.memory_site(value, action, access, index);
        let (has_track, number) = (site.slot.is_none(), self.sites.len() as u32);
        self.site(SiteKind::Memory(site), self.program[value].location);
        let group = self.b.fixed(Ty::I32, &self.group, offset_of!(SimdGroup, index));
        let [group, mask] = [&group, &self.mask].map(|half| self.b.resize(half, Type::I64, false));
        let mask = self.b.with_constant("shl", &mask, 32);
        let rest =
            self.b.with_constant("or", &mask, Head { group: 0, words, has_track, site: number, mask: 0 }.to_word());
        let mut head = vec![self.b.binary("or", &rest, &group)];
        if has_track {
            let track = self.b.fixed(Ty::I32, region, offset_of!(Region, track));
            head.push(self.b.resize(&track, Type::I64, false));
        }
        let [cursor, limit] =
            [offset_of!(Context, cursor), offset_of!(Context, limit)].map(|member| self.b.at(&self.context, member));
        let record = self.b.load(Ty::Pointer, &cursor);
        for (word, part) in head.iter().chain(offsets).enumerate() {
            let place = self.b.at(&record, word * size_of::<u64>());
            self.b.store(part, &place);
        }
        let (next, limit) =
            (self.b.at(&record, (head.len() + words) * size_of::<u64>()), self.b.load(Ty::Pointer, &limit));
        self.b.store(&next, &cursor);
        let has_room = self.b.compare("icmp ule", &next, &limit);
        (record, has_room)
    }

    /// Whether the engine has saved all that a write is about to change.
    fn is_saved(&mut self, region: &Operand, places: Places<'_>, extent: u64) -> Operand {
        let [from, to] = [offset_of!(Region, saved_from), offset_of!(Region, saved_to)].map(|member| {
            let place = self.b.at(region, member);
            self.b.load(Ty::I64, &place)
        });
        let tests = match places {
            Places::Rows(starts, walk) => {
                let [start, end] = self.span_of_rows(starts, walk);
                [self.b.compare("icmp uge", &start, &from), self.b.compare("icmp ule", &end, &to)]
            }
            Places::Lanes(offsets) => {
                // Lanes' offsets are far below this.
                let [from, to] =
                    [from, to].map(|end| self.b.intrinsic(Ty::I64, "umin", &[&end, &Ty::I64.constant(1 << 31)]));
                let (length, from) = (self.b.binary("sub", &to, &from), self.b.resize(&from, Type::I32, false));
                let room = self.b.with_constant("sub", &length, extent - 1);
                let has_room = self.b.compare_with("icmp sgt", &room, 0);
                let room = self.b.resize(&room, Type::I32, false);
                let from = self.b.splat(&from);
                let distances = self.b.binary("sub", offsets, &from);
                [has_room, self.all_below(&distances, &room)]
            }
        };
        self.b.all(&tests)
    }

    fn attention(&self, value: Value, action: Action) -> Attention {
        match action {
            _ if self.program.calm_loads.contains(&value) => Attention::CalmLoads,
            _ if action.writes() => Attention::Stores,
            _ => Attention::Loads,
        }
    }

    fn has_attention(&mut self, region: &Operand, attention: Attention) -> Operand {
        let place = self.b.at(region, offset_of!(Region, attention));
        let all = self.b.load(Ty::I32, &place);
        let own = self.b.with_constant("and", &all, attention as u64);
        self.b.compare_with("icmp ne", &own, 0)
    }

    /// Whether any byte of a private variable is unset or spoilt, in any lane.
    fn has_doubts(&mut self, slot: usize) -> Operand {
        let doubts = self.b.fixed(Ty::Pointer, &self.group, offset_of!(SimdGroup, doubts));
        let place = self.b.at(&doubts, slot * size_of::<u32>());
        let count = self.b.load(Ty::I32, &place);
        self.b.compare_with("icmp ne", &count, 0)
    }

    /// Whether the memory of an access may hold taints.
    fn is_doubtful(&mut self, access: Value) -> Operand {
        match (self.program.private_slot(access), self.program.slot_of(self.program[access].args[0])) {
            (Some(slot), _) => self.has_doubts(slot),
            (_, Some(slot)) => {
                let region = self.region(slot);
                self.has_attention(&region, Attention::Taints)
            }
            _ => Ty::BOOL.constant(1),
        }
    }

    pub(super) fn taint_of(&mut self, value: Value, access: &Access) {
        let parts = access.fields.iter().flat_map(|field| [field.ty(), Type::I32]).collect::<Vec<_>>();
        let types = self.part_types(value);
        let variables: Vec<Vec<_>> =
            parts.iter().map(|&part| types.iter().map(|ty| self.b.variable(ty.with(part))).collect()).collect();
        variables.iter().flatten().for_each(|variable| self.b.clear(variable));
        let is_doubtful = self.is_doubtful(value);
        self.when(&is_doubtful, |this| {
            let offset = this.offset(this.program[value].args[1]);
            this.serve_access(value, Action::TaintOf, access, &offset);
            let served = this.served(value, parts);
            variables.iter().flatten().zip(served.concat()).for_each(|(variable, part)| this.b.set(variable, &part));
        });
        let fields = variables.iter().map(|parts| parts.iter().map(|part| self.b.get(part)).collect()).collect();
        self.set_fields(value, fields);
    }

    pub(super) fn taint(&mut self, value: Value, access: &Access, accumulates: bool) {
        let labels = self.program[value].args.iter().skip(3).step_by(2);
        let any = labels.fold(Ty::lanes(Type::I32).constant(0), |any, &label| {
            let label = self.vector(label);
            self.b.binary("or", &any, &label)
        });
        let is_spoilt = self.b.compare_with("icmp ne", &any, 0);
        let spoilt = self.active_where(&is_spoilt);
        let (is_spoilt, is_doubtful) = (self.b.compare_with("icmp ne", &spoilt, 0), self.is_doubtful(value));
        let matters = self.b.binary("or", &is_spoilt, &is_doubtful);
        self.when(&matters, |this| {
            let offset = this.offset(this.program[value].args[1]);
            this.serve_access(value, Action::Taint { accumulates }, access, &offset);
        });
    }

    pub(super) fn forget(&mut self, value: Value) {
        if let Some(kind) = self.program.forgetting(value) {
            self.service(kind, self.program[value].location, None);
        }
    }

    fn leave(&mut self, value: Value, event: &Event) {
        let instruction = &self.program[value];
        let (lanes, all) = (self.lanes_where(instruction.args[0]), self.mask_of(Block(0)));
        let (is_whole, [whole, other, done]) =
            (self.b.compare("icmp eq", &lanes, &all), [(); _].map(|()| self.b.label()));
        // One site for both ways, as the engine tells exits apart by that.
        let site = self.site(SiteKind::Event(event.clone()), instruction.location);
        self.b.branch(&is_whole, whole, other);
        self.b.begin(whole);
        self.set_in_group(offset_of!(SimdGroup, exit), &site);
        self.b.jump(done);
        self.b.begin(other);
        let stay = self.b.compare_with("icmp eq", &lanes, 0);
        self.unless(&stay, |this| drop(this.serve(&site, &lanes, None)));
        self.b.jump(done);
        self.b.begin(done);
    }

    pub(super) fn notice(&mut self, value: Value, event: &Event) -> Vec<Operand> {
        let instruction = &self.program[value];
        if let &Event::Barrier { is_simdgroup: false, number, flags } = event {
            let orders_buffers = flags.orders(Space::Device) || flags.orders(Space::Texture);
            self.turns.passable = Some(number).filter(|&number| !orders_buffers && number < u64::BITS as usize);
            let site = self.site(SiteKind::Event(event.clone()), instruction.location);
            self.set_in_group(offset_of!(SimdGroup, barrier), &site);
            self.set_in_group(offset_of!(SimdGroup, waiting), &self.mask.clone());
            return Vec::new();
        }
        if let Event::Leave { .. } = event {
            self.leave(value, event);
            return Vec::new();
        }
        let labels = event.is_cause().then(|| self.b.variable(Ty::lanes(Type::I32)));
        labels.iter().for_each(|labels| self.b.clear(labels));
        let tell = |this: &mut Self, lanes: Operand| {
            for (row, &operand) in instruction.args[1..].iter().enumerate() {
                let operand = this.vector(operand);
                let operand = this.b.resize(&operand, Type::I64, true);
                this.hand_over(&operand, data_row(row));
            }
            let active = std::mem::replace(&mut this.mask, lanes);
            this.service(SiteKind::Event(event.clone()), instruction.location, None);
            this.mask = active;
            if let Some(labels) = &labels {
                let served = this.served(value, [Type::I32]).concat();
                this.b.set(labels, &served[0]);
            }
            if *event == Event::Stall {
                this.suspend(State::Spinning, None);
            }
        };
        if self.program.constant(instruction.args[0]) == Some(1) {
            tell(self, self.mask.clone());
        } else {
            let lanes = self.lanes_where(instruction.args[0]);
            let any = self.b.compare_with("icmp ne", &lanes, 0);
            self.when(&any, |this| tell(this, lanes));
        }
        labels.iter().map(|labels| self.b.get(labels)).collect()
    }
}
