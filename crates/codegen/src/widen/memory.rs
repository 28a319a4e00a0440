//! Loads and stores. Each gets one fast path, picked by the shape of its address, behind a test that all of it is
//! inside its region and aligned. If the test fails, the engine takes over and finds out which lanes are at fault.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::address::Offset;
use super::builder::{Label, Operand, Ty};
use super::support::Routine;
use crate::abi::{Action, Context, Region};
use crate::analysis::Shape;
use crate::ir::{Access, Field, Storage, Type, Value, slot_origin};

/// A row that spans at most this many fields is moved whole, and sorted out in registers.
const LONGEST_ROW: u64 = 128;

/// Memory that all lanes see alike.
pub struct Shared {
    pub host: Operand,
    /// Bytes that the access may touch.
    pub length: Operand,
    /// Its [`Region`], if the host wants to know what is written there.
    pub tracked: Option<Operand>,
}

impl Widener<'_> {
    fn region(&mut self, slot: usize) -> Operand {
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

    pub(super) fn field(&mut self, field: Value, index: usize) -> Vec<Operand> {
        self.fields[&self.program[field].args[0]][index].clone()
    }

    pub(super) fn load(&mut self, load: Value, access: &Access) {
        let (origin, offset) = (self.program[load].args[0], self.offset(self.program[load].args[1]));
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
        let fields = match self.private(origin) {
            Some(private) => self.load_private(&private, &offset, access, slow),
            None => {
                let memory = self.shared(origin, Action::Load, slow);
                self.load_shared(load, &memory, &offset, access, slow)
            }
        };
        finish(self, fields);
        self.b.begin(slow);
        self.serve_access(load, Action::Load, access, &offset);
        let fields = self.served_fields(load, access);
        finish(self, fields);
        self.b.begin(done);
        let fields =
            variables.chunks(types.len()).map(|parts| parts.iter().map(|part| self.b.get(part)).collect()).collect();
        self.fields.insert(load, fields);
    }

    pub(super) fn store(&mut self, store: Value, access: &Access) {
        let args = &self.program[store].args;
        let offset = self.offset(args[1]);
        let (slow, done) = (self.b.label(), self.b.label());
        match self.private(args[0]) {
            Some(private) => self.store_private(&private, &offset, access, &args[2..], slow),
            None => {
                let memory = self.shared(args[0], Action::Store, slow);
                self.store_shared(&memory, &offset, access, &args[2..], slow);
            }
        }
        self.b.jump(done);
        self.b.begin(slow);
        self.serve_access(store, Action::Store, access, &offset);
        self.b.jump(done);
        self.b.begin(done);
    }

    pub(super) fn shared(&mut self, origin: Value, action: Action, slow: Label) -> Shared {
        let slot = self.program.slot_of(origin);
        let region = match slot {
            Some(slot) => self.region(slot),
            None => self.resolve(origin, slow),
        };
        let slot = slot.map(|slot| &self.program.slots[slot]);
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
            host: self.b.fixed(Ty::Pointer, &region, offset_of!(Region, host)),
            length,
            tracked: (!is_variable).then_some(region),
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

    fn last_active(&mut self, vector: &Operand) -> Operand {
        let above = self.b.intrinsic(Ty::I32, "ctlz", &[&self.mask, &Ty::BOOL.constant(1)]);
        let lane = self.b.with_constant("xor", &above, SIMD_WIDTH as u64 - 1);
        self.b.extract(vector, &lane)
    }

    /// One more than the highest offset at which `extent` bytes fit.
    fn end(&mut self, length: &Operand, extent: u64) -> Operand {
        self.b.intrinsic(Ty::I64, "usub.sat", &[length, &Ty::I64.constant(extent - 1)])
    }

    /// Goes on if `extent` bytes fit at the start of each row, and returns those starts.
    pub(super) fn check_rows(
        &mut self,
        length: &Operand,
        offset: &Offset,
        extent: u64,
        alignment: u64,
        slow: Label,
    ) -> Vec<Operand> {
        let mut conditions = Vec::new();
        let (starts, end) = (self.row_starts(offset, &mut conditions), self.end(length, extent));
        for start in &starts {
            conditions.extend([self.b.compare("icmp ult", start, &end), self.is_aligned(start, alignment)]);
        }
        let fits = self.b.all(&conditions);
        self.b.expect(&fits, slow);
        starts
    }

    /// Goes on if the access fits in each active lane, and returns the lanes' offsets.
    pub(super) fn check_lanes(&mut self, length: &Operand, offset: &Offset, access: &Access, slow: Label) -> Operand {
        let end = self.end(length, access.extent());
        let (offsets, fits) = self.lane_offsets(offset, &end, access.alignment);
        self.b.expect(&fits, slow);
        offsets
    }

    /// The stride, if rows of this access are runs of equal fields that are worth moving whole.
    fn dense_stride(&self, offset: &Offset, access: &Access) -> Option<u64> {
        let size = access.fields[0].size;
        let is_regular = access.fields.iter().all(|field| field.size == size && field.offset % size == 0);
        let is_dense = |stride: &u64| {
            (access.extent()..=size * LONGEST_ROW / self.rows.width() as u64).contains(stride)
                && stride.is_multiple_of(size.max(access.alignment))
        };
        self.stride(offset).filter(|stride| is_regular && is_dense(stride))
    }

    fn load_shared(
        &mut self,
        load: Value,
        memory: &Shared,
        offset: &Offset,
        access: &Access,
        slow: Label,
    ) -> Vec<Vec<Operand>> {
        let width = self.rows.width() as u64;
        if self.stride(offset) == Some(0) {
            let starts = self.check_rows(&memory.length, offset, access.extent(), access.alignment, slow);
            let field = |field: &Field| {
                let scalar = |start| {
                    let row = self.b.offset(&memory.host, start);
                    let place = self.b.at(&row, field.offset as usize);
                    self.b.load(Ty::Scalar(field.ty()), &place)
                };
                let scalars: Vec<_> = starts.iter().map(scalar).collect();
                match self.shape(load) {
                    Shape::Varying => vec![self.spread(&scalars, 0)],
                    _ => scalars.into_iter().cycle().take(self.part_types(load).len()).collect(),
                }
            };
            return access.fields.iter().map(field).collect();
        }
        if let Some(stride) = self.dense_stride(offset, access) {
            let (size, extent) = (access.fields[0].size, stride * (width - 1) + access.extent());
            let starts = self.check_rows(&memory.length, offset, extent, access.alignment, slow);
            let row = |start| {
                let place = self.b.offset(&memory.host, start);
                self.b.load(Ty::Vector(access.fields[0].ty(), (extent / size) as usize), &place)
            };
            let rows: Vec<_> = starts.iter().map(row).collect();
            let field = |field: &Field| {
                let picks = || (0..width).map(|lane| ((lane * stride + field.offset) / size) as usize);
                let rows: Vec<_> = rows.iter().map(|row| self.b.pick(row, picks())).collect();
                vec![self.b.concatenate(&rows)]
            };
            return access.fields.iter().map(field).collect();
        }
        let offsets = self.check_lanes(&memory.length, offset, access, slow);
        let field = |field: &Field| {
            let is_aligned = (access.alignment | field.offset).is_multiple_of(field.size);
            let piece = if is_aligned { field.size } else { 1 };
            vec![self.assemble(*field, piece, |this, at| this.gather(&memory.host, &offsets, at, piece))]
        };
        access.fields.iter().map(field).collect()
    }

    /// Builds a field from pieces, each read at its offset in the access.
    pub(super) fn assemble(
        &mut self,
        field: Field,
        piece: u64,
        mut read: impl FnMut(&mut Self, u64) -> Operand,
    ) -> Operand {
        (0..field.size).step_by(piece as usize).fold(Ty::lanes(field.ty()).constant(0), |low, at| {
            let piece = read(self, field.offset + at);
            let piece = self.b.resize(&piece, field.ty(), false);
            let piece = self.b.with_constant("shl", &piece, at * 8);
            self.b.binary("or", &low, &piece)
        })
    }

    /// Reads `size` aligned bytes at each active lane's offset plus `further`.
    pub(super) fn gather(&mut self, host: &Operand, offsets: &Operand, further: u64, size: u64) -> Operand {
        let (offsets, mask) = (self.b.with_constant("add", offsets, further), self.mask.clone());
        self.routine(Routine::Gather(size), Ty::lanes(Type::Int(size as u32 * 8)), &[host, &offsets, &mask])
    }

    /// Writes each active lane's value at its offset plus `further`. The highest lane wins.
    pub(super) fn scatter(&mut self, host: &Operand, offsets: &Operand, further: u64, values: &Operand) {
        let (host, mask) = (self.b.at(host, further as usize), self.mask.clone());
        self.routine(
            Routine::Scatter(u64::from(values.ty.element().bits() / 8)),
            Ty::VOID,
            &[&host, offsets, values, &mask],
        );
    }

    fn store_shared(&mut self, memory: &Shared, offset: &Offset, access: &Access, values: &[Value], slow: Label) {
        let extent = access.extent();
        if offset.is_uniform() {
            let start = self.check_rows(&memory.length, offset, extent, access.alignment, slow).remove(0);
            let first = self.b.offset(&memory.host, &start);
            for (field, &value) in access.fields.iter().zip(values) {
                let scalar = if self.shape(value) == Shape::Uniform {
                    self.row(value, 0)
                } else {
                    let vector = self.vector(value);
                    self.last_active(&vector)
                };
                let place = self.b.at(&first, field.offset as usize);
                self.b.store(&scalar, &place);
            }
            return self
                .note_writes(memory, access, |this| (start.clone(), this.b.with_constant("add", &start, extent)));
        }
        if self.dense_stride(offset, access) == Some(access.bytes()) {
            return self.store_rows(memory, offset, access, values, slow);
        }
        let offsets = self.check_lanes(&memory.length, offset, access, slow);
        for (field, &value) in access.fields.iter().zip(values) {
            let vector = self.vector(value);
            self.scatter(&memory.host, &offsets, field.offset, &vector);
        }
        self.note_lane_writes(memory, access, &offsets);
    }

    fn store_rows(&mut self, memory: &Shared, offset: &Offset, access: &Access, values: &[Value], slow: Label) {
        let (count, width) = (values.len(), self.rows.width());
        let row_bytes = access.bytes() * width as u64;
        let starts = self.check_rows(&memory.length, offset, row_bytes, access.alignment, slow);
        let vectors: Vec<_> = values.iter().map(|&value| self.vector(value)).collect();
        let (partial, done) = (self.b.label(), self.b.label());
        let is_full = self.b.compare_with("icmp eq", &self.mask, u64::MAX);
        self.b.expect(&is_full, partial);
        let padded: Vec<_> = vectors.iter().cycle().take(count.next_power_of_two()).cloned().collect();
        let all = self.b.concatenate(&padded);
        for (row, start) in starts.iter().enumerate() {
            let interleaved =
                self.b.pick(&all, (0..width * count).map(|at| at % count * SIMD_WIDTH + row * width + at / count));
            let place = self.b.offset(&memory.host, start);
            self.b.store(&interleaved, &place);
        }
        self.note_writes(memory, access, |this| {
            let mut extreme =
                |name| starts.iter().cloned().reduce(|one, other| this.b.intrinsic(Ty::I64, name, &[&one, &other]));
            let [lowest, highest] = ["umin", "umax"].map(|name| extreme(name).unwrap_or_else(|| Ty::I64.constant(0)));
            (lowest, this.b.with_constant("add", &highest, row_bytes))
        });
        self.b.jump(done);

        self.b.begin(partial);
        // Scattering takes 32-bit offsets.
        let is_small = self.b.compare_with("icmp ule", &memory.length, i32::MAX as u64);
        self.b.expect(&is_small, slow);
        let starts: Vec<_> = starts.iter().map(|start| self.b.resize(start, Type::I32, false)).collect();
        let offsets = self.spread(&starts, access.bytes() as i64);
        for (field, vector) in access.fields.iter().zip(&vectors) {
            self.scatter(&memory.host, &offsets, field.offset, vector);
        }
        self.note_lane_writes(memory, access, &offsets);
        self.b.jump(done);
        self.b.begin(done);
    }

    /// Tells the region the range that `range` computes.
    fn note_writes(&mut self, memory: &Shared, access: &Access, range: impl FnOnce(&mut Self) -> (Operand, Operand)) {
        let Some(region) = &memory.tracked else { return };
        let ((from, to), mask) = (range(self), self.mask.clone());
        self.routine(Routine::NoteWrites, Ty::VOID, &[region, &from, &to, &mask, &Ty::I64.constant(access.bytes())]);
    }

    fn note_lane_writes(&mut self, memory: &Shared, access: &Access, offsets: &Operand) {
        let Some(region) = &memory.tracked else { return };
        let [extent, bytes] = [access.extent(), access.bytes()].map(|size| Ty::I64.constant(size));
        let mask = self.mask.clone();
        self.support.insert(Routine::NoteWrites);
        self.routine(Routine::NoteLaneWrites, Ty::VOID, &[region, offsets, &extent, &mask, &bytes]);
    }
}
