//! Values in the types that a kernel declares, as a job writes them.

use assay_module::{Argument, ArgumentKind, DataType, Layout, Scalar};
use half::{bf16, f16};
use toml::{Table, Value};

use crate::Function;

/// The values of a kernel's function constants, by name.
pub fn constants(function: &Function) -> Table {
    let value = |constant: &assay_module::FunctionConstant| {
        Some((
            constant.name.clone(),
            typed(&constant.data_type, function.constants.get(&constant.index)?, &mut |_| true)?,
        ))
    };
    function.function_constants().iter().filter_map(value).collect()
}

/// The data of `setBytes`, if a job would make the very same bytes of it.
pub fn declared(argument: &Argument, bytes: &[u8]) -> Option<Value> {
    let (data_type, size) = (&argument.data_type, argument.data_type.size as usize);
    let is_reference = matches!(argument.kind, ArgumentKind::Buffer { reference: true, .. });
    if size == 0 || bytes.is_empty() || !bytes.len().is_multiple_of(size) || is_reference && bytes.len() > size {
        return None;
    }
    let mut set = 0;
    let mut is_exact = |(value, bytes): (&Value, &[u8])| {
        set += bytes.iter().filter(|&&byte| byte != 0).count();
        match value {
            Value::Float(number) => !number.is_nan(),
            Value::Boolean(_) => bytes[0] <= 1,
            // TOML has no number for the upper half of `ulong`.
            Value::Integer(number) => bytes.len() < 8 || *number >= 0,
            _ => true,
        }
    };
    let values = bytes.chunks(size).map(|bytes| typed(data_type, bytes, &mut is_exact)).collect::<Option<Vec<_>>>()?;
    // A job's padding is zeros, and a kernel that disagrees with its host may read it.
    let has_all = set == bytes.iter().filter(|&&byte| byte != 0).count();
    has_all.then(|| if let [one] = &values[..] { one.clone() } else { values.into() })
}

/// `None` unless it is made of numbers, and `admits` each with its bytes.
fn typed(data_type: &DataType, bytes: &[u8], admits: &mut impl FnMut((&Value, &[u8])) -> bool) -> Option<Value> {
    let mut number = |kind: Scalar, bytes: &[u8]| Some(scalar(kind, bytes)).filter(|value| admits((value, bytes)));
    match &data_type.layout {
        &Layout::Scalar(kind) => number(kind, bytes.get(..kind.size() as usize)?),
        &Layout::Vector(kind, count) => {
            let components = bytes.chunks_exact(kind.size() as usize).take(count as usize);
            components.map(|bytes| number(kind, bytes)).collect::<Option<Vec<_>>>().map(Value::from)
        }
        Layout::Array(element, count) => {
            let elements = bytes.chunks_exact(element.size.max(1) as usize).take(*count as usize);
            elements.map(|bytes| typed(element, bytes, admits)).collect::<Option<Vec<_>>>().map(Value::from)
        }
        Layout::Struct(members) => {
            let values = members
                .iter()
                .map(|it| Some((it.name.clone(), typed(&it.data_type, bytes.get(it.offset as usize..)?, admits)?)));
            values.collect::<Option<Table>>().filter(|table| table.len() == members.len()).map(Value::from)
        }
        Layout::Pointer(_) | Layout::Opaque => None,
    }
}

fn scalar(kind: Scalar, bytes: &[u8]) -> Value {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unused = 64 - 8 * kind.size() as u32;
    // The shortest digits that give the same float.
    let short = |real: f32| real.to_string().parse::<f64>().ok().filter(|&it| it as f32 == real).unwrap_or(real.into());
    match kind {
        Scalar::Bool => (bits != 0).into(),
        Scalar::Half => f16::from_bits(bits as u16).to_f64().into(),
        Scalar::Bfloat => bf16::from_bits(bits as u16).to_f64().into(),
        Scalar::Float => short(f32::from_bits(bits as u32)).into(),
        Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long => ((bits << unused) as i64 >> unused).into(),
        Scalar::Uchar | Scalar::Ushort | Scalar::Uint | Scalar::Ulong => (bits as i64).into(),
    }
}
