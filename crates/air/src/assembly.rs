//! A module of AIR as lines of LLVM's assembly, without what the contract on a module forbids.
//!
//! Text is the only form in which an address space can be changed.

use assay_llvm::{Context, Module};
use assay_module::Error;
use assay_module::address_space::CONSTANT;

/// AIR's other address spaces have the numbers of ours.
const AIR_CONSTANT: &str = "addrspace(2)";

/// Attributes and flags from which LLVM could reason a bug away. The code generator drops those of integer arithmetic.
const PROMISES: &str = "noundef nonnull noalias readonly writeonly readnone writable returned captures initializes range \
    dereferenceable dereferenceable_or_null nofpclass dead_on_unwind dead_on_return nneg disjoint samesign \
    fast nnan ninf nsz arcp contract afn reassoc externally_initialized unnamed_addr local_unnamed_addr";

/// Lines that say only what Apple's tools or its optimiser need.
const UNUSED: [&str; 5] = ["attributes #", "source_filename", "module asm", "!llvm.module.flags", "#dbg_"];

pub struct Assembly {
    target: Vec<String>,
    /// What a disassembly shows: types, variables and functions.
    pub code: Vec<String>,
    pub metadata: Vec<String>,
}

impl Assembly {
    /// A fault of the bitcode is an [`Error::Library`], with the end of a sentence about that code.
    pub fn of(bitcode: &[u8]) -> Result<Self, Error> {
        let text =
            assay_frontend::disassemble(bitcode)?.map_err(|why| Error::Library(format!("cannot be read: {why}")))?;
        let is_used = |line: &&str| {
            !UNUSED.iter().any(|start| line.trim_start().starts_with(start)) && !line.contains(" @llvm.lifetime.")
        };
        let mut this = Self { target: Vec::new(), code: Vec::new(), metadata: Vec::new() };
        for line in text.lines().filter(|line| !line.starts_with(';')).filter(is_used) {
            match line {
                "" if this.code.last().is_none_or(String::is_empty) => {}
                _ if line.starts_with('!') => this.metadata.push(line.to_owned()),
                _ if line.starts_with("target ") => this.target.push(line.to_owned()),
                _ => this.code.push(without_promises(line)),
            }
        }
        let version = this.add_node("!{i32 2, !\"Debug Info Version\", i32 3}");
        this.metadata.push(format!("!llvm.module.flags = !{{{version}}}"));
        Ok(this)
    }

    /// Adds metadata, and gives its name. LLVM numbers its own from 0.
    pub fn add_node(&mut self, node: &str) -> String {
        let name = format!("!{}", (1 << 30) + self.metadata.len());
        self.metadata.push(format!("{name} = {node}"));
        name
    }

    pub fn parse(&self) -> Result<Module, Error> {
        let whole = [&self.target, &self.code, &self.metadata].map(|lines| lines.join("\n")).join("\n");
        let ours = format!("addrspace({CONSTANT})");
        // A quotation mark inside a string is escaped, so every second piece is one.
        let moved = |(place, piece): (usize, &str)| match place % 2 {
            0 => piece.replace(AIR_CONSTANT, &ours),
            _ => piece.to_owned(),
        };
        let text = Vec::from_iter(whole.split('"').enumerate().map(moved)).join("\"");
        let unreadable = |why: String| Error::Library(format!("is not valid: {}", why.lines().next().unwrap_or("")));
        Module::from_text(&Context::default(), &text).map_err(unreadable)
    }
}

/// Also drops a comment, groups of attributes, and all metadata but the position.
fn without_promises(mut rest: &str) -> String {
    let word_at = |text: &str| text.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_.!#".contains(letter));
    let split_word = |text| str::split_at(text, word_at(text).unwrap_or(text.len()));
    let mut kept = String::new();
    while let Some(at) = rest.find([' ', '"', ';']) {
        let (mark, after) = (&rest[at..=at], &rest[at + 1..]);
        kept += &rest[..at];
        let (word, after_word) = split_word(after);
        rest = match mark {
            ";" => "",
            "\"" => {
                let (string, after) = after.split_at(after.find('"').map_or(after.len(), |end| end + 1));
                if string == "air-buffer-no-alias\"" {
                    kept.pop();
                } else {
                    kept.extend([mark, string]);
                }
                after
            }
            _ if word.starts_with('#') || PROMISES.split(' ').any(|promise| promise == word && !word.is_empty()) => {
                after_parentheses(after_word)
            }
            _ if word.starts_with('!') && word != "!dbg" && kept.ends_with(',') && after_word.starts_with(" !") => {
                kept.pop();
                split_word(&after_word[1..]).1
            }
            _ => {
                kept += mark;
                after
            }
        };
    }
    (kept + rest).trim_end().to_owned()
}

/// What follows the parentheses with which a text starts, or all of it.
fn after_parentheses(text: &str) -> &str {
    let depths = text.bytes().scan(0, |depth, byte| {
        *depth += i32::from(byte == b'(') - i32::from(byte == b')');
        Some(*depth)
    });
    if text.starts_with('(') {
        text.get(depths.take_while(|&depth| depth > 0).count() + 1..).unwrap_or("")
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promises_go_and_strings_stay() {
        let lines = [
            (
                "  %3 = load i8, ptr %2, align 1, !tbaa !34, !dbg !7, !range !38",
                "  %3 = load i8, ptr %2, align 1, !dbg !7",
            ),
            (
                "declare void @f(ptr captures(none), ptr nonnull initializes((0, 4), (8, 9))) #3",
                "declare void @f(ptr, ptr)",
            ),
            ("define void @k(ptr noundef \"air-buffer-no-alias\" %0) #0 !dbg !5 {", "define void @k(ptr %0) !dbg !5 {"),
            ("  %4 = fadd fast float %fast, %3", "  %4 = fadd float %fast, %3"),
            ("@s = constant [9 x i8] c\"a; fast #\"", "@s = constant [9 x i8] c\"a; fast #\""),
            ("37:      ; preds = %65", "37:"),
        ];
        for (line, wanted) in lines {
            assert_eq!(without_promises(line), wanted);
        }
    }
}
