//! The functions of textures, such as `air.sample_texture_2d_array.v4f32`.
//!
//! Their operands are the texture, a sampler, the coordinates, a cube's face, an array's slice, and those of the
//! operation. The last gives the access that the texture was declared with.

use super::signature::{Operand, Signature};

/// The operands that have not been taken yet.
struct Operands<'a> {
    signature: &'a Signature,
    next: usize,
}

impl Operands<'_> {
    fn left(&self) -> usize {
        self.signature.operands.len().saturating_sub(self.next)
    }

    fn take(&mut self) -> Option<String> {
        self.next += 1;
        self.signature.argument(self.next - 1)
    }

    fn take_if(&mut self, is_wanted: impl Fn(Operand) -> bool) -> Option<String> {
        self.signature.operands.get(self.next).filter(|&&operand| is_wanted(operand)).and_then(|_| self.take())
    }

    /// Integers have the sign of the texture's pixels so far, and may have 16 bits.
    fn unsigned(&mut self) -> Option<String> {
        let operand = *self.signature.operands.get(self.next)?;
        let own =
            Operand::Numbers(if operand.scalar()?.ends_with("short") { "ushort" } else { "uint" }, operand.count()?);
        Some(format!("{}({}({}))", Operand::Numbers("uint", operand.count()?).name()?, own.name()?, self.take()?))
    }

    /// An offset in pixels, after the flag that says whether there is one.
    fn offset(&mut self) -> Option<Option<String>> {
        let (is_given, count) = (self.take()?, self.signature.operands.get(self.next)?.count()?);
        let offset = self.take()?;
        Some((count > 1).then(|| format!("int{count}({offset}) * int({is_given})")))
    }
}

pub fn expression(signature: &Signature) -> Option<String> {
    let name = signature.words[0].as_str();
    let (name, is_gradient) = name.strip_suffix("_grad").map_or((name, false), |name| (name, true));
    let (operation, shape, is_depth) = match name.split_once("_texture_") {
        Some((operation, shape)) => (operation, shape, false),
        None => name.rsplit_once("_depth_").map(|(operation, shape)| (operation, shape, true))?,
    };
    let (is_cube, is_buffer) = (shape.starts_with("cube"), shape == "buffer_1d");
    let is_sampled = operation.starts_with("sample") || operation.starts_with("gather");
    let mut operands = Operands { signature, next: 0 };
    if operation == "get_null" {
        return Some("0".into());
    }
    let handle = operands.take()?;
    let texture = |scalar: &str| {
        let template =
            format!("{}{}", if is_depth { "depth" } else { "texture" }, if is_buffer { "_buffer" } else { shape });
        let access = if is_sampled || operation.starts_with("get_") { "sample" } else { "read_write" };
        format!("air::texture_at<{template}<{scalar}, access::{access}>>({handle})")
    };
    match operation {
        "is_null" => return Some(format!("{handle} == nullptr")),
        _ if operation == "fence" || operation.starts_with("get_") => {
            return Some(format!("{}.{operation}({})", texture("float"), operands.unsigned().unwrap_or_default()));
        }
        _ => {}
    }

    let sampler = operands.take_if(|operand| operand == Operand::Pointer("constant"));
    // The format of the depths.
    operands.take_if(|operand| is_depth && operand.count() == Some(1));
    let mut arguments = match is_sampled {
        true => vec![format!("air::sampler_at({})", sampler?), operands.take()?],
        false => vec![operands.unsigned()?],
    };
    for _ in 0..usize::from(is_cube && !is_sampled) + usize::from(shape.ends_with("_array")) {
        arguments.push(operands.unsigned()?);
    }
    if operation.ends_with("_compare") {
        arguments.push(operands.take()?);
    }
    let scalar = signature.result.scalar().filter(|&scalar| scalar != "bool");
    let scalar = scalar.or_else(|| signature.operands.iter().skip(operands.next).find_map(|it| it.scalar()))?;
    let method = operation.strip_suffix("_explicit").unwrap_or(operation);
    match method {
        "read" => {
            let levels = usize::from(!is_buffer);
            if operands.left() > levels + 1 {
                arguments[0] += &format!(" + {}", operands.unsigned()?);
            }
            arguments.extend(operands.unsigned().filter(|_| !is_buffer));
        }
        "write" => {
            arguments.insert(0, operands.take()?);
            arguments.extend(operands.unsigned().filter(|_| !is_buffer));
        }
        "gather" | "gather_compare" => {
            if !is_cube {
                arguments.extend(operands.offset()?);
            }
            arguments.extend(operands.take().filter(|_| !is_depth).map(|number| format!("component({number})")));
        }
        "sample" | "sample_compare" => {
            if is_gradient {
                let gradient = if is_cube { "cube" } else { shape.trim_end_matches("_array") };
                arguments.push(format!("gradient{gradient}({}, {})", operands.take()?, operands.take()?));
                arguments.push(format!("min_lod_clamp({})", operands.take()?));
            }
            if !is_cube {
                arguments.extend(operands.offset()?);
            }
            // A flag tells a level from a bias. Without derivatives, a kernel's bias is its level.
            if !is_gradient && operands.take().is_some() {
                arguments.push(format!("level({})", operands.take()?));
                let lowest = operands.take_if(|operand| operand.scalar() == Some("float"));
                arguments.extend(lowest.map(|lowest| format!("min_lod_clamp({lowest})")));
            }
        }
        "atomic_load" => {}
        "atomic_store" => arguments.insert(0, operands.take()?),
        "atomic_compare_exchange_weak" => {
            arguments.extend([format!("(thread {scalar}4*){}", operands.take()?), operands.take()?]);
        }
        _ => arguments.push(operands.take()?),
    }
    Some(format!("{}.{method}({})", texture(scalar), arguments.join(", ")))
}
