//! Finds the line of the program that is making a call, from the stack and the program's debug information.

mod python;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use assay_sys::stack::{self, Frame, Image, Line};
use metal_assay::Position;
use parking_lot::Mutex;

/// Crates that wrap Metal's objects, by how their directories begin.
const BINDING_CRATES: [&str; 7] =
    ["objc-0.", "objc2-", "metal-0.", "block-0.", "block2-", "dispatch2-", "foreign-types-"];

/// What an address in code tells.
#[derive(Clone)]
enum Place {
    Line(Position),
    /// In a crate that cargo has downloaded, such as a framework.
    Dependency(Position),
    /// The program's, without debug information.
    Offset(Position),
    Python,
    /// This library, a binding, or the system.
    Plumbing,
}

static PLACES: Mutex<BTreeMap<usize, Place>> = Mutex::new(BTreeMap::new());

fn place_of(address: usize) -> Place {
    if let Some(place) = PLACES.lock().get(&address) {
        return place.clone();
    }
    let place = Image::containing(address).map_or(Place::Plumbing, |image| look_up(image, address));
    PLACES.lock().insert(address, place.clone());
    place
}

fn look_up(image: &Image, address: usize) -> Place {
    let path = image.path();
    let name = path.rsplit('/').next().unwrap_or_default().to_owned();
    let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if image.holds(position as *const () as usize) || begins(&["libc.so", "libstdc++", "libffi", "_ctypes"]) {
        return Place::Plumbing;
    }
    if python::interpreter().is_some_and(|function| image.holds(function)) {
        return Place::Python;
    }
    let lines = image.lines_at(address);
    if lines.is_empty() {
        return Place::Offset(Position {
            file: format!("<{name}+{:#x}>", image.offset(address)),
            ..Position::default()
        });
    }
    let lines = lines.into_iter().filter(|line| !is_plumbing(&line.file));
    let (others, own): (Vec<_>, Vec<_>) = lines.partition(|line| is_dependency(&line.file));
    let first =
        |lines: Vec<Line>| lines.into_iter().next().map(|Line { file, line, column }| Position { file, line, column });
    first(own).map(Place::Line).or(first(others).map(Place::Dependency)).unwrap_or(Place::Plumbing)
}

fn is_dependency(file: &str) -> bool {
    let is_vendored = || Path::new(file).ancestors().any(|folder| folder.join(".cargo-checksum.json").exists());
    file.ends_with(".rs") && (file.contains("/registry/src/") || file.contains("/git/checkouts/") || is_vendored())
}

fn is_plumbing(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    let is_metal_cpp = name.ends_with(".hpp") && ["MTL", "NS", "Metal."].iter().any(|start| name.starts_with(start));
    let is_binding = |directory: &str| BINDING_CRATES.iter().any(|start| directory.starts_with(start));
    let is_standard = ["/rustc/", "/rustlib/", "/include/c++/"].iter().any(|part| file.contains(part));
    let is_pytorch =
        ["/include/ATen/", "/include/c10/", "/include/torch/", "/include/pybind11/", "/pytorch/include/assay/"];
    let is_installed = Path::new(file).starts_with("/usr/include") || is_pytorch.iter().any(|part| file.contains(part));
    is_metal_cpp || is_standard || is_installed || file.split('/').any(is_binding)
}

/// Calls into the program, unless that is one of Python which has ended. Not even its blocks can be released then.
pub fn call_back(call: impl FnOnce()) {
    if python::has_ended() { std::mem::forget(call) } else { call() }
}

/// The innermost line on this thread's stack that the user wrote. On a framework's own thread, it is that one's line.
pub fn position() -> Position {
    if let Some(Place::Line(position)) = assay_sys::outside_caller().map(place_of) {
        return position;
    }
    let (mut first_dependency, mut first_offset) = (None, None);
    let visit = |frame: Frame| match place_of(frame.address) {
        Place::Plumbing => ControlFlow::Continue(()),
        Place::Dependency(position) => ControlFlow::Continue(_ = first_dependency.get_or_insert(position)),
        Place::Offset(position) => ControlFlow::Continue(_ = first_offset.get_or_insert(position)),
        Place::Line(position) => ControlFlow::Break(Some(position)),
        Place::Python => ControlFlow::Break(python::position()),
    };
    let found = stack::walk(visit).flatten();
    found
        .or(first_dependency)
        .or(first_offset)
        .unwrap_or_else(|| Position { file: "<program>".into(), ..Position::default() })
}
