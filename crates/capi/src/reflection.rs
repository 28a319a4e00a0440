//! What a function declares, as JSON in Metal's terms.

use metal_assay::raw::{Binding, Enumeration, MTLDataType};
use metal_assay::{Argument, DataType, Function, Layout};
use serde_json::{Value, json};

/// Lists the arguments that the host binds. `binding` is an `MTLBindingType`, and `access` an `MTLBindingAccess`.
pub fn arguments(function: &Function) -> Value {
    let describe = |argument: &Argument| {
        let (Binding { kind, index, access }, data_type) = (Binding::of(argument)?, of_type(&argument.data_type));
        Some(json!({ "name": argument.name, "binding": kind.0, "index": index, "access": access.0, "type": data_type }))
    };
    function.arguments().iter().filter_map(describe).collect()
}

pub fn constants(function: &Function) -> Value {
    let constants = function.function_constants().iter();
    constants
        .map(
            |it| json!({ "name": it.name, "index": it.index, "required": it.required, "type": of_type(&it.data_type) }),
        )
        .collect()
}

/// `dataType` is an `MTLDataType`, and `name` is its name in Swift.
fn of_type(data_type: &DataType) -> Value {
    let (kind, DataType { size, alignment, .. }) = (MTLDataType::from(data_type), data_type);
    let mut value = json!({ "dataType": kind.0, "name": kind.name(), "size": size, "alignment": alignment });
    match &data_type.layout {
        Layout::Array(element, count) => (value["element"], value["count"]) = (of_type(element), json!(count)),
        Layout::Struct(members) => {
            value["members"] = members
                .iter()
                .map(|it| json!({ "name": it.name, "offset": it.offset, "id": it.id, "type": of_type(&it.data_type) }))
                .collect();
        }
        _ => {}
    }
    value
}
