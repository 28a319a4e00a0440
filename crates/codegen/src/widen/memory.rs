//! Loads and stores. Each gets one fast path, picked by the shape of its address, behind a test that all of it is
//! inside its region and aligned. If the test fails, the engine takes over and finds out which lanes are at fault.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::address::Offset;
use super::watch::Places;
use crate::abi::{Action, Context, LONGEST_REHEARSED, Region, State, Walk};
use crate::analysis::Shape;
use crate::instrument::Mode;
use crate::ir::{Access, Field, Slot, Storage, Value, slot_origin};
use crate::text::{Label, Operand, Ty};

/// Memory that all lanes see alike.
pub struct Shared {
    pub host: Operand,
    /// Bytes that the access may touch.
    pub length: Operand,
    /// Its [`Region`], if the host wants to know what is written there.
    pub tracked: Option<Operand>,
    /// If it is rehearsed: a power of two that it is no longer than.
    pub room: Option<u64>,
}

impl Widener<'_> {
    pub(super) fn region(&mut self, slot: usize) -> Operand {
        self.b.at(&self.regions, slot * size_of::<Region>())
    }

    pub(super) fn origin(&mut self, slot: usize) -> Operand {
        if !matches!(self.program.slots[slot].storage, Storage::Argument(_)) {
            return Ty::I32.constant(slot_origin(slot).into());
        }
        let region = self.region(slot);
        self.b.fixed(Ty::I32, &region, offset_of!(Region, origin))
    }

    pub(super) fn start(&mut self, slot: usize) -> Operand {
        let region = self.region(slot);
        self.b.fixed(Ty::I64, &region, offset_of!(Region, start))
    }

    /// What a load gives, if it is from a constant at places that are known now.
    fn look_up(&self, load: Value, access: &Access) -> Option<Vec<Vec<Operand>>> {
        let (program, args) = (self.program, &self.program[load].args);
        let table = program.slots[program.slot_of(args[0])?].small_contents()?;
        let offsets = self.analysis.shapes.lanes(program, args[1])?;
        let is_fine = |&offset: &u64| offset.is_multiple_of(access.alignment) && offset < table.len() as u64;
        let is_varying = self.shape(load) == Shape::Varying;
        let field = |field: &Field| {
            let element = |offset: u64| {
                let bytes = table.get((offset + field.offset) as usize..)?.get(..field.size as usize)?;
                Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | i64::from(byte)))
            };
            Some(vec![Operand::sequence(field.ty(), offsets.map(element).into_iter().collect::<Option<Vec<_>>>()?)])
        };
        let is_known = is_varying && program.mode != Mode::Trace && offsets.iter().all(is_fine);
        is_known.then(|| access.fields.iter().map(field).collect())?
    }

    pub(super) fn load(&mut self, load: Value, access: &Access) {
        if let Some(fields) = self.look_up(load, access) {
            return self.set_fields(load, fields);
        }
        let offset = self.offset(self.program[load].args[1]);
        let types = self.part_types(load);
        let variables: Vec<_> = access
            .fields
            .iter()
            .flat_map(|field| types.iter().map(|ty| ty.with(field.ty())))
            .map(|ty| self.b.variable(ty))
            .collect();
        let (slow, done) = (self.b.label(), self.b.label());
        let finish = |this: &mut Self, fields: Vec<Vec<Operand>>| {
            variables.iter().zip(fields.concat()).for_each(|(variable, part)| this.b.set(variable, &part));
            this.b.jump(done);
        };
        let fields = match self.private(load, slow) {
            Some(private) => self.load_private(&private, &offset, access, slow),
            None => {
                let memory = self.shared(load, Action::Load, slow);
                if let Some(walk) = self.guessed_walk(load, &offset, access) {
                    self.try_guess((&memory.length, &offset), (&walk, access), slow, |this, starts| {
                        let run = this.rows_in(&memory, &offset, starts, &walk).remove(0);
                        let field = this.b.load(Ty::lanes(access.fields[0].ty()), &run);
                        finish(this, vec![vec![field]]);
                    });
                }
                self.load_shared(load, &memory, &offset, access, slow)
            }
        };
        finish(self, fields);
        self.b.begin(slow);
        self.serve_access(load, Action::Load, access, &offset);
        let fields = self.served(load, access.fields.iter().map(|field| field.ty()));
        finish(self, fields);
        self.b.begin(done);
        let fields =
            variables.chunks(types.len()).map(|parts| parts.iter().map(|part| self.b.get(part)).collect()).collect();
        self.set_fields(load, fields);
    }

    pub(super) fn store(&mut self, store: Value, access: &Access) {
        let args = &self.program[store].args;
        if self.program.waits_before(store) {
            self.suspend(State::Spinning, None);
            self.mask = self.mask_of(self.block);
        }
        let offset = self.offset(args[1]);
        let (slow, done) = (self.b.label(), self.b.label());
        match self.private(store, slow) {
            Some(private) => self.store_private(&private, &offset, access, &args[2..], slow),
            None => {
                let memory = self.shared(store, Action::Store, slow);
                if let Some(walk) = self.guessed_walk(store, &offset, access) {
                    self.try_guess((&memory.length, &offset), (&walk, access), slow, |this, starts| {
                        let (run, values) =
                            (this.rows_in(&memory, &offset, starts, &walk).remove(0), this.vector(args[2]));
                        this.b.store(&values, &run);
                        this.note_row_writes(&memory, access, starts, &walk);
                        this.b.jump(done);
                    });
                }
                self.store_shared(&memory, &offset, access, &args[2..], slow);
            }
        }
        self.b.jump(done);
        self.b.begin(slow);
        self.serve_access(store, Action::Store, access, &offset);
        self.b.jump(done);
        self.b.begin(done);
    }

    /// Begins the fast path of an access to a region.
    pub(super) fn enter(&mut self, access: Value, region: &Operand, slow: Label) {
        match self.program.mode {
            Mode::Plain | Mode::InStep => {}
            Mode::Watch | Mode::Follow => self.watched = Some((access, region.clone())),
            Mode::Trace => self.b.expect(&Ty::BOOL.constant(0), slow),
        }
    }

    pub(super) fn shared(&mut self, access: Value, action: Action, slow: Label) -> Shared {
        let origin = self.program[access].args[0];
        let slot = self.program.slot_of(origin);
        let region = match slot {
            Some(slot) => self.region(slot),
            None => self.resolve(origin, slow),
        };
        let table = slot.filter(|_| action == Action::Load).and_then(|slot| self.table(slot));
        let slot = slot.map(|slot| &self.program.slots[slot]);
        let room = slot.filter(|_| self.is_rehearsed(access)).map(|slot| match slot.storage {
            Storage::Argument(_) => LONGEST_REHEARSED,
            _ => slot.length.next_power_of_two(),
        });
        if room.is_none()
            && (action.writes() || self.program.mode == Mode::Trace || !slot.is_some_and(Slot::is_constant))
        {
            self.enter(access, &region, slow);
        }
        let is_variable = slot.is_some_and(|slot| match slot.storage {
            Storage::Threadgroup => true,
            Storage::Constant(_) => action == Action::Load,
            _ => false,
        });
        let length = match slot {
            Some(slot) if is_variable => Ty::I64.constant(slot.length),
            _ if action == Action::Load => self.b.fixed(Ty::I64, &region, offset_of!(Region, readable)),
            _ => self.b.fixed(Ty::I64, &region, offset_of!(Region, writable)),
        };
        Shared {
            host: table.unwrap_or_else(|| self.b.fixed(Ty::Pointer, &region, offset_of!(Region, host))),
            length,
            tracked: (!is_variable).then_some(region),
            room: room.filter(|_| !(action.writes() && slot.is_some_and(Slot::is_constant))),
        }
    }

    /// The region of an origin that is only known now, if all active lanes agree on it.
    fn resolve(&mut self, origin: Value, slow: Label) -> Operand {
        let origin = if self.shape(origin) == Shape::Uniform {
            self.row(origin, 0)
        } else {
            let origins = self.vector(origin);
            let one = self.last_active(&origins);
            let all = self.b.splat(&one);
            let differing = self.b.compare("icmp ne", &origins, &all);
            let differing = self.b.pack(&differing);
            let differing = self.b.binary("and", &differing, &self.mask);
            let agree = self.b.compare_with("icmp eq", &differing, 0);
            self.b.expect(&agree, slow);
            one
        };
        let resolve = self.b.fixed(Ty::Pointer, &self.context, offset_of!(Context, resolve));
        self.b.value(
            Ty::Pointer,
            format_args!("call {resolve}({}, {origin}) memory(none) nounwind willreturn", self.context),
        )
    }

    pub(super) fn last_active(&mut self, vector: &Operand) -> Operand {
        let above = self.b.intrinsic(Ty::I32, "ctlz", &[&self.mask, &Ty::BOOL.constant(1)]);
        let lane = self.b.with_constant("xor", &above, SIMD_WIDTH as u64 - 1);
        self.b.extract(vector, &lane)
    }

    /// One more than the highest offset at which `extent` bytes fit.
    fn end(&mut self, length: &Operand, extent: u64) -> Operand {
        self.b.intrinsic(Ty::I64, "usub.sat", &[length, &Ty::I64.constant(extent - 1)])
    }

    pub(super) fn is_rehearsed(&self, access: Value) -> bool {
        self.program.slot_of(self.program[access].args[0]).is_some_and(|slot| self.rehearsed.contains(&slot))
    }

    /// The starts of a walk's rows. Rehearsed ones are known to fit, and are only masked, so that safety does not rest on that.
    pub(super) fn reach_rows(
        &mut self,
        memory: &Shared,
        offset: &Offset,
        walk: &Walk,
        access: &Access,
        slow: Label,
    ) -> Vec<Operand> {
        let Some(room) = memory.room.filter(|&room| walk.extent <= room) else {
            return self.check_rows(&memory.length, offset, walk, access, slow);
        };
        let starts = self.row_starts(offset, walk, &mut Vec::new());
        starts.iter().map(|start| self.b.with_constant("and", start, room - 1)).collect()
    }

    /// Goes on if the whole of each row fits, and returns the rows' starts.
    pub(super) fn check_rows(
        &mut self,
        length: &Operand,
        offset: &Offset,
        walk: &Walk,
        access: &Access,
        slow: Label,
    ) -> Vec<Operand> {
        let mut conditions = Vec::new();
        let starts = self.row_starts(offset, walk, &mut conditions);
        conditions.push(self.rows_fit(length, &starts, walk, access));
        let fits = self.b.all(&conditions);
        self.b.expect(&fits, slow);
        self.watch(Places::Rows(&starts, walk), slow);
        starts
    }

    fn rows_fit(&mut self, length: &Operand, starts: &[Operand], walk: &Walk, access: &Access) -> Operand {
        let (end, mut conditions) = (self.end(length, walk.extent), Vec::new());
        for start in starts {
            conditions.extend([self.b.compare("icmp ult", start, &end), self.is_aligned(start, access.alignment)]);
        }
        self.b.all(&conditions)
    }

    /// Has `then` carry out an access from this start, if its guessed walk is right and fits. It must end its block.
    pub(super) fn try_guess(
        &mut self,
        (length, offset): (&Operand, &Offset),
        (walk, access): (&Walk, &Access),
        slow: Label,
        then: impl FnOnce(&mut Self, &[Operand]),
    ) {
        let (mut conditions, [right, wrong]) = (Vec::new(), [(); _].map(|()| self.b.label()));
        let starts = [self.guessed_start(offset, &mut conditions)];
        conditions.push(self.rows_fit(length, &starts, walk, access));
        let (is_right, watched) = (self.b.all(&conditions), self.watched.clone());
        self.b.branch(&is_right, right, wrong);
        self.b.begin(right);
        self.watch(Places::Rows(&starts, walk), slow);
        then(self, &starts);
        self.b.begin(wrong);
        self.watched = watched;
    }

    /// Goes on if the access fits in each active lane, and returns the lanes' offsets.
    pub(super) fn check_lanes(&mut self, length: &Operand, offset: &Offset, access: &Access, slow: Label) -> Operand {
        let end = self.end(length, access.extent());
        let (offsets, fits) = self.lane_offsets(offset, &end, access.alignment);
        self.b.expect(&fits, slow);
        self.watch(Places::Lanes(&offsets), slow);
        offsets
    }
}
