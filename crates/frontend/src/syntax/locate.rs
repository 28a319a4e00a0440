//! Recovers the columns that the preprocessor loses, by matching its output against the original file.

use std::iter;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::lexer::{BYTE_ORDER_MARK, is_word_byte, lex};

/// A line and a column.
pub type Place = (u32, u32);

/// Matching takes quadratic time, so a longer expansion is all put at its macro's name.
const MAX_MATCHED_TOKENS: usize = 600;

/// The tokens of a file as the user wrote it.
pub struct Original<'a> {
    words: Vec<&'a [u8]>,
    places: Vec<Place>,
    /// The line of each `#line`, and the number that it gives the next, unless a macro supplies that.
    directives: Vec<(u32, Option<u32>)>,
}

impl<'a> Original<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let (mut words, mut places) = (Vec::new(), Vec::new());
        let (mut line, mut line_start, mut scanned) = (1, 0, 0);
        for range in lex(text) {
            for offset in (scanned..range.start).filter(|&offset| text[offset] == b'\n') {
                (line, line_start) = (line + 1, offset + 1);
            }
            scanned = range.start;
            places.push((line, (range.start - line_start + 1) as u32));
            words.push(&text[range]);
        }
        let directive = |i: usize| {
            let number = |word: &[u8]| str::from_utf8(word).ok()?.parse().ok();
            let starts_line = i == 0 || places[i - 1].0 < places[i].0;
            match words[i..] {
                [b"#", b"line", word, ..] if starts_line => Some((places[i].0, number(word))),
                [b"#", word, ..] if starts_line => Some((places[i].0, Some(number(word)?))),
                _ => None,
            }
        };
        let directives = (0..words.len()).filter_map(directive).collect();
        Self { words, places, directives }
    }

    /// The words from `line` up to `next_line` or a directive, and their places.
    fn between(&self, line: u32, next_line: u32) -> (&[&'a [u8]], &[Place]) {
        let start = self.places.partition_point(|&(l, _)| l < line);
        let length = (start..self.words.len()).take_while(|&i| self.places[i].0 < next_line && self.words[i] != b"#");
        let end = start + length.count();
        (&self.words[start..end], &self.places[start..end])
    }

    /// Several lines may bear one number, and a `#line` may stand in a branch not taken. So only an exact match counts.
    fn locate_renumbered(&self, output: &[&[u8]], line: u32, next_line: u32) -> Option<Vec<Place>> {
        let starts = iter::once((0, Some(1))).chain(self.directives.iter().copied());
        let ends = self.directives.iter().map(|&(at, _)| at).chain([u32::MAX]);
        starts.zip(ends).find_map(|((at, number), end)| {
            let written = line.checked_sub(number?)?.checked_add(at + 1).filter(|&written| written < end)?;
            let (words, places) = self.between(written, written.saturating_add(next_line - line));
            let renumbered = places.iter().take(output.len()).map(|&(l, column)| (l - written + line, column));
            (words.starts_with(output) && places.first()?.0 == written).then(|| renumbered.collect())
        })
    }

    /// Where each word of an output line was written. The output line may have been joined from several, up to
    /// `next_line`. Words that a macro produced are put at its name.
    pub fn locate(&self, output: &[&[u8]], line: u32, next_line: u32) -> Option<Vec<Place>> {
        if !self.directives.is_empty() {
            return self.locate_renumbered(output, line, next_line);
        }
        let (words, places) = self.between(line, next_line);
        if words.starts_with(output) {
            return Some(places[..output.len()].to_vec());
        }
        let last = words.len().checked_sub(1)?;

        let prefix = words.iter().zip(output).take_while(|(a, b)| a == b).count();
        let mut located = places[..prefix].to_vec();
        if words.len().max(output.len()) - prefix > MAX_MATCHED_TOKENS {
            located.resize(output.len(), places[prefix.min(last)]);
            return Some(located);
        }
        // The name of the macro that is being expanded, and the end of its arguments.
        let (mut name, mut invocation_end) = (prefix.min(last), 0);
        for change in capture_diff_slices(Algorithm::Myers, &words[prefix..], &output[prefix..]) {
            let (tag, old, new) = change.as_tag_tuple();
            let old = prefix + old.start..prefix + old.end;
            if tag == DiffTag::Equal {
                located.extend(&places[old]);
                continue;
            }
            if let Some(word) = old.into_iter().find(|&i| i >= invocation_end && is_word_byte(words[i][0])) {
                (name, invocation_end) = (word, word + 1 + arguments_length(&words[word + 1..]));
            }
            located.extend(new.map(|_| places[name]));
        }
        Some(located)
    }
}

/// How many of `words` make up the parenthesised list that they start with.
fn arguments_length(words: &[&[u8]]) -> usize {
    let mut depth = 0;
    let inside = |word: &&&[u8]| {
        let was_inside = depth > 0;
        depth += i32::from(**word == b"(") - i32::from(was_inside && **word == b")");
        was_inside || depth > 0
    };
    words.iter().take_while(inside).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(original: &str, output: &str) -> Vec<Place> {
        let output: Vec<_> = output.split(' ').map(str::as_bytes).collect();
        Original::new(original.as_bytes()).locate(&output, 1, u32::MAX).unwrap()
    }

    #[test]
    fn an_expansion_is_put_at_the_macro_and_its_arguments_where_they_stand() {
        assert_eq!(locate("a  = TWICE(b);", "a = 2 * b ;"), [(1, 1), (1, 4), (1, 6), (1, 6), (1, 12), (1, 14)]);
    }

    #[test]
    fn renumbered_lines_are_found_where_they_were_written() {
        for directive in ["#line 1", "# 1 \"a.metal\""] {
            let original = format!("x = y;\n{directive}\n  a /*\n*/ + b");
            assert_eq!(locate(&original, "a + b"), [(1, 3), (2, 4), (2, 6)]);
            assert_eq!(locate(&original, "x = y ;"), [(1, 1), (1, 3), (1, 5), (1, 6)]);
        }
    }

    #[test]
    fn a_renumbered_line_is_never_matched_with_another() {
        for original in ["x = y;\n#line ONE\na + b", "x = y;\n#line 1\nSUM", "#if 0\n#line 1\n#endif\na + b"] {
            assert_eq!(Original::new(original.as_bytes()).locate(&[b"a", b"+", b"b"], 1, u32::MAX), None);
        }
    }

    #[test]
    fn joined_lines_are_told_apart() {
        assert_eq!(locate("a /*\n*/ + \\\n b", "a + b"), [(1, 1), (2, 4), (3, 2)]);
    }
}
