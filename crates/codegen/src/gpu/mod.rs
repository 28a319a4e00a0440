//! Writes the function that one thread of a GPU runs. A warp is a SIMD-group.
//!
//! It calls the CUDA engine's runtime by name, for all that depends on the GPU or on how a dispatch is laid out.

mod control;
mod events;
mod lanes;
mod loops;
mod matrices;
mod memory;
mod views;

use std::collections::BTreeSet;

use assay_engine::CallFault;
use assay_frontend::Kernel;
use assay_report::{Kind, Position};
use rustc_hash::FxHashMap;

use self::matrices::Fragments;
use self::views::Views;
use crate::analysis::Analysis;
use crate::instrument::Mode;
use crate::ir::{Access, Location, Op, Program, Value};
use crate::text::{Builder, Operand, Ty, Variable, list};
use crate::{Deed, Rows};

/// The symbol of the kernel. Its one parameter is [`Variant::parameter_bytes`] long.
pub const ENTRY: &str = "kernel";

/// How much a GPU looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Only accesses through pointers that were not traced are checked.
    Unchecked,
    /// Every access is checked.
    Bounds,
    /// As [`Mode::Watch`].
    Watch,
    /// As [`Mode::Follow`], but a label tells only an overflow from the other causes.
    Follow,
}

/// What a kernel is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// How much it looks for.
    pub level: Level,
    /// The grid is CUDA's own, and has only whole warps.
    pub is_direct: bool,
    /// Threads per threadgroup at most, which bounds its registers.
    pub most_threads: u32,
    /// Of the runtime's `Parameters`.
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
        /// How.
        deed: Deed,
        /// What of it.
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
    /// Per block.
    is_timed: Vec<bool>,
    /// Per value.
    is_unsteady: Vec<bool>,
    b: Builder,
    operands: Vec<Option<Operand>>,
    /// The fields of each load.
    fields: FxHashMap<Value, Vec<Operand>>,
    /// Where edges leave the value of each phi.
    phis: FxHashMap<Value, Variable>,
    /// Where edges leave the fact that a block is reached.
    arrivals: Vec<Option<Variable>>,
    /// Per block.
    labels: Vec<control::Labels>,
    /// Whether the thread really runs the current block. If not, it only keeps the others company.
    active: Operand,
    /// The runtime's `Thread`.
    thread: Operand,
    views: Views,
    matrices: Fragments,
    sites: Vec<Site>,
    site_numbers: FxHashMap<(Location, SiteKind), u32>,
    /// Of functions and constants.
    declarations: BTreeSet<String>,
}

/// Writes a kernel that looks for these kinds, as far as its level allows.
pub fn write(source: &Program, kernel: &Kernel, checks: &BTreeSet<Kind>, variant: Variant) -> Code {
    let instrumented = match variant.level {
        Level::Unchecked | Level::Bounds => None,
        Level::Watch => Some(source.instrument(Mode::Watch, checks)),
        Level::Follow => Some(source.instrument(Mode::Follow, checks)),
    };
    let program = instrumented.as_ref().unwrap_or(source);
    let (analysis, mut b) = (Analysis::new(program, Rows::Ragged), Builder::default());
    let matrices = Fragments::new(program, &analysis.divergence, variant.is_direct);
    let mut writer = Writer {
        program,
        kernel,
        checks,
        variant,
        is_together: control::together(program, &analysis.structure, &matrices),
        is_timed: loops::timed(program, &analysis.structure),
        is_unsteady: loops::unsteady(program, &analysis.structure),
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
        matrices,
        sites: Vec::new(),
        site_numbers: FxHashMap::default(),
        declarations: BTreeSet::new(),
    };
    writer.begin();
    writer.program_body();
    writer.call_with_thread(Ty::VOID, "finish", &[]);

    let Writer { b, declarations, sites, views, .. } = writer;
    let body = b.finish();
    let (declarations, Variant { most_threads, parameter_bytes, .. }) = (String::from_iter(declarations), variant);
    let ir = format!(
        "define ptx_kernel void @{ENTRY}(ptr byval([{parameter_bytes} x i8]) align 8 %parameters) \
         convergent nounwind \"nvvm.maxntid\"=\"{most_threads}\" {{\n{body}  ret void\n}}\n{declarations}"
    );
    Code { ir, sites, shared_bytes: views.shared_bytes }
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

    fn instruction(&mut self, value: Value) {
        let (program, instruction) = (self.program, &self.program[value]);
        let operand = |index: usize| self.operand(instruction.args[index]);
        self.operands[value] = Some(match &instruction.op {
            Op::Phi => self.read_phi(value),
            Op::Constant(bits) => Ty::Scalar(instruction.ty).constant(*bits),
            Op::Unset(_) => Ty::Scalar(instruction.ty).constant(0),
            Op::Padding(_) => operand(0),
            Op::Field(index) => self.fields[&instruction.args[0]][*index].clone(),
            Op::Attribute(attribute, axis) => {
                self.call_with_thread(Ty::I32, &format!("{attribute:?}"), &[&number(*axis)])
            }
            Op::Origin(slot) => self.origin(*slot),
            Op::Start(slot) => self.start(*slot),
            Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::Math(_) => {
                let args: Vec<_> = (0..instruction.args.len()).map(operand).collect();
                self.b.arithmetic(program, value, &Vec::from_iter(&args))
            }
            Op::Atomic(atomic) => self.atomic(value, *atomic),
            Op::Ballot | Op::Shuffle | Op::Reduce(..) | Op::Prefix { .. } => self.across_lanes(value),
            Op::MatrixMultiply(element) => self.multiply(value, *element),
            Op::Notice(event) => self.notice(value, event),
            Op::Load(access) => return self.load(value, access),
            Op::Store(access) => return self.store(value, access),
            Op::Forget { size, .. } => return self.forget(value, *size),
            Op::TaintOf { access, .. } => return self.taint_of(value, access),
            Op::Taint { access, .. } => return self.taint(value, access),
            Op::Suspect | Op::SuspectInactive | Op::SuspectOverflow(_) => return self.suspect(value),
            Op::Fence => return self.b.statement("fence syncscope(\"device\") seq_cst"),
            // The notice before a barrier is what waits. A kernel that logs is left to the CPU.
            Op::Barrier | Op::LogArgument | Op::Log(_) => return,
        });
        self.view_if_origin(value);
    }

    fn operand(&self, value: Value) -> Operand {
        self.operands[value].clone().expect("a value is written before its uses")
    }

    fn is_watched(&self) -> bool {
        self.variant.level >= Level::Watch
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

    /// The copies of one place in an unrolled loop share a number.
    fn site(&mut self, location: Location, kind: SiteKind) -> u32 {
        *self.site_numbers.entry((location, kind.clone())).or_insert_with(|| {
            self.sites.push(Site { stack: self.program.locations[location.0 as usize].clone(), kind });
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
