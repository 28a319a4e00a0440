//! The list of functions in a `.metallib`, and in a file that embeds some. All numbers are little-endian.
//!
//! The header has the file's size and the places of four sections. The list has a group of tags for each function, and
//! more tags after those. A tag is four letters, a 16-bit size and a value.

use std::ops::Range;

use assay_cache::Key;

const MAGIC: &[u8] = b"MTLB";
const HEADER: u64 = 88;
/// Mach-O files, universal ones, and universal libraries.
const HOLDERS: [&[u8]; 4] = [b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf", b"\xcb\xfe\xba\xbe"];
/// With Apple's wrapper, and without.
const BITCODE: [&[u8]; 2] = [b"\xde\xc0\x17\x0b", b"BC\xc0\xde"];

const KERNEL: u8 = 2;
const VISIBLE: u8 = 4;

/// Whether a file that starts like this is a library, may embed one, or is a module of AIR.
pub fn is_binary(start: &[u8]) -> bool {
    start.starts_with(MAGIC) || is_holder(start) || is_bitcode(start)
}

fn is_holder(start: &[u8]) -> bool {
    HOLDERS.iter().any(|magic| start.starts_with(magic))
}

pub fn is_bitcode(start: &[u8]) -> bool {
    BITCODE.iter().any(|magic| start.starts_with(magic))
}

/// A kernel or a visible function. Its ranges lie inside the file.
#[derive(Clone, Debug, Default, Hash)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub module: Range<u64>,
    /// The SHA-256 of its module.
    pub hash: Option<[u8; 32]>,
    /// Equal for functions that use the same function constants. `None` if it uses none.
    pub constants: Option<Key>,
    /// The archive of its sources, if they were recorded.
    pub sources: Option<Range<u64>>,
}

/// Lists the functions of a file, or completes the sentence that starts with the file's name.
pub fn functions(file: &[u8]) -> Result<Vec<Function>, String> {
    if file.starts_with(MAGIC) {
        return library_at(file, 0).map(|(functions, _)| functions);
    }
    if !is_holder(file) {
        return Err("is not a Metal library: it does not start with `MTLB`. Unpack it if it is compressed".into());
    }
    let (mut all, mut from) = (None::<Vec<_>>, 0);
    while let Some(start) = memchr::memmem::find(&file[from..], MAGIC).map(|found| from + found) {
        from = start + MAGIC.len();
        // Names such as `MTLBuffer` start alike.
        if (Reader { file, at: start as u64 + 24 }).number() == Some(HEADER) {
            let (functions, end) = library_at(file, start as u64)?;
            all.get_or_insert_default().extend(functions);
            from = from.max(end as usize);
        }
    }
    all.ok_or_else(|| "holds no Metal library, or is cut off before it".into())
}

/// The functions of the library that starts here, and its end.
fn library_at(file: &[u8], start: u64) -> Result<(Vec<Function>, u64), String> {
    let (size, left) = ((Reader { file, at: start + 16 }).number().unwrap_or(HEADER), file.len() as u64 - start);
    if size.max(HEADER) > left {
        return Err(format!("is truncated: its library has {left} of {} bytes", size.max(HEADER)));
    }
    let functions = list(&file[..(start + size) as usize], start);
    Ok((functions.ok_or("is damaged or compressed: its list of functions cannot be read")?, start + size))
}

fn list(file: &[u8], start: u64) -> Option<Vec<Function>> {
    let mut header = Reader { file, at: start + 24 };
    let mut section = || inside(&(start..file.len() as u64), header.number()?, header.number()?);
    let (list, public, _private, modules) = (section()?, section()?, section()?, section()?);
    let mut reader = Reader { file, at: list.start };
    let groups = Vec::from_iter((0..reader.word()?).map(|_| reader.group()).take_while(Option::is_some).flatten());
    (groups.len() == (Reader { file, at: list.start }).word()? as usize).then_some(())?;
    let more = if reader.at < public.start { reader.tags().unwrap_or_default() } else { Tags::default() };
    let recorded = [b"HSRC", b"HSRD"].into_iter().find_map(|tag| {
        let mut value = more.reader(tag)?;
        inside(&(start..file.len() as u64), value.number()?, value.number()?)
    });

    let mut functions = Vec::new();
    for tags in groups {
        let (kind, mut offsets) = (*tags.get(b"TYPE")?.first()?, tags.reader(b"OFFT")?);
        let (metadata, _private, offset) = (offsets.number()?, offsets.number()?, offsets.number()?);
        let size = tags.reader(b"MDSZ").map_or((modules.end - modules.start).checked_sub(offset), |mut it| it.number());
        let metadata = public.start.checked_add(metadata).and_then(|at| Reader { file, at }.group());
        let function = Function {
            name: str::from_utf8(tags.get(b"NAME")?).ok()?.trim_end_matches('\0').to_owned(),
            is_kernel: kind == KERNEL,
            module: inside(&modules, offset, size?)?,
            hash: tags.get(b"HASH").and_then(|hash| hash.try_into().ok()),
            constants: metadata.and_then(|tags| tags.get(b"CNST")).map(Key::of),
            sources: recorded.as_ref().and_then(|section| archive(file, section, tags.reader(b"SOFF")?.number()?)),
        };
        functions.extend([KERNEL, VISIBLE].contains(&kind).then_some(function));
    }
    Some(functions)
}

