//! Turns a barrier or a fence whose options are only known when the kernel runs into a choice among constant ones, so
//! that the checks know which memory it orders.

use assay_llvm::{Module, Opcode, Value};

use crate::link::add_helper;

/// Each function's name, with the bits of each parameter that matter.
const OPTIONS: [(&str, &[u64]); 3] =
    [("__assay_threadgroup_barrier", &[7]), ("__assay_simdgroup_barrier", &[7]), ("__assay_fence", &[7, 3, 7])];

pub fn make_constant(module: &mut Module) -> Result<(), String> {
    for (name, masks) in OPTIONS {
        for (parameter, &mask) in masks.iter().enumerate() {
            if replace_calls(module, name, parameter, mask) {
                module.run("always-inline,globaldce")?;
            }
        }
    }
    Ok(())
}

/// Replaces the calls of a function in which a parameter is no constant. Returns whether there were any.
fn replace_calls(module: &Module, name: &str, parameter: usize, mask: u64) -> bool {
    let Some(function) = module.function(name) else { return false };
    let (builder, mut calls) = (module.builder(), function.users());
    calls.retain(|call| call.operand(parameter).as_int().is_none());
    for &call in &calls {
        builder.before(call);
        builder.call(choice(module, function, parameter, mask), &Vec::from_iter(call.arguments()));
        module.erase(call);
    }
    !calls.is_empty()
}

/// A function that calls `function` with its own arguments, but with one of them a constant.
fn choice<'m>(module: &'m Module, function: Value, parameter: usize, mask: u64) -> Value<'m> {
    let helper = add_helper(module, module.void(), &Vec::from_iter(function.parameters().map(Value::ty)));
    let (builder, mut arguments) = (module.builder(), Vec::from_iter(helper.parameters()));
    let (given, word) = (arguments[parameter], arguments[parameter].ty());
    builder.at_end(helper.append_block());
    let cases: Vec<_> = (0..=mask).map(|_| helper.append_block()).collect();
    let switch = builder.switch(builder.binary(Opcode::LLVMAnd, given, word.constant(mask)), cases[0]);
    for (bits, case) in (0..).zip(cases) {
        switch.add_case(bits, case);
        builder.at_end(case);
        arguments[parameter] = word.constant(bits);
        builder.call(function, &arguments);
        builder.ret(None);
    }
    helper
}
