//! Metal's types, from their names and from the lists of their members.

use assay_llvm::{Node, Type};
use assay_module::{DataType, Layout, MAX_POINTER_DEPTH, Member, Pointee, Scalar};

use super::Fields;

/// Metadata may refer to itself, so what one kernel may describe is bounded.
const MAX_MEMBERS: usize = 1 << 16;
const MAX_DEPTH: usize = 64;

const MEMBERS: &str = "air.struct_type_info";

#[derive(Default)]
pub struct Types {
    members: usize,
    depth: usize,
    pointers: usize,
}

impl Types {
    /// What the pointer that these fields describe leads to.
    pub fn pointee(&mut self, fields: &Fields) -> Option<DataType> {
        let size = fields.number("air.arg_type_size", 0).unwrap_or(0);
        let own = self.describe(&fields.text("air.arg_type_name"), size, fields.value(MEMBERS, 0))?;
        let alignment = fields.number("air.arg_type_align_size", 0).unwrap_or(own.alignment);
        alignment.is_power_of_two().then_some(DataType { alignment, ..own })
    }

    fn describe(&mut self, name: &str, size: u64, members: Option<Node>) -> Option<DataType> {
        u32::try_from(size).ok()?;
        if let Some(numbers) = numbers(name).filter(|numbers| numbers.size == size) {
            return Some(numbers);
        }
        let short = name.rsplit("::").next().filter(|_| !name.contains(['(', '<'])).unwrap_or(name);
        // Such as `void`, an enumeration, or a type that is spelled with `decltype`.
        let Some(members) = members else { return Some(DataType::new(short, size, 1, Layout::Opaque)) };
        self.depth += 1;
        let members = self.members(members).filter(|all| all.iter().all(|it| it.offset + it.data_type.size <= size))?;
        self.depth -= 1;
        let largest = members.iter().map(|member| member.data_type.alignment).max().unwrap_or(1);
        let is_packed = |member: &Member| !member.offset.is_multiple_of(member.data_type.alignment);
        let alignment = if members.iter().any(is_packed) || !size.is_multiple_of(largest) { 1 } else { largest };
        Some(match (name, &members[..]) {
            ("metal::_atomic", [Member { data_type, .. }]) => {
                DataType { name: format!("atomic<{}>", data_type.name), ..data_type.clone() }
            }
            ("metal::array", [Member { data_type: all @ DataType { layout: Layout::Array(one, count), .. }, .. }]) => {
                DataType { name: format!("array<{}, {count}>", one.name), ..all.clone() }
            }
            _ => DataType::new(short, size, alignment, Layout::Struct(members)),
        })
    }

    /// Each has its own members first, if any, then its offset, size, length, type and name, then its place in an
    /// argument buffer.
    fn members(&mut self, list: Node) -> Option<Vec<Member>> {
        let mut rest = list.children().into_iter().flatten().peekable();
        let is = |key: &'static str| move |node: &Node| node.as_text().is_some_and(|text| text == key);
        let number = |node: Node| u32::try_from(node.as_constant()?.as_int()?).ok();
        let mut members = Vec::new();
        while rest.peek().is_some() {
            self.members += 1;
            (self.members <= MAX_MEMBERS && self.depth <= MAX_DEPTH).then_some(())?;
            let own = rest.next_if(is(MEMBERS)).and_then(|_| rest.next());
            let (offset, size, length) = (number(rest.next()?)?, number(rest.next()?)?, number(rest.next()?)?);
            let (type_name, name) = (rest.next()?.as_text()?, rest.next()?.as_text()?);
            let place = rest.next_if(is("air.indirect_argument")).and_then(|_| rest.next());
            // Other keys say how a render pass uses the member.
            while rest.next_if(|node| node.as_text().is_some_and(|key| key != MEMBERS)).is_some() {
                rest.next();
            }
            let fields = place.map_or(Fields(Vec::new()), Fields::of);
            let element = match fields.kind().as_str() {
                "buffer" | "indirect_buffer" if size == 8 => self.pointer(&fields)?,
                "texture" | "sampler" => handles(&fields, 1),
                "visible_function_table" => function_table(),
                _ => self.describe(&type_name, size.into(), own)?,
            };
            let id = fields.value("air.location_index", 0).or(place).and_then(number);
            let data_type = if length == 0 { element } else { element.array(length) };
            members.push(Member { name, offset: offset.into(), id, data_type });
        }
        Some(members)
    }

    fn pointer(&mut self, fields: &Fields) -> Option<DataType> {
        self.pointers += 1;
        let target = if self.pointers <= MAX_POINTER_DEPTH { Some(self.pointee(fields)?) } else { None };
        self.pointers -= 1;
        let pointee =
            target.map(|data_type| Pointee { data_type, writable: fields.place("air.read").is_none() }.into());
        Some(DataType::new(&(fields.text("air.arg_type_name") + "*"), 8, 8, Layout::Pointer(pointee)))
    }
}

/// A texture or a sampler, or an array of them.
pub fn handles(fields: &Fields, count: u64) -> DataType {
    let spelled = |name: String, access| name.replace(&format!(", {access}"), &format!(", access::{access}"));
    let name = ["sample", "read", "write"].into_iter().fold(fields.text("air.arg_type_name"), spelled);
    let handle = |name: &str| DataType::new(name, 8, 8, Layout::Opaque);
    match name.strip_prefix("array<").and_then(|rest| rest.rsplit_once(',')) {
        Some((element, _)) => DataType { name: name.clone(), ..handle(element).array(count as u32) },
        None => handle(&name),
    }
}

/// AIR does not say what type its functions have.
pub fn function_table() -> DataType {
    DataType::new("visible_function_table<>", 8, 8, Layout::Opaque)
}

/// A scalar, a vector or a matrix.
pub fn numbers(name: &str) -> Option<DataType> {
    let plain = name.strip_prefix("packed_").unwrap_or(name);
    let (scalar_name, counts) = plain.split_at(plain.find(|it: char| it.is_ascii_digit()).unwrap_or(plain.len()));
    let (scalar, count) =
        (Scalar::named(scalar_name)?, |digits: &str| digits.parse().ok().filter(|it| (2..=64).contains(it)));
    if let Some((columns, rows)) = counts.split_once('x') {
        return Some(DataType {
            name: name.into(),
            ..numbers(&format!("{scalar_name}{rows}"))?.array(count(columns)?)
        });
    }
    if counts.is_empty() {
        return Some(DataType::new(name, scalar.size(), scalar.size(), Layout::Scalar(scalar)));
    }
    let count: u32 = count(counts)?;
    let (packed, padded) = (scalar.size() * u64::from(count), scalar.size() * u64::from(count.next_power_of_two()));
    let (size, alignment) = if plain == name { (padded, padded) } else { (packed, scalar.size()) };
    Some(DataType::new(name, size, alignment, Layout::Vector(scalar, count)))
}

/// Other compilers than Apple's name these types in their own ways.
pub fn of_attribute(ty: Type) -> Option<DataType> {
    let scalar = match ty.first_part().filter(|_| ty.is_vector()).unwrap_or(ty).int_bits()? {
        16 => "ushort",
        32 => "uint",
        _ => return None,
    };
    numbers(&format!(
        "{scalar}{}",
        ty.part_count().filter(|&count| count > 1).map_or(String::new(), |it| it.to_string())
    ))
}
