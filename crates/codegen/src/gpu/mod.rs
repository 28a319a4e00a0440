//! Writes the function that one thread of a GPU runs. A warp is a SIMD-group.
//!
//! The code calls the CUDA engine's runtime by name, for all that depends on the GPU or on how a dispatch is laid out.

// A new operation must not compile until this back end handles it.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod control;
mod digests;
mod events;
mod groups;
mod lanes;
mod loops;
mod matrices;
mod memory;
mod offsets;
mod taints;
mod tiles;
mod views;
mod words;

use std::collections::BTreeSet;
use std::rc::Rc;

use assay_engine::CallFault;
use assay_ir::{Access, AccessType, AtomicUse, Block, Location, Mode, Op, Program, Value};
use assay_module::Kernel;
use assay_report::{Kind, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use self::groups::Group;
use self::matrices::Products;
use self::offsets::Offsets;
use self::views::Views;
use crate::analysis::Analysis;
use crate::instrument::instrument;
use crate::layout::Rows;
use crate::text::{Builder, FLUSHING, Operand, Ty, Variable, list};

/// The symbol of the kernel. Its one parameter is [`Variant::parameter_bytes`] long.
pub const ENTRY: &str = "kernel";

const DEFINED_FIRST: &str = "a value is written before its uses";

/// How much a GPU looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Only accesses through pointers that were not traced are checked.
    Unchecked,
    /// Every access is checked.
    Bounds,
    /// The same, with the guards of [`Mode::Detect`]. It is for a dispatch that makes the accesses of a clean one.
    Repeat,
    /// As [`Mode::Detect`], but threadgroup memory only gets digests, and buffers footprints. Bytes of those that
    /// are written twice, or both written and read by threads that may differ, are taken for a race.
    Footprints,
    /// Follows that. It checks the threadgroup memory of one threadgroup for each digest, and nothing else.
    Representative,
    /// As [`Mode::Detect`].
    Detect,
    /// As [`Mode::Taint`], but a label tells only an overflow from the other causes.
    Taint,
}

impl Level {
    /// Whether its code is worth more time to compile. The others spend theirs in calls of the runtime.
    pub fn is_for_speed(self) -> bool {
        self <= Level::Footprints
    }

    /// Whether its code is made from the program whose loops are unrolled.
    pub fn unrolls(self) -> bool {
        self <= Level::Representative
    }
}

/// What a kernel is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// How much it looks for.
    pub level: Level,
    /// The grid is CUDA's own, and has only whole warps.
    pub is_direct: bool,
    /// The GPU has compute capability 8.0 or more, whose tensor cores take more than `half`.
    pub is_ampere: bool,
    /// The lanes of a SIMD-group meet at each access to threadgroup memory.
    pub is_in_lockstep: bool,
    /// Threads per threadgroup at most, which bounds its registers.
    pub max_threads: u32,
    /// The size of the runtime's `Parameters`.
    pub parameter_bytes: usize,
}

/// A kernel for a GPU.
pub struct Code {
    /// An LLVM module in text form, defining [`ENTRY`].
    pub ir: String,
    /// What each site number means.
    pub sites: Vec<Site>,
    /// Bytes at the start of shared memory that are the kernel's own.
    pub shared_bytes: u64,
    /// What it needs the runtime to be built for.
    pub layout: Layout,
}

/// How the runtime is to number lanes, and to lay out shared memory.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Lanes hold the same elements of a matrix for Metal and for the tensor cores.
    pub uses_tensor_cores: bool,
    /// The rows of a tile are spread over the banks.
    pub swizzles: bool,
}

/// A place where a fault may be recorded.
pub struct Site {
    /// A position in the source, then the calls that led there.
    pub stack: Vec<Position>,
    /// What happens there.
    pub kind: SiteKind,
}

/// What happens at a site.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SiteKind {
    /// Memory is touched.
    Memory {
        /// Whether it reads or writes, and whether atomically.
        access_type: AccessType,
        /// What it is for, if it is an atomic.
        atomic: AtomicUse,
        /// The bytes that it touches.
        access: Access,
        /// The slot that the pointer was traced to, if it was.
        slot: Option<usize>,
    },
    /// A loop repeats.
    Loop,
    /// A call goes wrong.
    Call(CallFault),
}

struct Writer<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    checks: &'a BTreeSet<Kind>,
    variant: Variant,
    analysis: Analysis,
    /// Per block: whether all 32 lanes go through it, as it or a block nested in it needs them.
    is_together: Vec<bool>,
    /// Per block: whether it is the header of a loop that must look at the clock.
    is_timed: Vec<bool>,
    /// Per value: whether it may depend on what a load gave.
    depends_on_memory: Vec<bool>,
    b: Builder,
    operands: Vec<Option<Operand>>,
    /// The fields of each load.
    fields: FxHashMap<Value, Vec<Operand>>,
    /// Where edges leave the value of each phi.
    phis: FxHashMap<Value, Variable>,
    /// Where edges leave the fact that a block is reached.
    arrivals: Vec<Option<Variable>>,
    /// Per block: where jumps to it lead.
    labels: Vec<control::Labels>,
    /// Whether the thread really runs the current block. If not, it only keeps the others company.
    active: Operand,
    /// The runtime's `Thread`.
    thread: Operand,
    views: Views,
    products: Products,
    offsets: Offsets,
    /// For the current block: the group of each access that has one.
    groups: FxHashMap<Value, Rc<Group>>,
    /// The loads whose bytes the thread goes on to store to.
    overwritten: FxHashSet<Value>,
    sites: Vec<Site>,
    site_numbers: FxHashMap<(Location, SiteKind), u32>,
    /// The declarations of functions and constants that the code needs.
    declarations: BTreeSet<String>,
}

