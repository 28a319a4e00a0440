//! Writes a draft out with every token at the line and column where the user wrote it.
//!
//! Debug info then needs no translation. Where a rewrite has made a line longer, `#line` starts that line again.

use std::iter;

use crate::rewrite::Draft;
use crate::syntax::{Location, Tokens, quote};

/// Restarting a line costs its indentation again, so beyond this column tokens just follow each other.
const MAX_COLUMN: u32 = 2000;
/// A gap of more lines than this is crossed with `#line`.
const MAX_BLANK_LINES: u32 = 8;

/// C++ text, and the way back from it to the tokens.
pub struct Emitted {
    pub text: String,
    /// The row and column in `text` of each piece, and its token. Sorted.
    pieces: Vec<(u32, u32, usize)>,
}

impl Emitted {
    pub fn new(tokens: &Tokens, draft: &Draft) -> Self {
        let emitted = Self { text: String::new(), pieces: Vec::new() };
        let mut writer = Writer { tokens, emitted, row: 1, column: 1, line: None };
        // Most others are hints to Apple's optimiser, and often stand where clang would refuse them.
        let is_pack =
            |text: &str| text.strip_prefix("#pragma").is_some_and(|rest| rest.trim_start().starts_with("pack"));
        let mut pragmas = tokens.pragmas().iter().filter(|(_, text)| is_pack(text)).peekable();
        for i in draft.kept() {
            while let Some((_, pragma)) = pragmas.next_if(|(next_token, _)| *next_token <= i) {
                writer.directive(pragma);
                writer.line = None;
            }
            match draft.edit(i) {
                None => writer.piece(i, tokens.at(i), tokens.touches_previous(i) && draft.is_verbatim(i - 1)),
                Some(edit) => {
                    for piece in edit.pieces(tokens.at(i)).iter().filter(|piece| !piece.is_empty()) {
                        writer.piece(i, piece, false);
                    }
                }
            }
        }
        writer.emitted.text.push('\n');
        writer.emitted
    }

    /// The token that was written at this place in `text`.
    pub fn token_at(&self, row: u32, column: u32) -> Option<usize> {
        let after = self.pieces.partition_point(|&(r, c, _)| (r, c) <= (row, column));
        Some(self.pieces[after.checked_sub(1)?].2)
    }
}

struct Writer<'a> {
    tokens: &'a Tokens,
    emitted: Emitted,
    row: u32,
    column: u32,
    /// The user's file and line that the current row stands for.
    line: Option<(u32, u32)>,
}

impl Writer<'_> {
    /// `may_touch`: the piece is known not to fuse with the one before it.
    fn piece(&mut self, token: usize, text: &str, may_touch: bool) {
        let Location { file, line, mut column } = self.tokens.location(token);
        let free = self.column + u32::from(!may_touch && self.column > 1);
        match self.line {
            Some(current) if current == (file, line) => {
                // No instruction takes its position from these.
                if column > MAX_COLUMN || column < free && matches!(text, "," | ";" | ")" | "]") {
                    column = free;
                } else if column < free {
                    self.directive(&format!("#line {line}"));
                }
            }
            Some((f, l)) if f == file && l < line && line - l <= MAX_BLANK_LINES => self.new_rows(line - l),
            Some((f, _)) if f == file => self.directive(&format!("#line {line}")),
            _ => self.directive(&format!("#line {line} {}", quote(self.tokens.file_name(file)))),
        }
        self.line = Some((file, line));
        self.emitted.text.extend(iter::repeat_n(' ', (column - self.column) as usize));
        self.emitted.text.push_str(text);
        self.emitted.pieces.push((self.row, column, token));
        self.column = column + text.len() as u32;
    }

    fn directive(&mut self, text: &str) {
        self.new_rows(1);
        self.emitted.text.push_str(text);
        self.new_rows(1);
    }

    fn new_rows(&mut self, count: u32) {
        self.emitted.text.extend(iter::repeat_n('\n', count as usize));
        self.row += count;
        self.column = 1;
    }
}
