//! Marks the source's lines, loops and variables, for a trace or a debugger.
//!
//! The engine reads a variable from its stores, so each must stay in memory. That alone would keep constants from
//! being folded and products from being fused, and so change values. So once all stores to a variable are known, each is
//! repeated on a copy, which takes the marker. The kernel goes on with the original, which is promoted as ever.

use assay_debug_info::spelling::type_name;
use assay_debug_info::types::{Bare, Types, operand};
use assay_engine::{DebugInfo, Lines};
use assay_llvm::{Builder, Module, Node, Opcode, Value};
use assay_module::DataType;
use rustc_hash::FxHashMap;

use super::{copies, root, statements};

/// `void ()`.
pub const LINE: &str = "assay.line";
/// `void (i32 loop)`.
pub const REPEAT: &str = "assay.repeat";
/// `void (i32 variable, ptr)`.
pub const VARIABLE: &str = "assay.variable";
/// Marks the `alloca` of a copy.
const COPY: &str = "assay.copy";

/// Gives what the markers' numbers mean, and the type of each global by its symbol.
pub fn mark(module: &Module) -> (DebugInfo, FxHashMap<String, DataType>) {
    let (mut info, mut types, builder) = (DebugInfo::default(), Types::default(), module.builder());
    for function in statements::functions(module) {
        let blocks = Vec::from_iter(function.blocks().map(statements::of));
        let mut last_lines = FxHashMap::<Node, u32>::default();
        for (instruction, position) in blocks.iter().flatten() {
            for scope in instruction.scopes() {
                last_lines.entry(scope).and_modify(|last| *last = position.line.max(*last)).or_insert(position.line);
            }
        }
        if let Some((own, start)) = function.subprogram().and_then(|own| Some((own, own.function_position()?))) {
            let last = last_lines.get(&own).copied().unwrap_or(start.line);
            info.functions.push((type_name(&own.text(operand::FUNCTION_NAME)), Lines { start, last }));
        }
        let variables = function.variables();
        for run in blocks.iter().flat_map(|block| block.chunk_by(|(_, one), (_, other)| one.line == other.line)) {
            builder.before(run[0].0);
            builder.locate_like(run[0].0);
            builder.call(module.declare(LINE, module.void(), &[]), &[]);
        }
        function
            .blocks()
            .filter_map(|block| block.terminator())
            .for_each(|end| mark_loop(module, &builder, end, &mut info));
        let order = FxHashMap::from_iter(function.instructions().into_iter().zip(0..));
        for variable in variables {
            let name = variable.node.text(operand::VARIABLE_NAME);
            let Some(storage) = variable.storage.filter(|_| !name.is_empty() && !name.starts_with("__")) else {
                continue;
            };
            let is_given = storage.allocated_type().is_none();
            let users = storage.users().into_iter().filter(|_| !is_given);
            let users =
                users.filter(|user| !user.callee_name().is_some_and(|name| name.starts_with("llvm.var.annotation")));
            match users.min_by_key(|user| order.get(user).copied().unwrap_or(usize::MAX)) {
                // clang's zeros for a variable without a value are not the user's.
                Some(first) if first.has_marker("annotation") => builder.after(first),
                Some(first) => builder.before(first),
                None if is_given && !storage.is_instruction() => {
                    let is_code = |first: &Value| first.opcode() != Some(Opcode::LLVMAlloca);
                    function.instructions().into_iter().find(is_code).inspect(|&first| builder.before(first));
                }
                None => continue,
            }
            builder.locate_at(&variable);
            let number = module.int(32).constant(info.variables.len() as u64);
            let marker = module.declare(VARIABLE, module.void(), &[number.ty(), module.pointer()]);
            builder.call(marker, &[number, builder.cast_pointer(storage, module.pointer())]);
            let bare = Bare::of(variable.node.child(operand::VARIABLE_TYPE));
            let last = variable.node.child(0).and_then(|scope| last_lines.get(&scope).copied());
            info.variables.push(assay_engine::Variable {
                name,
                data_type: types.describe(&bare),
                scope: Lines { last: last.unwrap_or(variable.position.line), start: variable.position },
                is_reference: bare.is_reference(),
                is_given,
            });
        }
    }
    let described = |global: Value<'_>| {
        let node = module.global(&global.name())?.global_variable()?;
        Some((global.name(), types.describe(&Bare::of(node.child(operand::VARIABLE_TYPE)))))
    };
    (info, module.globals().into_iter().filter_map(described).collect())
}