/// Writes a kernel that looks for these kinds, as far as its level allows.
pub fn write(source: &Program, kernel: &Kernel, checks: &BTreeSet<Kind>, variant: Variant) -> Code {
    let instrumented = match variant.level {
        Level::Unchecked | Level::Bounds => None,
        Level::Repeat | Level::Footprints | Level::Representative | Level::Detect => {
            Some(instrument(source, Mode::Detect, checks))
        }
        Level::Taint => Some(instrument(source, Mode::Taint, checks)),
    };
    let program = instrumented.as_ref().unwrap_or(source);
    let (analysis, mut b) = (Analysis::new(program, Rows::Ragged), Builder::default());
    let (products, offsets) = (Products::new(program, variant.is_ampere), Offsets::new(program, &analysis));
    let uses_tensor_cores = products.use_tensor_cores(program);
    let layout = Layout {
        uses_tensor_cores,
        swizzles: uses_tensor_cores && variant.level.is_for_speed() && may_swizzle(program),
    };
    let mut writer = Writer {
        program,
        kernel,
        checks,
        variant,
        is_together: control::together(program, &analysis.structure, variant.is_in_lockstep),
        is_timed: loops::timed(program, &analysis.structure),
        depends_on_memory: loops::dependent_on_memory(program, &analysis.structure),
        overwritten: groups::overwritten_loads(program, &analysis.structure, &offsets),
        offsets,
        analysis,
        thread: b.reserve(views::THREAD_BYTES),
        views: Views::new(program, &mut b),
        b,
        operands: vec![None; program.values.len()],
        fields: FxHashMap::default(),
        phis: FxHashMap::default(),
        arrivals: vec![None; program.blocks.len()],
        labels: Vec::new(),
        active: Ty::BOOL.constant(1),
        products,
        groups: FxHashMap::default(),
        sites: Vec::new(),
        site_numbers: FxHashMap::default(),
        declarations: BTreeSet::new(),
    };
    writer.begin();
    control::program_body(&mut writer);
    writer.call_with_thread(Ty::VOID, "finish", &[]);
    if digests::are_wanted(&writer) {
        writer.call_with_thread(Ty::VOID, "finish_digest", &[]);
    }

    let Writer { b, declarations, sites, views, .. } = writer;
    let body = b.finish();
    let (declarations, Variant { max_threads, parameter_bytes, .. }) = (String::from_iter(declarations), variant);
    let flushing = format!("{:?}={:?}", FLUSHING.0, FLUSHING.1);
    let ir = format!(
        "define ptx_kernel void @{ENTRY}(ptr byval([{parameter_bytes} x i8]) align 8 %parameters) \
         convergent nounwind \"nvvm.maxntid\"=\"{max_threads}\" {flushing} {{\n{body}  ret void\n}}\n{declarations}"
    );
    Code { ir, sites, shared_bytes: views.shared_bytes, layout }
}

/// Whether each field in threadgroup memory is known to be there, and to lie within 16 aligned bytes.
fn may_swizzle(program: &Program) -> bool {
    let is_whole = |access: &Access| access.fields.iter().all(|it| memory::field_alignment(access, it) >= it.size);
    program
        .accesses()
        .all(|(slot, _, access)| slot.is_some_and(|slot| !program.slots[slot].is_threadgroup || is_whole(&access)))
}

