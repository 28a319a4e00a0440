//! The rewrites that need types. clang's errors say where they apply, and the source is then compiled again.
//!
//! They depend on the wording of clang 22's messages; each has a test.

mod vectors;

use std::collections::HashSet;
use std::ops::Range;

use assay_module::address_space::CONSTANT;

use self::vectors::swizzle_chain;
use crate::diagnostics::Problem;
use crate::rewrite::{self, Draft, Wrapper};
use crate::syntax::{Scope, Tokens};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Repair {
    /// clang refuses every cast between `half` and `bfloat`, so the operand goes through `float`.
    WidenOperand(Range<usize>),
    /// A method that got an explicit object parameter must name it to use a member.
    NameObject(usize),
    /// A local variable gets its address space from a typedef or a template argument.
    MakeStatic(usize),
    /// A swizzle is a value, so `v.zw.x = 1` must become `v.z = 1`. Holds the first swizzle.
    ComposeSwizzles(usize),
    /// A flat list of scalars initialises an array of vectors. Holds its brace.
    GroupComponents(usize),
    /// These tokens may be an object that reaches a vector by way of a scalar.
    Splat(Range<usize>),
    /// The count of this shift operator is a constant that must wrap.
    WrapShift(usize),
    /// A string literal is in the constant address space. Holds the statement.
    ConstantStrings(Range<usize>),
    /// The address space of a conditional is needed after all. Holds the statement.
    KeepAddressSpace(Range<usize>),
    /// The condition of this `assert` does not compile, which goes unnoticed on a Mac.
    DropAssertion(usize),
}

/// The repairs made so far. None is made twice, so repairing ends.
#[derive(Default)]
pub struct Repairs(HashSet<Repair>);

impl Repairs {
    /// Returns whether the draft has changed.
    pub fn apply(&mut self, tokens: &Tokens, draft: &mut Draft, problems: &[Problem]) -> bool {
        let mut changed = false;
        let mut attempt = |repair: Repair| self.0.insert(repair.clone()) && repair.apply(tokens, draft);
        for repair in problems.iter().filter_map(|problem| Repair::of(tokens, problem)) {
            changed |= attempt(repair);
        }
        for problem in problems.iter().filter(|problem| !problem.is_warning).take(if changed { 0 } else { usize::MAX })
        {
            let mut places = problem.notes.iter().chain([&problem.error]).filter_map(|message| message.token);
            if let Some(call) = places.find_map(|token| rewrite::assertion_around(tokens, token)) {
                changed |= attempt(Repair::DropAssertion(call));
            }
        }
        // This one is a guess, so it waits until nothing else helps.
        if !changed && tokens.indices().any(|i| tokens.at(i) == "operator" && tokens.is_word(i + 1)) {
            for operand in problems.iter().flat_map(|problem| vectors::unconverted(tokens, problem)) {
                changed |= attempt(Repair::Splat(operand));
            }
        }
        changed
    }
}

impl Repair {
    fn of(tokens: &Tokens, problem: &Problem) -> Option<Self> {
        let error = &problem.error;
        let mut messages = problem.notes.iter().chain([error]);
        if let Some(shift) = messages.find(|message| message.text.contains("shift count")) {
            return shift.token.filter(|&shift| matches!(tokens.at(shift), "<<" | ">>")).map(Self::WrapShift);
        } else if problem.is_warning {
            return None;
        }
        let Some(token) = error.token else {
            // A swizzle's setter fails inside the standard library.
            let call = problem.notes.iter().find_map(|note| note.token)?;
            return swizzle_chain(tokens, call + 1)
                .filter(|_| error.text.starts_with("cannot assign"))
                .map(Self::ComposeSwizzles);
        };
        let says = |text| error.text.contains(text);
        if says("cast from") && says("is not allowed") && says("_Float16") && says("__bf16") {
            error.ranges.last().cloned().map(Self::WidenOperand)
        } else if (says("invalid use of member") || says("invalid use of 'this'")) && says("explicit object")
            || says("member function without an object")
            || says("'this' cannot be captured")
        {
            in_rewritten_method(tokens, token).then_some(Self::NameObject(token))
        } else if says("automatic variable qualified with an address space") {
            let is_device =
                tokens.backward(token).any(|i| tokens.at(i) == "device" && tokens.at(token - 1) != "threadgroup");
            (tokens.scope(token) == Scope::Block && !is_device).then_some(Self::MakeStatic(token))
        } else if says("cannot assign to return value") || says("expression is not assignable") {
            swizzle_chain(tokens, error.ranges.first()?.end).map(Self::ComposeSwizzles)
        } else if says("excess elements in array initializer") {
            tokens.parent(token).map(Self::GroupComponents)
        } else {
            let mentions = |text: &str| problem.notes.iter().chain([error]).any(|message| message.text.contains(text));
            if mentions("'const char[") && mentions(&format!("address_space({CONSTANT})")) {
                Some(Self::ConstantStrings(tokens.statement(token)))
            } else {
                ["address space", "address_space", "device ", "threadgroup "]
                    .into_iter()
                    .any(mentions)
                    .then(|| Self::KeepAddressSpace(tokens.statement(token)))
            }
        }
    }

    fn apply(self, tokens: &Tokens, draft: &mut Draft) -> bool {
        match self {
            Self::WidenOperand(operand) => draft.wrap(operand, Wrapper::Widen),
            Self::NameObject(this) if tokens.at(this) == "this" => {
                let is_capture =
                    tokens.parent(this).is_some_and(|open| tokens.at(open) == "[") && tokens.at(this + 1) != "->";
                draft.replace(this, if is_capture { "&__self" } else { "(&__self)" });
            }
            Self::NameObject(member) if tokens.at(member - 1) == "::" => {
                draft.insert_before(tokens.qualified_start(member), "__self.")
            }
            Self::NameObject(member) => {
                let keyword =
                    if tokens.at(member + 1) == "<" && is_call(tokens, member + 1) { "template " } else { "" };
                draft.replace(member, format!("__self.{keyword}{}", tokens.at(member)));
            }
            Self::MakeStatic(name) => rewrite::make_static(tokens, draft, name),
            Self::ComposeSwizzles(first) => vectors::compose_swizzles(tokens, draft, first),
            Self::GroupComponents(brace) => return vectors::group_components(tokens, draft, brace).is_some(),
            Self::Splat(operand) => draft.wrap(operand, Wrapper::Splat),
            Self::WrapShift(shift) => draft.insert_before(shift, "<< __msl_wrap"),
            Self::ConstantStrings(statement) => {
                let is_string = |i: usize| {
                    tokens.at(i).starts_with('"')
                        || matches!(tokens.at(i), "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__")
                };
                for i in statement.filter(|&i| is_string(i) && !is_string(i - 1)) {
                    draft.insert_before(i, "(constant char *)");
                }
            }
            Self::DropAssertion(call) => rewrite::drop_assertion(tokens, draft, call),
            Self::KeepAddressSpace(statement) => return draft.unwrap(statement, Wrapper::Generic),
        }
        true
    }
}

/// Whether the `<` at `i` opens the template arguments of a call.
fn is_call(tokens: &Tokens, i: usize) -> bool {
    tokens.angle_end(i).is_some_and(|end| tokens.at(end + 1) == "(")
}

/// Whether token `i` is in a function whose qualifiers include an address space other than `thread`.
fn in_rewritten_method(tokens: &Tokens, i: usize) -> bool {
    std::iter::successors(Some(i), |&i| tokens.parent(i))
        .flat_map(|i| tokens.backward(i))
        .any(|i| matches!(tokens.at(i), "device" | "threadgroup" | "constant"))
}
