//! The tokens of a preprocessed source, with their positions and brackets.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use assay_report::Position;

use super::lexer::{LineMarker, is_word_byte, lex};
use super::locate::Original;

/// A [`Position`] whose file is an index.
#[derive(Clone, Copy, Default)]
pub struct Location {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
struct Token {
    range: Range<usize>,
    location: Location,
    /// The matching bracket.
    mate: Option<u32>,
    /// The innermost opening bracket around it.
    parent: Option<u32>,
}

/// Tokens are named by index. Index 0 holds no token, so every token has a predecessor; it reads as "", as does
/// everything past the end.
pub struct Tokens {
    text: String,
    tokens: Vec<Token>,
    files: Vec<String>,
    pragmas: Vec<(usize, String)>,
}

/// A line of the preprocessor's output.
struct Line<'a> {
    text: &'a str,
    offset: usize,
    file: usize,
    number: u32,
}

impl Tokens {
    /// `original` gives the name to report for a file, and its contents before preprocessing.
    pub fn new<'a>(text: String, original: impl Fn(&str) -> (String, Cow<'a, [u8]>)) -> Self {
        let (lines, files) = split_lines(&text);
        let (files, contents): (Vec<_>, Vec<_>) = files.iter().map(|file| original(file)).unzip();
        let originals: Vec<_> = contents.iter().map(|content| Original::new(content)).collect();
        let (mut tokens, mut pragmas) = (vec![Token::default()], Vec::new());
        for (i, line) in lines.iter().enumerate() {
            if line.text.trim_start().starts_with("#pragma") {
                pragmas.push((tokens.len(), line.text.trim_start().to_owned()));
                continue;
            }
            let ranges: Vec<_> = lex(line.text.as_bytes()).collect();
            let words: Vec<_> = ranges.iter().map(|range| line.text[range.clone()].as_bytes()).collect();
            let next = lines.get(i + 1).filter(|next| next.file == line.file);
            let next_line = next.map_or(u32::MAX, |next| next.number.max(line.number.saturating_add(1)));
            // After `#line` the original may not be found. Then the output's own columns are the best there is.
            let places = originals[line.file]
                .locate(&words, line.number, next_line)
                .unwrap_or_else(|| ranges.iter().map(|range| (line.number, range.start as u32 + 1)).collect());
            tokens.extend(ranges.iter().zip(places).map(|(range, (number, column))| Token {
                range: line.offset + range.start..line.offset + range.end,
                location: Location { file: line.file as u32, line: number, column },
                ..Token::default()
            }));
        }
        let mut tokens = Self { text, tokens, files, pragmas };
        tokens.match_brackets();
        tokens
    }

    fn match_brackets(&mut self) {
        let mut open: Vec<u32> = Vec::new();
        for i in self.indices() {
            match (open.last().map(|&opener| self.at(opener as usize)), self.at(i)) {
                (Some("("), ")") | (Some("["), "]") | (Some("{"), "}") => {
                    let opener = open.pop().expect("it was just matched");
                    self.tokens[opener as usize].mate = Some(i as u32);
                    self.tokens[i].mate = Some(opener);
                }
                _ => {}
            }
            self.tokens[i].parent = open.last().copied();
            if matches!(self.at(i), "(" | "[" | "{") {
                open.push(i as u32);
            }
        }
    }

    pub fn indices(&self) -> Range<usize> {
        1..self.tokens.len()
    }

    pub fn at(&self, i: usize) -> &str {
        self.tokens.get(i).map_or("", |token| &self.text[token.range.clone()])
    }

    /// The tokens of `range`, with a space between each two.
    pub fn spell(&self, range: Range<usize>) -> String {
        range.map(|i| self.at(i)).collect::<Vec<_>>().join(" ")
    }

    /// Whether token `i` is an identifier or a keyword.
    pub fn is_word(&self, i: usize) -> bool {
        self.at(i).bytes().next().is_some_and(|first| is_word_byte(first) && !first.is_ascii_digit())
    }

    /// Whether the preprocessor wrote token `i` straight after the one before it.
    pub fn touches_previous(&self, i: usize) -> bool {
        self.tokens[i - 1].range.end == self.tokens[i].range.start
    }

    /// The bracket that closes the one at `i`; `i` itself for any other token.
    pub fn end(&self, i: usize) -> usize {
        self.mate(i).map_or(i, |mate| mate.max(i))
    }

    /// The bracket that opens the one at `i`; `i` itself for any other token.
    pub fn start(&self, i: usize) -> usize {
        self.mate(i).map_or(i, |mate| mate.min(i))
    }

    fn mate(&self, i: usize) -> Option<usize> {
        Some(self.tokens.get(i)?.mate? as usize)
    }

    /// The innermost opening bracket around token `i`.
    pub fn parent(&self, i: usize) -> Option<usize> {
        Some(self.tokens.get(i)?.parent? as usize)
    }

    pub fn is_balanced(&self) -> bool {
        self.indices().all(|i| self.mate(i).is_some() || !matches!(self.at(i), "(" | "[" | "{" | "}" | "]" | ")"))
    }

    pub fn location(&self, i: usize) -> Location {
        self.tokens[i].location
    }

    pub fn position(&self, i: usize) -> Position {
        let Location { file, line, column } = self.location(i);
        Position { file: self.file_name(file).into(), line, column }
    }

    pub fn file_name(&self, file: u32) -> &str {
        &self.files[file as usize]
    }

    /// The pragmas, each with the token that follows it.
    pub fn pragmas(&self) -> &[(usize, String)] {
        &self.pragmas
    }
}

/// The lines that are not blank or line markers, and the files that they came from.
fn split_lines(text: &str) -> (Vec<Line<'_>>, Vec<String>) {
    let (mut lines, mut files, mut indices) = (Vec::new(), vec![String::new()], HashMap::new());
    let (mut offset, mut file, mut number) = (0, 0, 1);
    for text in text.split('\n') {
        if let Some(marker) = LineMarker::parse(text) {
            number = marker.line;
            file = *indices.entry(marker.file).or_insert_with_key(|name| {
                files.push(name.clone());
                files.len() - 1
            });
        } else {
            if !text.trim_start().is_empty() {
                lines.push(Line { text, offset, file, number });
            }
            number = number.saturating_add(1);
        }
        offset += text.len() + 1;
    }
    (lines, files)
}