impl Writer<'_> {
    fn begin(&mut self) {
        let is_timed = self.is_timed.contains(&true);
        let shares = self.program.slots.iter().any(|slot| slot.is_threadgroup)
            || self.program.instructions().any(|value| self.program[value].op == Op::Barrier);
        let flags = [self.variant.is_direct, is_timed, shares, self.checks.contains(&Kind::Uninitialized)].map(flag);
        let parameters = Operand::new(Ty::Pointer, "%parameters");
        let exists =
            self.call_with_thread(Ty::BOOL, "begin", &[&parameters, &flags[0], &flags[1], &flags[2], &flags[3]]);
        if !self.variant.is_direct {
            self.active = exists;
        }
        self.view_slots();
    }

    fn body(&mut self, block: Block) {
        let (program, level) = (self.program, self.variant.level);
        let tiles = level
            .is_for_speed()
            .then(|| tiles::of_block(program, &self.analysis.shapes, &self.offsets, &self.products.narrowness, block));
        // The taints of an access are loaded and stored in its own place.
        if level != Level::Taint && !self.variant.is_in_lockstep {
            let is_constant = |slot| self.is_constant_slot(slot);
            self.groups = groups::of_block(program, &self.offsets, block, tiles.unwrap_or_default(), is_constant);
        }
        self.products.factors.clear();
        for &value in &program[block].body {
            if !self.postpone(value) {
                self.instruction(value);
            }
            if self.variant.is_in_lockstep && control::is_in_threadgroup_memory(program, value) {
                self.call(Ty::VOID, "meet", &[]);
            }
        }
        self.write_products();
        if digests::are_wanted(self) {
            digests::add_block(self, block);
        }
    }

    fn instruction(&mut self, value: Value) {
        let (program, instruction) = (self.program, &self.program[value]);
        let operand = |index: usize| self.operands[instruction.args[index]].clone().expect(DEFINED_FIRST);
        self.operands[value] = Some(match &instruction.op {
            Op::Phi => self.b.get(&self.phis[&value]),
            Op::Constant(bits) => Ty::Scalar(instruction.ty).constant(*bits),
            Op::Unset(_) => Ty::Scalar(instruction.ty).constant(0),
            Op::Check(_) if instruction.op.has_effect() => return,
            Op::Padding(_) | Op::Check(_) => operand(0),
            Op::Field(index) => self.fields[&instruction.args[0]][*index].clone(),
            Op::Attribute(attribute, axis) => {
                self.call_with_thread(Ty::I32, &format!("{attribute:?}"), &[&number(*axis)])
            }
            Op::Origin(slot) => self.origin(*slot),
            Op::Start(slot) => self.start(*slot),
            Op::Binary(op) => self.b.defined(*op, &operand(0), &operand(1), program.constant(instruction.args[1])),
            Op::Compare(test) => self.b.predicate(*test, &operand(0), &operand(1)),
            Op::Cast(cast) => self.b.convert(*cast, &operand(0), instruction.ty),
            Op::Select => self.b.select(&operand(0), &operand(1), &operand(2)),
            Op::Math(math) => {
                let args = Vec::from_iter((0..instruction.args.len()).map(operand));
                self.b.math(*math, &Vec::from_iter(&args))
            }
            Op::Atomic(atomic) => memory::atomic(self, value, *atomic),
            Op::CrossLane(op) => lanes::cross_lane(self, value, *op),
            Op::Notice(event) => events::notice(self, value, event),
            Op::Load(_) => return memory::load(self, value),
            Op::Store(_) => return memory::store(self, value),
            Op::Declare { size, .. } => return taints::declare(self, value, *size),
            Op::LoadTaint { access, .. } => return taints::load(self, value, access),
            Op::StoreTaint { access, .. } => return taints::store(self, value, access),
            Op::Guard(guard) => return events::guard(self, value, *guard),
            Op::Fence => return self.b.statement("fence syncscope(\"device\") seq_cst"),
            // The notice before a barrier is what waits. A kernel that logs is left to the CPU.
            Op::Barrier | Op::LogArgument | Op::Log(_) | Op::Count(_) => return,
        });
        self.view_if_origin(value);
    }

    fn operand(&self, value: Value) -> Operand {
        self.operands[value].clone().expect(DEFINED_FIRST)
    }

    fn detects(&self) -> bool {
        self.variant.level >= Level::Repeat
    }

    /// Calls a function of the runtime.
    fn call(&mut self, ty: Ty, name: &str, arguments: &[&Operand]) -> Operand {
        let types = list(arguments.iter().map(|argument| argument.ty));
        self.declarations.insert(format!("declare {ty} @{name}({types}) convergent\n"));
        self.b.call(ty, &format!("@{name}"), arguments)
    }

    fn call_with_thread(&mut self, ty: Ty, name: &str, arguments: &[&Operand]) -> Operand {
        let thread = self.thread.clone();
        self.call(ty, name, &[&[&thread], arguments].concat())
    }

    /// Writes code that runs where the condition holds.
    fn when(&mut self, condition: &Operand, write: impl FnOnce(&mut Self)) {
        if *condition == flag(true) {
            return write(self);
        }
        let (inside, after) = (self.b.label(), self.b.label());
        self.b.branch(condition, inside, after);
        self.b.begin(inside);
        write(self);
        self.b.jump(after);
        self.b.begin(after);
    }

    /// Writes code for where a condition holds, as it nearly always does, and for where it does not.
    fn usually(&mut self, condition: &Operand, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        if *condition == flag(true) {
            return then(self);
        }
        let (rare, after) = (self.b.label(), self.b.label());
        self.b.expect(condition, rare);
        then(self);
        self.b.jump(after);
        self.b.begin(rare);
        otherwise(self);
        self.b.jump(after);
        self.b.begin(after);
    }

    /// The copies of one place in an unrolled loop share a number.
    fn site(&mut self, location: Location, kind: SiteKind) -> u32 {
        *self.site_numbers.entry((location, kind.clone())).or_insert_with(|| {
            self.sites.push(Site { stack: self.program.stack(location).to_vec(), kind });
            self.sites.len() as u32 - 1
        })
    }
}

fn flag(holds: bool) -> Operand {
    Ty::BOOL.constant(holds.into())
}

fn number(number: usize) -> Operand {
    Ty::I32.constant(number as u64)
}
