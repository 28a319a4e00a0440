//! The tree of scopes and variables that an editor shows. Its references hold until the next move.

use std::ops::Range;

use emmy_dap_types::types::{Scope, Variable};
use metal_assay::{Layout, Moment, Object};

use crate::debug::evaluate::{Frame, Result, Value};
use crate::debug::expression::Expression;
use crate::debug::session::Session;
use crate::debug::view;

/// A client that does not page gets this many elements of a buffer.
const MAX_PARTS: u64 = 1024;

/// Something that has children. A number is that of a frame.
#[derive(Clone)]
enum Node {
    Locals(usize),
    /// The variables again, each with its values in all lanes.
    Lanes(usize),
    LanesOf(usize, String),
    Thread,
    Memories {
        of_threadgroup: bool,
    },
    Parts(Moment, Object),
}

#[derive(Default)]
pub struct Tree(Vec<Node>);

pub fn frame(session: &Session, number: usize) -> Result<Frame<'_>> {
    session.place.frame(number).ok_or_else(|| "there is no such frame".into())
}

impl Tree {
    fn add(&mut self, node: Node) -> i64 {
        self.0.push(node);
        self.0.len() as i64
    }

    pub fn scopes(&mut self, frame: usize) -> Vec<Scope> {
        let scopes = [
            ("Locals", Node::Locals(frame)),
            ("Lanes", Node::Lanes(frame)),
            ("Thread", Node::Thread),
            ("Buffers", Node::Memories { of_threadgroup: false }),
            ("Threadgroup memory", Node::Memories { of_threadgroup: true }),
        ];
        scopes
            .map(|(name, node)| Scope { name: name.into(), variables_reference: self.add(node), ..Scope::default() })
            .into()
    }

    pub fn variable(&mut self, frame: Frame<'_>, name: &str, value: &Value) -> Variable {
        let mut variable =
            Variable { name: name.into(), value: frame.describe(value).trim_start().into(), ..Variable::default() };
        if let Value::Object(object) = value {
            let is_pointer = matches!(object.data_type.layout, Layout::Pointer(Some(_)));
            if is_pointer || object.part_count() > 0 {
                variable.variables_reference = self.add(Node::Parts(frame.at, object.clone()));
            }
            variable.indexed_variables =
                matches!(object.data_type.layout, Layout::Array(..)).then(|| object.part_count() as i64);
            (variable.type_field, variable.evaluate_name) =
                (Some(object.data_type.name.clone()), Some(object.name.clone()));
        }
        variable
    }

    /// `wanted` picks among the parts of an object.
    pub fn children(&mut self, session: &Session, reference: i64, wanted: Range<u64>) -> Result<Vec<Variable>> {
        let node = usize::try_from(reference - 1)
            .ok()
            .and_then(|index| self.0.get(index))
            .ok_or("there is no such variable now")?;
        let (top, mask) = (frame(session, 0)?, session.place.visit().mask);
        let plain = |name: &str, value| Variable { name: name.into(), value, ..Variable::default() };
        let (frame, skipped, objects) = match node.clone() {
            Node::Locals(number) => (top, 0, frame(session, number)?.variables()),
            Node::Memories { of_threadgroup } => (top, 0, top.inspection.memories(of_threadgroup)),
            Node::Parts(at, whole) => {
                let parts = whole.parts(wanted.start..wanted.end.min(wanted.start.saturating_add(MAX_PARTS)));
                (
                    Frame { at, ..top },
                    whole.name.len(),
                    parts.into_iter().chain(top.inspection.pointee(at, &whole, 0)).collect(),
                )
            }
            Node::Thread => return Ok(view::facts(session).map(|(name, value)| plain(name, value)).into()),
            Node::Lanes(number) => {
                let variables = frame(session, number)?.variables().into_iter().map(|object| Variable {
                    variables_reference: self.add(Node::LanesOf(number, object.name.clone())),
                    ..plain(&object.name, object.data_type.name)
                });
                return Ok([plain("active mask", format!("{mask:#010x}"))].into_iter().chain(variables).collect());
            }
            Node::LanesOf(number, name) => {
                let (frame, name) = (frame(session, number)?, Expression::Name(name));
                let lanes = view::lanes(frame, &name).map(|lane| {
                    let (name, value) = (format!("lane {}", lane.0.lane), view::lane(frame, mask, &lane));
                    let own = lane
                        .1
                        .map(|found| self.variable(Frame { at: lane.0, ..frame }, &name, &found))
                        .unwrap_or_default();
                    Variable { name, value, evaluate_name: None, ..own }
                });
                return Ok(lanes.collect());
            }
        };
        let variable = |object: Object| {
            self.variable(frame, object.name.clone()[skipped..].trim_start_matches('.'), &Value::Object(object))
        };
        Ok(objects.into_iter().map(variable).collect())
    }
}
