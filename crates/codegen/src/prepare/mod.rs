//! Turns clang's output into one flat function per kernel, without letting LLVM erase a bug.
//!
//! Undefined behaviour is given a meaning first ([`defined`]). After that only passes run that inline, promote
//! variables, fold constants and tidy branches, and an access that promotion would drop is pinned ([`pin`]).

mod alignment;
mod booleans;
mod components;
mod contraction;
mod copies;
mod counters;
mod counts;
mod defined;
mod entry;
mod excess;
mod fast_math;
mod flags;
mod folded;
mod globals;
mod inlining;
mod loops;
mod padding;
mod pin;
mod records;
mod results;
mod signed;
mod statements;
mod strict;
mod subscripts;
mod unroll;
mod unset;
mod variables;

use std::collections::BTreeSet;

use assay_engine::{BuildError, ConstantValues, DebugInfo, Subscripted};
use assay_ir::UnsetVariable;
use assay_llvm::{FunctionAttribute, Linkage, Module, Opcode, Type, Value};
use assay_module::address_space::CONSTANT;
use assay_module::{DataType, Kernel};
use assay_report::{Kind, Position, coverage};
use rustc_hash::FxHashMap;

use crate::{limits, link};

pub use components::Components;
pub use counters::{COUNTER, mark_branches};
pub use counts::COUNT;
pub use entry::{ARGUMENT, ATTRIBUTE};
pub use excess::EXCESS;
pub use fast_math::{assumes_finite, may_be_regrouped};
pub use folded::Overflows;
pub use globals::{KEEP_ALIVE, Unset};
pub use loops::{ENTER_LOOP, LEAVE_LOOP, NEVER};
pub use padding::PADDING;
pub use pin::PIN;
pub use records::{RECORD, RECORD_PART};
pub use results::RESULT;
pub use signed::SIGNED;
pub use strict::{DIVISION, FINITE, NARROWING};
pub use subscripts::SUBSCRIPT;
pub use unset::{UNSET, declared_by, local_name};
pub use variables::{LINE, REPEAT, VARIABLE};

/// What kernels are specialised for.
#[derive(Clone, Copy, Hash)]
pub struct Specialisation<'a> {
    /// The values of the function constants that are set.
    pub values: &'a ConstantValues,
    /// What a function constant without a value means.
    pub unset: Unset,
    /// The kinds to look for.
    pub checks: &'a BTreeSet<Kind>,
    /// Whether the loops that are short or index any private array are unrolled, which serves a GPU's registers.
    pub unrolls: bool,
    /// What of the source is to show in a run.
    pub marks: Marks,
}

/// What is marked in the user's code, before any pass changes that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Marks {
    /// Nothing.
    #[default]
    None,
    /// Branches are counted, for coverage.
    Branches,
    /// Blocks are counted, for a profile.
    Blocks,
    /// Lines, loops and variables, for a recording.
    Variables,
}

/// What the numbers in those marks mean.
#[derive(Default)]
pub struct Marked {
    pub coverage: coverage::Map,
    pub debug_info: DebugInfo,
    /// The type of each global, by symbol.
    pub types: FxHashMap<String, DataType>,
}

/// A prepared module.
pub struct Prepared {
    /// The name of a function without parameters for each kernel.
    pub entries: Vec<String>,
    /// The source's name for each global, by symbol.
    pub names: FxHashMap<String, String>,
    pub components: Components,
    /// What the numbers in calls of [`UNSET`] mean.
    pub unset_variables: Vec<UnsetVariable>,
    /// What the numbers in [`SUBSCRIPT`] bundles mean.
    pub arrays: Vec<Subscripted>,
    /// The overflows that were folded away. If there are any, a new module must be prepared with these known.
    pub overflows: Overflows,
    pub marked: Marked,
}

/// `ptr (ptr)`: gives back a pointer whose accesses are `coherent(device)`.
pub const MARK_COHERENT: &str = "__assay_coherent";

/// The library's call for a function that needs all lanes.
const ALL_LANES: &str = "__assay_all_lanes";
/// The library's calls that only observe a resource's use, and so must not keep its descriptor's loads apart.
const MARKERS: [&str; 4] = ["__assay_needs", "__assay_uses_slots", "__assay_invalid_texture", "__assay_violation"];

