//! Values laid out in the type that a kernel declares.

use metal_assay::{DataType, FunctionConstant, Layout, Member, Scalar};

use super::node::{Node, Result};

/// Far past what `setBytes` takes, which the device checks. This only keeps a vast type from being allocated.
const LARGEST_VALUE: u64 = 1 << 24;

/// Gives the `gpuAddress` or `gpuResourceID` of the resource that a node names, for a member of this type.
pub type AddressOf<'f> = &'f dyn Fn(Node, &DataType) -> Result<u64>;

/// The bytes of one value.
pub fn encode(node: Node, data_type: &DataType, address_of: AddressOf) -> Result<Vec<u8>> {
    if data_type.size > LARGEST_VALUE {
        return Err(node.mistake(format!("`{}` takes {} bytes; bind a buffer", data_type.name, data_type.size)));
    }
    let mut bytes = vec![0; data_type.size as usize];
    write(node, data_type, &mut bytes, address_of)?;
    Ok(bytes)
}

/// The bytes behind a pointer: one value, or an array of any length.
pub fn encode_many(node: Node, data_type: &DataType, address_of: AddressOf) -> Result<Vec<u8>> {
    let mut first = node;
    let mut nesting = 0;
    while let Some(item) = first.value().as_array().and_then(|array| array.first()) {
        (first, nesting) = (Node(item), nesting + 1);
    }
    let values = if nesting > rank(data_type) { node.items() } else { vec![node] };
    Ok(values.into_iter().map(|value| encode(value, data_type, address_of)).collect::<Result<Vec<_>>>()?.concat())
}

/// How deeply arrays nest in one value of the type.
fn rank(data_type: &DataType) -> usize {
    match &data_type.layout {
        Layout::Vector(..) => 1,
        Layout::Array(element, _) => 1 + rank(element),
        _ => 0,
    }
}

fn write(node: Node, data_type: &DataType, bytes: &mut [u8], address_of: AddressOf) -> Result<()> {
    let name = &data_type.name;
    let items = |count: u64| {
        let items = node.items();
        if items.len() as u64 == count {
            Ok(items)
        } else {
            Err(node.mistake(format!("`{name}` needs an array of {count}, not {}", items.len())))
        }
    };
    let place = |index: usize, size: u64| index * size as usize..(index + 1) * size as usize;
    match &data_type.layout {
        Layout::Scalar(scalar) => write_scalar(node, *scalar, &mut bytes[place(0, scalar.size())]),
        Layout::Vector(scalar, count) => (items((*count).into())?.into_iter().enumerate())
            .try_for_each(|(index, item)| write_scalar(item, *scalar, &mut bytes[place(index, scalar.size())])),
        Layout::Array(element, count) => (items(*count)?.into_iter().enumerate())
            .try_for_each(|(index, item)| write(item, element, &mut bytes[place(index, element.size)], address_of)),
        Layout::Struct(members) => write_struct(node, name, members, bytes, address_of),
        Layout::Pointer(_) | Layout::Opaque if bytes.len() == size_of::<u64>() => {
            bytes.copy_from_slice(&address_of(node, data_type)?.to_le_bytes());
            Ok(())
        }
        Layout::Pointer(_) | Layout::Opaque => Err(node
            .mistake(format!("a value cannot be laid out as `{name}`"))
            .help("give the argument's bytes, as in `{ type = \"uint\", values = [1, 2] }`")),
    }
}

fn write_scalar(node: Node, scalar: Scalar, bytes: &mut [u8]) -> Result<()> {
    node.number()?.store(scalar, bytes).map_err(|why| node.mistake(why))
}

fn write_struct(node: Node, name: &str, members: &[Member], bytes: &mut [u8], address_of: AddressOf) -> Result<()> {
    let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
    let members_help = || format!("`{name}` is written `{{ {} = … }}`", names.join(" = …, "));
    let table = node.table().map_err(|mistake| mistake.help(members_help()))?;
    table.allow(&names)?;
    members.iter().try_for_each(|member| {
        let value = table.require(&member.name).map_err(|mistake| mistake.help(members_help()))?;
        let place = bytes.get_mut(member.offset as usize..(member.offset + member.data_type.size) as usize);
        let place = place.ok_or_else(|| value.mistake(format!("`{}` has no bytes of its own", member.name)))?;
        write(value, &member.data_type, place, address_of)
    })
}

/// The function constant that a key names, or whose index it is.
pub fn find_constant<'c>(constants: &'c [FunctionConstant], key: &str) -> Option<&'c FunctionConstant> {
    constants.iter().find(|constant| constant.name == key || key.parse() == Ok(constant.index))
}

pub fn encode_constant(node: Node, constant: &FunctionConstant) -> Result<Vec<u8>> {
    encode(node, &constant.data_type, &|node, _| Err(node.mistake("a function constant cannot hold an address")))
}
