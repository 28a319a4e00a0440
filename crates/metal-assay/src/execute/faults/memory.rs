//! Accesses that miss their memory.

use assay_engine::{Access, AccessKind, ArrayKind, Fault, Subscripted, Target};
use assay_report::{Finding, Kind, Severity, counted};

use super::{Site, located, participle, verb};
use crate::execute::bind::labelled;
use crate::execute::place::{Place, Storage};
use crate::execute::{Run, causes};

/// A finding at the access, whose message begins "`kernel` reads" or "`kernel` writes".
fn accessing(run: &Run<'_>, fault: &Fault, kind: Kind, access: &Access, rest: &str) -> Finding {
    let finding = run.launch.finding(kind, format!("`{}` {} {rest}", run.launch.kernel().name, verb(access)));
    let label = format!("{} by {}", participle(access), run.shape.describe(&fault.thread));
    located(run, finding, [Site::new(&fault.stack, label)])
}

pub(super) fn out_of_bounds(run: &Run<'_>, fault: &Fault, access: &Access) -> Finding {
    let place = Place::of(run, access);
    let Place { element, name, .. } = &place;
    let mut extent = format!("{} ({})", counted(place.count(), "element"), counted(place.length, "byte"));
    if place.binding_offset > 0 {
        extent += &format!(" after offset {}", place.binding_offset);
    }
    let holder = if place.element_type.is_some() { format!("but {name}") } else { "which".to_owned() };
    let mut finding = accessing(run, fault, Kind::OutOfBounds, access, &format!("{element}, {holder} has {extent}"));
    finding.buffer = place.buffer.clone();
    if access.size > place.element_size {
        let start = access.offset - place.binding_offset as i64;
        finding = finding.note(format!("the access is {} bytes wide, and starts at byte {start}", access.size));
    }
    let on_a_gpu = match place.storage {
        Storage::Buffer | Storage::Bytes | Storage::Texture(_) => {
            "a real GPU touches whatever lies there, be it padding, another buffer or an unmapped page, \
             so an overrun can pass on one device and corrupt data or fault on another"
        }
        Storage::ThreadgroupArgument | Storage::ThreadgroupVariable => {
            "on a real GPU this may touch other threadgroup variables or be lost, with no error"
        }
        Storage::Variable => "on a real GPU the result is undefined: it may touch other variables, with no error",
    };
    causes::overrun(run.shape, &fault.thread, &place).into_iter().fold(finding, Finding::help).help(on_a_gpu)
}

pub(super) fn subscript(run: &Run<'_>, fault: &Fault, array: &Subscripted, index: i64, kind: AccessKind) -> Finding {
    let (part, whole) = match array.kind {
        ArrayKind::Array => ("element", if array.is_inner { "a row" } else { "an array" }),
        ArrayKind::Vector => ("component", "a vector"),
        ArrayKind::Matrix => ("column", "a matrix"),
    };
    let whole = match &array.name[..] {
        "" => whole.to_owned(),
        name if array.is_inner => format!("{whole} of `{name}`"),
        name => format!("`{name}`"),
    };
    let (verb, participle) = if kind == AccessKind::Read { ("reads", "read") } else { ("writes", "written") };
    let (kernel, length) = (&run.launch.kernel().name, array.length);
    let message = format!("`{kernel}` {verb} {part} {index} of {whole}, which has {}", counted(length, part));
    let mut finding = run.launch.finding(Kind::OutOfBounds, message);
    finding.buffer = Some(array.name.clone()).filter(|name| !name.is_empty());
    let site = Site::new(&fault.stack, format!("{participle} by {}", run.shape.describe(&fault.thread)));
    let finding = located(run, finding, [site]);
    if array.is_walked_by(index) {
        return finding
            .severity(Severity::Warning)
            .help(format!("to walk all rows, use a pointer to the first {part}, or `[i / {length}][i % {length}]`"))
            .help(
                "a real GPU usually reaches the later rows, but its compiler may assume that the subscript is in range",
            );
    }
    let cure = match index {
        ..0 => "the subscript is negative: guard the subtraction at the lower edge".to_owned(),
        _ if index as u64 == length => {
            format!("the last {part} is {}: look for `<=`, or a neighbour without a guard", index - 1)
        }
        _ => format!("keep the subscript below {length}"),
    };
    finding.help(cure).help("a real GPU touches whatever lies next to it, such as another member or row, with no error")
}

pub(super) fn misaligned(run: &Run<'_>, fault: &Fault, access: &Access) -> Finding {
    below_alignment(run, fault, access)
        .help("a real GPU does not fault: it may round the address down and touch other bytes")
}

pub(super) fn misaligned_vector(run: &Run<'_>, fault: &Fault, access: &Access) -> Finding {
    below_alignment(run, fault, access).severity(Severity::Warning).help(
        "Metal leaves this undefined, but the address suits the components, and published programs rely on that on Macs",
    )
}

fn below_alignment(run: &Run<'_>, fault: &Fault, access: &Access) -> Finding {
    let place = Place::of(run, access);
    let Access { size, offset, alignment, .. } = access;
    let rest = format!("{size} bytes at byte {offset} of {}, which is not a multiple of {alignment}", place.name);
    let mut finding = accessing(run, fault, Kind::Misaligned, access, &rest);
    finding.buffer = place.buffer;
    if place.binding_offset > 0 {
        finding = finding.note(format!("that counts the offset of {} at which it is bound", place.binding_offset));
    }
    finding.help(format!("keep the address a multiple of {alignment}, or access it as scalars or a `packed_` vector"))
}

pub(super) fn read_only(run: &Run<'_>, fault: &Fault, access: &Access) -> Finding {
    let place = Place::of(run, access);
    let mut finding = if place.storage == Storage::Bytes {
        accessing(
            run,
            fault,
            Kind::InvalidBinding,
            access,
            &format!("{}, which is bound with `setBytes`", place.element),
        )
        .help("that data is a read-only copy, and the host never sees the write: bind a buffer")
    } else {
        accessing(run, fault, Kind::OutOfBounds, access, &format!("{}, which is read-only", place.element))
            .help("copy it to a `thread` variable, and change that")
    };
    finding.buffer = place.buffer;
    finding
}

pub(super) fn unmapped(run: &Run<'_>, fault: &Fault, access: &Access) -> Finding {
    let id = if let Target::Address(id) = access.target { id } else { 0 };
    if let Some(name) = run.launch.device().released_name(id) {
        let rest = format!("{name} through its GPU address, but it was released");
        return accessing(run, fault, Kind::UseAfterFree, access, &rest)
            .help("an address keeps nothing alive: hold the resource while any work may follow it")
            .help("a real GPU may fault, or touch whatever has taken the memory's place");
    }
    if let Some(allocation) = run.launch.device().allocation(id) {
        let rest = format!("{} through its GPU address, but it is not resident", allocation.describe());
        let finding = labelled(accessing(run, fault, Kind::NotResident, access, &rest), &allocation);
        let is_metal4 = run.launch.is_metal4();
        return if is_metal4 { causes::not_in_a_set(finding) } else { causes::not_resident(finding, "the dispatch") };
    }
    let (rest, cause) = match id {
        0 => ("through a null pointer", "if it comes from an argument buffer, write a buffer's `gpuAddress` there"),
        _ => (
            "through a pointer that belongs to no live buffer",
            "it may be the `gpuAddress` of a buffer that was released, a host pointer, or a field read at the wrong offset",
        ),
    };
    accessing(run, fault, Kind::OutOfBounds, access, rest)
        .help(cause)
        .help("a real GPU may read 0, lose the write, or fault")
}
