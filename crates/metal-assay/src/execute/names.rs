//! Names the resources that have no label, by the arguments and members that lead to them.

use std::collections::VecDeque;

use assay_engine::Address;
use assay_module::{ArgumentKind, DataType, Layout};

use super::Run;
use super::bind::Value;
use crate::memory::MemoryAccess;

/// How many values are looked at, as an argument buffer may be vast, and may lead back to itself.
const BUDGET: usize = 1 << 16;

/// For the findings of this dispatch.
pub(super) fn name_members(run: &Run<'_>, access: &MemoryAccess<'_>) {
    let (device, mut work, mut named) = (run.launch.device(), VecDeque::new(), Vec::new());
    for (argument, value) in run.launch.kernel().arguments.iter().zip(&run.bound.values) {
        let ArgumentKind::Buffer { reference, .. } = argument.kind else { continue };
        let bytes = match *value {
            _ if !argument.data_type.holds_resources() => continue,
            Value::Buffer { allocation, offset } => {
                allocation.bytes(offset.min(allocation.length())..allocation.length(), access)
            }
            Value::Bytes(bytes) => bytes,
            _ => continue,
        };
        let elements =
            bytes.chunks_exact(argument.data_type.size.max(1) as usize).take(if reference { 1 } else { BUDGET });
        let name = |index| if reference { argument.name.clone() } else { format!("{}[{index}]", argument.name) };
        work.extend(elements.enumerate().map(|(index, bytes)| (name(index), &argument.data_type, bytes.to_vec())));
    }
    for _ in 0..BUDGET {
        let Some((path, data_type, bytes)) = work.pop_front() else { return };
        let part = |offset: u64, ty: &DataType| Some(bytes.get(offset as usize..(offset + ty.size) as usize)?.to_vec());
        match &data_type.layout {
            Layout::Struct(members) => {
                work.extend(members.iter().filter(|it| it.data_type.holds_resources()).filter_map(|it| {
                    Some((format!("{path}.{}", it.name), &it.data_type, part(it.offset, &it.data_type)?))
                }))
            }
            Layout::Array(element, count) => work.extend(
                (0..*count)
                    .take(BUDGET)
                    .filter_map(|at| Some((format!("{path}[{at}]"), &**element, part(at * element.size, element)?))),
            ),
            Layout::Pointer(_) | Layout::Opaque => {
                let Ok(word) = bytes[..].try_into() else { continue };
                let Address { id, offset } = Address::decode(u64::from_le_bytes(word));
                let Some(target) = device.allocation(id).filter(|_| !named.contains(&id)) else { continue };
                named.push(id);
                // A handle leads to a descriptor, and that to the contents.
                [&target, target.bound_contents()].into_iter().for_each(|it| *it.member.lock() = Some(path.clone()));
                if let Layout::Pointer(Some(pointee)) = &data_type.layout
                    && pointee.data_type.holds_resources()
                    && let Some(range) =
                        usize::try_from(offset).ok().map(|start| start..start + pointee.data_type.size as usize)
                    && target.contains(&range)
                {
                    work.push_back((format!("{path}[0]"), &pointee.data_type, target.bytes(range, access).to_vec()));
                }
            }
            Layout::Scalar(_) | Layout::Vector(..) => {}
        }
    }
}
