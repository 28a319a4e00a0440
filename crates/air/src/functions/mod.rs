//! Defines the `air.*` functions that a module declares.
//!
//! Each gets a function in Metal, which takes scalars and calls the standard library, so that a binary kernel computes
//! what its source would. The source front end compiles those. The declaration then gets a body that calls its own.

mod calls;
mod signature;
mod textures;

use assay_frontend::{FpContract, MathFloatingPointFunctions, MathMode, Options, Source, Unit};
use assay_llvm::{Builder, Linkage, Module, Type, Value};
use assay_module::{Error, Provider};
use assay_report::Position;

use self::signature::{Operand, Signature};

pub const PREFIX: &str = "air.";
const SUPPORT: &str = include_str!("support.metal");

/// The code generator looks for the calls of its own name for this, before it inlines anything.
const IS_DEFINED: [&str; 2] = ["air.is_function_constant_defined", "__assay_function_constant_defined"];
const COHERENT: &str = "__assay_coherent";
/// Each thread's record of its asynchronous copies, of as many words as `air::Copies` has.
const COPIES: (&str, u64) = ("__air_copies", 81);

/// What to call the part of Metal that a name of AIR belongs to. `otherwise` introduces any other name.
pub fn feature(name: &str, otherwise: &str) -> String {
    let parts = [
        ("tensor", "Metal 4 tensors"),
        ("intersect", "ray tracing"),
        ("acceleration_structure", "ray tracing"),
        ("imageblock", "imageblocks"),
        ("_command", "encoding indirect commands in a kernel"),
        ("stage_in", "[[stage_in]] arguments of kernels"),
    ];
    let known = parts.into_iter().find(|(word, _)| name.contains(word));
    known.map_or_else(|| format!("{otherwise} `{name}`"), |(_, feature)| feature.to_owned())
}

struct Definition {
    symbol: String,
    /// Its first call.
    position: Position,
    /// One line of Metal.
    text: String,
}

fn refusal(symbol: &str, position: &Position) -> Error {
    Error::unsupported(&feature(symbol, "the AIR function"), position.clone())
}

pub fn define(module: &mut Module) -> Result<(), Error> {
    let is_test = |it: &Value| Signature::of(*it).is_some_and(|own| own.tests_a_pointer());
    module.function(IS_DEFINED[0]).filter(is_test).inspect(|function| function.set_name(IS_DEFINED[1]));
    // Tensor operations are left to a library of the system.
    let is_wanted =
        |it: &Value| it.is_declaration() && [PREFIX, "__tensorops"].iter().any(|start| it.name().starts_with(start));
    let mut declared = module.functions();
    declared.retain(|function| is_wanted(function) && !function.users().is_empty());
    // In one order, so that kernels which call the same functions share an entry of the cache.
    declared.sort_by_cached_key(|function| function.name());
    let copies_out = declared.iter().filter_map(|it| Signature::of(*it)).any(|it| it.copies_to_device());
    let definitions = declared.into_iter().enumerate().map(definition).collect::<Result<Vec<_>, _>>()?;
    if definitions.is_empty() {
        return Ok(());
    }
    let mut library =
        Module::from_bitcode(module.context(), &compile(&definitions, copies_out)?).map_err(Error::Internal)?;
    // Without positions of its own, its code is reported at the kernel's call.
    library.strip_debug_info();
    module.link(library).map_err(Error::Internal)?;
    for (number, Definition { symbol, position, .. }) in definitions.iter().enumerate() {
        let functions = module.function(symbol).zip(module.function(&format!("__air_{number}")));
        functions.and_then(|(own, callee)| forward(module, own, callee)).ok_or_else(|| refusal(symbol, position))?;
    }
    Ok(())
}

fn definition((number, function): (usize, Value)) -> Result<Definition, Error> {
    let (symbol, users) = (function.name(), function.users());
    let position = users.iter().rev().find_map(|call| call.position());
    let position = position.unwrap_or_else(|| Position { file: symbol.clone(), line: 1, column: 1 });
    // A source may give one label to declarations of different types.
    let is_call = |call: &Value| call.callee() == Some(function) && call.called_type() == function.value_type();
    let signature = Signature::of(function).filter(|_| users.iter().all(is_call) && is_relaxed(&symbol, &users));
    let text = signature.and_then(|it| Some(it.definition(&format!("__air_{number}"), &calls::expression(&it)?)));
    Ok(Definition { text: text.ok_or_else(|| refusal(&symbol, &position))?, symbol, position })
}

/// The operands of an atomic end with its memory order, its scope and whether it is volatile.
fn is_relaxed(symbol: &str, calls: &[Value]) -> bool {
    let order = |call: &Value| call.get_operand(call.arguments().count().checked_sub(3)?)?.as_int();
    !["air.atomic.global.", "air.atomic.local."].iter().any(|start| symbol.starts_with(start))
        || calls.iter().all(|call| order(call) == Some(0))
}

