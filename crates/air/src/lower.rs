//! From the assembly of AIR to the module of one kernel or visible function.

use assay_llvm::{Linkage, Module as Code, Opcode, Value};
use assay_module::address_space::THREAD;
use assay_module::{ArgumentKind, Error, INTRINSIC_PREFIX, Kernel, Module, demangle};

use crate::assembly::Assembly;
use crate::{functions, reflect, samplers};

/// Ends the symbol of a visible function that a module calls, and leaves to the pipeline to link.
const REFERENCE: &str = ".MTL_VISIBLE_FN_REF";

pub fn function(assembly: &Assembly, name: &str) -> Result<Module, Error> {
    let mut code = assembly.parse()?;
    let mut module = reflect::module(&code, name)?;
    let own = module.kernels.iter().map(|kernel| (&kernel.symbol, &kernel.position));
    let own = own.chain(module.visible.iter().map(|visible| (&visible.symbol, &visible.position))).next();
    let (entry, position) = own.ok_or_else(|| Error::NoSuchKernel(name.into()))?;
    let refuse = |feature: &str| Err(Error::unsupported(feature, position.clone()));
    for global in code.functions().into_iter().chain(code.globals()) {
        let symbol = global.name();
        // The code generator trusts the signatures of its own functions.
        if symbol.starts_with(INTRINSIC_PREFIX) || symbol.starts_with("assay.") {
            return refuse(&format!("a binary library with the symbol `{symbol}`"));
        } else if symbol.is_empty() {
            global.set_name("unnamed");
        }
        if !global.is_declaration() && !symbol.starts_with("llvm.") {
            global.leave_comdat();
            global.set_linkage(if symbol == *entry { Linkage::External } else { Linkage::Internal });
        }
    }
    samplers::translate(&code);
    // The code generator gives a meaning to undefined shifts and divisions only if they are of scalars.
    code.run("globaldce,function(scalarizer)").map_err(Error::Internal)?;
    code.definitions().for_each(|function| restore_products(&code, function));
    functions::define(&mut code)?;
    for import in assay_frontend::imports(&code) {
        let symbol = import.name();
        match symbol.strip_suffix(REFERENCE).filter(|_| import.is_function()) {
            Some(name) => import.set_name(name),
            None => return refuse(&format!("binary libraries that need `{}` from another", demangle(&symbol))),
        }
        module.has_imports = true;
    }
    module.kernels.iter_mut().for_each(|kernel| load_handles(&code, kernel));
    Ok(Module { bitcode: code.bitcode(), is_optimised: true, ..module })
}

/// A signed product by a power of two has become a shift. As a product it is checked for overflow.
fn restore_products(code: &Code, function: Value) {
    let builder = code.builder();
    for shift in function.instructions().into_iter().filter(|it| it.is_signed_shift() && !it.operand(0).is_constant()) {
        let bits = u64::from(shift.ty().int_bits().unwrap_or(0).min(64));
        if let Some(count) = shift.operand(1).as_int().filter(|count| count.saturating_add(1) < bits) {
            builder.before(shift);
            let product = builder.binary(Opcode::LLVMMul, shift.operand(0), shift.ty().constant(1 << count));
            product.set_signed_flag(true);
            shift.replace_with(product);
            code.erase(shift);
        }
    }
}

/// AIR takes a texture or a sampler as a pointer that is its handle, where an engine passes a pointer to that.
fn load_handles(code: &Code, kernel: &mut Kernel) {
    let Some(function) = code.function(&kernel.symbol) else { return };
    let handles = Vec::from_iter(function.parameters().zip(&kernel.arguments).map(|(parameter, argument)| {
        matches!(argument.kind, ArgumentKind::Texture { .. } | ArgumentKind::Sampler { .. })
            && parameter.ty().address_space().is_some_and(|space| space != THREAD)
    }));
    if !handles.contains(&true) {
        return;
    }
    let own = Vec::from_iter(function.parameters().map(Value::ty));
    let passed =
        Vec::from_iter(own.iter().zip(&handles).map(|(&ty, &is_handle)| if is_handle { code.pointer() } else { ty }));
    let wrapper = code.add_function(&format!("{}.with_handles", kernel.symbol), code.void(), &passed);
    let builder = code.builder();
    builder.at_end(wrapper.append_block());
    let argument = |(place, value)| if handles[place] { builder.load(own[place], value, 8) } else { value };
    builder.call(function, &Vec::from_iter(wrapper.parameters().enumerate().map(argument)));
    builder.ret(None);
    kernel.symbol = wrapper.name();
}