fn mark_loop(module: &Module, builder: &Builder, end: Value, info: &mut DebugInfo) {
    let Some((start, (last, _))) = end.loop_start().zip(end.loop_end()) else { return };
    let lines = Lines { start, last };
    let number = info.loops.iter().position(|known| *known == lines).unwrap_or(info.loops.len());
    info.loops.extend((number == info.loops.len()).then_some(lines));
    builder.before(end);
    builder.locate_like(end);
    builder.call(module.declare(REPEAT, module.void(), &[module.int(32)]), &[module.int(32).constant(number as u64)]);
}

/// Moves the marker of each variable whose stores are all known to a copy. Returns whether there was any.
pub fn move_to_copies(module: &Module) -> bool {
    let (markers, builder) = (module.function(VARIABLE).map_or(Vec::new(), Value::users), module.builder());
    let mut has_moved = false;
    for marker in markers {
        let variable = root(module, marker.operand(1)).0;
        if variable.allocated_type().is_some() && !variable.has_marker(COPY) && is_traceable(module, variable) {
            let copy = builder.duplicate(variable);
            copy.set_marker(COPY, true);
            repeat_stores(&builder, variable, copy);
            has_moved = true;
        }
    }
    has_moved
}

/// What an instruction does with a pointer into a variable.
enum Use {
    Reads,
    Derives,
    /// The pointer is the operand at this index.
    Writes(usize),
    /// It only shows the pointer, which is the operand at this index, to the engine.
    Shows(usize),
    Escapes,
}

fn use_of(user: Value, pointer: Value) -> Use {
    match (user.opcode(), copies::pointer_count(user)) {
        (Some(Opcode::LLVMLoad), _) => Use::Reads,
        (Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast), _) => Use::Derives,
        (Some(Opcode::LLVMStore), _) if user.operand(0) == pointer => Use::Shows(0),
        (Some(Opcode::LLVMStore), _) => Use::Writes(1),
        (_, Some(_)) if user.operand(0) == pointer => Use::Writes(0),
        (_, Some(_)) => Use::Reads,
        _ if user.callee_name().is_some_and(|name| name == VARIABLE) => Use::Shows(1),
        _ => Use::Escapes,
    }
}

fn is_traceable(module: &Module, pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| match use_of(user, pointer) {
        Use::Derives => is_traceable(module, user),
        // A reference to the variable may itself be a variable with a copy.
        Use::Shows(0) => {
            Some(root(module, user.operand(1)).0).is_some_and(|to| to.is_instruction() && to.has_marker(COPY))
        }
        Use::Escapes => false,
        Use::Reads | Use::Writes(_) | Use::Shows(_) => true,
    })
}

fn repeat_stores(builder: &Builder, pointer: Value, copy: Value) {
    let mut users = pointer.users();
    users.dedup();
    for user in users {
        let repeated = |place| {
            let repeated = builder.duplicate(user);
            repeated.set_operand(place, copy);
            repeated
        };
        match use_of(user, pointer) {
            Use::Derives => repeat_stores(builder, user, repeated(0)),
            // A copy is repeated from where it has gone, so that its source is read once.
            Use::Writes(place) if copies::pointer_count(user) == Some(2) => {
                let repeated = repeated(place);
                builder.before(repeated);
                repeated.set_operand(1, builder.cast_pointer(pointer, user.operand(1).ty()));
            }
            Use::Writes(place) => drop(repeated(place)),
            Use::Shows(place) => user.set_operand(place, copy),
            Use::Reads | Use::Escapes => {}
        }
    }
}