fn compile(definitions: &[Definition], copies_out: bool) -> Result<Vec<u8>, Error> {
    let lines = definitions.iter().map(|definition| definition.text.as_str());
    let text = Vec::from_iter(SUPPORT.lines().chain(lines)).join("\n");
    let options = Options {
        math: MathMode::Safe,
        math_functions: MathFloatingPointFunctions::Precise,
        fp_contract: FpContract::Off,
        defines: vec![("AIR_COPIES_OUT".into(), u8::from(copies_out).to_string())],
        ..Options::default()
    };
    let unit = Unit::open(&Source::Text { name: "<air>".into(), text }, &options);
    unit.and_then(|unit| unit.compile_exports()).map(|module| module.bitcode).map_err(|error| {
        let positions = match &error {
            Error::Compile(all) => {
                let notes = all.iter().flat_map(|it| &it.notes).filter_map(|note| note.position.as_ref());
                all.iter().map(|it| &it.position).chain(notes).collect()
            }
            Error::Unsupported { position, .. } => vec![position],
            _ => return error,
        };
        // The standard library has no such function, or none that takes these operands.
        let culprit = |at: &Position| definitions.get((at.line as usize).checked_sub(SUPPORT.lines().count() + 1)?);
        let culprit = positions.into_iter().find_map(culprit);
        culprit.map_or_else(|| Error::Internal(error.to_string()), |it| refusal(&it.symbol, &it.position))
    })
}

/// Gives an AIR function a body that calls `callee` with the scalars of its operands.
fn forward(module: &Module, function: Value, callee: Value) -> Option<()> {
    let (signature, builder) = (Signature::of(function)?, module.builder());
    let result = function.value_type()?.result()?;
    builder.at_end(function.append_block());
    let mut arguments = Vec::new();
    for (place, (value, operand)) in function.parameters().zip(&signature.operands).enumerate() {
        match *operand {
            Operand::Numbers(_, count @ 2..) => {
                let copied = function.copied_type(place);
                arguments
                    .extend((0..Operand::used(count)).map(|index| component(module, &builder, value, copied, index)));
            }
            _ => arguments.push(value),
        }
    }
    if signature.is_coherent() {
        let pointer = arguments.iter_mut().find(|argument| argument.ty().is_pointer())?;
        let mark = module.declare(COHERENT, module.pointer(), &[module.pointer()]);
        *pointer =
            builder.cast_pointer(builder.call(mark, &[builder.cast_pointer(*pointer, module.pointer())]), pointer.ty());
    }
    arguments.extend(signature.is_asynchronous().then(|| copies(module)));
    let element = result.first_part().filter(|_| result.is_vector());
    // A `bool` takes a byte in memory.
    let stored = element.map(|ty| if ty.int_bits() == Some(1) { module.int(8) } else { ty });
    let room = stored.zip(signature.result.count()).map_or(result, |(ty, count)| ty.array(Operand::used(count)));
    let place = result.part_count().map(|_| builder.alloca(room, ""));
    arguments.extend(place);
    callee.parameters().map(Value::ty).eq(arguments.iter().map(|argument| argument.ty())).then_some(())?;
    let returned = builder.call(callee, &arguments);
    builder.ret(match (place, element.zip(stored)) {
        (Some(place), Some((element, stored))) => Some((0..room.part_count()?).fold(result.zero(), |vector, index| {
            let value = builder.load(stored, builder.element(stored, place, module.int(64).constant(index)), 1);
            builder.insert(vector, if stored == element { value } else { builder.resize(value, element, false) }, index)
        })),
        (Some(place), None) => Some(builder.load(result, place, 16)),
        _ if result.is_pointer() => Some(builder.address(returned, result)),
        _ => (!result.is_void()).then_some(returned),
    });
    [function, callee].into_iter().for_each(|function| function.set_linkage(Linkage::Internal));
    Some(())
}

/// A component of a vector, which the source front end passes as a pointer to a `copied` structure.
fn component<'m>(module: &Module, builder: &Builder<'m>, vector: Value, copied: Option<Type>, index: u64) -> Value<'m> {
    let Some(scalar) = copied.map(signature::innermost) else { return builder.extract(vector, index) };
    builder.load(scalar, builder.element(scalar, vector, module.int(64).constant(index)), module.layout().size(scalar))
}

fn copies(module: &Module) -> Value<'_> {
    module.global(COPIES.0).unwrap_or_else(|| {
        let words = module.int(64).array(COPIES.1);
        let global = module.add_global(COPIES.0, words);
        global.set_initializer(Some(words.zero()));
        global.set_linkage(Linkage::Internal);
        global
    })
}