pub fn prepare(
    module: &mut Module,
    kernels: &[&Kernel],
    source: &assay_module::Module,
    Specialisation { values, unset, checks, unrolls, marks }: Specialisation<'_>,
    overflows: &Overflows,
) -> Result<Prepared, BuildError> {
    let names =
        module.globals().into_iter().filter_map(|global| Some((global.name(), global.declared_name()?))).collect();
    let constructors = globals::take_constructors(module);
    globals::specialise(module, &source.constants, values, unset);
    for function in module.definitions().filter(|&function| link::handle(function).is_none()) {
        function.set_linkage(Linkage::Internal);
        // The inliner keeps a function of a comdat to its end, and goes on inlining into it though nothing calls it.
        function.leave_comdat();
    }
    let entry = |(index, kernel): (usize, &&Kernel)| entry::build(module, index, kernel, &constructors);
    let entries = kernels.iter().enumerate().map(entry).collect::<Result<Vec<_>, _>>()?;
    let globals = globals::classify(module);
    let padding = padding::Padding::new(kernels);
    let promote = |module: &mut Module| promote(module, &globals, &padding);
    let tidy = |module: &mut Module| {
        promote(module)?;
        contraction::fuse(module);
        fold(module)
    };
    module.run("globaldce")?;
    kernels.first().map_or(Ok(()), |kernel| limits::check_types(module, kernel))?;
    let mut marked = Marked::default();
    match marks {
        Marks::None => {}
        Marks::Branches => marked.coverage = counters::mark_branches(module),
        Marks::Blocks => marked.coverage = counters::mark_blocks(module),
        Marks::Variables => (marked.debug_info, marked.types) = variables::mark(module),
    }
    let subscripts = subscripts::wrap(module, checks.contains(&Kind::OutOfBounds) && !source.is_optimised);
    entry::observer(module, ALL_LANES, &[]);
    for marker in MARKERS.into_iter().filter_map(|name| module.function(name)) {
        marker.set_attribute(FunctionAttribute::NoMemory, true);
    }
    // This saves time, but gives every line of a function the function's own file.
    if !module.definitions().any(spans_files) {
        module.run("strip-nonlinetable-debuginfo")?;
    }
    // An optimiser moves a guarded division above its guard, and merges conversions with other truncations.
    let is_kept = |kind: &Kind| !source.is_optimised || !matches!(kind, Kind::NonFinite | Kind::Narrowing);
    strict::mark(module, &Vec::from_iter(module.definitions()), &checks.iter().copied().filter(is_kept).collect());
    if checks.contains(&Kind::IntegerOverflow) && !source.is_optimised {
        counts::mark(module);
    }
    let (unset_variables, components) = mark_source(module, &entries, source);
    if checks.contains(&Kind::IntegerOverflow) {
        folded::add_witnesses(module, overflows);
    }

    // Tidying each function once, before it is copied, keeps template-heavy code small.
    promote(module)?;
    limits::check_inlining(kernels, &module.functions_named(&entries))?;
    if crate::instrument::finds_stored_nans(checks) {
        results::mark(module);
    }
    inlining::drop_names(module);
    if inlining::flatten_library(module, &entries)? {
        promote(module)?;
    }
    module.run("always-inline,globaldce")?;
    subscripts::resolve(module, &subscripts);
    inline(module, kernels, entries.len(), tidy)?;
    link::flatten(module, kernels, &entries, tidy)?;
    for entry in module.functions_named(&entries) {
        globals::localise(module, entry, &globals.computed);
    }
    tidy(module)?;
    // The second round unrolls loops whose bounds the first took out of memory. Nested loops of products take one each.
    for _ in 0..if unrolls { 4 } else { 2 } {
        module.functions_named(&entries).into_iter().for_each(|entry| unroll::request(module, entry, !unrolls));
        module.run("function(loop-simplify,lcssa,loop(loop-unroll-full),instsimplify)")?;
        tidy(module)?;
    }
    copies::expand(module, &entries)?;
    promote(module)?;
    let overflows = folded::take(module)?;
    module.functions_named(&entries).into_iter().for_each(mark_constant_loads);
    module.run("function(scalarizer<load-store>)")?;
    fold(module)?;
    module.functions_named(&entries).into_iter().for_each(booleans::keep_bytes);
    flags::make_constant(module)?;
    module.run("function(lower-switch,fix-irreducible,loop-simplify,lcssa)")?;
    Ok(Prepared { entries, names, components, unset_variables, arrays: subscripts.arrays, overflows, marked })
}

/// Notes what only clang's own output shows, gives undefined behaviour a meaning, and has all but `entries` inlined.
fn mark_source(module: &Module, entries: &[String], source: &assay_module::Module) -> (Vec<UnsetVariable>, Components) {
    let (mut unset_variables, mut convergences, mut components) = <_>::default();
    for function in module.definitions() {
        if source.is_fast_math {
            excess::mark(function);
        }
        if !source.is_optimised {
            alignment::raise(module.layout(), function);
            loops::preserve(module, function, &mut convergences);
        }
        components::note_copies(module.layout(), function, &mut components);
        unset::mark(module, function, &mut unset_variables);
        records::mark_parts(module, function);
        defined::define_behaviour(module, function);
        function.set_attribute(FunctionAttribute::NoInline, false);
        function.set_attribute(FunctionAttribute::OptNone, false);
        function.set_attribute(FunctionAttribute::AlwaysInline, !entries.contains(&function.name()));
    }
    (unset_variables, components)
}