/// The compressed bytes in the `SARC` tag at this offset. Its size has 32 bits, and a name comes first.
fn archive(file: &[u8], section: &Range<u64>, offset: u64) -> Option<Range<u64>> {
    let mut reader = Reader { file, at: section.start.checked_add(offset)? };
    let size = reader.take(4).filter(|tag| tag == b"SARC").and_then(|_| reader.word())?;
    let name = memchr::memchr(0, reader.take(size.into())?)?;
    Some(reader.at - u64::from(size) + name as u64 + 1..reader.at)
}

/// The part of `whole` at this offset, unless it sticks out.
fn inside(whole: &Range<u64>, offset: u64, size: u64) -> Option<Range<u64>> {
    let start = whole.start.checked_add(offset)?;
    Some(start..start.checked_add(size)?).filter(|part| part.end <= whole.end)
}

#[derive(Default)]
struct Tags<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> Tags<'a> {
    /// More than any writer uses. Each function names its own group, so without a limit all could name a huge one.
    const MAX: usize = 64;

    fn get(&self, name: &[u8; 4]) -> Option<&'a [u8]> {
        self.0.iter().find(|(tag, _)| tag == name).map(|&(_, value)| value)
    }

    fn reader(&self, name: &[u8; 4]) -> Option<Reader<'a>> {
        self.get(name).map(|file| Reader { file, at: 0 })
    }
}

struct Reader<'a> {
    file: &'a [u8],
    at: u64,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        let bytes = self.file.get(self.at as usize..)?.get(..count as usize)?;
        self.at += count;
        Some(bytes)
    }

    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?))
    }

    fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.take(8)?.try_into().ok()?))
    }

    /// Tags, after a size that writers count in different ways.
    fn group(&mut self) -> Option<Tags<'a>> {
        self.word().and_then(|_| self.tags())
    }

    fn tags(&mut self) -> Option<Tags<'a>> {
        let mut tags = Vec::new();
        while tags.len() < Tags::MAX {
            let name = self.take(4)?;
            if name == b"ENDT" {
                return Some(Tags(tags));
            }
            let size = u16::from_le_bytes(self.take(2)?.try_into().ok()?);
            tags.push((name, self.take(size.into())?));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use assay_testing::metallib;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn library() -> Vec<u8> {
        metallib(&[("first", b"BC\xc0\xde one"), ("second", b"BC\xc0\xde and two")])
    }

    #[test]
    fn the_libraries_in_a_holder_are_listed_in_order() {
        let file = [HOLDERS[0], b"MTLBuffer", &library(), b"gap", &metallib(&[("third", b"three")])].concat();
        let listed = functions(&file).unwrap();
        let found = listed.iter().map(|it| (it.name.as_str(), &file[it.module.start as usize..it.module.end as usize]));
        let modules: [&[u8]; 3] = [b"BC\xc0\xde one", b"BC\xc0\xde and two", b"three"];
        assert!(found.eq(["first", "second", "third"].into_iter().zip(modules)));
    }

    #[test]
    fn every_shorter_library_is_called_truncated() {
        let whole = library();
        for length in MAGIC.len()..whole.len() {
            assert!(functions(&whole[..length]).unwrap_err().contains("truncated"), "{length}");
        }
    }

    #[test]
    fn nonsense_in_a_library_gives_an_error_or_ranges_inside_it() {
        let numbers = prop_oneof![any::<u64>(), 0..600u64, (0..64u64).prop_map(|less| u64::MAX - less)];
        let changes = vec((0..library().len(), numbers, 1..=8usize), 1..5);
        assay_testing::check_many(0..4, 2000, (changes, any::<bool>()), |_, (changes, is_held)| {
            let mut file = library();
            for (at, number, width) in changes {
                file[at..].iter_mut().zip(&number.to_le_bytes()[..width]).for_each(|(byte, new)| *byte = *new);
            }
            let file = [if is_held { HOLDERS[0] } else { b"" }, &file].concat();
            for range in functions(&file).into_iter().flatten().flat_map(|it| it.sources.into_iter().chain([it.module]))
            {
                assert!(range.start <= range.end && range.end <= file.len() as u64);
            }
        });
    }
}
