//! The old-style property list in which Xcode stores a project.
//!
//! The crate `plist` reads a word of digits as a number, which would lose the zeros in front of an object's name.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 64;

/// The error is the line of the mistake.
pub fn parse(text: &str) -> Result<Value, usize> {
    let mut reader = Reader(text);
    reader.value(0).ok_or_else(|| text[..text.len() - reader.0.len()].matches('\n').count() + 1)
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    /// Skips space and comments, and then takes this mark if it is next.
    fn take(&mut self, mark: char) -> bool {
        loop {
            self.0 = self.0.trim_start();
            let comment = [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| self.0.starts_with(start));
            let Some((_, end)) = comment else { break };
            self.0 = self.0[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
        self.0.strip_prefix(mark).inspect(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        (depth < MAX_DEPTH).then_some(())?;
        if self.take('{') {
            let mut members = Map::new();
            while !self.take('}') {
                let key = self.string().filter(|_| self.take('='))?;
                members.insert(key, self.value(depth + 1).filter(|_| self.take(';'))?);
            }
            Some(members.into())
        } else if self.take('(') {
            let mut items = Vec::new();
            while !self.take(')') {
                items.push(self.value(depth + 1)?);
                self.take(',');
            }
            Some(items.into())
        } else {
            self.string().map(Value::from)
        }
    }

    fn string(&mut self) -> Option<String> {
        if !self.take('"') {
            let end = self.0.find(|letter: char| letter.is_whitespace() || "{}(),;=\"".contains(letter))?;
            let word;
            (word, self.0) = self.0.split_at(end);
            return (end > 0).then(|| word.into());
        }
        let (mut text, mut letters) = (String::new(), self.0.chars());
        loop {
            text.push(match letters.next()? {
                '"' => break,
                '\\' => match letters.next()? {
                    'n' => '\n',
                    't' => '\t',
                    'U' => char::from_u32(u32::from_str_radix(&String::from_iter(letters.by_ref().take(4)), 16).ok()?)?,
                    other => other,
                },
                other => other,
            });
        }
        self.0 = letters.as_str();
        Some(text)
    }
}