/// Whether a function's lines are in several files, as with an `#include` or a `#line` in its body.
fn spans_files(function: Value) -> bool {
    let own = function.file();
    function.instructions().into_iter().map(Value::file).any(|file| !file.is_empty() && file != own)
}

/// Folds constants and tidies.
fn fold(module: &mut Module) -> Result<(), String> {
    module.run("function(early-cse,sccp,instsimplify)")?;
    folded::dismiss(module);
    signed::tidy_branches(module)?;
    module.run("function(adce)")
}

/// Inlines all that can be of what the first round has left, which is recursive, or is called through a pointer.
fn inline(
    module: &mut Module,
    kernels: &[&Kernel],
    entries: usize,
    tidy: impl Fn(&mut Module) -> Result<(), String>,
) -> Result<(), String> {
    let mut before = usize::MAX;
    loop {
        let left = module.definitions().count();
        if left == entries || left >= before {
            return Ok(());
        }
        before = left;
        // This finds the targets of pointers. A call that comes last then becomes a loop, unless a kernel calls itself.
        tidy(module)?;
        for kernel in kernels.iter().filter_map(|kernel| module.function(&kernel.symbol)) {
            kernel.set_attribute(FunctionAttribute::OptNone, true);
        }
        module.run("function(tailcallelim),always-inline,globaldce")?;
    }
}

/// Moves variables into registers.
fn promote(module: &mut Module, globals: &globals::Globals, padding: &padding::Padding) -> Result<(), String> {
    module.run("function(mem2reg,instsimplify)")?;
    for function in module.definitions() {
        globals::fold_table_reads(module, function, &globals.tables);
        records::mark_copies(module, function, padding);
        pin::pin_overruns(module, function);
    }
    module.run("function(sroa<preserve-cfg>)")?;
    if variables::move_to_copies(module) { promote(module, globals, padding) } else { Ok(()) }
}

/// What a pointer is derived from, and its offset from that if it is constant.
fn root<'m>(module: &Module, mut pointer: Value<'m>) -> (Value<'m>, Option<i64>) {
    let mut offset = Some(0i64);
    loop {
        if let Some((bytes, terms)) = module.layout().gep_terms(pointer) {
            offset = offset.filter(|_| terms.is_empty()).map(|offset| offset.wrapping_add(bytes));
        } else if pointer.opcode() != Some(Opcode::LLVMAddrSpaceCast) {
            return (pointer, offset);
        }
        pointer = pointer.operand(0);
    }
}

/// The place in the parameter list of the argument that a pointer is derived from, if that is plain to see.
pub fn argument_behind(pointer: Value) -> Option<usize> {
    let call = derivation(pointer).last().filter(|call| call.callee_name().is_some_and(|name| name == ARGUMENT))?;
    Some(call.operand(0).as_int()? as usize)
}

/// What a pointer leads to, if the instruction or the global that gives it tells.
fn pointee(pointer: Value) -> Option<Type> {
    pointer
        .allocated_type()
        .or_else(|| pointer.element_type())
        .or_else(|| pointer.value_type().filter(|_| pointer.is_global()))
}

/// A pointer, and each that it is derived from in turn.
fn derivation(pointer: Value) -> impl Iterator<Item = Value> {
    let is_derived =
        |pointer: Value| matches!(pointer.opcode(), Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMGetElementPtr));
    std::iter::successors(Some(pointer), move |&pointer| is_derived(pointer).then(|| pointer.operand(0)))
}

/// Where an instruction is in the user's code, unless it is the library's.
fn source_position(instruction: Value) -> Option<Position> {
    instruction.stack().into_iter().find(|at| !at.file.starts_with(assay_module::LIBRARY))
}

/// Lets LLVM merge loads of `constant` arguments across stores and barriers.
fn mark_constant_loads(entry: Value) {
    let is_constant = |pointer: Value| pointer.ty().address_space() == Some(CONSTANT);
    let mut pointers: Vec<Value> = (entry.instructions().into_iter())
        .filter(|call| call.callee_name().is_some_and(|name| name == ARGUMENT))
        .flat_map(Value::users)
        .filter(|cast| cast.opcode() == Some(Opcode::LLVMAddrSpaceCast) && is_constant(*cast))
        .collect();
    while let Some(user) = pointers.pop() {
        match user.opcode() {
            Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMGetElementPtr) => pointers.extend(user.users()),
            Some(Opcode::LLVMLoad) => user.set_marker("invariant.load", true),
            _ => {}
        }
    }
}
