//! What each AIR function computes, as an expression in Metal.

use super::signature::{MATRIX, Operand, Signature};
use super::textures;

/// The functions that the standard library spells otherwise.
const RENAMED: [(&str, &str); 6] = [
    ("abs_diff", "absdiff"),
    ("add_sat", "addsat"),
    ("mad_hi", "madhi"),
    ("mad_sat", "madsat"),
    ("mul_hi", "mulhi"),
    ("sub_sat", "subsat"),
];

/// `None` if it lacks operands that its name calls for. Any other name is tried as a function of the library.
pub fn expression(signature: &Signature) -> Option<String> {
    let words = Vec::from_iter(signature.words.iter().map(String::as_str));
    let argument = |place| signature.argument(place);
    let all = (0..signature.operands.len()).map(argument).collect::<Option<Vec<_>>>()?.join(", ");
    let (scalar, pointer) = (signature.result.scalar(), |place| pointer(signature, place));
    Some(match words[..] {
        ["wg", "barrier"] => format!("threadgroup_barrier(mem_flags({}))", argument(0)?),
        ["simdgroup", "barrier"] => format!("simdgroup_barrier(mem_flags({}))", argument(0)?),
        ["atomic", "fence"] => format!("air::fence({all})"),
        ["atomic", "global" | "local", operation, ..] => atomic(signature, operation)?,
        ["convert", ..] => each(signature, signature.scalars(0))?,
        ["load", _, ..] => {
            let loads = (0..signature.result.count()?).map(|index| Some(format!("{}[{index}]", pointer(0)?(scalar?))));
            each(signature, loads.collect::<Option<_>>()?)?
        }
        ["store", _, ..] => {
            let target = pointer(1)?(signature.operands[0].scalar()?);
            let stores = signature.scalars(0).into_iter().enumerate();
            Vec::from_iter(stores.map(|(index, value)| format!("{target}[{index}] = {value}"))).join(", ")
        }
        ["pack", ref format @ .., _] => {
            format!("pack_{}_to_{}({all})", signature.operands.first()?.scalar()?, pixel_format(format))
        }
        ["unpack", ref format @ .., _] => format!("unpack_{}_to_{}({all})", pixel_format(format), scalar?),
        [name, ..] if name.contains("texture_") || name.contains("depth_") => textures::expression(signature)?,
        [name, ..] if name.starts_with("simdgroup_matrix_8x8_") => matrix(signature, name)?,
        ["simdgroup_async_copy_1d" | "simdgroup_async_copy_2d", ..] => format!("air::copy(copies, {all})"),
        ["wait_simdgroup_events"] => format!("air::wait(copies, {all})"),
        ["get_function_pointer_visible_function_table"] => {
            format!("ulong(air::table_at({})[{}])", argument(0)?, argument(1)?)
        }
        ["get_size_visible_function_table"] => format!("air::table_at({all}).size()"),
        ["get_null_simdgroup_event" | "get_null_visible_function_table" | "get_read_sampler"] => "0".into(),
        ["is_null_simdgroup_event" | "is_null_visible_function_table"] => format!("{all} == nullptr"),
        ["normalize_function_constant_predicate", ..] => format!("{all} != 0"),
        // It only serves an assumption.
        ["is_uniform", ..] => "true".into(),
        ["get_simdgroup_size" | "get_thread_index_in_simdgroup", ..] => format!("__metal_{}(0)", words[0]),
        [name @ ("clz" | "ctz"), ..] => format!("{name}({})", argument(0)?),
        [name @ ("simd_ballot" | "simd_active_threads_mask"), ..] => format!("simd_vote::vote_t({name}({all}))"),
        [name @ ("quad_ballot" | "quad_active_threads_mask"), ..] => format!("quad_vote::vote_t({name}({all}))"),
        [name @ ("simd_vote_all" | "simd_vote_any" | "quad_vote_all" | "quad_vote_any"), ..] => {
            let (vote, test) = name.rsplit_once('_')?;
            format!("{vote}({all}).{test}()")
        }
        [name, ..] => {
            let (space, name) = name.strip_prefix("fast_").map_or(("metal", name), |name| ("metal::fast", name));
            let name = RENAMED.iter().find(|(own, _)| *own == name).map_or(name, |(_, library)| library);
            // These give a second result through a reference.
            let second = match name {
                "sincos" | "modf" => signature.result.name()?,
                "frexp" => Operand::Numbers("int", signature.result.count()?).name()?,
                _ => return Some(format!("{space}::{name}({all})")),
            };
            format!("{space}::{name}({}, *{})", argument(0)?, pointer(1)?(&second))
        }
        [] => return None,
    })
}

/// Casts an operand to a pointer to some type.
fn pointer(signature: &Signature, place: usize) -> Option<impl Fn(&str) -> String> {
    let (&Operand::Pointer(space), name) = (signature.operands.get(place)?, signature.argument(place)?) else {
        return None;
    };
    Some(move |ty: &str| format!("(({space} {ty}*){name})"))
}

/// The result whose components are these, converted.
fn each(signature: &Signature, values: Vec<String>) -> Option<String> {
    let (scalar, count) = (signature.result.scalar()?, values.len());
    let values = Vec::from_iter(values.iter().map(|value| format!("{scalar}({value})"))).join(", ");
    let whole = if count == 1 { values } else { format!("array<{scalar}, {count}>{{{values}}}") };
    (signature.result.count()? == count as u64).then_some(whole)
}

fn pixel_format(words: &[&str]) -> String {
    match words {
        [format, "srgb"] => format!("srgb_{format}"),
        _ => words.concat().replace("rgb", ""),
    }
}

fn atomic(signature: &Signature, operation: &str) -> Option<String> {
    let scalar = signature.result.scalar().or_else(|| signature.operands.get(1)?.scalar())?;
    let (object, value) = (pointer(signature, 0)?(&format!("atomic<{scalar}>")), signature.argument(1)?);
    let name = match operation {
        "load" => return Some(format!("atomic_load_explicit({object}, memory_order_relaxed)")),
        "cmpxchg" => {
            let expected = pointer(signature, 1)?(scalar);
            return Some(format!("air::compare_exchange({object}, {expected}, {})", signature.argument(2)?));
        }
        "xchg" => "exchange".to_owned(),
        _ if signature.result == Operand::Void => operation.to_owned(),
        _ => format!("fetch_{operation}"),
    };
    Some(format!("atomic_{name}_explicit({object}, {value}, memory_order_relaxed)"))
}

fn matrix(signature: &Signature, name: &str) -> Option<String> {
    let operation = name.strip_prefix("simdgroup_matrix_8x8_")?;
    let scalar = signature.result.scalar().or_else(|| signature.operands.first()?.scalar())?;
    let argument = |place| match signature.operands[place] {
        Operand::Pointer(_) => Some(pointer(signature, place)?(scalar)),
        Operand::Numbers(_, MATRIX) => Some(format!("air::matrix_of({})", signature.argument(place)?)),
        _ => signature.argument(place),
    };
    let all = (0..signature.operands.len()).map(argument).collect::<Option<Vec<_>>>()?.join(", ");
    Some(format!("air::matrix_{operation}<{scalar}>({all})"))
}
